use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::base::platform::Uninterrupted;
use crate::base::platform::processes::Process;
use crate::base::printable;
use crate::engine::store::{Kind, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::session::{Doing, Phase, Session, Sessions};
use crate::features::watch;
use crate::front::terminal::output::{RED, hint, labelled, warn};

/// Run a program in a session's directory, and exit with its status
#[derive(clap::Args)]
pub struct Args {
    /// The session
    id: String,
    /// Take checkpoints of edits while the program runs
    #[arg(long)]
    watch: bool,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    start(sessions, &sessions.store().require(&args.id)?, &args.command, args.watch)
}

/// Returns only if there is no command, or if the session cannot be entered.
pub fn start(sessions: &Sessions, session: &Session, command: &[OsString], is_watched: bool) -> Result<()> {
    let [program, arguments @ ..] = command else { return Ok(()) };
    let workspace = sessions.workspace(session)?;
    let lease = is_watched.then(|| {
        checkpoint(&workspace, session, "before the command");
        watch::keep_on(&workspace.repo.location).inspect_err(|error| warn(format!("not watching: {error:#}")))
    });
    let store = sessions.store();
    let is_taken = session.phase() == Phase::Active && store.dead_since(session).is_none();
    if !is_taken {
        store.note_activity(session, Doing::Thinking, Some(Process::ours()));
    }
    store.update(&session.id, |session| {
        (session.started, session.idle) = (true, false);
        session.touch();
    })?;

    // Ctrl-C reaches the program through the terminal, and what it means is the program's to say.
    let _uninterrupted = Uninterrupted::begin();
    let signals = Signals::new([SIGCHLD, SIGTERM, SIGHUP, SIGQUIT])?;
    let status = match sessions.command(session, workspace.repo.root()?, program).args(arguments).spawn() {
        Ok(child) => wait(child, signals)?,
        Err(error) => {
            store.update(&session.id, |now| (now.started, now.idle) = (session.started, session.idle))?;
            labelled("error", RED, format!("cannot run {}: {error}", printable(&program.to_string_lossy())));
            hint("name a program on your PATH; for a shell line, use: -- sh -c '<line>'");
            drop(lease);
            std::process::exit(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    drop(lease);
    if is_watched {
        checkpoint(&workspace, session, "after the command");
    }
    // It stays active if the program was killed, or if something else was at work there before.
    // The program may also have purged the session.
    let _ = store.update(&session.id, |now| {
        now.idle |= status.code().is_some() && !is_taken && !now.completed;
        now.touch();
    });
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

/// Passes on the signals that were sent to us alone.
fn wait(mut child: Child, mut signals: Signals) -> Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait().filter(|signal| matches!(*signal, SIGTERM | SIGHUP)) {
            let _ = kill_process(Pid::from_child(&child), if signal == SIGTERM { Signal::TERM } else { Signal::HUP });
        }
    }
}

fn checkpoint(workspace: &Workspace, session: &Session, message: &str) {
    let meta = RecordMeta { session: Some(session.id.clone()), ..RecordMeta::now(Kind::Checkpoint, message) };
    if let Err(error) = workspace.checkpoint(meta) {
        warn(format!("no checkpoint was taken: {}", printable(&format!("{error:#}"))));
    }
}
