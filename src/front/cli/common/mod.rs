//! What the executables share: starting up, errors, colour, paging, and how snapshots are shown.

pub mod conversation;
pub mod diff;
pub mod outcome;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;

use crate::base::error::{hint, io_kind};
use crate::base::settings::approval_notice;
use crate::base::text::printable;
use crate::engine::restore::finish_interrupted;
use crate::engine::store::short_id;
use crate::engine::workspace::Workspace;
use crate::features::guard;
use crate::front::terminal::output::{self, say, warn};
use crate::front::terminal::{progress_bar, snapshots};
use crate::git::{ConflictChoice, Location, Repo};

/// Flags that every command takes.
#[derive(clap::Args)]
pub struct Global {
    /// Use colour always, never or auto [default: NO_COLOR, then color.ui]
    #[arg(long, global = true, value_name = "WHEN", hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    color: Option<clap::ColorChoice>,
    /// Do not use a pager
    #[arg(long, global = true)]
    no_pager: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Conflict {
    /// Write both sides, between conflict markers
    Markers,
    /// Keep today's lines
    Keep,
    /// Take the snapshot's lines
    Overwrite,
}

impl From<Conflict> for ConflictChoice {
    fn from(conflict: Conflict) -> ConflictChoice {
        match conflict {
            Conflict::Markers => ConflictChoice::Markers,
            Conflict::Keep => ConflictChoice::Keep,
            Conflict::Overwrite => ConflictChoice::Overwrite,
        }
    }
}

/// Runs a command and turns its result into an exit status.
pub fn run(global: &Global, command: impl FnOnce() -> Result<()>) -> ExitCode {
    output::configure(global.color, global.no_pager);
    let result = crate::base::platform::handle_signals().map_err(Into::into).and_then(|()| command());
    progress_bar::stop();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading has what they wanted.
        Err(error) if io_kind(&error) == Some(ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<_> = format!("{error:#}").lines().map(|line| printable(line).into_owned()).collect();
            output::labelled("error", output::RED, lines.join("\n"));
            if let Some(hint) = hint(&error) {
                output::hint(printable(&hint));
            }
            ExitCode::FAILURE
        }
    }
}

/// The worktree that the user is in, with any interrupted restore finished.
pub fn open() -> Result<Workspace> {
    open_at(Location::from_environment()?)
}

/// Tells, once, that a git command went ahead without its checkpoint.
pub fn warn_of_guard_failure(repo: &Repo) {
    if let Some(failure) = guard::last_failure(repo) {
        warn(snapshots::failure(&failure));
        guard::dismiss_failure(repo);
    }
}

/// Follows the repository's colour setting, and shows the progress of long work in it.
pub fn attend(repo: &Repo) {
    output::use_config(repo);
    progress_bar::start(&repo.progress);
}

pub fn open_at(location: Location) -> Result<Workspace> {
    let workspace = Workspace::open(location)?;
    attend(&workspace.repo);
    if let Some(notice) = approval_notice(&workspace.unapproved) {
        warn(notice);
    }
    if let Some(recovered) = finish_interrupted(&workspace)? {
        say(format!("Finished an interrupted {}", printable(&recovered.action)));
        outcome::left_alone(&recovered.left_alone);
        say(format!("To take that back: git rewind --to {}", short_id(&recovered.safety)));
    }
    // Before a `git gc` collects what a mirror fetch left without its ref. Reading works without it.
    let _ = workspace.timelines().and_then(|timelines| timelines.repair_ref());
    Ok(workspace)
}
