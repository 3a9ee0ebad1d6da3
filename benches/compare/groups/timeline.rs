//! A long timeline against a short one.

use anyhow::{Context, Result, ensure};

use super::checkpoint::checkpoint;
use crate::edits::Tree;
use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, race, timed};
use crate::report::Report;

const CASE: &str = "10,000 checkpoints";
const PEER: &str = "the same at 10";
const TARGET: Option<f64> = Some(1.2);

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let short = fixtures::with_checkpoints(lab, 10)?;
    let long = fixtures::with_checkpoints(lab, 10_000)?;
    let (short_id, long_id) = (middle(lab, &short, 10)?, middle(lab, &long, 10_000)?);

    let contenders = [reader("log", lab, &long, vec!["log"]), reader(PEER, lab, &short, vec!["log"])];
    let [ours, peer] = race(41, contenders);
    report.ratio(CASE, &ours, &peer, TARGET);

    let contenders =
        [reader("show", lab, &long, vec!["show", &long_id]), reader(PEER, lab, &short, vec!["show", &short_id])];
    let [ours, peer] = race(41, contenders);
    report.ratio(CASE, &ours, &peer, TARGET);

    // Last, because each round lengthens both timelines by one.
    let contenders = [checkpoint("checkpoint", lab, &long), checkpoint(PEER, lab, &short)];
    let [ours, peer] = race(21, contenders);
    report.ratio(CASE, &ours, &peer, TARGET);
    Ok(())
}

fn reader<'a>(name: &'static str, lab: &'a Lab, tree: &'a Tree, args: Vec<&'a str>) -> Contender<'a> {
    let args = [vec!["milestone"], args].concat();
    Contender::new(name, move || timed(|| lab.plain.git(&tree.root, &args)))
}

/// The id of the checkpoint that a scan from either end would find last.
fn middle(lab: &Lab, tree: &Tree, length: usize) -> Result<String> {
    let log = lab.plain.ask(&tree.root, &["log", "-n", &length.to_string()])?;
    ensure!(
        log.as_array().map(Vec::len) == Some(length),
        "the fixture no longer has {length} checkpoints; delete {}/checkpoints-*",
        lab.cache.display()
    );
    let id = log[length / 2]["id"].as_str().context("no id in the log")?;
    Ok(id.to_owned())
}
