//! The work at stake in every measurement: five edited files and one new.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::lab::User;

pub struct Tree {
    pub root: PathBuf,
    originals: Vec<(String, String)>,
    /// Names the current edits. Random, so that no run finds its content already stored.
    edition: Cell<u64>,
}

impl Tree {
    pub fn new(root: PathBuf, edited: [&str; 5]) -> Result<Self> {
        let originals = edited
            .iter()
            .map(|path| Ok((path.to_string(), fs::read_to_string(root.join(path))?)))
            .collect::<Result<_>>()?;
        Ok(Self { root, originals, edition: Cell::new(0) })
    }

    /// Replaces the last edits with ones never seen before.
    pub fn edit(&self) -> Result<()> {
        self.remove_new_file()?;
        self.edition.set(fastrand::u64(..));
        for (path, content) in self.edits() {
            fs::write(self.root.join(path), content)?;
        }
        Ok(())
    }

    /// Loses the edits, as `git reset --hard; git clean -fd` would.
    pub fn discard(&self, user: &User) -> Result<()> {
        self.remove_new_file()?;
        user.git(&self.root, &["reset", "--hard"]).map(drop)
    }

    pub fn edited_paths(&self) -> impl Iterator<Item = String> {
        self.edits().map(|(path, _)| path)
    }

    pub fn is_edited(&self, file: &Path) -> bool {
        self.edits().any(|(path, _)| self.root.join(path) == file)
    }

    pub fn check_edits_are_on_disk(&self) -> Result<()> {
        for (path, content) in self.edits() {
            let found = fs::read_to_string(self.root.join(&path)).ok();
            ensure!(found == Some(content), "{path} did not come back");
        }
        Ok(())
    }

    pub fn check_edits_are_saved(&self, user: &User) -> Result<()> {
        let record = user.newest(&self.root, "oid")?;
        for (path, content) in self.edits() {
            let found = user.git(&self.root, &["show", &format!("{record}:files/{path}")])?;
            ensure!(found == content, "the newest checkpoint lacks {path}");
        }
        Ok(())
    }

    fn edits(&self) -> impl Iterator<Item = (String, String)> {
        let line = format!("/* edit {:016x} */\n", self.edition.get());
        let new = (self.new_file(), line.repeat(40));
        let edited = self.originals.iter();
        edited.map(move |(path, original)| (path.clone(), format!("{original}{line}"))).chain([new])
    }

    fn new_file(&self) -> String {
        format!("new-{:016x}.c", self.edition.get())
    }

    fn remove_new_file(&self) -> Result<()> {
        match fs::remove_file(self.root.join(self.new_file())) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}
