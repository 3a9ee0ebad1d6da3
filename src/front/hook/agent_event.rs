//! `git-milestone agent-hook <agent>`. Any status but 0 could block the agent, and stdout reaches its model.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::base::{printable, trace};
use crate::features::agents::{self, Payload};

/// Below the timeout that we install, at which an agent would report a failed hook.
const DEADLINE: Duration = Duration::from_secs(25);

pub fn run(arguments: &[OsString]) -> ExitCode {
    std::panic::set_hook(Box::new(|_| give_up("an internal error")));
    std::thread::spawn(|| {
        std::thread::sleep(DEADLINE);
        give_up("it took too long");
    });
    if let Err(error) = handle(arguments) {
        give_up(&format!("{error:#}"));
    }
    ExitCode::SUCCESS
}

fn handle(arguments: &[OsString]) -> Result<()> {
    crate::base::platform::handle_signals()?;
    ensure!(!io::stdin().is_terminal(), "this command expects an agent's event, as JSON on stdin");
    let agent = arguments.first().map_or("generic".into(), |name| name.to_string_lossy());
    let Some(event) = agents::event_from(&agent, &Payload::read(io::stdin().lock())?)? else {
        trace!("no checkpoint: the event is of a kind that needs none");
        return Ok(());
    };
    let handled = agents::handle(&event)?;
    if let Some(reply) = handled.reply {
        let _ = writeln!(io::stdout(), "{reply}");
    }
    if handled.has_interrupted_restore {
        let _ = writeln!(io::stderr(), "milestone: a restore was interrupted here; to finish it: git milestone status");
    }
    handled.failure.map_or(Ok(()), Err)
}

fn give_up(reason: &str) -> ! {
    let _ = writeln!(io::stderr(), "milestone: no checkpoint was taken: {:.300}", printable(reason));
    std::process::exit(0)
}
