//! What the guard adds to commands that name their paths and to a script's loops, and what reading costs.

use std::fs;

use anyhow::{Result, ensure};

use super::guard::{FLOOR, UNGUARDED, reset, user_with_floor};
use crate::edits::Tree;
use crate::fixtures;
use crate::lab::{Lab, User};
use crate::race::{Contender, race, timed};
use crate::report::Report;

const CASE: &str = "5,000 files";
/// Each body runs 100 times, with another file in `$f`.
const LOOPS: [(&str, &str); 4] = [
    ("a loop of update-index", "echo edit >>$f; git update-index $f"),
    (
        "a loop of apply --index",
        "printf -- '--- /dev/null\\n+++ b/%s.h\\n@@ -0,0 +1 @@\\n+new\\n' $f | git apply --index",
    ),
    ("a loop of rm", "git rm -q $f"),
    ("a loop of mv", "git mv $f $f.h"),
];
const READERS: [(&str, &[&str]); 3] =
    [("status", &["milestone", "status"]), ("log", &["milestone", "log"]), ("rewind --list", &["rewind", "--list"])];

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let (guarded, floor, plain) = (&lab.user()?, &user_with_floor(lab)?, &lab.plain);
    guarded.git(&lab.cache, &["milestone", "hooks", "install", "--global"])?;
    guarded.settings("retention.automatic = false\ncheckpoint.background = false")?;
    let (ours, theirs) = (&fixtures::with_checkpoints(lab, 0)?, &fixtures::with_checkpoints(lab, 0)?);

    let [with, without] =
        race(31, [checkout("git checkout -- <file>", guarded, ours), checkout(UNGUARDED, plain, theirs)]);
    report.ratio(CASE, &with, &without, Some(1.8));
    let [with, without] = race(31, [reset("git reset --hard", guarded, ours), reset(UNGUARDED, plain, theirs)]);
    report.ratio(CASE, &with, &without, Some(1.6));

    let small = &fixtures::small(lab)?;
    for (name, body) in LOOPS {
        let contenders = [(name, guarded), (UNGUARDED, plain), (FLOOR, floor)];
        let [with, without, least] = race(3, contenders.map(|(name, user)| in_loop(name, user, small, body)));
        report.ratio("500 files", &with, &without, Some(1.8));
        report.ratio("500 files", &with, &least, None);
    }

    let contenders = [
        many_new_files("checkpoint", lab, &["milestone", "checkpoint"]),
        many_new_files("git add", lab, &["add", "."]),
    ];
    let [with, without] = race(1, contenders);
    report.ratio("50,000 new files", &with, &without, None);

    let (empty, with_log, after_reset) =
        (&fixtures::small(lab)?, &with_large_log(lab)?, &after_long_reset(lab, guarded)?);
    // `rewind --list` reads the files on disk, whatever is stored.
    fs::remove_file(with_log.root.join("app.log"))?;
    for (name, args) in READERS {
        let read = |name, tree: &'_ Tree| {
            let root = tree.root.clone();
            Contender::new(name, move || timed(|| guarded.git(&root, args)))
        };
        let [log, reset, peer] =
            race(21, [read(name, with_log), read(name, after_reset), read("on an empty timeline", empty)]);
        report.ratio("a 19 MB log", &log, &peer, Some(2.0));
        report.ratio("5,000 commits reset", &reset, &peer, Some(2.0));
    }
    Ok(())
}

fn checkout<'a>(name: &'static str, user: &'a User, tree: &'a Tree) -> Contender<'a> {
    Contender::new(name, move || {
        tree.edit()?;
        let file = tree.edited_paths().next().unwrap_or_default();
        let time = timed(|| user.git(&tree.root, &["checkout", "--", &file]))?;
        if name != UNGUARDED {
            tree.check_edits_are_saved(user)?;
        }
        Ok(time)
    })
}

fn in_loop<'a>(name: &'static str, user: &'a User, tree: &'a Tree, body: &str) -> Contender<'a> {
    let script = format!("for f in src/m[0-4]/*.c; do {body}; done");
    Contender::new(name, move || {
        user.git(&tree.root, &["reset", "--hard"])?;
        timed(|| user.run(&tree.root, &["sh", "-ec", &script]))
    })
}

fn many_new_files<'a>(name: &'static str, lab: &'a Lab, args: &'a [&'a str]) -> Contender<'a> {
    Contender::new(name, move || {
        let root = fixtures::small(lab)?.root;
        for folder in (0..5).map(|number| root.join(format!("out{number}"))) {
            fs::create_dir(&folder)?;
            (0..10_000).try_for_each(|file| fs::write(folder.join(file.to_string()), fastrand::u64(..).to_string()))?;
        }
        rustix::fs::sync();
        timed(|| lab.plain.git(&root, args))
    })
}

fn with_large_log(lab: &Lab) -> Result<Tree> {
    let tree = fixtures::small(lab)?;
    let mut log: String =
        (0..400_000).map(|line| format!("INFO request={line} took {} ms\n", fastrand::f64())).collect();
    for _ in 0..20 {
        log.push_str("one more line\n");
        fs::write(tree.root.join("app.log"), &log)?;
        lab.plain.ask(&tree.root, &["checkpoint"])?;
    }
    Ok(tree)
}

fn after_long_reset(lab: &Lab, guarded: &User) -> Result<Tree> {
    let tree = fixtures::small(lab)?;
    let commit = |number: usize| {
        let from = if number == 0 { "from refs/heads/main^0\n" } else { "" };
        let file = format!("M 644 inline src/m{}/f{}.c\ndata 5\n{number:04}\n", number % 25, number % 20);
        format!("commit refs/heads/main\ncommitter A <a@example.invalid> {number} +0000\ndata 0\n{from}{file}\n")
    };
    let stream = lab.folder()?.join("stream");
    fs::write(&stream, (0..5000).map(commit).collect::<String>())?;
    lab.plain.run(
        &tree.root,
        &["sh", "-ec", "git fast-import --quiet <\"$0\"; git reset --hard", &stream.to_string_lossy()],
    )?;
    guarded.git(&tree.root, &["reset", "--hard", "HEAD~5000"])?;
    ensure!(guarded.newest(&tree.root, "message")?.contains("HEAD~5000"), "the reset left no checkpoint");
    fixtures::settle(lab, &tree.root)?;
    Ok(tree)
}
