//! A file system that ignores letter case and Unicode normal form, as that of macOS does.

mod going_back;
mod names;
mod saving;
mod watching;

use crate::support::{Repo, Sandbox};

const JOINED: &str = "caf\u{e9}";
const APART: &str = "cafe\u{301}";

/// A guarded repository with one commit of what `setup` makes.
fn repo_with(setup: &str) -> Option<Repo> {
    let repo = Sandbox::folding()?.init("repo");
    assert_eq!(repo.git(&["config", "core.ignoreCase"]).text(), "true");
    repo.sh(&format!("{setup}\ngit add -A; git commit -qm first --allow-empty; git milestone hooks install"));
    Some(repo)
}

/// Each file as the disk spells it, with its content.
fn on_disk(repo: &Repo) -> Vec<String> {
    let lines = repo.sh("grep -r --exclude-dir=.git --exclude=.gitignore '' . | cut -c 3- | sort");
    lines.lines().map(str::to_owned).collect()
}

/// Each file of a milestone, with its content.
fn in_milestone(repo: &Repo, name: &str) -> Vec<String> {
    let tree = format!("milestones/{name}");
    let lines = repo.git(&["-c", "core.quotePath=false", "grep", "", &tree, "--", ":!.gitignore"]).lines();
    lines.iter().map(|line| line[tree.len() + 1..].to_owned()).collect()
}

/// Tracks a path as another system would have, whatever is on disk.
fn track(path: &str, content: &str) -> String {
    format!("git update-index --add --cacheinfo 100644,$(echo {content} | git hash-object -w --stdin),{path}\n")
}
