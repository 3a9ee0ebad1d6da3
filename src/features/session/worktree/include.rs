//! `.worktreeinclude`: the ignored files that every new worktree gets a copy of.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::linked;
use crate::base::files;
use crate::base::{BytePath, Fault, Unit, decode_typed, size};
use crate::git::{IgnoreList, Repo, nul_separated};

pub const FILE: &str = ".worktreeinclude";
const MAX_FILE_SIZE: u64 = 256 << 10;

/// Copies what matches and is ignored in `source`. Whatever is at the destination already stays.
pub fn copy_ignored(source: &Repo, destination: &Path) -> Result<()> {
    let Some(root) = source.location.work_dir.as_deref() else { return Ok(()) };
    let Some(patterns) = read(&root.join(FILE))? else { return Ok(()) };
    let _phase = source.caller.progress.begin("Copying ignored files", Unit::Files, None);
    let all = source.ignore_list(b"", patterns.as_bytes());
    let worktrees: Vec<_> = linked::all(source).into_iter().map(|linked| linked.root).collect();
    let copier = Copier { source, root, destination, worktrees: &worktrees };
    let git = source.git(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", "--ignored=matching"]);
    let status = git.arg("--untracked-files=normal").output()?;
    for entry in nul_separated(&status).filter_map(|line| line.strip_prefix(b"!! ")) {
        let path = BytePath::from(entry.strip_suffix(b"/").unwrap_or(entry));
        let is_directory = entry.ends_with(b"/");
        let inherited = || path.parents().rev().find_map(|parent| all.verdict(parent, true));
        match all.verdict(&path, is_directory).or_else(inherited) {
            Some(true) => copier.copy(&path, &all)?,
            None if is_directory => copier.search(&path, &patterns)?,
            _ => {}
        }
    }
    Ok(())
}

fn read(file: &Path) -> Result<Option<String>> {
    let Some(found) = file.metadata().ok().filter(fs::Metadata::is_file) else { return Ok(None) };
    if found.len() > MAX_FILE_SIZE {
        return Err(Fault::Conflict
            .error(format!("{FILE} is over {}", size(MAX_FILE_SIZE)), "list directories or patterns in it"));
    }
    let text = decode_typed(&fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
    Ok(Some(text.lines().map(str::trim).collect::<Vec<_>>().join("\n")))
}

struct Copier<'a> {
    source: &'a Repo,
    root: &'a Path,
    destination: &'a Path,
    worktrees: &'a [std::path::PathBuf],
}

impl Copier<'_> {
    /// A file, or a directory less what `rules` take out of it.
    fn copy(&self, path: &BytePath, rules: &IgnoreList) -> Result<()> {
        if !files::is_vacant(self.destination, path) {
            return Ok(());
        }
        let is_wanted = |file: &Path, is_directory: bool| {
            self.source.caller.progress.advance(1);
            let relative = BytePath::from(file.strip_prefix(self.root).unwrap_or(file));
            !(is_directory && self.worktrees.iter().any(|worktree| worktree == file))
                && rules.verdict(&relative, is_directory) != Some(false)
        };
        let to = self.destination.join(path.as_path());
        fs::create_dir_all(to.parent().unwrap_or(&to))
            .and_then(|()| files::copy(&self.root.join(path.as_path()), &to, &is_wanted))
            .with_context(|| format!("cannot copy {path}, which {FILE} lists"))
    }

    /// Looks inside a wholly ignored directory, with only the patterns that spell out its name.
    fn search(&self, directory: &BytePath, patterns: &str) -> Result<()> {
        let name = directory.split_name().1;
        let names_it = |line: &&str| {
            let mut heads = line.match_indices('/').map(|(slash, _)| &line[..slash]);
            heads.any(|head| {
                head.rsplit('/').next().is_some_and(|last| last.as_bytes() == name)
                    && self.source.ignore_list(b"", head.as_bytes()).verdict(directory, true) == Some(true)
            })
        };
        if !patterns.lines().any(|line| names_it(&line)) {
            return Ok(());
        }
        let lines: Vec<_> = patterns.lines().filter(|line| line.starts_with('!') || names_it(line)).collect();
        self.descend(directory, &self.source.ignore_list(b"", lines.join("\n").as_bytes()))
    }

    fn descend(&self, directory: &BytePath, rules: &IgnoreList) -> Result<()> {
        for entry in fs::read_dir(self.root.join(directory.as_path())).into_iter().flatten().flatten() {
            let path = directory.join(entry.file_name().as_encoded_bytes());
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            match rules.verdict(&path, is_directory) {
                Some(true) => self.copy(&path, rules)?,
                None if is_directory && !self.worktrees.contains(&entry.path()) => self.descend(&path, rules)?,
                _ => {}
            }
        }
        Ok(())
    }
}
