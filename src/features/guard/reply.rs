//! The answer to git's question, "which files changed since this token?".

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::calling_git::asked_location;
use super::command::GitCommand;
use super::series::{Series, new_token};
use crate::base::{BytePath, count, trace};
use crate::features::watch;
use crate::git::{Git, Location, stale_paths};

const DAEMON_WAIT: Duration = Duration::from_secs(2);

/// What the answer depends on.
#[derive(Default)]
pub struct Asker {
    pub(super) command: GitCommand,
    pub(super) series: Option<Series>,
}

impl Asker {
    /// "Check everything yourself", which leaves git's results as they are without an fsmonitor.
    pub fn check_everything(&self, protocol_version: &[u8]) -> Vec<u8> {
        match protocol_version {
            b"1" => b"/\0".to_vec(),
            _ => format!("{}\0/\0", new_token(self.series.as_ref())).into_bytes(),
        }
    }

    /// A reply that names the changed paths, in version 2 of the protocol, if anyone knows them.
    pub fn changed_paths(&self, token: &[u8], uses_gits_daemon: bool) -> Option<Vec<u8>> {
        let location = asked_location()?;
        if uses_gits_daemon {
            return from_gits_daemon(&location, token);
        }
        watch::answer_git(&location, token).or_else(|| self.for_status(&location, token))
    }

    /// `git status` would rewrite the index after "check everything". Other commands write it in any case, or never.
    fn for_status(&self, location: &Location, token: &[u8]) -> Option<Vec<u8>> {
        let may_write = std::env::var_os("GIT_OPTIONAL_LOCKS").is_none_or(|value| value != "0");
        if self.command.subcommand != "status" || !may_write || std::env::var_os("GIT_INDEX_FILE").is_some() {
            return None;
        }
        let places = named_places(&self.command).unwrap_or_else(|| vec![BytePath::default()]);
        let stale = stale_paths(location, token, &places)?;
        trace!("git has to look at {}", count(stale.len(), "path"));
        let fields = [BytePath::from(new_token(None))].into_iter().chain(stale);
        Some(fields.flat_map(|field| field.0.into_iter().chain([0])).collect())
    }
}

/// What every path that `git status` reports starts with, if it was given only plain paths.
fn named_places(status: &GitCommand) -> Option<Vec<BytePath>> {
    let arguments = status.sorted_arguments();
    let is_plain =
        |name: &str| name != ".." && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let place = |word: &OsString| {
        let names = word.to_str().filter(|word| !word.starts_with('/'))?.split('/');
        let mut names = names.filter(|name| !matches!(*name, "" | "."));
        names.try_fold(super::prefix(), |path, name| is_plain(name).then(|| path.join(name.as_bytes())))
    };
    let words = arguments.operands.iter().chain(arguments.paths.iter().flatten());
    // The patches of `--verbose` cover the whole worktree.
    let looks_further = arguments.has(&["-v", "--verbose", "--v"]) || std::env::var_os("GIT_ICASE_PATHSPECS").is_some();
    words.map(place).collect::<Option<Vec<_>>>().filter(|places| !places.is_empty() && !looks_further)
}

/// Asks git's own daemon, as git would if the guard did not stand in its place. Starts it if need be.
fn from_gits_daemon(location: &Location, token: &[u8]) -> Option<Vec<u8>> {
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
