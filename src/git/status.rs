//! What `git status` says, whatever the user's config hides.

use anyhow::Result;

use super::{Repo, nul_separated};
use crate::base::BytePath;

#[derive(Default)]
pub struct Status {
    pub upstream: Option<String>,
    pub ahead: usize,
    pub behind: usize,
    /// With the letters for the index and for the worktree.
    pub files: Vec<([u8; 2], BytePath)>,
}

impl Repo {
    pub fn status(&self) -> Result<Status> {
        let git = self.git([
            "status",
            "--porcelain=v2",
            "--branch",
            "--ahead-behind",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ]);
        let (output, mut status) = (git.output()?, Status::default());
        for line in nul_separated(&output) {
            let text = |word: &[u8]| String::from_utf8_lossy(word).into_owned();
            let number = |word: &[u8]| text(word).trim_start_matches(['+', '-']).parse().unwrap_or_default();
            let path_after =
                |words: usize| line.splitn(words + 1, |&byte| byte == b' ').last().unwrap_or_default().into();
            match line.splitn(4, |&byte| byte == b' ').collect::<Vec<_>>()[..] {
                [b"#", b"branch.upstream", name] => status.upstream = Some(text(name)),
                [b"#", b"branch.ab", ahead, behind] => (status.ahead, status.behind) = (number(ahead), number(behind)),
                [b"1", &[index, worktree], ..] => status.files.push(([index, worktree], path_after(8))),
                [b"u", &[index, worktree], ..] => status.files.push(([index, worktree], path_after(10))),
                [b"?", ..] => status.files.push((*b"??", path_after(1))),
                _ => {}
            }
        }
        Ok(status)
    }
}
