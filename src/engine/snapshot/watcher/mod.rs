//! Asking a running watcher what changed. Whatever goes wrong, the answer is "check everything".

mod protocol;

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

pub use protocol::{Answer, Change, Extent, Question, Token, WatcherRequest, WatcherStatus, receive, send};

use crate::base::files::config_home;
use crate::base::platform::watching::{connect, is_private};
use crate::git::Location;

const PATIENCE: Duration = Duration::from_millis(250);
/// Once someone has waited in vain, so that a stuck watcher does not hold up every git command.
const PATIENCE_WHEN_STUCK: Duration = Duration::from_millis(2);

/// The directory with one user's watcher of one worktree. Nobody else may enter it.
pub struct Home(pub PathBuf);

impl Home {
    pub fn of(location: &Location) -> Home {
        Home(location.worktree_state_dir().join(format!("watch-{}", rustix::process::geteuid().as_raw())))
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }

    /// Held for as long as a watcher runs.
    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// Why the last watcher in the background gave up, if it did.
    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    /// Made by a client that got no answer in time, and removed by the watcher when it answers again.
    pub fn stuck_marker(&self) -> PathBuf {
        self.0.join("stuck")
    }

    pub fn connect(&self, patience: Duration) -> io::Result<UnixStream> {
        if !is_private(&self.0.symlink_metadata()?) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        connect(&self.socket(), patience)
    }
}

/// `None` if no watcher answers.
pub fn changes(location: &Location, since: Option<Token>, wants_directories: bool) -> Option<Answer> {
    let home = Home::of(location);
    let stream = home.connect(PATIENCE).ok()?;
    if home.stuck_marker().exists() {
        stream.set_read_timeout(Some(PATIENCE_WHEN_STUCK)).ok()?;
    }
    let root = location.work_dir.as_ref()?.metadata().ok()?;
    let question =
        Question { since, root: (root.dev(), root.ino()), environment: config_environment(), wants_directories };
    send(&stream, &WatcherRequest::Changes(question)).ok()?;
    let answer = receive::<Option<Answer>>(&stream);
    if answer.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)) {
        let _ = File::create(home.stuck_marker());
    }
    answer.ok()?
}

/// A hash of what in this process's environment can change git's ignore rules. A client with other
/// rules may care about a directory that the watcher leaves out.
pub fn config_environment() -> u64 {
    let files = ["HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"].map(env::var_os);
    let numbered_keys = (0..).map_while(|number| env::var_os(format!("GIT_CONFIG_KEY_{number}")));
    let is_overridden = numbered_keys.chain(env::var_os("GIT_CONFIG_PARAMETERS")).any(|text| {
        let text = text.to_string_lossy().to_lowercase();
        ["excludesfile", "ignorecase", "include"].iter().any(|key| text.contains(key))
    });
    let unlike_any_other = is_overridden.then(|| fastrand::u64(..));
    xxh3_64(format!("{files:?}{:?}{unlike_any_other:?}", config_home()).as_bytes())
}
