//! The index as trees, parsed only if its entries changed since the cached scan.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Scan;
use crate::git::{IndexState, Oid};

/// How to recognise an index again. `None` matches nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexMarks {
    /// Of the file. It costs next to nothing.
    file: Option<u64>,
    /// Of its entries alone. With an fsmonitor, git keeps rewriting the file around the same entries.
    pub entries: Option<u64>,
}

pub fn describe(scan: &Scan<'_>, head: Option<Oid>) -> Result<(IndexState, IndexMarks)> {
    let repo = scan.repo;
    let known = |is_same: &dyn Fn(IndexMarks) -> bool| {
        scan.cache.map(|cache| &cache.header).filter(|header| is_same(header.index_marks))
    };
    let file = repo.index_fingerprint(scan.started);
    if let Some(header) = known(&|marks| file.is_some() && marks.file == file) {
        return Ok((header.index, header.index_marks));
    }
    let entries = repo.index_entries_fingerprint();
    if let Some(header) = known(&|marks| entries.is_some() && marks.entries == entries) {
        return Ok((header.index, IndexMarks { file, entries }));
    }
    let state = scan.index_file()?.to_trees(repo, repo.tree_of(head)?)?;
    // Otherwise the entries that were hashed may not be those that were parsed.
    let is_same_file = file.is_some() && repo.index_fingerprint(scan.started) == file;
    Ok((state, IndexMarks { file, entries: entries.filter(|_| is_same_file) }))
}
