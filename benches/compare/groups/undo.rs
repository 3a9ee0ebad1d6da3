//! What the records for an undo add to a commit and to `git add`, and how long an undo and a search take.

use anyhow::{Result, ensure};

use crate::edits::Tree;
use crate::fixtures;
use crate::lab::{Lab, User};
use crate::race::{Contender, race, timed};
use crate::report::Report;

const UNGUARDED: &str = "unguarded";
const COMMIT: &[&str] = &["commit", "-qam", "Work"];

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let (guarded, plain) = (&lab.user()?, &lab.plain);
    guarded.git(&lab.cache, &["milestone", "hooks", "install", "--global"])?;
    guarded.settings("retention.automatic = false\ncheckpoint.background = false")?;
    let (ours, theirs) = (&fixtures::with_checkpoints(lab, 10)?, &fixtures::with_checkpoints(lab, 10)?);

    for (name, args, target) in [("git commit -a", COMMIT, 1.5), ("git add", &["add", "."], 1.3)] {
        let [with, without] =
            race(31, [after_edit(name, guarded, ours, args), after_edit(UNGUARDED, plain, theirs, args)]);
        report.ratio("5,000 files", &with, &without, Some(target));
    }
    let [undo, status] = race(21, [undo_commit(guarded, ours), after_edit("git status", plain, theirs, &["status"])]);
    report.ratio("5,000 files", &undo, &status, Some(3.0));

    let long = &fixtures::with_checkpoints(lab, 10_000)?;
    let search =
        |name, args: &'static [&'static str]| Contender::new(name, move || timed(|| plain.git(&long.root, args)));
    let [grep, peer] = race(
        7,
        [search("grep", &["milestone", "grep", "step_5000;"]), search("git grep", &["grep", "-L", "step_5000;"])],
    );
    report.ratio("10,000 checkpoints", &grep, &peer, Some(3.0));

    let refs = "seq 10000 | sed 's|.*|create refs/tags/t& HEAD|' | git update-ref --stdin && git pack-refs --all";
    plain.run(&long.root, &["sh", "-c", refs])?;
    let [undo, status] = race(21, [undo_commit(guarded, long), after_edit("git status", plain, theirs, &["status"])]);
    report.ratio("10,000 records and refs", &undo, &status, Some(3.0));
    Ok(())
}

/// Each round starts with nothing staged and five files edited.
fn after_edit<'a>(name: &'static str, user: &'a User, tree: &'a Tree, args: &'a [&'a str]) -> Contender<'a> {
    Contender::new(name, move || {
        user.git(&tree.root, &["commit", "--allow-empty", "-qam", "Earlier work"])?;
        tree.edit()?;
        timed(|| user.git(&tree.root, args))
    })
}

fn undo_commit<'a>(user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new("undo of a commit", move || {
        let before = user.git(&tree.root, &["rev-parse", "HEAD"])?;
        tree.edit()?;
        user.git(&tree.root, COMMIT)?;
        let time = timed(|| user.git(&tree.root, &["rewind", "--undo"]))?;
        ensure!(user.git(&tree.root, &["rev-parse", "HEAD"])? == before, "the commit is still there");
        Ok(time)
    })
}
