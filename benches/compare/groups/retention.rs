//! What a long timeline costs: on disk, and in git's own commands.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, race, timed};
use crate::report::Report;

const COUNT: usize = 10_000;
const CASE: &str = "10,000 checkpoints";
const PEER: &str = "the same with none";
const TARGET: Option<f64> = Some(1.2);
const BYTES_EACH: f64 = 2048.0;
/// The first git with `fetch.hideRefs`.
const HIDE_REFS_SINCE: [u32; 2] = [2, 41];

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let (with, without) = (fixtures::with_checkpoints(lab, COUNT)?.root, fixtures::with_checkpoints(lab, 0)?.root);
    let bytes_each = || Ok((stored_bytes(lab, &with)? - stored_bytes(lab, &without)?) / COUNT as f64);
    report.limit("a checkpoint, after prune", bytes_each(), "B", BYTES_EACH);

    let mut compare = |name, rounds, args: &[&str], target| {
        let git = |name, root| Contender::new(name, move || timed(|| lab.plain.git(root, args)));
        let [ours, peer] = race(rounds, [git(name, &with), git(PEER, &without)]);
        report.ratio(CASE, &ours, &peer, target);
    };
    compare("git status", 41, &["status"], TARGET);
    compare("git log --all", 201, &["log", "--all"], TARGET);

    let version = lab.plain.git(&with, &["--version"])?;
    let version: Vec<u32> = version.split([' ', '.']).filter_map(|part| part.trim().parse().ok()).collect();
    let knows_setting = version[..] >= HIDE_REFS_SINCE[..];
    let contenders = [fetch("git fetch", lab, &with)?, fetch(PEER, lab, &without)?];
    let [ours, peer] = race(if knows_setting { 21 } else { 3 }, contenders);
    report.ratio(CASE, &ours, &peer, TARGET.filter(|_| knows_setting));

    let gc = |name, root| Contender::new(name, move || timed(|| lab.plain.git(root, &["gc", "--prune=now"])));
    // Git has to visit every object that it keeps.
    let walk = Contender::new("git's walk of the timeline", || {
        timed(|| lab.plain.git(&with, &["rev-list", "--objects", "--quiet", "refs/milestones-timeline"]))
    });
    let [ours, least, peer] = race(3, [gc("git gc", &with), walk, gc(PEER, &without)]);
    report.ratio(CASE, &ours, &peer, Some(2.0));
    report.ratio(CASE, &least, &peer, None);
    report.limit("a checkpoint, after git gc", bytes_each(), "B", BYTES_EACH);
    Ok(())
}

/// Loose and packed, with the packs' indexes.
fn stored_bytes(lab: &Lab, root: &Path) -> Result<f64> {
    let usage = lab.plain.run(root, &["du", "-sk", ".git/objects"])?;
    Ok(usage.split_whitespace().next().context("no answer from du")?.parse::<f64>()? * 1024.0)
}

/// Fetches one new commit each time.
fn fetch<'a>(name: &'static str, lab: &'a Lab, root: &'a Path) -> Result<Contender<'a>> {
    let (user, remote) = (&lab.plain, lab.folder()?);
    user.git(&remote, &["clone", "--no-local", &root.to_string_lossy(), "."])?;
    user.git(root, &["remote", "add", "origin", &remote.to_string_lossy()])?;
    // Installing the guard sets this. Its own cost is measured in its own group.
    user.git(root, &["config", "fetch.hideRefs", "refs/milestones-timeline"])?;
    Ok(Contender::new(name, move || {
        fs::write(remote.join("src/m0/f0.c"), format!("int news = {};\n", fastrand::u64(..)))?;
        user.git(&remote, &["commit", "-qam", "News"])?;
        let time = timed(|| user.git(root, &["fetch"]))?;
        let fetched = user.git(root, &["rev-parse", "origin/main"])?;
        ensure!(fetched == user.git(&remote, &["rev-parse", "HEAD"])?, "the commit did not arrive");
        Ok(time)
    }))
}
