use anyhow::Result;

use super::status::{Report, directories};
use crate::base::{Access, Fault, printable};
use crate::features::guard::{self, Scope, effective_setting};
use crate::features::watch::{self, Lifetime, WatcherStatus};
use crate::front::terminal::output::{hint, print_json, say, warn};
use crate::front::terminal::{open, progress_bar};
use crate::ops;

#[derive(clap::Args)]
pub struct Args {
    /// Stay in the foreground until stopped, as a service manager expects
    #[arg(long)]
    foreground: bool,
    /// Print the result as JSON
    #[arg(long, conflicts_with = "foreground")]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.foreground {
        let workspace = ops::open::worktree(open::repository(Access::Read)?)?;
        // The progress display would wake an idle watcher.
        progress_bar::stop();
        if watch::run(workspace, Lifetime::UntilStopped, announce)? {
            return Ok(());
        }
        return Err(
            Fault::Conflict.error("a watcher is already running here", "stop it first: git milestone watch stop")
        );
    }

    let workspace = open::worktree()?;
    let repo = &workspace.repo;
    let (status, is_new) = watch::start(repo)?;
    if args.json {
        print_json(&Report::running(status))?;
    } else if is_new {
        announce(&status);
    } else {
        say(format_args!("Already watching {} (process {})", directories(status.directories), status.pid));
    }
    if !effective_setting(Scope::Repository(&repo.location))?.is_some_and(|setting| setting.is_active()) {
        hint("git itself gets faster once the guard is installed: git milestone hooks install");
        return Ok(());
    }
    match guard::use_untracked_cache(repo) {
        Ok(true) => say("Set core.untrackedCache in this repository, so that git status skips unchanged directories"),
        Ok(false) => {}
        Err(error) => warn(format_args!("cannot set core.untrackedCache: {}", printable(&error.to_string()))),
    }
    Ok(())
}

fn announce(status: &WatcherStatus) {
    say(format_args!("Watching {} (process {})", directories(status.directories), status.pid));
}
