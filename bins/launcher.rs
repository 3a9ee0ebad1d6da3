//! The code of `git-rewind` and `git-session-worktree` is in `git-milestone`, so each only starts that.
//! Nothing here uses the library, which keeps them small.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const PROGRAM: &str = "git-milestone";
/// `src/base/executables.rs` has the other end.
const ROLE: &str = concat!("--as-", env!("CARGO_BIN_NAME"));

/// Replaces this process with the program beside it, or else with the one on `PATH`.
pub fn launch() -> ExitCode {
    // macOS gives the link through which we were started.
    let beside_us = std::env::current_exe().and_then(std::fs::canonicalize).map(|ours| ours.with_file_name(PROGRAM));
    let program = beside_us.ok().filter(|path| path.is_file()).unwrap_or_else(|| PROGRAM.into());
    let error = match std::env::args_os().nth(1).is_some_and(|first| first == ROLE) {
        true => std::io::Error::other(concat!("it is a link to ", env!("CARGO_BIN_NAME"), ", or a copy of it")),
        false => Command::new(&program).arg(ROLE).args(std::env::args_os().skip(1)).exec(),
    };
    eprintln!("error: cannot run {}: {error}", program.display());
    eprintln!("hint: install git-milestone again; its four executables belong in one directory");
    ExitCode::FAILURE
}
