//! Filling a new worktree. Most files are their blobs byte for byte, and gix inflates those faster than
//! git does. Git makes the index and writes every other file, and does it all wherever there is doubt.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Result, ensure};
use gix::index::entry::{Mode, Stat};
use gix::index::fs::Metadata;
use gix::index::write::{Extensions, Options};
use gix::index::{Entry, Version};
use rayon::prelude::*;

use super::attributes::{ATTRIBUTES_FILE, OnCheckout};
use super::{Attributes, Git, GitLock, Oid, Repo};
use crate::base::platform::Uninterrupted;
use crate::base::{Unit, as_path};

/// Settings with a say in a checkout that only git knows how to follow.
const SWITCHES_FOR_GIT: [&str; 3] = ["core.autocrlf", "core.ignoreStat", "core.sparseCheckout"];
const SETTINGS_FOR_GIT: [&str; 3] = ["attr.tree", "checkout.workers", "core.eol"];

impl Repo {
    /// Writes HEAD's files and index into a worktree that has none.
    pub fn check_out_head(&self) -> Result<()> {
        let is_plain = !SWITCHES_FOR_GIT.iter().any(|key| self.config_bool(key) == Some(true))
            && SETTINGS_FOR_GIT.iter().all(|key| self.config_text(key).is_none())
            && std::env::var_os("GIT_ATTR_SOURCE").is_none();
        if is_plain && self.check_out_in_process().is_ok() {
            return Ok(());
        }
        self.check_out_with(self.git_on_all_cores())
    }

    /// Like [`Repo::check_out_head`], but an LFS file whose content cannot be had is left as its pointer.
    pub fn check_out_head_despite_lost_lfs_content(&self) -> Result<()> {
        self.check_out_with(self.git_on_all_cores().env("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1"))
    }

    fn check_out_with(&self, git: Git) -> Result<()> {
        Uninterrupted::begin().stop_if_asked()?;
        let _phase = self.caller.progress.begin("Checking out", Unit::Files, None);
        git.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()
    }

    /// Whatever a failure leaves on disk, git's checkout overwrites.
    fn check_out_in_process(&self) -> Result<()> {
        self.git(["-c", "core.splitIndex=false", "read-tree", "--no-recurse-submodules", "HEAD"]).run()?;
        let mut index = gix::index::File::at(self.index_path(), self.gix().object_hash(), true, Default::default())?;
        let _phase = self.caller.progress.begin("Checking out", Unit::Files, Some(index.entries().len() as u64));
        let was_compact = index.version() == Version::V4;
        let mut entries: Vec<(&mut Entry, &[u8])> =
            index.entries_mut_with_paths().map(|(entry, path)| (entry, &**path)).collect();
        self.make_directories(entries.iter().map(|(_, path)| *path))?;

        let is_rule_file = |path: &[u8]| path.rsplit(|&byte| byte == b'/').next() == Some(ATTRIBUTES_FILE);
        for (entry, path) in entries.iter_mut().filter(|(_, path)| is_rule_file(path)) {
            ensure!(is_regular(entry), "attributes behind a symlink");
            self.write_verbatim(entry, path)?;
        }
        let attributes = Attributes::new(self)?;
        let is_ours = |(entry, path): &(&mut Entry, &[u8])| match attributes.on_checkout(path)? {
            OnCheckout::Verbatim => Ok(is_regular(entry)),
            OnCheckout::Converted if !is_rule_file(path) => Ok(false),
            // A filter such as LFS works in batches only in a whole checkout.
            _ => anyhow::bail!("a file needs git's whole checkout"),
        };
        let verdicts = entries.par_iter().map(is_ours).collect::<Result<Vec<_>>>()?;
        let (mut ours, mut gits) = (Vec::new(), Vec::new());
        for (entry, is_ours) in entries.into_iter().zip(verdicts).filter(|((_, path), _)| !is_rule_file(path)) {
            if is_ours { &mut ours } else { &mut gits }.push(entry);
        }
        self.let_git_write(gits)?;
        ours.into_par_iter().try_for_each(|(entry, path)| self.write_verbatim(entry, path))?;

        let mut content = Vec::new();
        index.write_to(&mut content, Options { extensions: Extensions::AllUnconditionally, skip_hash: false })?;
        GitLock::acquire(self, &self.index_path(), &content)?.commit()?;
        if was_compact { self.git(["update-index", "--index-version", "4"]).run() } else { Ok(()) }
    }

    /// Each must be new, and all come before any symlink, so no later write can pass through one.
    fn make_directories<'a>(&self, paths: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let (root, mut directories) = (self.root()?, BTreeSet::new());
        for mut path in paths {
            while let Some(end) = path.iter().rposition(|&byte| byte == b'/')
                && directories.insert(&path[..end])
            {
                path = &path[..end];
            }
        }
        Ok(directories.into_iter().try_for_each(|directory| fs::create_dir(root.join(as_path(directory))))?)
    }

    fn write_verbatim(&self, entry: &mut Entry, path: &[u8]) -> Result<()> {
        Uninterrupted::begin().stop_if_asked()?;
        // In a partial clone, git fetches all that is missing at once.
        ensure!(self.has(Oid(entry.id)), "a blob is missing");
        let mode = if entry.mode == Mode::FILE_EXECUTABLE { 0o777 } else { 0o666 };
        let file = File::options().write(true).create_new(true).mode(mode).open(self.root()?.join(as_path(path)))?;
        self.copy_blob(Oid(entry.id), &file)?;
        entry.stat = Stat::from_fs(&Metadata::from_file(&file)?)?;
        self.caller.progress.advance(1);
        Ok(())
    }

    /// Without `--force`, so that git replaces none of our directories.
    fn let_git_write(&self, entries: Vec<(&mut Entry, &[u8])>) -> Result<()> {
        if !entries.is_empty() {
            let paths: Vec<u8> = entries.iter().flat_map(|(_, path)| path.iter().copied().chain([0])).collect();
            self.git_on_all_cores().args(["checkout-index", "-z", "--stdin"]).input(paths).run()?;
        }
        for (entry, path) in entries {
            entry.stat = Stat::from_fs(&Metadata::from_path_no_follow(&self.root()?.join(as_path(path)))?)?;
            self.caller.progress.advance(1);
        }
        Ok(())
    }

    fn git_on_all_cores(&self) -> Git {
        let workers = self.config_text("checkout.workers").unwrap_or_else(|| "0".to_owned());
        self.git(["-c", &format!("checkout.workers={workers}")])
    }
}

fn is_regular(entry: &Entry) -> bool {
    entry.mode == Mode::FILE || entry.mode == Mode::FILE_EXECUTABLE
}
