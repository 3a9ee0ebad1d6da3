use anyhow::Result;

use crate::base::text::printable;
use crate::engine::milestone;
use crate::front::cli::common;
use crate::front::terminal::output;

/// Delete milestones; each stays on the timeline as a checkpoint
#[derive(clap::Args)]
pub struct Args {
    /// The milestones
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &common::open()?.repo;
    let records = milestone::delete(repo, &args.names)?;
    let deleted = records.iter().filter_map(|record| Some((record, record.meta.milestone.as_ref()?)));
    if args.json {
        let objects = deleted
            .map(|(record, naming)| serde_json::json!({"id": record.id, "oid": naming.commit, "name": naming.name}));
        return output::print_json(&objects.collect::<Vec<_>>());
    }
    for (record, naming) in deleted {
        let name = printable(&naming.name);
        let undo = match record.position {
            Some(_) => format!("git milestone name {} {}", record.short_id(), shell_words::quote(&name)),
            None => format!(
                "git update-ref {} {}",
                shell_words::quote(&format!("{}{name}", milestone::REF_PREFIX)),
                naming.commit.short()
            ),
        };
        output::say(format_args!("Deleted {name}; to take this back: {undo}"));
    }
    Ok(())
}
