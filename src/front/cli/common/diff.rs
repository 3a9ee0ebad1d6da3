//! Printing the difference between two trees.

use anyhow::Result;

use crate::api;
use crate::front::terminal::output;
use crate::git::{FileDiff, Repo, TreeId};

/// The picker shows no more of a diff than this.
const MAX_PREVIEW_BYTES: u64 = 512 << 10;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Format {
    /// Show a summary instead of the lines
    #[arg(long)]
    stat: bool,
    /// Show only the paths
    #[arg(long)]
    name_only: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// Unlike the API's [`crate::api::FileChange`], it has no blobs, and `old_path` only for a rename.
#[derive(serde::Serialize)]
pub struct FileJson {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<String>,
    status: String,
    insertions: usize,
    deletions: usize,
    binary: bool,
}

impl FileJson {
    pub fn of(file: &FileDiff) -> FileJson {
        let api::FileChange { path, old_path, status, insertions, deletions, binary, .. } = api::FileChange::of(file);
        FileJson { path, old_path, status, insertions, deletions, binary }
    }
}

impl Format {
    pub fn print(&self, repo: &Repo, from: TreeId, to: TreeId) -> Result<()> {
        if self.json {
            let files: Vec<FileJson> = repo.file_diffs(from, to, true)?.iter().map(FileJson::of).collect();
            return output::print_json(&serde_json::json!({"files": files}));
        }
        let flags = [self.stat.then_some("--stat"), self.name_only.then_some("--name-only")];
        output::let_git_print(repo, "diff", |git| git.args(flags.into_iter().flatten()).args(revisions(repo, from, to)))
    }
}

/// The changed lines, with the user's diff settings, and in colour if stdout is.
pub fn patch(repo: &Repo, from: TreeId, to: TreeId) -> Result<String> {
    if repo.has_queued((from, to)) {
        repo.flush()?;
    }
    let color = if output::Paint::stdout().is_on() { "--color=always" } else { "--no-color" };
    let git = repo.git_without_index(["diff", color, "--no-ext-diff"]).args(revisions(repo, from, to));
    Ok(String::from_utf8_lossy(&git.output()?).into_owned())
}

/// A summary and the first part of the patch, without colour. Both trees must be flushed.
pub fn preview(repo: &Repo, from: TreeId, to: TreeId) -> Result<String> {
    if from == to {
        return Ok("No file differs.".to_owned());
    }
    let git = repo
        .git_without_index(["diff", "--no-color", "--no-ext-diff", "--stat", "--stat-count=8", "--patch"])
        .args(revisions(repo, from, to));
    Ok(String::from_utf8_lossy(&git.head_of_output(MAX_PREVIEW_BYTES)?).into_owned())
}

fn revisions(repo: &Repo, from: TreeId, to: TreeId) -> [String; 3] {
    [repo.tree_oid(from).to_string(), repo.tree_oid(to).to_string(), "--".to_owned()]
}
