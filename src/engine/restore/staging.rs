//! Writing every new file aside first, so that a full disk changes nothing.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::Access;
use tempfile::TempDir;

use super::children::in_child;
use super::obstacles;
use super::plan::{Basis, ChildPlan, Effect, FileChange, Plan};
use crate::base::platform::{FileStat, copy_keeping_holes};
use crate::base::{BytePath, Fault, Unit, as_path, io_kind};
use crate::engine::store::{HeldFile, held_path, kept_lfs};
use crate::engine::workspace::Workspace;
use crate::git::{ATTRIBUTES_FILE, Attributes, Conversion, GitLock, Item, Mode, Repo};

/// A plan's new files, and those of its children's plans.
pub struct Staging {
    pub files: Staged,
    /// In the order of [`Effect::children`].
    pub children: Vec<StagedChild>,
}

pub struct StagedChild {
    pub staging: Staging,
    pub basis: Basis,
    pub workspace: Workspace,
}

impl Staging {
    /// Does all that can fail before anything has changed, in every repository.
    pub fn new(workspace: &Workspace, plan: &mut Plan) -> Result<Staging> {
        let (repo, mut children) = (&workspace.repo, Vec::new());
        check_writable(repo, &plan.effect)?;
        obstacles::save(repo, plan)?;
        for ChildPlan { path, plan, basis, .. } in &mut plan.children {
            let workspace = workspace.child(path)?;
            let staging = Staging::new(&workspace, plan).map_err(|error| in_child(path, error))?;
            children.push(StagedChild { staging, basis: *basis, workspace });
        }
        let files = Staged::write(repo, &plan.effect)?;
        // If another git holds the index, fail now, before a needless safety checkpoint is taken.
        GitLock::wait_until_free(repo, &repo.index_path())?;
        Ok(Staging { files, children })
    }
}

pub struct Staged {
    directory: TempDir,
    /// Why a file could not be written, for a reason that is its own, such as a filter that failed.
    failures: HashMap<BytePath, String>,
}

impl Staged {
    pub fn write(repo: &Repo, effect: &Effect) -> Result<Staged> {
        // Threads cannot share objects that are queued in files.
        repo.flush()?;
        kept_lfs::return_to_store(repo);
        let staged = Staged { directory: repo.scratch()?.directory()?, failures: HashMap::new() };
        let attributes = Attributes::new(repo)?;
        let rules = staged.future_attributes(repo, &attributes, &effect.files)?;
        let _phase =
            repo.caller.progress.begin("Restoring", Unit::Files, Some((effect.files.len() + effect.held.len()) as u64));
        let uses_git_crypt = repo.location.git_dir.join("git-crypt/keys").is_dir();
        let write_file = |(position, change): (usize, &FileChange)| {
            let Some(item) = change.after else { return Ok(()) };
            // A snapshot of a locked repository has git-crypt's files as they are in git.
            let is_encrypted = uses_git_crypt && attributes.conversion(&change.path)? == Conversion::Encryption;
            let convert = is_encrypted
                || change.needs_conversion
                    && (rules.is_some() || attributes.conversion(&change.path)? != Conversion::None);
            write_one(repo, change, item, convert.then_some(rules.as_deref()), &staged.file(position))
        };
        let write_held = |(position, file): (usize, &HeldFile)| {
            let (held, copy) = (held_path(repo, &file.name), staged.held_file(position));
            // Never a hard link: editing the restored file would change the held one.
            reflink_copy::reflink(&held, &copy).or_else(|_| copy_keeping_holes(&held, &copy))?;
            // Keep its modification time, from which a later restore knows that it is back already.
            Ok(File::open(&copy)?.set_modified(held.metadata()?.modified()?)?)
        };
        let failure = |path: &BytePath, outcome: Result<()>| {
            repo.caller.progress.advance(1);
            let error = outcome.err()?;
            Some(match io_kind(&error) {
                Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge) => {
                    Err(error.context(format!("cannot restore {path}")))
                }
                _ => Ok((path.clone(), format!("{error:#}"))),
            })
        };
        let files = effect.files.par_iter().enumerate().filter_map(|file| failure(&file.1.path, write_file(file)));
        let held = effect.held.par_iter().enumerate().filter_map(|file| failure(&file.1.path, write_held(file)));
        Ok(Staged { failures: files.chain(held).collect::<Result<_>>()?, ..staged })
    }

    pub fn failure(&self, path: &BytePath) -> Option<String> {
        self.failures.get(path).cloned()
    }

    /// The new content for a position in [`Effect::files`].
    pub fn file(&self, position: usize) -> PathBuf {
        self.directory.path().join(position.to_string())
    }

    pub fn held_file(&self, position: usize) -> PathBuf {
        self.directory.path().join(format!("held-{position}"))
    }

    /// If the restore changes attributes, a directory with the ones that will then apply.
    fn future_attributes(
        &self,
        repo: &Repo,
        today: &Attributes<'_>,
        changes: &[FileChange],
    ) -> Result<Option<PathBuf>> {
        let changed: HashMap<&BytePath, _> = changes
            .iter()
            .filter(|change| change.path.split_name().1 == ATTRIBUTES_FILE)
            .map(|change| (&change.path, change.after))
            .collect();
        if changed.is_empty() {
            return Ok(None);
        }
        let root = self.directory.path().join("attributes");
        let converted = changes.iter().filter(|change| change.needs_conversion);
        let directories: BTreeSet<&[u8]> =
            converted.flat_map(|change| change.path.parents()).chain([&b""[..]]).collect();
        for directory in directories {
            let path = BytePath::from(directory).join(ATTRIBUTES_FILE);
            let content = match changed.get(&path) {
                Some(after) => after.map(|item| repo.read(item.oid)).transpose()?,
                None => Some(today.file_content(&path)?),
            };
            fs::create_dir_all(root.join(as_path(directory)))?;
            // Write the file even if it is empty, or git would read the one in the index.
            fs::write(root.join(path.as_path()), content.unwrap_or_default())?;
        }
        Ok(Some(root))
    }
}

