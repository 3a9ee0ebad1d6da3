use anyhow::Result;

use crate::base::executables;
use crate::features::watch;
use crate::front::terminal::output::print;
use crate::git::Location;

/// Print a file that lets a service manager run the watcher
#[derive(clap::Args)]
pub struct Args {
    /// The service manager
    manager: Manager,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    /// A template unit that serves any worktree
    Systemd,
    /// An agent for this worktree
    Launchd,
}

pub fn run(args: Args) -> Result<()> {
    let executable = executables::lasting_path()?;
    print(match args.manager {
        Manager::Systemd => watch::systemd_unit(&executable)?,
        Manager::Launchd => {
            watch::launchd_agent(&executable, crate::ops::open::quietly(Location::from_environment()?)?.root()?)?
        }
    })
}
