//! Landing a session more than once, and taking a landing back.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{Output, Repo};

const STYLES: [&[&str]; 4] = [&[], &["--no-ff"], &["--squash"], &["--rebase"]];

/// The lines that can be edited without touching each other, by number. One that is missing is as it began.
type Lines = BTreeMap<usize, String>;
const SLOTS: usize = 12;

fn content(lines: &Lines) -> String {
    (0..SLOTS)
        .map(|slot| format!("{}\n{slot}a\n{slot}b\n{slot}c\n", lines.get(&slot).map_or("", |line| line)))
        .collect()
}

pub fn undo_of(output: &Output) -> String {
    output.stderr.lines().find_map(|line| line.strip_prefix("To take this back: ")).unwrap().to_owned()
}

/// Gives `to` what has changed from `base` to `from`.
fn apply(to: &mut Lines, base: &Lines, from: &Lines) {
    for slot in (0..SLOTS).filter(|slot| base.get(slot) != from.get(slot)) {
        to.remove(&slot);
        to.extend(from.get(&slot).map(|line| (slot, line.clone())));
    }
}

/// In the model, a landing applies what the session has changed since it last landed or synced.
fn random_work(seed: u64) {
    let (repo, mut random) = (Repo::new(), Rng::with_seed(seed));
    let (mut main, mut done) = (Lines::new(), Vec::new());
    repo.write("lines", content(&main)).commit("Lines");
    // Each session, with its lines, and those that it counts from.
    let mut sessions = ["one", "two"].map(|name| (name, repo.add(&[name]), Lines::new(), Lines::new()));
    for step in 0..24 {
        let owner = random.usize(..2);
        let (name, worktree, own, base) = &mut sessions[owner];
        let mut run = |arguments: &[&str]| {
            done.push(format!("{arguments:?}"));
            let output = repo.sessions(arguments).run();
            // A rebase cannot hold what was changed in a merge commit.
            let is_refused = output.stderr.contains("a rebase would lose");
            assert!(output.status.success() || is_refused, "seed {seed}: {done:#?}\n{output}");
            !is_refused
        };
        match random.usize(..10) {
            0..4 => {
                let (slot, before) = (random.usize(..3) * 3 + owner, own.clone());
                if own.remove(&slot).is_none() || random.bool() {
                    own.insert(slot, format!("{name} {step}"));
                }
                if *own != before {
                    worktree.write("lines", content(own)).commit(&format!("Step {step}"));
                }
                done.push(format!("{name} has {own:?}"));
            }
            4 => {
                main.insert(random.usize(..3) * 3 + 2, format!("main {step}"));
                repo.write("lines", content(&main)).commit(&format!("Step {step}"));
                done.push(format!("main has {main:?}"));
            }
            5 | 6 => {
                if run(&[&["sync", name][..], &["--rebase"][..random.usize(..2)]].concat()) {
                    let mut synced = main.clone();
                    apply(&mut synced, base, own);
                    (*own, *base) = (synced, main.clone());
                }
            }
            _ => {
                if run(&[&["merge", name], STYLES[random.usize(..4)]].concat()) {
                    apply(&mut main, base, own);
                    base.clone_from(own);
                }
            }
        }
        assert_eq!(
            (repo.read("lines"), worktree.read("lines")),
            (content(&main), content(own)),
            "seed {seed}: {done:#?}"
        );
    }
    assert_eq!(repo.sh("git for-each-ref refs/milestones-sync"), "");
}

#[test]
fn random_edits_undos_syncs_and_landings() {
    let rounds = std::env::var("GIT_MILESTONE_TEST_STEPS").map_or(6, |steps| steps.parse().unwrap());
    (0..rounds).for_each(random_work);
}

#[test]
fn after_a_squash_only_new_work_counts() {
    for between in ["true", "git commit -q --amend -m Reworded"] {
        let repo = Repo::new();
        let session = repo.add(&["one", "--task", "Mend the form"]);
        session.write("a.txt", "first\n").write("b.txt", "wrong\n").commit("Work");
        repo.sessions(&["merge", "one", "--squash"]).ok().says("task as its message: Mend the form");
        assert_eq!(repo.sh("git log -1 --format=%B"), "Mend the form\n\n* Work");
        repo.sh(between);
        assert_eq!(repo.sessions(&["diff", "one"]).text(), "");

        session.write("a.txt", "second\n").write("b.txt", "b\n").commit("Follow up");
        assert_eq!(repo.session("one")["merged"], false);
        repo.sessions(&["diff", "one"]).ok().out_has("-first\n+second").out_has("-wrong\n+b");
        repo.sessions(&["merge", "one", "--squash"]).ok();
        assert_eq!((repo.sh("cat a.txt b.txt"), &repo.session("one")["merged"]), ("second\nb".into(), &true.into()));
    }
}

