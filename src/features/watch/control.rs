//! Starting, holding and stopping the watcher from other processes.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::base::platform::watching::{detach, is_private, reports_all_changes};
use crate::base::{Fault, words};
use crate::engine::snapshot::watcher::{Home, WatcherRequest, WatcherStatus, receive, send};
use crate::engine::workspace::Workspace;
use crate::features::install::register::InstallSite;
use crate::git::{Location, Repo, own_command};

const REPLY_PATIENCE: Duration = Duration::from_secs(2);
const START_PATIENCE: Duration = Duration::from_secs(60);
const STOP_PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(2);
/// The guard does not try again for this long after a watcher gave up.
const BACK_OFF: Duration = Duration::from_secs(3600);

/// `None` if no watcher answers.
pub fn status(location: &Location) -> Option<WatcherStatus> {
    Some(ask(&Home::of(location), &WatcherRequest::Status)?.1)
}

/// Waits for a watcher that is starting, or that the question makes notice its executable was replaced.
pub fn status_once_started(location: &Location) -> Option<WatcherStatus> {
    let mut found = None;
    wait_until(STOP_PATIENCE, || {
        found = status(location);
        found.is_some() || !is_running(location)
    });
    found
}

/// True also of a watcher that is still starting, or stuck.
pub fn is_running(location: &Location) -> bool {
    File::open(Home::of(location).lock()).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Why the last watcher in the background gave up, and the next step.
pub fn last_failure(location: &Location) -> Option<(String, String)> {
    let log = fs::read_to_string(Home::of(location).log()).ok()?;
    let line = |label: &str| log.lines().find_map(|line| line.strip_prefix(label)).map(str::to_owned);
    Some((line("error: ")?, line("hint: ").unwrap_or_else(|| "git and checkpoints work without a watcher".into())))
}

/// Returns once a watcher answers, and whether it was started by this call.
pub fn start(repo: &Repo) -> Result<(WatcherStatus, bool)> {
    let (_, status, child) = reach(repo, &WatcherRequest::Stay)?;
    Ok((status, child.is_some()))
}

/// Starts the watcher in the background if the settings ask for one here. It does not wait.
pub fn start_if_wanted(workspace: &Workspace) {
    let (repo, settings) = (&workspace.repo, &workspace.settings.watch);
    if !settings.auto_start || tracked_files(repo) < settings.auto_start_files || is_running(&repo.location) {
        return;
    }
    let gave_up_lately = Home::of(&repo.location).log().metadata().is_ok_and(|log| {
        log.len() > 0 && log.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age < BACK_OFF))
    });
    if !gave_up_lately && check_watchable(repo).is_ok() {
        // The guard's own work is done without it, and `watch status` tells why it is not running.
        let _ = spawn(repo, false);
    }
}

/// As the index's header has it.
fn tracked_files(repo: &Repo) -> u32 {
    let mut header = [0; 12];
    let read = File::open(repo.index_path()).and_then(|mut index| index.read_exact(&mut header));
    header.last_chunk().filter(|_| read.is_ok()).map_or(0, |count| u32::from_be_bytes(*count))
}

/// Keeps the watcher running until it is dropped, or its process dies.
pub struct Lease {
    location: Location,
    connection: UnixStream,
    child: Option<Child>,
}

/// Starts the watcher if need be. One that was started here ends with its last lease.
pub fn keep_on(location: &Location) -> Result<Lease> {
    let (connection, _, child) = reach(&Repo::open(location.clone())?, &WatcherRequest::Hold)?;
    Ok(Lease { location: location.clone(), connection, child })
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = self.connection.shutdown(std::net::Shutdown::Both);
        // The watcher notices that our lease ended before it reads this request. If it answers, it is staying.
        if status(&self.location).is_none() && wait_until(REPLY_PATIENCE, || !is_running(&self.location)) {
            let _ = self.child.as_mut().map(Child::wait);
        }
    }
}

/// Stops the watcher and waits until it is gone. False if none was running.
pub fn stop(location: &Location) -> Result<bool> {
    if !is_running(location) {
        return Ok(false);
    }
    let mut is_told = false;
    let is_gone = wait_until(STOP_PATIENCE, || {
        is_told = is_told || ask(&Home::of(location), &WatcherRequest::Stop).is_some();
        !is_running(location)
    });
    if is_gone { Ok(true) } else { Err(not_answering(location)) }
}

