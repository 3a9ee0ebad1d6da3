//! Where records are kept: `milestones/sessions/` in the git directory.
//!
//! ```text
//! <key>/session.json      the small part
//! <key>/state.json        the conversation
//! <key>/STATUS.md         the journal
//! .conversations/<key>    the id of the session that a conversation belongs to
//! .milestones/<key>/<record id>.json    the state when a milestone was saved
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::model::{Checkout, Session};
use super::{journal, names};
use crate::base::{BytePath, Fault, atomic, check_version, closest, files, if_present, printable, some_of, words};
use crate::git::{Location, Lock, Repo};

pub const FORMAT_VERSION: u32 = 1;
const SESSION_FILE: &str = "session.json";
/// A shorter prefix of an id could name the wrong session by accident.
const MIN_PREFIX: usize = 4;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    session: T,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// Fails if this JSON is from a later release. Content that names no version passes.
pub fn refuse_newer(what: &str, content: &[u8]) -> Result<()> {
    serde_json::from_slice(content).map_or(Ok(()), |Versioned { version }| check_version(what, version, FORMAT_VERSION))
}

#[derive(Clone, Copy)]
pub struct SessionStore<'r> {
    pub repo: &'r Repo,
}

/// The sessions that could be read, newest activity first, and why the others could not.
#[derive(Default)]
pub struct Listing {
    pub sessions: Vec<Session>,
    /// With the name of the record's directory, which is the id unless that is unusual.
    pub unreadable: Vec<(String, anyhow::Error)>,
}

