use anyhow::Result;

use crate::base::printable;
use crate::features::session::{Session, SessionStore};
use crate::front::terminal::output::{print_json, print_line};
use crate::git::Location;

/// Print the current session's short id for a shell prompt, or nothing outside one
#[derive(clap::Args)]
pub struct Args {
    /// Text in which {name}, {id}, {phase} and {port} are filled in
    #[arg(long, value_name = "TEXT", default_value = "{name}", allow_hyphen_values = true)]
    format: String,
    /// Print the result as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let session = current().ok().flatten();
    let fields = session.map(|session| {
        serde_json::json!({"name": session.name, "phase": session.phase(), "port": session.port, "id": session.id})
    });
    if args.json {
        return print_json(&fields);
    }
    let Some(serde_json::Value::Object(fields)) = fields else { return Ok(()) };
    print_line(fields.iter().fold(args.format, |line, (field, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        // Shells expand these in a prompt, and an id can be any text.
        line.replace(&format!("{{{field}}}"), &printable(&value).replace(['$', '`', '\\', '%', '!'], "_"))
    }))
}

/// A prompt is drawn everywhere, so no error is worth showing, and no git is started.
fn current() -> Result<Option<Session>> {
    let location = Location::from_environment()?;
    if !location.shared_state_dir().join("sessions").exists() {
        return Ok(None);
    }
    SessionStore::new(&crate::ops::open::quietly(location)?).current()
}
