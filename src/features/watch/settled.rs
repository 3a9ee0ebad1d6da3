//! The checkpoints that the watcher takes. Each runs in a process of its own, so that the watcher
//! goes on answering, and stays small however much has to be read.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};

use super::pace::Pace;
use crate::base::files::age;
use crate::base::platform::FileStat;
use crate::base::settings::WatchSettings;
use crate::engine::guard_state::is_command_running;
use crate::engine::snapshot::Limits;
use crate::engine::store::{AtRisk, Kind, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::git::{Location, Repo, own_command};

/// This often a checkpoint looks at every file, to find the writes that cause no event.
const THOROUGH_EVERY: Duration = Duration::from_secs(600);
/// Most checkpoints end sooner than this, and are left to finish.
const GIVE_WAY_WITHIN: Duration = Duration::from_millis(100);
/// How often a scan is repeated because git was writing files.
const RESCANS: usize = 3;
/// A git that takes longer may have crashed, or wait for an editor.
const GIT_PATIENCE: Duration = Duration::from_secs(10);
const MAX_REPORT: u64 = 4096;

/// The work of that process. True if it added a record.
pub fn take_settled_checkpoint(location: Location, is_thorough: bool) -> Result<bool> {
    checkpoint_giving_way(&Workspace::open(location)?, Kind::Watch, is_thorough, || Ok(true))
}

/// Takes a checkpoint if it is still wanted once the lock is ours. The process ends if another one needs the lock.
pub fn checkpoint_giving_way(
    workspace: &Workspace,
    kind: Kind,
    is_thorough: bool,
    is_wanted: impl FnOnce() -> Result<bool>,
) -> Result<bool> {
    let mut limits = Limits { backs_off: true, ..workspace.automatic_limits() };
    // The watcher's own checkpoints come too often to look at every file each time.
    limits.trusts_watcher |= kind == Kind::Watch;
    let (index, deadline) = (workspace.repo.index_path(), Instant::now() + GIT_PATIENCE);
    wait_for_git(&workspace.repo, deadline);
    let _background = workspace.repo.announce_background_work()?;
    let locked = workspace.lock()?;
    if !is_wanted()? {
        return Ok(false);
    }
    give_way_when_asked(workspace.repo.location.clone())?;
    // Half a checkout is no state to go back to. It may even lack `.gitignore`, so that secrets look untracked.
    let mut rescans = 0;
    let scanned = loop {
        let index_before = FileStat::of_path(&index).ok();
        let scanned = locked.scan(if is_thorough { limits.thorough() } else { limits })?;
        let is_overtaken = is_worth_waiting(&workspace.repo, deadline)
            || FileStat::of_path(&index).ok() != index_before
            || workspace.repo.refs.head()? != scanned.snapshot.state.head;
        if rescans == RESCANS || !is_overtaken {
            break scanned;
        }
        rescans += 1;
        workspace.repo.discard_queued();
        wait_for_git(&workspace.repo, deadline);
    };
    Ok(locked.record_unless_held(scanned, RecordMeta::now(kind, ""), AtRisk::default())?.is_new)
}

/// Git locks the index while it writes files, but not between the steps of a command such as `git stash`.
fn is_worth_waiting(repo: &Repo, deadline: Instant) -> bool {
    let is_index_locked = || age(&repo.index_path().with_added_extension("lock")).is_some_and(|age| age < GIT_PATIENCE);
    Instant::now() < deadline && (is_index_locked() || is_command_running(&repo.location))
}

fn wait_for_git(repo: &Repo, deadline: Instant) {
    while is_worth_waiting(repo, deadline) {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Ends this process if anyone has to wait for it. The signal lets it release git's locks first.
fn give_way_when_asked(location: Location) -> std::io::Result<()> {
    let watch_for_waiters = move || {
        loop {
            std::thread::sleep(GIVE_WAY_WITHIN);
            if location.is_worktree_lock_wanted() {
                let _ = kill_process(rustix::process::getpid(), Signal::TERM);
            }
        }
    };
    std::thread::Builder::new().spawn(watch_for_waiters).map(drop)
}

pub struct Settled {
    location: Location,
    is_enabled: bool,
    pace: Pace,
    running: Option<Child>,
    last_thorough: Instant,
    pub taken: u64,
    pub error: Option<String>,
}

impl Settled {
    /// Begins with a checkpoint, so that the first accident already has a state to go back to.
    pub fn start(location: &Location, settings: &WatchSettings) -> Settled {
        let now = Instant::now();
        let mut settled = Settled {
            location: location.clone(),
            is_enabled: settings.checkpoints,
            pace: Pace::new(settings.settle, settings.interval, now),
            running: None,
            last_thorough: now,
            taken: 0,
            error: None,
        };
        if settled.is_enabled {
            settled.begin();
        }
        settled
    }

    pub fn changed(&mut self) {
        self.pace.changed(Instant::now());
    }

    pub fn due_in(&self) -> Option<Duration> {
        self.pace.due_in(Instant::now()).filter(|_| self.is_enabled && self.running.is_none())
    }

    pub fn has_work(&self) -> bool {
        self.running.is_some() || self.due_in().is_some()
    }

    pub fn begin(&mut self) {
        self.pace.began();
        let is_thorough = self.last_thorough.elapsed() >= THOROUGH_EVERY;
        if is_thorough {
            self.last_thorough = Instant::now();
        }
        let started = own_command(&self.location, ["watch", "settled"]).and_then(|mut command| {
            command.args(is_thorough.then_some("--thorough")).stdout(Stdio::piped()).stderr(Stdio::piped());
            Ok(command.spawn()?)
        });
        match started {
            Ok(child) => self.running = Some(child),
            Err(error) => self.failed(format!("cannot run git-milestone: {error:#}")),
        }
    }

    /// Readable once the running checkpoint has ended.
    pub fn end_signal(&self) -> Option<BorrowedFd<'_>> {
        Some(self.running.as_ref()?.stderr.as_ref()?.as_fd())
    }

    pub fn finish(&mut self) {
        let Some(mut child) = self.running.take() else { return };
        let (complaint, report) = (read_text(child.stderr.take()), read_text(child.stdout.take()));
        match child.wait() {
            Ok(status) if status.success() => {
                self.error = None;
                if report.trim() == "true" {
                    self.taken += 1;
                    self.pace.recorded(Instant::now());
                }
            }
            // The checkpoint was stopped because another process needed the lock.
            Ok(status) if status.signal() == Some(Signal::TERM.as_raw()) => self.changed(),
            _ => self.failed(complaint.lines().next().unwrap_or("it was killed").trim_start_matches("error: ").into()),
        }
    }

    /// The next change brings another try, at the pace of successful ones.
    fn failed(&mut self, cause: String) {
        self.error = Some(cause);
        self.pace.recorded(Instant::now());
    }
}

impl Drop for Settled {
    fn drop(&mut self) {
        if let Some(mut child) = self.running.take() {
            // Send SIGTERM and not SIGKILL, so that it releases git's locks first.
            let _ = kill_process(Pid::from_child(&child), Signal::TERM);
            let _ = child.wait();
        }
    }
}

fn read_text(pipe: Option<impl Read>) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.map(|pipe| pipe.take(MAX_REPORT).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