#[test]
fn commits_that_were_rewound_after_landing_go_from_the_branch() {
    for style in STYLES {
        let repo = Repo::new();
        let session = repo.add_with_commit("one");
        session.write("a.txt", "wrong\n").commit("Wrong");
        repo.sessions(&["merge", "one"]).args(style).ok();
        session.sh("git reset -q --hard HEAD~");
        repo.sessions(&["merge", "one"]).ok().says("what it has dropped since goes from main too");
        assert_eq!(repo.sh("cat a.txt one.txt"), "a\none");
    }
}

#[test]
fn going_back_past_a_sync_never_takes_others_work_off_the_branch() {
    let repo = Repo::new();
    let session = repo.add_with_commit("one");
    repo.write("b.txt", "theirs\n").commit("Theirs");
    repo.sh("git session-worktree sync one; git session-worktree merge one --squash");
    session.sh("git reset -q --hard HEAD~");
    repo.unchanged_by(|| repo.sessions(&["merge", "one"]).fails().says("session-worktree sync one"));
}

#[test]
fn undoing_one_landing_keeps_the_later_ones() {
    for (style, by_rewind) in STYLES.into_iter().flat_map(|style| [(style, true), (style, false)]) {
        let repo = Repo::new();
        let [_, _] = ["one", "two"].map(|id| repo.add_with_commit(id));
        let undo = undo_of(&repo.sessions(&["merge", "one"]).args(style).ok());
        repo.sessions(&["merge", "two"]).args(style).ok();
        let tip = repo.rev("main");
        repo.write("a.txt", "mine\n").sh(if by_rewind { &undo } else { "git session-worktree merge --undo one" });
        assert_eq!(
            (repo.sh("ls *.txt; git status -s"), repo.rev("main~")),
            ("a.txt\nb.txt\ntwo.txt\n M a.txt".into(), tip)
        );

        assert_eq!(repo.session("one")["merged"], false);
        repo.sessions(&["merge", "one", "--undo"]).fails().says("no landing to take back");
        if by_rewind && style != ["--rebase"] {
            repo.sessions(&["sync", "one"]).ok();
        }
        repo.sessions(&["merge", "one"]).args(style).ok();
        assert_eq!(repo.sh("cat one.txt two.txt"), "one\ntwo");
    }
}

#[test]
fn an_undo_that_overlaps_later_commits_changes_nothing() {
    let repo = Repo::new();
    repo.add_with_commit("one");
    let undo = undo_of(&repo.sessions(&["merge", "one"]).ok());
    repo.write("one.txt", "built upon\n").commit("Later");
    repo.unchanged_by(|| repo.script(&undo).fails().says("overlap with that landing in 1 file: one.txt"));
}

#[test]
fn every_printed_undo_works_in_a_bare_layout() {
    for (has_checkout, is_inside) in [(false, false), (false, true), (true, false), (true, true)] {
        let source = Repo::new();
        source.write(".gitignore", ".env\n").write(".worktreeinclude", ".env\n").commit("Include");
        let top = source.sandbox.dir("project");
        top.sh(&format!("git clone -q --bare '{}' .bare; echo 'gitdir: ./.bare' >.git", source.root.display()));
        if has_checkout {
            top.sh("git worktree add -q main main; echo key >main/.env");
        }
        let added = top.sessions(&["add", "one"]).ok();
        let (session, before) = (Repo::at(top.sandbox.clone(), added.stdout.trim().into()), top.rev("main"));
        assert_eq!((session.exists(".env"), added.stderr.contains(".worktreeinclude")), (has_checkout, !has_checkout));
        session.write("new", "new");
        let place = if is_inside { &session } else { &top };
        let undo = undo_of(&place.sessions(&["merge", "one", "--commit", "--remove"]).ok());
        let landed = top.rev("main");
        let redo = undo_of(&top.script(&undo).ok());
        assert_eq!(top.rev("main"), before);
        top.sh(&format!("test -d main && cd main; {redo}"));
        assert_eq!(top.rev("main"), landed);
    }
}

#[test]
fn a_sync_gives_a_session_no_work() {
    let repo = Repo::new();
    repo.add(&["fresh"]);
    for (number, then) in
        ["git session-worktree prune", "git session-worktree remove fresh; git session-worktree resume fresh"]
            .iter()
            .enumerate()
    {
        repo.write("a.txt", number.to_string()).commit("Theirs");
        repo.sh(&format!("git session-worktree sync fresh; {then}"));
        let session = repo.session("fresh");
        assert_eq!((&session["merged"], &session["worktree"]), (&false.into(), &"present".into()));
    }
}
