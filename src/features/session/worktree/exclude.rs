//! The lines in `info/exclude` that hide sessions' worktrees from the main checkout.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::as_path;
use crate::git::Repo;

/// It stands above each line of ours.
const MARKER: &[u8] = b"# git session-worktree";
const SPECIAL: &[u8] = b"\\*?[";

fn file(repo: &Repo) -> PathBuf {
    repo.location.common_dir.join("info/exclude")
}

/// `directory` is relative to the main checkout.
pub fn add(repo: &Repo, directory: &[u8]) -> Result<()> {
    let escaped = directory.iter().flat_map(|byte| SPECIAL.contains(byte).then_some(b'\\').into_iter().chain([*byte]));
    let line: Vec<u8> = [b'/'].into_iter().chain(escaped).chain([b'/']).collect();
    let file = file(repo);
    let content = fs::read(&file).unwrap_or_default();
    if content.split(|&byte| byte == b'\n').any(|known| known.trim_ascii_end() == line) {
        return Ok(());
    }
    let gap: &[u8] = if content.last().is_some_and(|&last| last != b'\n') { b"\n" } else { b"" };
    fs::create_dir_all(repo.location.common_dir.join("info"))
        .and_then(|()| fs::File::options().create(true).append(true).open(&file))
        .and_then(|mut file| file.write_all(&[gap, MARKER, b"\n", &line, b"\n"].concat()))
        .with_context(|| format!("cannot write {}", file.display()))
}

/// Takes our lines out. One that still hides a worktree stays, or `git add -A` would stage that.
pub fn remove_unused(repo: &Repo) -> Result<()> {
    let file = file(repo);
    let (Some(root), Ok(content)) = (repo.location.common_dir.parent(), fs::read(&file)) else { return Ok(()) };
    let is_unused = |line: &&[u8]| {
        let mut bytes = line.trim_ascii_end().iter().copied().skip(1);
        let path: Vec<u8> =
            std::iter::from_fn(|| bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) }))
                .collect();
        line.starts_with(b"/") && fs::read_dir(root.join(as_path(&path))).map_or(true, |mut all| all.next().is_none())
    };
    let (mut lines, mut kept) = (content.split_inclusive(|&byte| byte == b'\n').peekable(), Vec::new());
    while let Some(line) = lines.next() {
        if line.trim_ascii_end() != MARKER || lines.next_if(is_unused).is_none() {
            kept.extend_from_slice(line);
        }
    }
    if kept == content {
        return Ok(());
    }
    repo.scratch()?.replace(&file.canonicalize()?, &kept, true)
}