impl<'r> SessionStore<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        SessionStore { repo }
    }

    /// The session with exactly this id.
    pub fn get(&self, id: &str) -> Result<Option<Session>> {
        self.read(&names::key(id))
    }

    /// Every session that can be read, newest activity first.
    pub fn list(&self) -> Result<Vec<Session>> {
        Ok(self.listing()?.sessions)
    }

    pub fn listing(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let entries = if_present(fs::read_dir(self.root())).with_context(|| cannot_read(&self.root()))?;
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            match name.to_str().filter(|key| !key.starts_with('.')).map(|key| self.read(key)) {
                Some(Ok(session)) => listing.sessions.extend(session),
                Some(Err(error)) => listing.unreadable.push((name.to_string_lossy().into_owned(), error)),
                None => {}
            }
        }
        listing.sessions.sort_by(|a, b| b.last_activity.cmp(&a.last_activity).then_with(|| a.id.cmp(&b.id)));
        Ok(listing)
    }

    /// The session with this id or short id.
    pub fn named(&self, word: &str) -> Result<Option<Session>> {
        match self.get(word)? {
            None => Ok(self.list()?.into_iter().find(|session| session.name == word)),
            found => Ok(found),
        }
    }

    /// The session that a user means: by id, short id, conversation, branch or unique prefix.
    pub fn require(&self, word: &str) -> Result<Session> {
        if let Some(session) = self.named(word)?.map_or_else(|| self.of_conversation(word), |found| Ok(Some(found)))? {
            return Ok(session);
        }
        let all = self.list()?;
        let is_meant = |session: &&Session| {
            (word.len() >= MIN_PREFIX && session.id.starts_with(word))
                || session.checkout.as_ref().is_some_and(|own| *own.branch.short_ref() == *word.as_bytes())
        };
        match all.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [session] => Ok(session.clone()),
            [] => Err(Fault::NotFound.error(
                format!("no session named \"{}\"", printable(word)),
                closest(word, all.iter().map(|session| session.name.as_str())).map_or_else(
                    || words("see them with: ").command("session-worktree list --all"),
                    |name| format!("did you mean \"{name}\"?").into(),
                ),
            )),
            ref several => Err(Fault::Invalid.error(
                format!("\"{}\" fits several sessions: {}", printable(word), some_of(several.iter().map(|s| &s.name))),
                "name one of them",
            )),
        }
    }

    /// The session whose own worktree this is.
    pub fn of_worktree(&self, location: &Location) -> Result<Option<Session>> {
        let Some(id) = owner_of(&location.git_dir) else { return Ok(None) };
        Ok(self.get(&id)?.filter(Session::has_own_worktree))
    }

    /// The session that has this id, or lists it among its conversations.
    pub fn of_conversation(&self, conversation: &str) -> Result<Option<Session>> {
        let owner = fs::read_to_string(self.conversation_file(conversation)).ok();
        match owner.map(|id| self.get(&id)).transpose()?.flatten() {
            Some(session) if session.conversations.iter().any(|known| known == conversation) => Ok(Some(session)),
            _ => self.get(conversation),
        }
    }

    /// Changes a session under the lock, without waiting for the disk. A new id makes a session that
    /// shares this worktree.
    pub fn upsert(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        let _lock = self.lock()?;
        let before = self.get(id)?;
        let mut session = before.clone().map_or_else(|| self.fresh(id, |_| Ok(true)), Ok)?;
        change(&mut session);
        self.write(before.as_ref(), session, false)
    }

    /// Changes an existing session under the lock, without waiting for the disk.
    pub fn update(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        self.change(id, false, change)
    }

    /// For changes that a later step relies on, even after a power cut.
    pub fn update_durably(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        self.change(id, true, change)
    }

    fn change(&self, id: &str, durable: bool, change: impl FnOnce(&mut Session)) -> Result<Session> {
        let _lock = self.lock()?;
        let before = self.get(id)?.ok_or_else(|| {
            Fault::NotFound.error(
                format!("the session \"{}\" is gone", printable(id)),
                words("see: ").command("session-worktree list --all"),
            )
        })?;
        let mut session = before.clone();
        change(&mut session);
        self.write(Some(&before), session, durable)
    }

    /// Deletes a session's record, and nothing else of it.
    pub fn delete(&self, session: &Session) -> Result<()> {
        let _lock = self.lock()?;
        // One rename, so that no reader finds half a record.
        let bin = self.repo.scratch()?.directory()?;
        let directory = self.directory(&session.id);
        if_present(fs::rename(&directory, bin.path().join("session")))
            .with_context(|| format!("cannot remove {}", directory.display()))?;
        self.index_conversations(&session.id, &session.conversations, &[])
    }

    /// A session that is not stored yet, with the first short id that is free. Hold the lock.
    pub fn fresh(&self, id: &str, mut is_usable: impl FnMut(&str) -> Result<bool>) -> Result<Session> {
        names::check(id)?;
        let others: Vec<_> = self.list()?.into_iter().filter(|other| other.id != id).collect();
        let mut name = String::new();
        for candidate in names::candidates(id) {
            let is_taken = |other: &Session| other.name.eq_ignore_ascii_case(&candidate) || other.id == candidate;
            if !others.iter().any(is_taken) && is_usable(&candidate)? {
                name = candidate;
                break;
            }
        }
        let (location, now) = (&self.repo.location, chrono::Local::now().fixed_offset());
        let head = self.repo.refs.head()?;
        Ok(Session {
            id: id.to_owned(),
            name,
            directory: location.work_dir.as_deref().unwrap_or(&location.git_dir).into(),
            follows_main: !location.is_linked_worktree(),
            base: head.commit,
            base_branch: head.branch,
            port: names::ports(id).find(|port| others.iter().all(|other| other.port != Some(*port))),
            created: now,
            last_activity: now,
            ..Session::default()
        })
    }

    /// Hold the lock.
    pub fn write(&self, before: Option<&Session>, mut session: Session, durable: bool) -> Result<Session> {
        session.is_damaged = false;
        if before == Some(&session) && !durable {
            return Ok(session);
        }
        let directory = self.directory(&session.id);
        let content = serde_json::to_vec_pretty(&Stored { version: FORMAT_VERSION, session: &session })?;
        self.write_private(&directory.join(SESSION_FILE), &content, durable)?;
        if before.is_none_or(|before| journal::table(before) != journal::table(&session)) {
            let file = directory.join(journal::FILE);
            let journal = journal::render(&session, &fs::read(&file).unwrap_or_default());
            self.write_private(&file, journal.as_bytes(), durable)?;
        }
        self.index_conversations(&session.id, before.map_or(&[], |old| &old.conversations), &session.conversations)?;
        if durable {
            fs::File::open(&directory)?.sync_all()?;
        }
        Ok(session)
    }

    /// Held briefly, while any record changes. Take no other lock while holding it.
    pub fn lock(&self) -> Result<Lock> {
        self.repo.lock(&self.root().join(".lock"))
    }

    pub fn root(&self) -> PathBuf {
        self.repo.location.shared_state_dir().join("sessions")
    }

    pub fn directory(&self, id: &str) -> PathBuf {
        self.root().join(names::key(id))
    }

    /// Replaces a file that only this user may read, in one step.
    pub fn write_private(&self, path: &Path, content: &[u8], durable: bool) -> Result<()> {
        self.put(self.stage(content, durable)?, path)
    }

    pub fn stage(&self, content: &[u8], durable: bool) -> Result<tempfile::TempPath> {
        let file = self.repo.scratch()?.file(0o600)?;
        atomic::stage(file, content, durable).with_context(|| format!("cannot write to {}", self.root().display()))
    }

    pub fn put(&self, staged: tempfile::TempPath, path: &Path) -> Result<()> {
        self.create_private_directory(path.parent().unwrap_or(path))?;
        self.repo.scratch()?.move_to(staged, path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn create_private_directory(&self, directory: &Path) -> Result<()> {
        if directory.is_dir() {
            return Ok(());
        }
        let parent = self.repo.scratch()?.create_directories(directory.parent().unwrap_or(directory));
        parent
            .and_then(|()| files::create_with_mode(directory, 0o700))
            .with_context(|| format!("cannot create {}", directory.display()))
    }

    fn read(&self, key: &str) -> Result<Option<Session>> {
        let directory = self.root().join(key);
        let read = |name| if_present(fs::read(directory.join(name))).with_context(|| cannot_read(&directory));
        let content = read(SESSION_FILE)?;
        if let Some(content) = &content {
            if let Ok(Stored { version: ..=FORMAT_VERSION, session }) = serde_json::from_slice(content) {
                return Ok(Some(session));
            }
            refuse_newer(&format!("the session {}", BytePath::from(key)), content)?;
        }
        let journal = read(journal::FILE)?;
        let salvaged =
            (content.is_some() || journal.is_some()).then(|| journal::salvage(&journal.unwrap_or_default(), key));
        Ok(salvaged.map(|session| if session.directory.is_empty() { self.located(session) } else { session }))
    }

    /// For a session whose journal is lost too: a worktree that names it is its own, else it works in the main checkout.
    fn located(&self, session: Session) -> Session {
        let (common, now) = (&self.repo.location.common_dir, chrono::Local::now().fixed_offset());
        let git_dir = self.repo.git_dirs().find(|git_dir| owner_of(git_dir).as_ref() == Some(&session.id));
        let root = git_dir.and_then(|git_dir| Location::of_git_dir(&git_dir, None)?.linked_root());
        let branch = root.as_ref().and_then(|root| self.repo.nested_head(root)?.branch).unwrap_or_default();
        Session {
            checkout: root.is_some().then(|| Checkout { branch, ..Checkout::default() }),
            directory: root.as_deref().or(common.parent()).unwrap_or(common).into(),
            created: now,
            last_activity: now,
            ..session
        }
    }

    fn conversation_file(&self, conversation: &str) -> PathBuf {
        self.root().join(".conversations").join(names::key(conversation))
    }

    fn index_conversations(&self, id: &str, before: &[String], after: &[String]) -> Result<()> {
        for gone in before.iter().filter(|known| !after.contains(known)).map(|known| self.conversation_file(known)) {
            if fs::read(&gone).is_ok_and(|owner| owner == id.as_bytes()) {
                fs::remove_file(gone)?;
            }
        }
        for new in after.iter().filter(|known| !before.contains(known) && *known != id) {
            self.repo.scratch()?.move_to(self.stage(id.as_bytes(), false)?, &self.conversation_file(new))?;
        }
        Ok(())
    }
}

/// Names a worktree's session. It is in the worktree's git directory, so it moves and goes with it.
pub fn owner_file(git_dir: &Path) -> PathBuf {
    git_dir.join("milestones/session")
}

pub fn owner_of(git_dir: &Path) -> Option<String> {
    fs::read_to_string(owner_file(git_dir)).ok()
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