/// `conversion` is set if a checkout's conversions apply, to where their rules are if not in the worktree.
fn write_one(
    repo: &Repo,
    change: &FileChange,
    item: Item,
    conversion: Option<Option<&Path>>,
    destination: &Path,
) -> Result<()> {
    if item.mode == Mode::Symlink {
        return Ok(std::os::unix::fs::symlink(as_path(&repo.read(item.oid)?), destination)?);
    }
    let is_executable = item.mode == Mode::Executable;
    let mode = if is_executable { 0o777 } else { 0o666 } & if change.is_private { 0o700 } else { 0o777 };
    let file = File::options().write(true).create_new(true).mode(mode).open(destination)?;
    match conversion {
        Some(rules) => repo.smudge(&change.path, item.oid, rules, &file)?,
        None => repo.copy_blob(item.oid, &file)?,
    }
    // A replaced file keeps who may read and write it, unless that would give a secret away.
    if change.before.is_some_and(|before| before.mode.is_regular())
        && let Ok(old) = FileStat::of_path(&repo.root()?.join(change.path.as_path()))
        && (old.is_private() || !change.is_private)
    {
        let bits = match (is_executable, old.mode & 0o100 != 0) {
            (true, false) => old.mode | (old.mode & 0o444) >> 2 | 0o100,
            (false, true) => old.mode & !0o111,
            _ => old.mode,
        };
        file.set_permissions(Permissions::from_mode(bits & 0o777))?;
    }
    Ok(())
}

/// Fails if a directory that the restore writes in is read-only.
fn check_writable(repo: &Repo, effect: &Effect) -> Result<()> {
    let root = repo.root()?;
    for directory in effect.paths().map(|path| path.split_name().0).collect::<BTreeSet<_>>() {
        let directory = root.join(as_path(directory));
        let mut top_down: Vec<&Path> =
            directory.ancestors().take_while(|ancestor| ancestor.starts_with(root)).collect();
        top_down.reverse();
        let nearest = top_down
            .into_iter()
            .take_while(|path| FileStat::of_path(path).is_ok_and(|found| found.is_dir()))
            .last()
            .unwrap_or(root);
        if let Err(error) = rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK) {
            return Err(Fault::Failed.error(
                format!("cannot write in {}: {error}", BytePath::from(nearest)),
                "make that directory writable, then run the command again; nothing was changed",
            ));
        }
    }
    Ok(())
}
