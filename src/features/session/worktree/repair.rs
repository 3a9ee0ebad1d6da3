//! Finding the sessions again after the repository, or a folder around it, was moved or copied.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::linked::{self, LinkedWorktree};
use super::submodules;
use crate::base::files::resolve;
use crate::base::{Fault, as_path, shown, words};
use crate::features::session::{Session, Sessions, Stage};
use crate::git::{Location, Repo};

impl Sessions {
    pub fn repair_links(&self) -> Result<()> {
        let all = linked::all(&self.home);
        for session in self.store().list()? {
            let outcome = match (session.stage(), self.home.root()) {
                (Some(Stage::Present), _) => self.reconnect(&session, linked::find(&all, &session)),
                (None, Ok(root)) if session.follows_main => self.note_directory(&session, root),
                _ => Ok(()),
            };
            if let Err(error) = outcome {
                self.warn(format!("cannot connect the session {} again: {error:#}", session.name));
            }
        }
        Ok(())
    }

    fn note_directory(&self, session: &Session, root: &Path) -> Result<()> {
        if session.path() != root {
            self.store().update_durably(&session.id, |session| session.directory = root.into())?;
        }
        Ok(())
    }

    /// The worktree under another name, in the same folder or beside the repository, unless there are several.
    fn renamed(&self, linked: &LinkedWorktree) -> Option<PathBuf> {
        let folders = BTreeSet::from_iter([linked.root.parent(), self.home_directory().parent()].into_iter().flatten());
        let neighbours = folders.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let is_ours = |root: &PathBuf| {
            named_in(root.join(".git"), b"gitdir:").is_some_and(|named| named == linked.git_dir || !named.exists())
                && is_cut_off(root, Some(linked))
        };
        let mut found = neighbours.filter(|root| !linked.root.exists() && !root.is_symlink()).filter(is_ours);
        found.next().filter(|_| found.next().is_none())
    }

    /// Git takes a copy of a worktree for the original, and so would a command that changes its session.
    pub fn refuse_copy(&self) -> Result<()> {
        let here = &self.here.location;
        let original =
            linked::all(&self.home).into_iter().find(|linked| linked.git_dir == here.git_dir && linked.owner.is_some());
        match original.zip(here.work_dir.as_deref()) {
            Some((original, root))
                if original.is_on_disk() && original.root != resolve(root) && root.join(".git").is_file() =>
            {
                Err(Fault::Conflict.error(
                    format!("this is a copy of {}, and still belongs to that repository", shown(&original.root)),
                    words("if the repository was copied too, first run in the copy's main checkout: ")
                        .command("session-worktree list"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Without `linked`, git has forgotten the worktree.
    fn reconnect(&self, session: &Session, linked: Option<&LinkedWorktree>) -> Result<()> {
        let known = linked.map_or(session.path(), |linked| &linked.root);
        if Location::at(known).is_some_and(|found| linked.is_some_and(|linked| linked.git_dir == found.git_dir)) {
            return Ok(());
        }
        // Whatever moved with the repository has kept the end of its path.
        let names: Vec<_> = known.iter().skip(1).collect();
        let endings = || (0..names.len()).map(|start| names[start..].iter().collect::<PathBuf>());
        let moved =
            self.home_directory().ancestors().flat_map(|folder| endings().map(move |ending| folder.join(ending)));
        let here = self
            .here
            .location
            .work_dir
            .clone()
            .filter(|_| linked.is_some_and(|linked| linked.git_dir == self.here.location.git_dir));
        let mut places = here.into_iter().chain([known.to_owned()]).chain(moved);
        let found = places.find(|root| is_cut_off(root, linked));
        let Some(root) = found.or_else(|| self.renamed(linked?)) else { return Ok(()) };
        if let Some(linked) = linked.map(|linked| LinkedWorktree { root: root.clone(), ..linked.clone() }) {
            let _lock = self.lock_worktree_list()?;
            fs::write(root.join(".git"), [b"gitdir: ", &shown(&linked.git_dir)[..], b"\n"].concat())?;
            linked.link()?;
            submodules::reconnect(&Repo::open_for(linked.location(&root)?, &self.here.caller)?)?;
            self.warn(format!("connected the session {} again, at {}", session.name, shown(&root)));
        }
        self.note_directory(session, &root)?;
        if linked.is_none() && root != known {
            self.register_again(&self.store().require(&session.id)?)?;
        }
        Ok(())
    }
}

/// Whether `root` was a linked worktree, by the name of `linked`, and no git directory has it any more.
fn is_cut_off(root: &Path, linked: Option<&LinkedWorktree>) -> bool {
    named_in(root.join(".git"), b"gitdir:").is_some_and(|git_dir| {
        git_dir.parent().is_some_and(|parent| parent.ends_with("worktrees"))
            && linked.map_or(!git_dir.exists(), |linked| linked.git_dir.file_name() == git_dir.file_name())
            && named_in(git_dir.join("gitdir"), b"") != Some(resolve(&root.join(".git")))
    })
}

/// The path that a file holds after a prefix.
fn named_in(file: PathBuf, prefix: &[u8]) -> Option<PathBuf> {
    let content = fs::read(&file).ok()?;
    Some(resolve(&file.parent()?.join(as_path(content.strip_prefix(prefix)?.trim_ascii()))))
}
