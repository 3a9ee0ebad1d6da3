use anyhow::Result;
use serde_json::{Value, json};

use super::repository;
use crate::base::{Access, printable, size, some_of};
use crate::features::vault::{BackedUp, NotSaved, back_up};
use crate::front::terminal::open;
use crate::front::terminal::output::{print_json, say};

/// Back this repository up now
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let done = back_up(&repository(&open::caller(Access::Read))?)?;
    if args.json {
        return print_json(&as_json(&done));
    }
    describe(&done);
    Ok(())
}

pub fn as_json(BackedUp { vault, standing, added, not_saved }: &BackedUp) -> Value {
    json!({
        "id": standing.backup,
        "repository": standing.id,
        "path": standing.root.lossy(),
        "location": vault.known.shown(),
        "created": *added > 0,
        "added_bytes": added,
        "not_saved": omissions(not_saved),
    })
}

pub fn omissions(not_saved: &[NotSaved]) -> Vec<Value> {
    not_saved.iter().map(|one| json!({"path": one.path.lossy(), "reason": one.reason})).collect()
}

pub fn describe(BackedUp { standing, added, not_saved, .. }: &BackedUp) {
    say(match added {
        0 => format!("Nothing has changed in {} since its last backup", standing.root),
        _ => format!("Backed up {}: {} added", standing.root, size(*added)),
    });
    name_omissions(not_saved);
}

/// One line for each reason.
pub fn name_omissions(not_saved: &[NotSaved]) {
    let mut reasons: Vec<_> = not_saved.iter().map(|one| &one.reason).collect();
    reasons.sort();
    reasons.dedup();
    for reason in reasons {
        let paths = not_saved.iter().filter(|one| one.reason == *reason).map(|one| &one.path);
        say(format_args!("  not in the backup ({}): {}", printable(reason), some_of(paths)));
    }
}
