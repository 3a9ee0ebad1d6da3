//! What the executables share: the common flags, exit statuses, diffs, and the report of a restore.

pub mod conversation;
pub mod diff;
pub mod outcome;
pub mod vault;

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::base::{Fault, io_kind, trace};
use crate::features::guard;
use crate::front::terminal::output::{self, warn};
use crate::front::terminal::{progress_bar, snapshots};
use crate::git::{ConflictChoice, Repo};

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
    trace!("git-milestone {}", env!("CARGO_PKG_VERSION"));
    output::configure(global.color, global.no_pager);
    let result = crate::base::platform::handle_signals().map_err(Into::into).and_then(|()| command());
    progress_bar::stop();
    trace!("done");
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading has what they wanted.
        Err(error) if io_kind(&error) == Some(ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            output::report_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// Tells, once, that a git command went ahead without its checkpoint.
pub fn warn_of_guard_failure(repo: &Repo) {
    if let Some(failure) = guard::last_failure(repo) {
        warn(snapshots::failure(&failure));
        guard::dismiss_failure(repo);
    }
}

/// Asks before something is removed for good. Without a terminal, the answer is no.
pub fn confirm(question: &str, hint: &str) -> Result<()> {
    let refusal = || Fault::Conflict.error("nothing was removed", hint.to_owned());
    if !io::stdin().is_terminal() {
        return Err(refusal());
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") { Ok(()) } else { Err(refusal()) }
}
