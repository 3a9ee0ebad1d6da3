//! How often a bisect runs its command, and what a move between two snapshots costs in a small tree and a large one.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::edits::Tree;
use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, race};
use crate::report::Report;

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let long = counted(lab, fixtures::small(lab)?, 1000)?;
    let runs = [2, 500, 1000].map(|first_bad| bisect(lab, &long, first_bad).map(|starts| starts.len() as f64));
    report.limit(
        "1,000 snapshots: most runs",
        runs.into_iter().try_fold(0.0, |most, runs| Ok(runs?.max(most))),
        "runs",
        12.0,
    );

    let (small, linux) = (counted(lab, fixtures::small(lab)?, 64)?, counted(lab, fixtures::linux(lab)?, 64)?);
    let a_move = |tree: &Tree| {
        let starts = bisect(lab, tree, 40)?;
        let (first, last) = starts.first().zip(starts.last()).context("the command never ran")?;
        Ok(std::time::Duration::from_nanos((last - first) / (starts.len() as u64 - 1)))
    };
    let [linux, small] =
        race(3, [Contender::new("a move", || a_move(&linux)), Contender::new("in 500 files", || a_move(&small))]);
    report.ratio("Linux", &linux, &small, Some(2.0));
    Ok(())
}

/// Gives a tree a checkpoint for each number, which is in the file `count`.
fn counted(lab: &Lab, tree: Tree, last: usize) -> Result<Tree> {
    for number in 1..=last {
        fs::write(tree.root.join("count"), number.to_string())?;
        lab.plain.run(&tree.root, &["git-milestone", "checkpoint"])?;
    }
    Ok(tree)
}

/// Returns when each run began, in nanoseconds.
fn bisect(lab: &Lab, tree: &Tree, first_bad: usize) -> Result<Vec<u64>> {
    let starts = lab.folder()?.join("starts");
    let script = format!("date +%s%N >>'{}'; [ $(cat count) -lt {first_bad} ]", starts.display());
    let found = lab.plain.git(&tree.root, &["milestone", "bisect", "--", "sh", "-c", &script])?;
    ensure!(found.contains(&format!("\n+{first_bad}\n")), "it found another step");
    fs::read_to_string(starts)?.lines().map(|line| Ok(line.parse()?)).collect()
}
