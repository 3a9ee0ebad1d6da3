//! What the guard adds to git's own commands.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::edits::Tree;
use crate::fixtures;
use crate::lab::{Lab, User};
use crate::race::{Contender, race, timed};
use crate::report::Report;

pub const FLOOR: &str = "with a reply-only hook";
pub const UNGUARDED: &str = "unguarded";

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let guarded = &lab.user()?;
    guarded.git(&lab.cache, &["milestone", "hooks", "install", "--global"])?;
    let floor = &user_with_floor(lab)?;
    let plain = &lab.plain;

    let small = &fixtures::small(lab)?;
    let contenders = [status("git status", guarded, small), status(FLOOR, floor, small)];
    let [ours, peer] = race(101, contenders);
    report.ratio("500 files", &ours, &peer, Some(1.2));

    small.discard(plain)?;
    write_topic_branch(plain, &small.root)?;
    let contenders = [rebase("rebase of 50 commits", guarded, small), rebase(FLOOR, floor, small)];
    let [ours, peer] = race(11, contenders);
    report.ratio("500 files", &ours, &peer, Some(1.3));

    let (bare, with_modules) = (&fixtures::small(lab)?, &fixtures::with_node_modules(lab)?);
    let contenders = [
        reset("git reset --hard", guarded, with_modules),
        reset("with no ignored file", guarded, bare),
        reset(UNGUARDED, plain, with_modules),
    ];
    let [ours, without, peer] = race(41, contenders);
    report.ratio("node_modules", &ours, &without, Some(1.2));
    report.ratio("node_modules", &ours, &peer, None);

    let linux = &fixtures::linux(lab)?;
    for (case, untracked_cache) in [("Linux, untracked cache", "true"), ("Linux", "false")] {
        plain.git(&linux.root, &["config", "core.untrackedCache", untracked_cache])?;
        let contenders =
            [status("git status", guarded, linux), status(UNGUARDED, plain, linux), status(FLOOR, floor, linux)];
        let [ours, peer, least] = race(15, contenders);
        report.ratio(case, &ours, &peer, Some(1.1));
        report.ratio(case, &ours, &least, None);
    }
    plain.git(&linux.root, &["config", "--unset", "core.untrackedCache"])?;

    let [ours, peer] = race(11, [reset("git reset --hard", guarded, linux), reset(UNGUARDED, plain, linux)]);
    report.ratio("Linux", &ours, &peer, Some(2.0));
    Ok(())
}

/// The reply-only program, installed in the same form as the guard.
pub fn user_with_floor(lab: &Lab) -> Result<User> {
    let (user, dir) = (lab.user()?, lab.folder()?);
    fs::write(dir.join("floor.c"), include_str!("../floor.c"))?;
    user.run(&dir, &["cc", "-O2", "-o", "floor", "floor.c"])?;
    let path = dir.join("floor").to_string_lossy().replace('\'', r"'\''");
    let hook = format!("test -x '{path}' && exec '{path}' guard");
    user.git(&dir, &["config", "--global", "core.fsmonitor", &hook])?;
    Ok(user)
}

fn status<'a>(name: &'static str, user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new(name, move || {
        if name != UNGUARDED {
            let hook = user.git(&tree.root, &["config", "--default=", "core.fsmonitor"])?;
            ensure!(!hook.trim().is_empty(), "no hook is installed");
        }
        // The first run converts the index from the previous contender's setting.
        user.git(&tree.root, &["status"])?;
        tree.edit()?;
        timed(|| user.git(&tree.root, &["status"]))
    })
}

pub fn reset<'a>(name: &'static str, user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new(name, move || {
        tree.edit()?;
        user.git(&tree.root, &["status"])?;
        let time = timed(|| user.git(&tree.root, &["reset", "--hard"]))?;
        if name != UNGUARDED {
            tree.check_edits_are_saved(user)?;
        }
        Ok(time)
    })
}

fn rebase<'a>(name: &'static str, user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new(name, || {
        // A new base each time, so that no commit or checkpoint exists already.
        user.git(&tree.root, &["switch", "main"])?;
        let base = format!("Base {}", fastrand::u64(..));
        commit(user, &tree.root, "base.txt", &base)?;
        user.git(&tree.root, &["switch", "-C", "work", "topic"])?;
        timed(|| user.git(&tree.root, &["rebase", "main"]))
    })
}

fn write_topic_branch(user: &User, root: &Path) -> Result<()> {
    user.git(root, &["switch", "-c", "topic"])?;
    (0..50).try_for_each(|step| {
        let path = format!("src/m{}/f9.c", step % 25);
        commit(user, root, &path, &format!("Step {step}"))
    })
}

fn commit(user: &User, root: &Path, path: &str, text: &str) -> Result<()> {
    fs::write(root.join(path), text)?;
    user.git(root, &["add", path])?;
    user.git(root, &["commit", "-m", text]).map(drop)
}
