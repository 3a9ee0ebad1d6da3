//! The files that differ between snapshots, and the lines that differ in one of them.

use anyhow::Result;

use super::place::Place;
use super::recast;
use crate::api::{FileChange, Patch};
use crate::base::error::Fault;
use crate::base::text::{BytePath, printable};
use crate::engine::history::{self, resolve, shareable_tree};
use crate::engine::store::Timelines;
use crate::git::{FileDiff, ObjectKind, Oid, Repo, TreeId};

const MAX_PATCH_BYTES: usize = 1 << 20;

pub fn diff(place: &Place<'_>, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
    let Some(to) = to else {
        let workspace = place.workspace()?;
        let from = history::named_or_latest_tree(&workspace.repo, from)?;
        return changes_between(&workspace.repo, from, history::current_tree(&workspace)?);
    };
    let repo = &place.repo()?;
    let to = resolve(repo, to)?;
    let from = from.map_or_else(|| Timelines::load(repo)?.previous(&to), |word| resolve(repo, word).map(Some))?;
    let from = from.map_or_else(|| history::committed_tree(repo, &to), |from| shareable_tree(repo, &from))?;
    changes_between(repo, from, shareable_tree(repo, &to)?)
}

pub fn changes_between(repo: &Repo, from: TreeId, to: TreeId) -> Result<Vec<FileChange>> {
    let text = |path: &BytePath| path.lossy().into_owned();
    let describe = |file: &FileDiff| {
        let [old_blob, new_blob] = file.blobs.map(|blob| blob.map(|oid| oid.to_string()));
        Ok(FileChange {
            path: text(&file.path),
            old_path: file.old_path.as_ref().map(text),
            status: recast(file.status)?,
            insertions: file.insertions,
            deletions: file.deletions,
            binary: file.is_binary,
            old_blob,
            new_blob,
        })
    };
    repo.file_diffs(from, to, true)?.iter().map(describe).collect()
}

pub fn patch(repo: &Repo, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch> {
    let side = |hex: Option<&str>| hex.map_or_else(|| repo.write_blob(""), |hex| blob(repo, hex));
    let sides = [side(old_blob)?, side(new_blob)?].map(|oid| oid.to_string());
    repo.flush()?;
    let git = repo.git_without_index(["-c", "diff.suppressBlankEmpty=false", "diff"]);
    let git = git.args(["--no-color", "--no-ext-diff", "--no-textconv"]).args(sides).arg("--");
    let output = git.head_of_output(MAX_PATCH_BYTES as u64 + 1)?;
    let text = String::from_utf8_lossy(&output);
    Ok(match text.find("\n@@ ") {
        Some(start) => {
            Patch { patch: text[start + 1..].to_owned(), truncated: output.len() > MAX_PATCH_BYTES, binary: false }
        }
        None => Patch { binary: text.contains("\nBinary files "), ..Patch::default() },
    })
}

fn blob(repo: &Repo, hex: &str) -> Result<Oid> {
    let is_blob = |oid: &Oid| repo.header(*oid).is_some_and(|(kind, _)| kind == ObjectKind::Blob);
    let has_our_length = |oid: &Oid| oid.as_bytes().len() == repo.tree_oid(None).as_bytes().len();
    Oid::parse(hex).filter(has_our_length).filter(is_blob).ok_or_else(|| {
        let cause = format!("there is no blob \"{}\"", printable(hex));
        Fault::Absence.problem(cause, "ask for the diff again, and use a file's old_blob and new_blob")
    })
}
