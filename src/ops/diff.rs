//! The files that differ between snapshots, and the lines that differ in one of them.

use anyhow::Result;

use super::target::Target;
use crate::base::{Fault, printable};
use crate::engine::children::changes::with_children;
use crate::engine::history::{committed_tree, current_tree, resolve_moment, shareable_tree};
use crate::engine::store::{Record, Timelines};
use crate::engine::workspace::Workspace;
use crate::features::session::Stage;
use crate::git::{FileDiff, ObjectKind, Oid, Repo, TreeId};

const MAX_PATCH_BYTES: usize = 1 << 20;

/// From a snapshot, by default the newest, to the files on disk.
pub fn with_disk(workspace: &Workspace, from: Option<&str>) -> Result<(TreeId, TreeId)> {
    let repo = &workspace.repo;
    let from =
        from.map_or_else(|| Timelines::load(repo)?.newest_step(), |word| resolve_moment(repo, word).map(Some))?;
    let now = workspace.lock()?.scan(workspace.automatic_limits())?.snapshot;
    let base = from.as_ref().map_or_else(|| repo.tree_of(now.state.head.commit), |from| shareable_tree(repo, from))?;
    Ok(with_children(repo, [base, now.staged_tree(repo)?], (from.as_ref().map(|from| &from.snapshot), &now))?.into())
}

/// `from` is by default the snapshot before `to`.
pub fn between(repo: &Repo, from: Option<&str>, to: &str) -> Result<(TreeId, TreeId)> {
    let to = resolve_moment(repo, to)?;
    let from =
        from.map_or_else(|| Timelines::load(repo)?.previous(&to), |word| resolve_moment(repo, word).map(Some))?;
    trees(repo, from.as_ref(), &to)
}

/// What was not committed when a snapshot was taken.
pub fn uncommitted_in(repo: &Repo, record: &Record) -> Result<Vec<FileDiff>> {
    let (from, to) = trees(repo, None, record)?;
    repo.file_diffs(from, to, true)
}

/// Without `from`, HEAD at the time.
fn trees(repo: &Repo, from: Option<&Record>, to: &Record) -> Result<(TreeId, TreeId)> {
    let base = from.map_or_else(|| committed_tree(repo, to), |from| shareable_tree(repo, from))?;
    Ok(with_children(repo, [base, shareable_tree(repo, to)?], (from.map(|from| &from.snapshot), &to.snapshot))?.into())
}

/// What is not committed now. For a removed session, what its archive holds.
pub fn uncommitted(target: &Target<'_>) -> Result<Vec<FileDiff>> {
    let removed = target.session().ok().filter(|session| session.stage() == Some(Stage::Removed));
    if let Some(archive) = removed.map(|session| target.sessions.archive_of(session)).transpose()?.flatten() {
        return uncommitted_in(&target.sessions.home, &archive);
    }
    let workspace = target.workspace()?;
    let repo = &workspace.repo;
    repo.file_diffs(repo.tree_of(repo.refs.head()?.commit)?, current_tree(&workspace)?, true)
}

pub enum Hunks {
    Text { lines: String, is_cut_off: bool },
    Binary,
}

pub fn patch(repo: &Repo, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Hunks> {
    let side = |hex: Option<&str>| hex.map_or_else(|| repo.write_blob(""), |hex| blob(repo, hex));
    let sides = [side(old_blob)?, side(new_blob)?].map(|oid| oid.to_string());
    repo.flush()?;
    let git = repo.git_without_index(["-c", "diff.suppressBlankEmpty=false", "diff"]);
    let git = git.args(["--no-color", "--no-ext-diff", "--no-textconv"]).args(sides).arg("--");
    let output = git.head_of_output(MAX_PATCH_BYTES as u64 + 1)?;
    let text = String::from_utf8_lossy(&output);
    Ok(match text.find("\n@@ ") {
        Some(start) => Hunks::Text { lines: text[start + 1..].to_owned(), is_cut_off: output.len() > MAX_PATCH_BYTES },
        None if text.contains("\nBinary files ") => Hunks::Binary,
        None => Hunks::Text { lines: String::new(), is_cut_off: false },
    })
}

fn blob(repo: &Repo, hex: &str) -> Result<Oid> {
    let is_blob = |oid: &Oid| repo.header(*oid).is_some_and(|(kind, _)| kind == ObjectKind::Blob);
    let has_our_length = |oid: &Oid| oid.as_bytes().len() == repo.tree_oid(None).as_bytes().len();
    Oid::parse(hex).filter(has_our_length).filter(is_blob).ok_or_else(|| {
        let cause = format!("there is no blob \"{}\"", printable(hex));
        Fault::NotFound.error(cause, "ask for the diff again, and use a file's old_blob and new_blob")
    })
}
