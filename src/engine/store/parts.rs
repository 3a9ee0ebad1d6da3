//! The one list of the trees that make up a record. Storing, loading, forgetting and repairing all go
//! through it, so a new tree does not compile until each of them has said what becomes of it.

use super::{AtRisk, Record};
use crate::engine::snapshot::{Files, Snapshot, State};
use crate::git::TreeId;

/// In the order of [`crate::git::Layer::ALL`].
const LAYER_NAMES: [&str; 7] =
    ["index", "index-base", "index-ours", "index-theirs", "intent-to-add", "skip-worktree", "assume-unchanged"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordPart {
    /// The files byte for byte.
    Disk,
    /// The same paths in another form: as git would stage them, or in a layer of the index.
    ByPath,
    Operation,
    IgnoreRules,
    /// The ignored and oversized files that were at risk.
    Extra,
    Commits,
    Refs,
}

impl Record {
    /// Each tree, with its name in the record.
    pub fn parts(&mut self) -> Vec<(&'static str, RecordPart, &mut TreeId)> {
        // No `..` here: a new field must be looked at.
        let Snapshot { state, ignore_rules, refs, skipped: _, unconverted: _, head_log: _, children: _ } =
            &mut self.snapshot;
        let State { files: Files { staged, disk, in_git_form, owner_only }, index, operation, head: _, children: _ } =
            state;
        let AtRisk {
            files,
            commits,
            private: _,
            absent: _,
            held: _,
            refs: _,
            stash: _,
            moves: _,
            children: _,
            no_repository: _,
            outside: _,
        } = &mut self.at_risk;
        let mut parts = vec![
            ("files", RecordPart::ByPath, staged),
            ("disk", RecordPart::Disk, disk),
            ("in-git-form", RecordPart::ByPath, in_git_form),
            ("owner-only", RecordPart::ByPath, owner_only),
            ("operation", RecordPart::Operation, operation),
            ("ignore-rules", RecordPart::IgnoreRules, ignore_rules),
            ("extra", RecordPart::Extra, files),
            ("commits", RecordPart::Commits, commits),
            ("refs", RecordPart::Refs, &mut refs.tree),
        ];
        parts.extend(LAYER_NAMES.into_iter().zip(&mut index.0).map(|(name, tree)| (name, RecordPart::ByPath, tree)));
        parts
    }
}
