use anyhow::Result;

use super::{Which, repository};
use crate::base::{Access, count, printable, settings, size};
use crate::engine::backups::Enrolment;
use crate::features::vault::{PruneRequest, Pruned, Series, all_series, back_up, choose, prune};
use crate::front::cli::common;
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, report, say};

/// Thin old backups now, or delete a repository's
#[derive(clap::Args)]
pub struct Args {
    /// Delete every backup of this repository, its last one too
    #[arg(long, value_name = "REPOSITORY")]
    delete: Option<String>,
    /// Back this repository up, and delete all of its earlier backups
    #[arg(long, conflicts_with_all = ["delete", "vault"])]
    replace: bool,
    /// Erase the data at once, not a day later; no other machine may be backing up meanwhile
    #[arg(long)]
    now: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    which: Which,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let (vaults, loaded) = (args.which.open()?, settings::load(None, |_| false));
    loaded.mistake.map_or(Ok(()), Err)?;
    let repo = args.replace.then(|| repository(&open::caller(Access::Read))).transpose()?;
    let own_id = repo.as_ref().map(Enrolment::own_id).transpose()?;
    let all = all_series(&vaults)?;
    let mut doomed: Vec<Series> = match &args.delete {
        Some(word) => choose(all, Some(word), &open::directory(), false)?,
        None => all.into_iter().filter(|series| own_id.as_ref() == Some(&series.id)).collect(),
    };
    if !doomed.is_empty() && !args.json {
        say(if args.dry_run { "Would delete, for good:" } else { "This deletes, for good:" });
        for series in &doomed {
            let place = printable(&format!("{} on {}", series.root.display(), series.host)).into_owned();
            say(format_args!("  {} of {place} ({})", count(series.backups.len(), "backup"), series.presence()));
        }
    }
    if !(doomed.is_empty() || args.dry_run || args.yes) {
        common::confirm("Delete them?", "to delete them, add --yes")?;
    }
    let newest = repo.filter(|_| !args.dry_run).map(|repo| back_up(&repo)).transpose()?;
    let (except, mut results) = (newest.and_then(|done| done.standing.backup), Vec::new());
    for vault in &vaults {
        let doomed: Vec<_> = doomed.extract_if(.., |series| series.vault.known == vault.known).collect();
        let request = PruneRequest { doomed: &doomed, except: except.clone(), now: args.now, dry_run: args.dry_run };
        results.push(Report {
            location: vault.known.shown(),
            dry_run: args.dry_run,
            pruned: prune(vault, &loaded.settings.retention, &request)?,
        });
    }
    if args.json {
        return print_json(&results);
    }
    for Report { location, pruned: Pruned { removed, kept, freed_bytes, marked_bytes }, .. } in results {
        let (verb, removed) = (if args.dry_run { "Would remove" } else { "Removed" }, count(removed, "backup"));
        report(
            args.dry_run,
            format!("{verb} {removed} from {}; {kept} kept, {} freed", printable(&location), size(freed_bytes)),
        )?;
        if marked_bytes > 0 {
            hint(format!("{} more is erased by a run a day from now, or by one with --now", size(marked_bytes)));
        }
    }
    Ok(())
}

#[derive(serde::Serialize)]
struct Report {
    location: String,
    dry_run: bool,
    #[serde(flatten)]
    pruned: Pruned,
}
