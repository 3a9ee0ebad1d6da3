//! A milestone's commit names only the commit of each submodule or nested repository. The rest stays on this machine.

use anyhow::Result;
use serde::Serialize;

use crate::base::BytePath;
use crate::engine::children;
use crate::engine::history::committed_tree;
use crate::engine::milestone::Milestone;
use crate::engine::snapshot::Snapshot;
use crate::git::{Mode, Pathspec, Repo};

#[derive(Clone, Debug, Serialize)]
pub struct StaysBehind {
    pub path: String,
    /// The files that were not committed there.
    pub changed_files: usize,
    /// Its HEAD is on none of its remotes.
    pub unpushed: bool,
}

pub(super) fn staying_behind(repo: &Repo, milestone: &Milestone) -> Result<Vec<StaysBehind>> {
    let mut found = Vec::new();
    collect(repo, &milestone.own_record(repo)?.unwrap_or_default().snapshot, &BytePath::default(), &mut found)?;
    Ok(found)
}

fn collect(parent: &Repo, snapshot: &Snapshot, start: &BytePath, found: &mut Vec<StaysBehind>) -> Result<()> {
    for link in &snapshot.children {
        let Some(children::Linked { repo, record, .. }) = children::find(parent, link) else { continue };
        let changes =
            repo.diff_trees(committed_tree(&repo, &record)?, record.state().files.staged, &Pathspec::all())?;
        let changed_files =
            changes.iter().filter(|change| change.after.is_none_or(|item| item.mode != Mode::Gitlink)).count();
        let head = record.state().head.commit;
        let unpushed =
            head.map_or(Ok(false), |head| anyhow::Ok(!repo.has(head) || repo.pushed_among(&[head])? == 0))?;
        let path = start.join(&link.path);
        found.extend((changed_files > 0 || unpushed).then(|| StaysBehind {
            path: path.lossy().into_owned(),
            changed_files,
            unpushed,
        }));
        collect(&repo, &record.snapshot, &path, found)?;
    }
    Ok(())
}