fn not_answering(location: &Location) -> anyhow::Error {
    let pid = fs::read_to_string(Home::of(location).lock()).unwrap_or_default();
    Fault::Failed.error(
        format!("the watcher (process {}) does not answer", pid.trim()),
        "git and checkpoints work without it; end that process, then run the command again",
    )
}

fn wait_until(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep(RETRY);
    }
    true
}

fn ask(home: &Home, request: &WatcherRequest) -> Option<(UnixStream, WatcherStatus)> {
    let stream = home.connect(REPLY_PATIENCE).ok()?;
    send(&stream, request).ok()?;
    let status = receive(&stream);
    if status.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
        dismiss(home);
    }
    Some((stream, status.ok()?))
}

/// Ends the watcher of a later release, as after a downgrade. Every release makes way for a protocol
/// version above its own, and none has this one.
fn dismiss(home: &Home) {
    let _ = home.connect(REPLY_PATIENCE).and_then(|mut stream| stream.write_all(&[u8::MAX, 0, 0, 0, 0]));
}

/// Gets a request through to a watcher, starting one if there is none.
fn reach(repo: &Repo, request: &WatcherRequest) -> Result<(UnixStream, WatcherStatus, Option<Child>)> {
    check_watchable(repo)?;
    let (location, start) = (&repo.location, Instant::now());
    let mut child: Option<Child> = None;
    loop {
        if let Some((stream, status)) = ask(&Home::of(location), request) {
            let child = child.filter(|child| child.id() == status.pid);
            return Ok((stream, status, child));
        }
        match child.as_mut().map(Child::try_wait).transpose()? {
            Some(None) => {}
            Some(Some(exit)) if !exit.success() => {
                return Err(match last_failure(location) {
                    Some((cause, hint)) => Fault::Conflict.error(cause, hint),
                    None => Fault::Failed.error(
                        format!("the watcher ended with {exit}"),
                        words("see why with: ").command("milestone watch --foreground"),
                    ),
                });
            }
            // Another one is starting or ending.
            _ if is_running(location) => {}
            _ => child = Some(spawn(repo, matches!(request, WatcherRequest::Hold))?),
        }
        if start.elapsed() > if child.is_some() { START_PATIENCE } else { STOP_PATIENCE } {
            return Err(not_answering(location));
        }
        std::thread::sleep(RETRY);
    }
}

fn spawn(repo: &Repo, is_temporary: bool) -> Result<Child> {
    let home = prepare_home(repo)?;
    let log = File::options().create(true).append(true).open(home.log())?;
    log.set_len(0)?;
    let mut command = own_command(&repo.location, ["watch", "daemon"])?;
    command.args(is_temporary.then_some("--temporary")).stdout(Stdio::null()).stderr(log);
    detach(&mut command);
    command.spawn().context("cannot run git-milestone")
}

pub(super) fn check_watchable(repo: &Repo) -> Result<()> {
    let root = repo.root()?;
    if std::env::home_dir().and_then(|home| home.canonicalize().ok()).as_deref() == Some(root) {
        return Err(Fault::Conflict.error(
            "the watcher does not watch a whole home directory",
            "checkpoints here look only at tracked files, so they are quick without it",
        ));
    }
    if !reports_all_changes(File::open(root).with_context(|| format!("cannot open {}", root.display()))?)
        && !Workspace::open(repo.location.clone())?.settings.watch.trust_file_system
    {
        return Err(Fault::Conflict.error(
            format!("{} is on a file system that may not report every change", root.display()),
            "git and checkpoints work without a watcher; to use one, move the worktree to a local disk, or if only this machine writes there, set trust_file_system under [watch]",
        ));
    }
    Ok(())
}

pub(super) fn prepare_home(repo: &Repo) -> Result<Home> {
    let home = Home::of(&repo.location);
    let scratch = repo.scratch()?;
    let create = || {
        scratch.create_directories(&repo.location.worktree_state_dir())?;
        match DirBuilder::new().mode(0o700).create(&home.0) {
            // A recursive chmod, as for a shared repository, opens it up.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && home.0.symlink_metadata()?.is_dir() => {
                fs::set_permissions(&home.0, fs::Permissions::from_mode(0o700))
            }
            other => other,
        }
    };
    if create().is_err() || !is_private(&home.0.symlink_metadata()?) {
        return Err(Fault::Failed.error(
            format!("cannot make {} a directory that only you can enter", home.0.display()),
            "remove it, and check that the git directory is writable",
        ));
    }
    // Only uninstalling needs this, and a watcher ends by itself once its executable is gone.
    let _ = InstallSite::repository(&repo.location).note();
    Ok(home)
}
