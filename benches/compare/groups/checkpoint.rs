//! Taking a checkpoint, against the other ways to snapshot a working tree.

use anyhow::Result;

use crate::edits::Tree;
use crate::lab::{Lab, User};
use crate::race::{Contender, Missing, race, timed};
use crate::report::Report;
use crate::{fixtures, scan};

const CHECKPOINT: [&str; 3] = ["git", "milestone", "checkpoint"];

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let small = fixtures::small(lab)?;
    let contenders = [checkpoint("checkpoint", lab, &small), stash(lab, &small)];
    let [ours, peer] = race(41, contenders);
    report.ratio("500 files", &ours, &peer, Some(1.0));

    let linux = fixtures::linux(lab)?;
    let jj_tree = match fixtures::linux_for_jj(lab) {
        Ok(tree) => Ok(tree),
        Err(error) => Err(error.downcast::<Missing>()?),
    };
    let jj = Contender::new("jj util snapshot", || {
        let tree = jj_tree.as_ref().map_err(|missing| *missing)?;
        tree.edit()?;
        timed(|| lab.plain.run(&tree.root, &["jj", "util", "snapshot"]))
    });
    let [ours, stash, jj, scan] = race(
        15,
        [
            checkpoint("checkpoint", lab, &linux),
            stash(lab, &linux),
            jj,
            Contender::new("readdir and lstat alone", || timed(|| scan::bare(&linux.root))),
        ],
    );
    report.ratio("Linux", &ours, &stash, Some(0.6));
    report.ratio("Linux", &ours, &jj, Some(0.6));
    report.ratio("Linux", &ours, &scan, Some(1.3));
    let memory = peak_memory(lab, &linux);
    report.limit("Linux: checkpoint, peak memory", memory, "MiB", 100.0);
    Ok(())
}

pub fn run_with_submodules(lab: &Lab, report: &mut Report) -> Result<()> {
    let tree = fixtures::with_submodules(lab)?;
    let status = Contender::new("git status", || {
        tree.edit()?;
        timed(|| lab.plain.git(&tree.root, &["status"]))
    });
    let [ours, status] = race(31, [checkpoint("checkpoint", lab, &tree), status]);
    report.ratio("30 clean submodules", &ours, &status, Some(0.5));
    Ok(())
}

pub fn checkpoint<'a>(name: &'static str, lab: &'a Lab, tree: &'a Tree) -> Contender<'a> {
    checkpoint_as(name, &lab.plain, tree)
}

pub fn checkpoint_as<'a>(name: &'static str, user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new(name, || {
        tree.edit()?;
        let time = timed(|| user.run(&tree.root, &CHECKPOINT))?;
        tree.check_edits_are_saved(user)?;
        Ok(time)
    })
}

pub fn stash<'a>(lab: &'a Lab, tree: &'a Tree) -> Contender<'a> {
    Contender::new("git stash create", || {
        tree.edit()?;
        timed(|| lab.plain.git(&tree.root, &["stash", "create"]))
    })
}

/// The worst of three runs.
pub fn peak_memory(lab: &Lab, tree: &Tree) -> Result<f64> {
    if !lab.has("time") {
        return Err(Missing("GNU time").into());
    }
    (0..3).try_fold(0.0, |worst, _| {
        tree.edit()?;
        let peak = lab.plain.peak_memory(&tree.root, &CHECKPOINT)?;
        tree.check_edits_are_saved(&lab.plain)?;
        Ok(peak.max(worst))
    })
}
