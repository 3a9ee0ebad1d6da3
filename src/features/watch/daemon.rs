//! The watcher's process: one thread that sleeps until there is an event, a client or a deadline.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::control::{check_watchable, prepare_home};
use super::coverage::Coverage;
use super::settled::Settled;
use super::upgrade::{Anchor, hand_over, inherited_lock, our_executable};
use crate::base::if_present;
use crate::base::platform::watching::listen;
use crate::engine::snapshot::watcher::{
    Answer, Home, Question, WatcherRequest, WatcherStatus, config_environment, receive, send,
};
use crate::engine::workspace::Workspace;

/// Events are read at most this often, so that a busy build's are merged. An answer never waits for it.
const EVENT_PAUSE: Duration = Duration::from_millis(10);
const CLIENT_PATIENCE: Duration = Duration::from_secs(1);
/// How long a temporary watcher waits for the command that started it.
const FIRST_HOLD_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// A service manager decides when it ends.
    UntilStopped,
    UntilIdle,
    WhileHeld,
}

/// Watches until its lifetime ends or the worktree is gone. False, at once, if another watcher runs here.
pub fn run(workspace: Workspace, lifetime: Lifetime, on_ready: impl FnOnce(&WatcherStatus)) -> Result<bool> {
    check_watchable(&workspace.repo)?;
    let home = prepare_home(&workspace.repo)?;
    let executable = our_executable();
    let Some(lock) = lock(&home)? else { return Ok(false) };
    File::create(home.log())?;
    let (location, settings) = (workspace.repo.location.clone(), workspace.settings.watch.clone());
    let root = workspace.repo.root()?.to_owned();
    drop(workspace);

    let root = Anchor::at(root)?;
    let coverage = Coverage::new(&location, &root.path, &home.0, settings.max_directories)?;
    if_present(fs::remove_file(home.socket()))?;
    let listener = listen(&home.socket()).with_context(|| format!("cannot listen on {}", home.socket().display()))?;
    listener.set_nonblocking(true)?;
    let mut daemon = Daemon {
        socket: Anchor::at(home.socket())?,
        settled: Settled::start(&location, &settings),
        home,
        root,
        listener,
        coverage,
        lifetime,
        idle_limit: Some(settings.exit_when_idle).filter(|limit| !limit.is_zero()),
        holders: Vec::new(),
        last_activity: Instant::now(),
        is_ending: false,
        started: chrono::Local::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, false),
        exact_answers: 0,
        full_answers: 0,
    };
    on_ready(&daemon.status());
    let outcome = daemon.serve(executable.as_ref());
    // What fails while a worktree is being deleted is no failure.
    let is_at_home = daemon.is_at_home();
    if daemon.socket.is_in_place() {
        let _ = fs::remove_file(&daemon.socket.path);
    }
    drop(daemon);
    if is_at_home && let Some(outdated) = outcome? { Err(hand_over(&outdated.path, lock)) } else { Ok(true) }
}

