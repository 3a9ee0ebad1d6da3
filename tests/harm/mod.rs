//! Situations in which a repository was damaged, or a file was lost although it was said to be safe.

mod busy;
mod damaged_timeline;
mod databases;
mod filters;
mod git_directory;
mod ignored_budget;
mod ignored_files;
mod last_moment_writes;
mod other_repositories;
mod waiting_git;

use crate::support::Repo;

/// A seeded repository with the guard in the user's global config.
fn guarded() -> Repo {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install", "--global"]).ok();
    repo
}

/// Whether any object, reachable or not, has these words in it.
fn is_in_objects(repo: &Repo, words: &str) -> bool {
    repo.peek(&["cat-file", "--batch-all-objects", "--batch"]).ok().stdout.contains(words)
}
