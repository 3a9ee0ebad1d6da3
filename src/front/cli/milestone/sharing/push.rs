use anyhow::Result;

use super::report::{Report, announce};
use crate::base::{printable, some_of};
use crate::features::sharing::{self, Direction, PushOptions, Remote};
use crate::front::terminal::{open, output};

/// Send milestones and their notes to a remote
#[derive(clap::Args)]
#[command(override_usage = "git milestone push [OPTIONS] [<REMOTE>] [<NAME>...]")]
pub struct Args {
    /// A remote, URL or path [default: as git push], then milestones [default: all]
    #[arg(value_name = "REMOTE|NAME")]
    words: Vec<String>,
    /// Replace the remote's milestones of these names, instead of sending ours under other names
    #[arg(short, long)]
    force: bool,
    /// Take these milestones off the remote; yours stay
    #[arg(short, long, conflicts_with = "force")]
    delete: bool,
    /// Do not run the pre-push hook
    #[arg(long)]
    no_verify: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let (remote, names) = Remote::from_words(repo, &args.words, Direction::Push)?;
    let options = PushOptions { force: args.force, no_verify: args.no_verify };
    if args.delete {
        let deleted = sharing::delete_remotely(repo, &remote, names, options)?;
        if args.json {
            let deleted: Vec<_> =
                deleted.iter().map(|one| serde_json::json!({"name": one.name, "oid": one.commit})).collect();
            return output::print_json(&serde_json::json!({"deleted": deleted}));
        }
        let (names, place) = (some_of(deleted.iter().map(|one| printable(&one.name))), printable(&remote.label));
        output::say(format_args!("Deleted {names} from {place}"));
        return Ok(());
    }
    let pushed = sharing::push(repo, &remote, names, options, &announce)?;
    Report::of(pushed).show("Pushed", &format!("to {}", remote.label), args.json)
}
