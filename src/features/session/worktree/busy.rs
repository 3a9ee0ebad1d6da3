//! One command at a time changes a session's worktree, and the next one clears up after a killed one.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::base::{Fault, printable, words};
use crate::features::session::record::names;
use crate::features::session::{Session, Sessions, Stage};

/// An `flock` whose file goes with it, since there is one for every id ever used.
pub struct Busy {
    path: PathBuf,
    _file: File,
}

impl Drop for Busy {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Sessions {
    /// Finishes or undoes every `add`, `remove` and `resume` whose process is gone.
    pub fn recover(&self) -> Result<()> {
        for session in self.store().list()?.into_iter().filter(is_in_between) {
            if let Some(_busy) = self.try_claim(&session.id)?
                && let Err(error) = self.settled(&session.id)
            {
                self.warn(format!("cannot clear up after the session {}: {error:#}", session.name));
            }
        }
        Ok(())
    }

    /// Waits for a session to be free, and returns it as it is then.
    pub fn claim(&self, id: &str) -> Result<(Busy, Option<Session>)> {
        let started = Instant::now();
        while started.elapsed() < self.home.lock_wait {
            match self.try_claim(id)? {
                Some(busy) => return Ok((busy, self.settled(id)?)),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        Err(Fault::Conflict.error(
            format!("another command is working on the session \"{}\"", printable(id)),
            "wait for it to finish, then run the command again",
        ))
    }

    pub fn claim_existing(&self, session: &Session) -> Result<(Busy, Session)> {
        let (busy, found) = self.claim(&session.id)?;
        let gone = || {
            Fault::NotFound.error(
                format!("the session {} is gone", session.name),
                words("see: ").command("session-worktree list --all"),
            )
        };
        Ok((busy, found.ok_or_else(gone)?))
    }

    fn try_claim(&self, id: &str) -> Result<Option<Busy>> {
        let (scratch, root) = (self.home.scratch()?, self.store().root());
        let path = root.join(format!(".busy-{}", names::key(id)));
        let file = scratch
            .create_directories(&root)
            .and_then(|()| File::options().create(true).append(true).open(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        // Its last holder may have deleted the file since we opened it.
        let is_held = file.try_lock().is_ok()
            && fs::metadata(&path).ok().map(|found| found.ino()) == Some(file.metadata()?.ino());
        Ok(is_held.then(|| Busy { path, _file: file }))
    }

    fn settled(&self, id: &str) -> Result<Option<Session>> {
        let found = self.store().get(id)?;
        let Some(session) = found.as_ref().filter(|session| is_in_between(session)) else { return Ok(found) };
        if session.stage() == Some(Stage::Removing) {
            let outcome = if self.finish_removal(session)? { "finished" } else { "undid" };
            self.warn(format!("{outcome} the interrupted removal of {}", session.name));
        } else {
            // Someone may have started to work in it since.
            let is_trial = session.checkout.as_ref().is_some_and(|own| own.is_trial);
            let saved = if is_trial { None } else { self.archive_if_checked_out(session)? };
            self.unmake(session)?;
            let saved = saved.map(|record| format!("; its files are in the checkpoint {}", record.short_id()));
            self.warn(format!("cleared the half-made worktree of {}{}", session.name, saved.unwrap_or_default()));
        }
        self.store().get(id)
    }
}

fn is_in_between(session: &Session) -> bool {
    matches!(session.stage(), Some(Stage::Adding | Stage::Removing | Stage::Resuming))
}
