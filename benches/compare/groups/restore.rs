//! Bringing lost edits back, against a round trip through the stash.

use anyhow::Result;

use crate::edits::Tree;
use crate::lab::{Lab, User};
use crate::race::{Contender, race, timed};
use crate::report::Report;
use crate::{fixtures, scan};

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let (user, tree) = (&lab.plain, fixtures::linux(lab)?);
    let git = |args: &[&str]| user.git(&tree.root, args);
    let restore = Contender::new("restore", || {
        let id = save_and_lose_edits(user, &tree)?;
        let time = timed(|| git(&["milestone", "restore", &id]))?;
        tree.check_edits_are_on_disk()?;
        Ok(time)
    });
    let stash = Contender::new("git stash -u; stash apply", || {
        tree.edit()?;
        let time = timed(|| git(&["stash", "-u"]).and_then(|_| git(&["stash", "apply"])))?;
        tree.check_edits_are_on_disk()?;
        git(&["stash", "drop"])?;
        Ok(time)
    });
    let [ours, peer] = race(7, [restore, stash]);
    report.ratio("Linux", &ours, &peer, Some(1.0));
    let others = other_files_rewritten(user, &tree);
    report.limit("Linux: restore, others rewritten", others, "files", 0.0);
    Ok(())
}

fn save_and_lose_edits(user: &User, tree: &Tree) -> Result<String> {
    tree.edit()?;
    user.git(&tree.root, &["milestone", "checkpoint"])?;
    tree.discard(user)?;
    user.newest(&tree.root, "id")
}

fn other_files_rewritten(user: &User, tree: &Tree) -> Result<f64> {
    let id = save_and_lose_edits(user, tree)?;
    let before = scan::stamps(&tree.root)?;
    user.git(&tree.root, &["milestone", "restore", &id])?;
    tree.check_edits_are_on_disk()?;
    let after = scan::stamps(&tree.root)?;
    let rewritten = before.iter().filter(|(path, stamp)| after.get(*path) != Some(stamp) && !tree.is_edited(path));
    Ok(rewritten.count() as f64)
}