fn lock(home: &Home) -> Result<Option<File>> {
    if let Some(inherited) = inherited_lock(&home.lock()) {
        return Ok(Some(inherited));
    }
    let opened = File::options().create(true).append(true).open(home.lock());
    let mut file = opened.with_context(|| format!("cannot write {}", home.lock().display()))?;
    // Whoever asks whether a watcher runs holds the lock for an instant.
    for _ in 0..20 {
        if file.try_lock().is_ok() {
            file.set_len(0)?;
            writeln!(file, "{}", std::process::id())?;
            return Ok(Some(file));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(None)
}

struct Daemon {
    home: Home,
    root: Anchor,
    socket: Anchor,
    listener: UnixListener,
    coverage: Coverage,
    settled: Settled,
    lifetime: Lifetime,
    idle_limit: Option<Duration>,
    holders: Vec<UnixStream>,
    last_activity: Instant,
    is_ending: bool,
    started: String,
    exact_answers: u64,
    full_answers: u64,
}

/// What [`Daemon::wait`] woke up for.
struct Ready {
    events: bool,
    client: bool,
    checkpoint: bool,
    released: Option<usize>,
}

impl Daemon {
    /// Returns the executable if serving ended because that was replaced or removed.
    fn serve<'e>(&mut self, executable: Option<&'e Anchor>) -> Result<Option<&'e Anchor>> {
        let mut events_due = Instant::now();
        while !self.is_ending && self.ends_in() != Some(Duration::ZERO) {
            let pause = events_due.checked_duration_since(Instant::now());
            let timeout = [pause, self.settled.due_in(), self.ends_in()].into_iter().flatten().min();
            let ready = self.wait(pause.is_none(), timeout)?;
            if !self.is_at_home() {
                break;
            }
            // Don't restart while a command relies on this watcher.
            let may_restart = self.holders.is_empty() && self.lifetime != Lifetime::WhileHeld;
            if may_restart && executable.is_some_and(|executable| !executable.is_in_place()) {
                return Ok(executable);
            }
            if ready.events {
                self.catch_up()?;
                events_due = Instant::now() + EVENT_PAUSE;
            }
            if ready.checkpoint {
                self.settled.finish();
            }
            if let Some(position) = ready.released {
                self.holders.swap_remove(position);
                self.last_activity = Instant::now();
                self.is_ending = self.lifetime == Lifetime::WhileHeld && self.holders.is_empty();
            }
            if ready.client
                && !self.is_ending
                && let Ok((client, _)) = self.listener.accept()
            {
                self.attend(client)?;
            }
            if self.settled.due_in() == Some(Duration::ZERO) {
                self.settled.begin();
            }
        }
        Ok(None)
    }

    fn wait(&self, wants_events: bool, timeout: Option<Duration>) -> Result<Ready> {
        let fixed =
            [wants_events.then(|| self.coverage.as_fd()), Some(self.listener.as_fd()), self.settled.end_signal()];
        let sources = fixed.into_iter().flatten().chain(self.holders.iter().map(AsFd::as_fd));
        let mut polled: Vec<_> = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        // Some systems take no longer timeout than this.
        let timeout =
            timeout.map(|timeout| Timespec::try_from(timeout.min(Duration::from_secs(86_400)))).transpose()?;
        rustix::io::retry_on_intr(|| poll(&mut polled, timeout.as_ref())).context("cannot wait for events")?;
        let mut is_ready = polled.iter().map(|source| !source.revents().is_empty());
        let [events, client, checkpoint] = fixed.map(|source| source.is_some() && is_ready.next() == Some(true));
        Ok(Ready { events, client, checkpoint, released: is_ready.position(|is_ready| is_ready) })
    }

    /// False once the worktree or its git directory was moved or deleted.
    fn is_at_home(&self) -> bool {
        self.root.is_in_place() && self.socket.is_in_place()
    }

    fn ends_in(&self) -> Option<Duration> {
        let limit = match self.lifetime {
            Lifetime::UntilStopped => None,
            Lifetime::UntilIdle => self.idle_limit.filter(|_| !self.settled.has_work()),
            Lifetime::WhileHeld => Some(FIRST_HOLD_PATIENCE),
        };
        Some(limit.filter(|_| self.holders.is_empty())?.saturating_sub(self.last_activity.elapsed()))
    }

    fn catch_up(&mut self) -> Result<()> {
        let before = self.coverage.now();
        self.coverage.catch_up()?;
        if self.coverage.now() != before {
            self.settled.changed();
            self.last_activity = Instant::now();
        }
        Ok(())
    }

    /// A client that misbehaves or has gone is dropped. An error is the watcher's own.
    fn attend(&mut self, client: UnixStream) -> Result<()> {
        // macOS refuses these once the client has hung up. Its request can still be read, and nothing waits then.
        let _ = client.set_read_timeout(Some(CLIENT_PATIENCE)).and(client.set_write_timeout(Some(CLIENT_PATIENCE)));
        match client.set_nonblocking(false).and_then(|()| receive(&client)) {
            Ok(WatcherRequest::Changes(question)) => {
                let answer = self.answer(&question)?;
                let _ = fs::remove_file(self.home.stuck_marker());
                let _ = send(&client, &answer);
                return Ok(());
            }
            Ok(WatcherRequest::Status) => {}
            Ok(WatcherRequest::Hold) => self.holders.extend(client.try_clone()),
            Ok(WatcherRequest::Stay) if self.lifetime == Lifetime::WhileHeld => self.lifetime = Lifetime::UntilIdle,
            Ok(WatcherRequest::Stay) => {}
            Ok(WatcherRequest::Stop) => self.is_ending = true,
            // After an upgrade, make way for the new release's watcher.
            Err(error) => self.is_ending = error.kind() == ErrorKind::Unsupported,
        }
        let _ = send(&client, &self.status());
        Ok(())
    }

    fn answer(&mut self, question: &Question) -> Result<Option<Answer>> {
        if question.root != self.root.identity {
            return Ok(None);
        }
        self.last_activity = Instant::now();
        self.catch_up()?;
        let coverage = &mut self.coverage;
        let is_covered = coverage.follow_rules_and_index()?
            && (coverage.ignored.is_empty() || question.environment == config_environment());
        let changes = question.since.filter(|_| is_covered).and_then(|token| coverage.since(token));
        *if changes.is_some() { &mut self.exact_answers } else { &mut self.full_answers } += 1;
        let directories = match question.wants_directories && changes.is_some() {
            true => coverage.watched.iter().cloned().collect(),
            false => Vec::new(),
        };
        Ok(Some(Answer { token: coverage.now(), changes, directories }))
    }

    fn status(&self) -> WatcherStatus {
        WatcherStatus {
            pid: std::process::id(),
            started: self.started.clone(),
            directories: self.coverage.watched.len(),
            ignored_directories: self.coverage.ignored.len(),
            unwatched: self.coverage.blind.keys().cloned().collect(),
            temporary: self.lifetime == Lifetime::WhileHeld,
            holders: self.holders.len(),
            checkpoints: self.settled.taken,
            checkpoint_error: self.settled.error.clone(),
            exact_answers: self.exact_answers,
            full_answers: self.full_answers,
        }
    }
}
