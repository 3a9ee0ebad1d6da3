//! Reading a backup's files out of the vault.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustic_core::repofile::Node;
use rustic_core::{IndexedFullStatus, LsOptions, Repository};

use super::catalogue::Backup;
use super::connection::Vault;
use super::manifest::{FILES, GIT, MANIFEST, Manifest, UNFINISHED};
use crate::base::platform::sync_file_system;
use crate::base::{Unit, shown, some_of};
use crate::git::Folding;

pub struct Download<'a> {
    vault: &'a Vault,
    store: Repository<IndexedFullStatus>,
    nodes: Vec<(PathBuf, Node)>,
}

impl<'a> Download<'a> {
    pub fn begin(vault: &'a Vault, backup: &Backup) -> Result<Download<'a>> {
        let store = vault.explain(vault.open_again().and_then(Repository::to_indexed))?;
        let top = vault.explain(store.node_from_snapshot_and_path(&backup.snapshot, ""))?;
        let nodes = vault.explain(store.ls(&top, &LsOptions::default()).and_then(Iterator::collect))?;
        Ok(Download { vault, store, nodes })
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let found = self.nodes.iter().find(|(path, _)| path == Path::new(MANIFEST));
        let (mut content, (_, node)) = (Vec::new(), found.with_context(|| format!("the backup has no {MANIFEST}"))?);
        self.vault.explain(self.store.dump(node, &mut content))?;
        Manifest::parse(&content)
    }

    /// Fails if any of it is damaged.
    pub fn read_all(&self) -> Result<()> {
        let mut files = self.nodes.iter().map(|(_, node)| node).filter(|node| node.is_file());
        files.try_for_each(|node| self.vault.explain(self.store.dump(node, &mut io::sink())))
    }

    /// Makes a new git directory. The rest of the backup goes to [`UNFINISHED`] in it.
    pub fn write_to(&self, git_dir: &Path) -> Result<()> {
        let mut placed = Vec::new();
        for (path, node) in &self.nodes {
            let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(is_plain, "the backup holds the unsafe path {}", path.display());
            match path.strip_prefix(GIT) {
                Ok(inside) => placed.push((git_dir.join(inside), node)),
                _ if path.starts_with(FILES) || path == Path::new(MANIFEST) => {
                    placed.push((git_dir.join(UNFINISHED).join(path), node))
                }
                _ => {}
            }
        }
        let cannot_write = |path: &Path| format!("cannot write {}", path.display());
        fs::create_dir_all(git_dir.join(UNFINISHED)).with_context(|| cannot_write(git_dir))?;
        if git_dir.join(UNFINISHED.to_uppercase()).exists() {
            self.keep_twins_apart(git_dir, &mut placed);
        }
        let of_kind = |is_wanted: fn(&Node) -> bool| placed.iter().filter(move |(_, node)| is_wanted(node));
        let bytes = of_kind(Node::is_file).map(|(_, node)| node.meta.size).sum();
        let _phase = self.vault.connection.caller.progress.begin("Restoring", Unit::Bytes, Some(bytes));
        for (path, node) in of_kind(Node::is_dir) {
            let mode = Permissions::from_mode(node.meta.mode.unwrap_or(0o700) & 0o777 | 0o700);
            fs::create_dir_all(path)
                .and_then(|()| fs::set_permissions(path, mode))
                .with_context(|| cannot_write(path))?;
        }
        let files: Vec<_> = of_kind(Node::is_file).collect();
        files
            .par_iter()
            .try_for_each(|(path, node)| self.write_file(path, node).with_context(|| cannot_write(path)))?;
        // These come last, so that nothing is written through one.
        for (path, node) in of_kind(Node::is_symlink) {
            symlink(node.node_type.to_link(), path).with_context(|| cannot_write(path))?;
        }
        Ok(sync_file_system(&File::open(git_dir)?)?)
    }

    /// Renames the files that would take the place of another, on a file system that ignores letter case.
    fn keep_twins_apart(&self, git_dir: &Path, placed: &mut [(PathBuf, &Node)]) {
        let key = |path: &Path| Folding::CaseAndForm.key(&shown(path)).into_owned();
        let mut taken: HashSet<_> =
            placed.iter().filter(|(_, node)| node.is_dir()).map(|(path, _)| key(path)).collect();
        let mut renamed = Vec::new();
        for (path, node) in placed.iter_mut().filter(|(_, node)| !node.is_dir()) {
            while !taken.insert(key(path)) {
                path.add_extension("twin");
            }
            if path.file_name() != Some(&node.name()) && !path.starts_with(git_dir.join("logs")) {
                renamed.extend(path.file_name().map(|name| shown(name.as_ref())));
            }
        }
        if !renamed.is_empty() {
            let lead = "this file system cannot keep some files or branches of the backup apart, so they come back as";
            self.vault.connection.caller.warn(format!("{lead} {}", some_of(&renamed)));
        }
    }

    fn write_file(&self, path: &Path, node: &Node) -> Result<()> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let mut output = Output { file: &file, failure: None };
        let dumped = self.store.dump(node, &mut output);
        output.failure.map_or(Ok(()), Err)?;
        self.vault.explain(dumped)?;
        ensure!(file.metadata()?.len() == node.meta.size, "the vault has only a part of it");
        node.meta.mtime.map_or(Ok(()), |time| file.set_modified(time.into()))?;
        self.vault.connection.caller.progress.advance(node.meta.size);
        Ok(file.set_permissions(Permissions::from_mode(node.meta.mode.unwrap_or(0o600) & 0o777))?)
    }
}

/// Keeps a failure to write apart from those of the vault.
struct Output<'f> {
    file: &'f File,
    failure: Option<io::Error>,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).map(|()| bytes.len()).map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
