//! The files that differ between snapshots, and the lines that differ in one of them.

use anyhow::Result;
use bstr::ByteSlice;

use super::target::Target;
use crate::base::{Fault, printable};
use crate::engine::children::changes::with_children;
use crate::engine::history::{committed_tree, current_tree, resolve_moment, shareable_tree};
use crate::engine::milestone;
use crate::engine::snapshot::{Skipped, Snapshot, identify_file};
use crate::engine::store::{Record, Timelines};
use crate::engine::workspace::Workspace;
use crate::features::session::Stage;
use crate::git::{FileDiff, Item, ObjectKind, Oid, Repo, TreeId};

const MAX_PATCH_BYTES: usize = 1 << 20;

/// In place of a file that one side does not hold. Git takes it for binary, and so says only that the two differ.
const STAND_IN: &str = "\0not compared";

/// What a snapshot is compared with.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    Named(&'a str),
    /// The snapshot before it.
    Previous,
    /// The milestone before it, or else HEAD.
    Milestone,
    /// HEAD at the time.
    Head,
}

pub struct Compared {
    pub trees: (TreeId, TreeId),
    /// The id of the snapshot on the old side.
    pub from: Option<String>,
    /// What one side skipped and the other has. It was neither deleted nor added.
    pub unheld: Vec<Skipped>,
}

/// From a snapshot, by default the newest, to the files on disk.
pub fn with_disk(workspace: &Workspace, from: Option<&str>) -> Result<Compared> {
    let repo = &workspace.repo;
    let from =
        from.map_or_else(|| Timelines::load(repo)?.newest_step(), |word| resolve_moment(repo, word).map(Some))?;
    let now = workspace.lock()?.scan(workspace.automatic_limits())?.snapshot;
    let base = from.as_ref().map_or_else(|| repo.tree_of(now.state.head.commit), |from| shareable_tree(repo, from))?;
    let mut files = now.staged_tree(repo)?;
    // A large file is on disk all the same, and may well be unchanged.
    for Skipped { path, .. } in now.not_held() {
        let Some(then) =
            from.as_ref().map(|from| repo.find_leaf(from.state().files.disk, &path)).transpose()?.flatten()
        else {
            continue;
        };
        if identify_file(repo, &repo.root()?.join(path.as_path())).is_ok_and(|item| item == then) {
            files = repo.edit_tree(files, &[(path.clone(), repo.find_leaf(base, &path)?)])?;
        }
    }
    compared(repo, [base, files], from.as_ref(), &now)
}

pub fn between(repo: &Repo, base: Base<'_>, to: &str) -> Result<Compared> {
    let to = resolve_moment(repo, to)?;
    let from = match base {
        Base::Named(word) => Some(resolve_moment(repo, word)?),
        Base::Previous => Timelines::load(repo)?.previous(&to)?,
        Base::Milestone => milestone::counted_from(repo, &to)?,
        Base::Head => None,
    };
    trees(repo, from.as_ref(), &to)
}

/// What was not committed when a snapshot was taken.
pub fn uncommitted_in(repo: &Repo, record: &Record) -> Result<Vec<FileDiff>> {
    let (from, to) = trees(repo, None, record)?.trees;
    repo.file_diffs(from, to, true)
}

/// Without `from`, HEAD at the time.
fn trees(repo: &Repo, from: Option<&Record>, to: &Record) -> Result<Compared> {
    let base = from.map_or_else(|| committed_tree(repo, to), |from| shareable_tree(repo, from))?;
    compared(repo, [base, shareable_tree(repo, to)?], from, &to.snapshot)
}

fn compared(repo: &Repo, mut trees: [TreeId; 2], from: Option<&Record>, to: &Snapshot) -> Result<Compared> {
    let (earlier, mut unheld) = (from.map(|from| &from.snapshot), Vec::new());
    for (side, snapshot) in [earlier, Some(to)].into_iter().enumerate() {
        let mut stand_ins = Vec::new();
        for skipped in
            snapshot.iter().flat_map(|snapshot| snapshot.not_held()).filter(|skipped| !skipped.path.is_empty())
        {
            let (Some(other), None) =
                (repo.find(trees[1 - side], &skipped.path)?, repo.find(trees[side], &skipped.path)?)
            else {
                continue;
            };
            let item = if other.mode.is_regular() { Item { oid: repo.write_blob(STAND_IN)?, ..other } } else { other };
            stand_ins.push((skipped.path.clone(), Some(item)));
            unheld.push(skipped);
        }
        trees[side] = repo.edit_tree(trees[side], &stand_ins)?;
    }
    Ok(Compared {
        trees: with_children(repo, trees, (earlier, to))?.into(),
        from: from.map(|from| from.id.clone()),
        unheld,
    })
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
    Text { lines: Vec<u8>, is_cut_off: bool },
    Binary,
}

pub fn patch(repo: &Repo, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Hunks> {
    let side = |hex: Option<&str>| hex.map_or_else(|| repo.write_blob(""), |hex| blob(repo, hex));
    let sides = [side(old_blob)?, side(new_blob)?].map(|oid| oid.to_string());
    repo.flush()?;
    let git = repo.git_without_index(["-c", "diff.suppressBlankEmpty=false", "diff"]);
    let git = git.args(["--no-color", "--no-ext-diff", "--no-textconv"]).args(sides).arg("--");
    let output = git.head_of_output(MAX_PATCH_BYTES as u64 + 1)?;
    Ok(match output.find("\n@@ ") {
        Some(start) => Hunks::Text { lines: output[start + 1..].to_vec(), is_cut_off: output.len() > MAX_PATCH_BYTES },
        None if output.contains_str("\nBinary files ") => Hunks::Binary,
        None => Hunks::Text { lines: Vec::new(), is_cut_off: false },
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
