//! The answer to git's question, "which files changed since this token?".

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::git::{Git, Location};

const DAEMON_WAIT: Duration = Duration::from_secs(2);

/// "Check everything yourself", which leaves git's results as they are without an fsmonitor.
pub fn check_everything(protocol_version: &[u8]) -> &'static [u8] {
    if protocol_version == b"1" { b"/\0" } else { b"milestone\0/\0" }
}

/// Asks git's own daemon, as git would if the guard did not stand in its place. Starts it if need be.
pub fn from_gits_daemon(location: &Location, token: &[u8]) -> Option<Vec<u8>> {
    // A socket's path must be short.
    std::env::set_current_dir(&location.git_dir).ok()?;
    let Ok(mut socket) = UnixStream::connect("fsmonitor--daemon.ipc") else {
        let git = Git::as_user(location.work_dir.as_ref()?).env("GIT_DIR", &location.git_dir);
        let _ = git.args(["-c", "core.fsmonitor=true", "fsmonitor--daemon", "start"]).run();
        return None;
    };
    socket.set_read_timeout(Some(DAEMON_WAIT)).and_then(|()| socket.set_write_timeout(Some(DAEMON_WAIT))).ok()?;
    let token = if token.starts_with(b"builtin:") { token } else { b"builtin:fake" };
    // Packets, each after its length in four hex digits, up to one of length 0.
    socket.write_all(&[format!("{:04x}", token.len() + 4).as_bytes(), token, b"0000"].concat()).ok()?;
    let (mut socket, mut reply) = (std::io::BufReader::new(socket), Vec::new());
    loop {
        let mut length = [0; 4];
        socket.read_exact(&mut length).ok()?;
        let Some(length) = usize::from_str_radix(str::from_utf8(&length).ok()?, 16).ok()?.checked_sub(4) else {
            return Some(reply).filter(|reply| reply.starts_with(b"builtin:"));
        };
        let start = reply.len();
        reply.resize(start + length, 0);
        socket.read_exact(&mut reply[start..]).ok()?;
    }
}
