//! Files that a crash or a power cut left, and that stand in the way of git or of us.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Visit;
use crate::base::{BytePath, Fault, count, files};
use crate::engine::milestone::REF_PREFIX;
use crate::engine::milestone::notes::NOTES_REF;
use crate::engine::restore;
use crate::engine::store::TIMELINE_REF;
use crate::git::Oid;

/// Git holds a ref's lock for an instant.
const STALE_AFTER: Duration = Duration::from_secs(60);

impl Visit<'_> {
    pub(super) fn leftovers(&mut self) -> Result<()> {
        let common = &self.repo.location.common_dir;
        self.repo.clear_stale_git_locks();
        let of_single_refs = [TIMELINE_REF, NOTES_REF].map(|name| common.join(format!("{name}.lock")));
        for lock in
            files_below(&common.join(REF_PREFIX)).into_iter().chain(of_single_refs).filter(|path| is_stale_lock(path))
        {
            if self.found(format!("{} was left behind", BytePath::from(&*lock)), "delete it") {
                files::delete(&lock)?;
            }
        }

        let is_empty_object = |path: &PathBuf| {
            let hex = path.strip_prefix(common.join("objects")).unwrap_or(path).to_string_lossy().replace('/', "");
            Oid::parse(hex).is_some() && path.metadata().is_ok_and(|file| file.len() == 0)
        };
        let empty: Vec<PathBuf> = files_below(&common.join("objects")).into_iter().filter(is_empty_object).collect();
        if !empty.is_empty()
            && self
                .found(format!("git's object store has {}", count(empty.len(), "empty file")), "delete what is empty")
        {
            empty.iter().try_for_each(|path| files::delete(path).map(drop))?;
        }

        match restore::check_journal(self.repo) {
            Err(error) if Fault::of(&error) == Fault::NewerFormat || crate::base::io_kind(&error).is_some() => {
                Err(error)
            }
            Err(error) if self.found(error.to_string(), "delete it; the checkpoint from before that restore stays") => {
                files::delete(&restore::journal_path(self.repo)).map(drop)
            }
            _ => Ok(()),
        }
    }
}

fn is_stale_lock(path: &Path) -> bool {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    path.extension().is_some_and(|extension| extension == "lock") && age().is_some_and(|age| age > STALE_AFTER)
}

pub(super) fn files_below(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let files = |entry: fs::DirEntry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
        true => files_below(&entry.path()),
        false => vec![entry.path()],
    };
    entries.flat_map(files).collect()
}
