use anyhow::Result;

use crate::base::printable;
use crate::engine::history::Summary;
use crate::engine::milestone;
use crate::front::terminal::{open, output};
use crate::ops;

/// Delete milestones; each stays on the timeline as a checkpoint
#[derive(clap::Args)]
pub struct Args {
    /// The milestones' names or ids
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let deleted = ops::names::delete(&open::worktree()?.repo, &args.names)?;
    if args.json {
        let as_json = |one: &Summary| serde_json::json!({"id": one.record.id, "oid": one.oid, "name": one.name});
        return output::print_json(&deleted.iter().map(as_json).collect::<Vec<_>>());
    }
    for Summary { record, name, oid, .. } in &deleted {
        let name = printable(name.as_deref().unwrap_or_default());
        let undo = match record.position {
            Some(_) => format!("git milestone name {} {}", record.short_id(), shell_words::quote(&name)),
            None => format!(
                "git update-ref {} {}",
                shell_words::quote(&format!("{}{name}", milestone::REF_PREFIX)),
                oid.map(|commit| commit.short()).unwrap_or_default()
            ),
        };
        output::say(format_args!("Deleted {name}; to take this back: {undo}"));
    }
    Ok(())
}
