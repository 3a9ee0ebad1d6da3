//! Reflogs, and the stash, which is one.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Oid, Refs, Repo};
use crate::base::{BytePath, as_path, if_present};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReflogEntry {
    pub from: Option<Oid>,
    pub to: Option<Oid>,
    pub time: i64,
    pub message: BytePath,
}

/// A place in a reflog that survives the expiry of older entries: just after the `count`-th entry
/// in a row that was written in the second `time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReflogMark {
    pub time: i64,
    pub count: usize,
}

impl ReflogMark {
    /// How many entries lie before the mark, if it is still in the log.
    pub fn position(self, log: &[ReflogEntry]) -> Option<usize> {
        let mut start = log.len();
        log.chunk_by(|a, b| a.time == b.time).rev().find_map(|run| {
            start -= run.len();
            (run[0].time == self.time && run.len() >= self.count).then_some(start + self.count)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    pub commit: Oid,
    pub time: i64,
    pub message: BytePath,
}

impl Refs {
    /// A ref's log, oldest entry first.
    pub fn reflog(&self, name: &[u8]) -> Result<Vec<ReflogEntry>> {
        if !self.are_files() {
            return self.reflog_from_git(name, usize::MAX >> 33);
        }
        let directory = if name == b"HEAD" { &self.location.git_dir } else { &self.location.common_dir };
        let path = directory.join("logs").join(as_path(name));
        // Once the branch `a` is gone, `a/b` can make a directory of its log.
        let content = if path.is_dir() { Vec::new() } else { if_present(std::fs::read(path))?.unwrap_or_default() };
        let entry = |line: gix::refs::file::log::LineRef<'_>| ReflogEntry {
            from: Oid(line.previous_oid()).unless_null(),
            to: Oid(line.new_oid()).unless_null(),
            time: line.signature.seconds(),
            message: BytePath(line.message.to_vec()),
        };
        Ok(gix::refs::file::log::iter::forward(&content).flatten().map(entry).collect())
    }

    /// The end of HEAD's log.
    pub fn head_log_mark(&self) -> Result<Option<ReflogMark>> {
        let mark = |newest_first: &mut dyn Iterator<Item = i64>| {
            let time = newest_first.next()?;
            Some(ReflogMark { time, count: 1 + newest_first.take_while(|&earlier| earlier == time).count() })
        };
        if !self.are_files() {
            return Ok(mark(&mut self.reflog_from_git(b"HEAD", 2000)?.iter().rev().map(|entry| entry.time)));
        }
        let Some(file) = if_present(std::fs::File::open(self.location.git_dir.join("logs/HEAD")))? else {
            return Ok(None);
        };
        let mut buffer = vec![0; 16 << 10];
        let lines = gix::refs::file::log::iter::reverse(file, &mut buffer)?;
        Ok(mark(&mut lines.map_while(Result::ok).map(|line| line.signature.time.seconds)))
    }

    fn reflog_from_git(&self, name: &[u8], limit: usize) -> Result<Vec<ReflogEntry>> {
        let git = self.git(&[
            "log",
            "-g",
            "--no-show-signature",
            "--date=unix",
            "--format=%H%x00%gd%x00%gs",
            &format!("-{limit}"),
        ]);
        let output = git.arg(BytePath::from(name)).arg("--").outcome()?.stdout;
        let mut log: Vec<ReflogEntry> = Vec::new();
        for line in output.split(|&byte| byte == b'\n').rev() {
            let fields: Vec<&[u8]> = line.split(|&byte| byte == 0).collect();
            let [commit, selector, message] = fields[..] else { continue };
            let selector = String::from_utf8_lossy(selector);
            let time = selector.rsplit('{').next().and_then(|time| time.trim_end_matches('}').parse().ok());
            let from = log.last().and_then(|entry| entry.to);
            log.push(ReflogEntry { from, to: Oid::parse(commit), time: time.unwrap_or(0), message: message.into() });
        }
        Ok(log)
    }

    /// The stash, oldest entry first.
    pub fn stash(&self) -> Result<Vec<StashEntry>> {
        let entries = self.reflog(b"refs/stash")?.into_iter();
        Ok(entries
            .filter_map(|entry| Some(StashEntry { commit: entry.to?, time: entry.time, message: entry.message }))
            .collect())
    }
}

impl Repo {
    /// Makes the stash hold exactly these entries, oldest first.
    pub fn set_stash(&self, wanted: &[StashEntry]) -> Result<()> {
        self.flush()?;
        let current = self.refs.stash()?;
        let kept = current.iter().zip(wanted).take_while(|(a, b)| a.commit == b.commit).count();
        for _ in kept..current.len() {
            self.writing_git(&["stash", "drop", "--quiet"]).run()?;
        }
        for entry in &wanted[kept..] {
            let mut git = self.writing_git(&["update-ref", "--create-reflog"]);
            if !entry.message.is_empty() {
                git = git.arg("-m").arg(&entry.message);
            }
            git.args(["refs/stash", &entry.commit.to_string()])
                .env("GIT_COMMITTER_DATE", format!("@{} +0000", entry.time))
                .run()?;
        }
        Ok(())
    }
}
