//! Making a session against `git worktree add`, and listing twenty against worktrunk.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, Missing, race, timed};
use crate::report::Report;

const SESSIONS: usize = 20;

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    list(lab, report)?;
    add(lab, report)
}

fn add(lab: &Lab, report: &mut Report) -> Result<()> {
    let (user, source) = (&lab.plain, fixtures::linux(lab)?.root);
    let folder = lab.folder()?;
    // A clone, so that no worktree is left registered in the cached fixture.
    user.git(&folder, &["clone", "--no-checkout", &source.to_string_lossy(), "linux"])?;
    let root = folder.join("linux");
    // Each run gets a new directory: for a while after a deletion, ext4 is slow to reuse inodes.
    let run = |command: &[&str], name: &str| {
        rustix::fs::sync();
        let time = timed(|| user.git(&root, command))?;
        let made = folder.join(format!("linux.{name}"));
        ensure!(made.join("virt/lib/irqbypass.c").is_file(), "{} is not checked out", made.display());
        Ok(time)
    };
    let name = || format!("{:08x}", fastrand::u32(..));
    let ours = Contender::new("add", || {
        let name = name();
        run(&["session-worktree", "add", &name], &name)
    });
    let peer = Contender::new("git worktree add", || {
        let name = name();
        run(&["worktree", "add", "-b", &name, &format!("../linux.{name}")], &name)
    });
    let [ours, peer] = race(3, [ours, peer]);
    report.ratio("Linux", &ours, &peer, Some(0.7));
    Ok(())
}

fn list(lab: &Lab, report: &mut Report) -> Result<()> {
    let (user, root) = (&lab.plain, lab.folder()?.join("project"));
    let file = |root: &Path, number: usize| root.join(format!("src/m{}/f{number}.c", number % 100));
    let commit = |root: &Path| user.git(root, &["commit", "-qam", "Change"]);
    for number in 0..5000 {
        let path = file(&root, number);
        fs::create_dir_all(path.parent().unwrap_or(&root))?;
        fs::write(path, format!("int value_{number};\n").repeat(50))?;
    }
    for command in [&["init"][..], &["add", "-A"], &["commit", "-qm", "Import"], &["gc", "-q"]] {
        user.git(&root, command)?;
    }

    let mut sessions = Vec::new();
    for number in 0..SESSIONS {
        let session = user.git(&root, &["session-worktree", "add", &format!("work-{number}")])?;
        let session = Path::new(session.trim_end()).to_owned();
        fs::write(file(&session, number), "committed\n")?;
        commit(&session)?;
        fs::write(file(&session, 100 + number), "edited\n")?;
        fs::write(file(&root, 200 + number), "moved on\n")?;
        commit(&root)?;
        sessions.push(session);
    }
    // An index written in the same second as its files makes every `git status` read them all.
    fixtures::settle(lab, &root)?;
    sessions.iter().try_for_each(|session| user.git(session, &["status"]).map(drop))?;

    let listed: Vec<Value> = serde_json::from_str(&user.git(&root, &["session-worktree", "list", "--json"])?)?;
    let is_right =
        |session: &&Value| session["ahead"] == 1 && session["changed_files"] == 1 && session["merged"] == false;
    ensure!(listed.iter().filter(is_right).count() == SESSIONS, "the list is wrong");
    race_lists(lab, report, &root, "20 sessions of 5,000 files")?;

    // Now each conflicts with the base and with all the others.
    for (number, place) in sessions.iter().chain([&root]).enumerate() {
        fs::write(file(place, 300), format!("version {number}\n"))?;
    }
    commit(&root)?;
    let listed: Vec<Value> = serde_json::from_str(&user.git(&root, &["session-worktree", "list", "--json"])?)?;
    let rivals = |session: &Value| session["conflicts"]["sessions"].as_array().map_or(0, Vec::len);
    ensure!(listed.iter().all(|session| rivals(session) == SESSIONS - 1), "conflicts are missing");
    race_lists(lab, report, &root, "The same, all in conflict")
}

fn race_lists(lab: &Lab, report: &mut Report, root: &Path, case: &str) -> Result<()> {
    let user = &lab.plain;
    let list_with = |command: &[&str]| {
        let mut shown = String::new();
        let time = timed(|| user.run(root, command).map(|output| shown = output))?;
        ensure!(shown.lines().filter(|line| line.contains("work-")).count() == SESSIONS, "sessions are missing");
        Ok(time)
    };
    let ours = Contender::new("list", || list_with(&["git", "session-worktree", "list"]));
    let peer = Contender::new("wt list", || {
        if lab.has("wt") { list_with(&["wt", "list"]) } else { Err(Missing("worktrunk").into()) }
    });
    let [ours, peer] = race(7, [ours, peer]);
    report.ratio(case, &ours, &peer, Some(1.0));
    Ok(())
}
