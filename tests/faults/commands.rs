//! What must hold after each command was killed, or ran out of space, at any of its writes.

use super::intercept::{self, Action, Verdict, intercept};
use super::trial::Trial;
use crate::children::family;
use crate::support::{Cmd, Output, Repo, Sandbox, State};

const LIST: &[&str] = &["milestone", "list"];

/// The milestone is there whole, with its note, or the command failed and can be run again.
fn assert_named(repo: &Repo, output: &Output, name: &str, again: &[&str]) {
    let note = || repo.git(&["notes", "--ref=milestones", "show", &format!("milestones/{name}")]);
    if !repo.exists(format!(".git/refs/milestones/{name}")) {
        assert!(!output.status.success(), "{output}");
        repo.milestone(again).ok();
    }
    note().ok().out_has("version = 1");
}

/// Returns whether it was finished.
fn assert_finished_or_undone(repo: &Repo, output: &Output, before: &State, after: &State) -> bool {
    let now = repo.state();
    assert!(now == *after || (now == *before && !output.status.success()), "a mixture:\n{}", after.differences(&now));
    now == *after
}

#[test]
fn save() {
    let mut trial = Trial::new();
    let before = trial.repo.state();
    trial.earlier.push(("new".to_owned(), before.files.clone()));
    trial.run(
        |repo| repo.milestone(&["save", "new"]),
        LIST,
        |repo, output| {
            repo.assert_state(&before);
            assert_named(repo, output, "new", &["save", "new"]);
        },
    );
}

#[test]
fn the_first_checkpoint_and_a_later_one() {
    let first = Trial { repo: Repo::new(), earlier: Vec::new() };
    first.repo.write("a.txt", "edited\n");
    for trial in [first, Trial::new()] {
        let before = trial.repo.state();
        trial.run(
            |repo| repo.milestone(&["checkpoint", "--json"]),
            LIST,
            |repo, output| {
                repo.assert_files(&before);
                let id = if output.status.success() {
                    crate::support::text(&output.json()["id"])
                } else {
                    repo.checkpoint()
                };
                repo.write("a.txt", "wrecked\n").milestone(&["restore", &id]).ok();
                repo.assert_state(&before);
            },
        );
    }
}

fn restore_first_and_rewind(trial: &Trial, before: &State, after: &State) {
    trial.run(
        |repo| repo.milestone(&["restore", "first"]),
        LIST,
        |repo, output| {
            if assert_finished_or_undone(repo, output, before, after) {
                repo.rewind(&[]).ok();
                repo.assert_state(before);
            }
        },
    );
}

#[test]
fn restore() {
    let trial = Trial::new();
    let before = trial.repo.state();
    trial.repo.milestone(&["restore", "first"]).ok();
    let after = trial.repo.state();
    trial.repo.rewind(&[]).ok();
    trial.repo.write("unsaved", "in no snapshot yet\n");
    let before = State { files: trial.repo.files(), ..before };
    restore_first_and_rewind(&trial, &before, &after);
}

#[test]
fn a_restore_that_changes_spellings_where_letter_case_is_ignored() {
    let Some(sandbox) = Sandbox::folding() else { return };
    let repo = sandbox.init("repo");
    repo.sh("echo one >Tracked.c; git add .; git commit -qm first
        mkdir Drafts; echo plan >Drafts/Plan.md; echo same >Same.md; echo old >Changed.md; git milestone save first");
    let after = repo.state();
    repo.sh("rm -r Drafts Same.md Changed.md; git mv Tracked.c tracked.c
        mkdir drafts; echo plan >drafts/Plan.md; echo same >same.md; echo new >changed.md");
    let before = repo.state();
    restore_first_and_rewind(&Trial { repo, earlier: Vec::new() }, &before, &after);
}

#[test]
fn finishing_an_interrupted_restore() {
    if !intercept::is_available() {
        return crate::support::skip("this kernel cannot intercept system calls");
    }
    let mut trial = Trial::new();
    let (before, (_, after)) = (trial.repo.state(), trial.earlier.swap_remove(0));
    intercept(trial.repo.milestone(&["restore", "first"]), &[Action::Rename], |call| {
        if call.path.ends_with("a.txt") { Verdict::Kill } else { Verdict::Allow }
    });
    assert!(trial.repo.files() != before.files && trial.repo.files() != after);
    trial.run(
        |repo| repo.git(LIST),
        LIST,
        |repo, _| {
            assert_eq!(repo.files(), after);
            repo.rewind(&[]).ok();
            repo.assert_state(&before);
        },
    );
}

#[test]
fn a_rewind_that_moves_the_branch_and_brings_back_a_merge() {
    let repo = Repo::new();
    repo.sh("git switch -qc side; echo side >a.txt; git commit -qam Side
        git switch -q main; echo main >a.txt; git commit -qam Main; git merge side || true");
    let (id, after) = (repo.checkpoint(), repo.state());
    repo.write("a.txt", "resolved\n").commit("Merge");
    let before = repo.write("unsaved", "in no snapshot yet\n").state();
    let trial = Trial { repo, earlier: Vec::new() };
    trial.run(
        |repo| repo.rewind(&["--to", &id, "--head"]),
        LIST,
        |repo, output| {
            if assert_finished_or_undone(repo, output, &before, &after) {
                repo.rewind(&["--redo"]).ok();
                repo.assert_state(&before);
            }
        },
    );
}

#[test]
fn import() {
    let mut trial = Trial::new();
    let other = trial.repo.sandbox.init("other");
    other.write("theirs.txt", "theirs\n").sh("git milestone save theirs; git milestone export ../theirs.bundle");
    trial.earlier.push(("theirs".to_owned(), other.files()));
    other.remove("");
    let (before, import) = (trial.repo.files(), ["import", "../theirs.bundle"]);
    trial.run(
        |repo| repo.milestone(&import),
        LIST,
        |repo, output| {
            assert_eq!(repo.files(), before);
            assert_named(repo, output, "theirs", &import);
        },
    );
}

#[test]
fn prune() {
    let mut trial = Trial::new();
    let repo = &trial.repo;
    repo.sandbox.settings("[retention]\nmax_size = 1\n");
    for number in 0..3 {
        repo.write("routine", number.to_string()).checkpoint();
    }
    trial.earlier[1] = (repo.checkpoint(), repo.files());
    let (before, records) = (repo.files(), repo.log().len());
    trial.run(
        |repo| repo.milestone(&["prune"]),
        LIST,
        |repo, output| {
            assert_eq!(repo.files(), before);
            if !output.status.success() {
                repo.milestone(&["prune"]).ok();
            }
            assert!(repo.log().len() < records);
            repo.git(&["gc", "-q", "--prune=now"]).ok();
        },
    );
}

fn session(repo: &Repo, arguments: &[&str]) -> Cmd {
    repo.git(&["session-worktree"]).args(arguments)
}

fn worktree_of(repo: &Repo, command: &str) -> Repo {
    Repo::at(repo.sandbox.clone(), session(repo, &[command, "job"]).text().into())
}

#[test]
fn session_add() {
    let mut trial = Trial::new();
    trial.earlier.truncate(1);
    let before = trial.repo.files();
    trial.run(
        |repo| session(repo, &["add", "job"]),
        &["session-worktree", "list"],
        |repo, _| {
            assert_eq!(repo.files(), before);
            let worktree = worktree_of(repo, "add");
            assert_eq!(worktree.sh("git status --porcelain --branch; cat dir/c.txt"), "## session/job\nc");
            assert_eq!(repo.git(&["worktree", "list"]).lines().len(), 2);
        },
    );
}

#[test]
fn session_remove() {
    let mut trial = Trial::new();
    trial.earlier.truncate(1);
    let worktree = worktree_of(&trial.repo, "add");
    worktree.write(".gitignore", ".env\n").commit("On no other branch");
    worktree.sh("echo secret >.env; echo staged >a.txt; git add a.txt; echo edited >a.txt; echo new >untracked");
    let before = worktree.state();
    trial.run(
        |repo| session(repo, &["remove", "job"]),
        &["session-worktree", "list"],
        |repo, output| {
            assert!(!output.status.success() || !worktree.exists(""));
            repo.sh("git reflog expire --expire=now --all; git prune");
            worktree_of(repo, "resume").assert_state(&before);
        },
    );
}

#[test]
fn a_restore_that_spans_repositories() {
    let repo = family::with_work();
    repo.sh("rm -rf vendor; git config --global --unset core.fsmonitor; git milestone save whole");
    let after = family::picture(&repo);
    repo.sh("echo x >a.txt; echo x >lib/a.txt; git -C lib/deep commit -qam Later; rm -rf nested");
    let before = family::picture(&repo);
    Trial { repo, earlier: Vec::new() }.run(
        |repo| repo.milestone(&["restore", "whole"]),
        LIST,
        |repo, output| {
            // A repository that could not be put back is named, and the rest is restored.
            let is_undone = family::picture(repo) == before || output.stderr.contains("cannot restore nested");
            if is_undone && !output.status.success() {
                repo.milestone(&["restore", "whole"]).ok();
            }
            family::assert_picture(repo, &after, &output.stderr);
        },
    );
}

#[test]
fn no_childs_index_stays_locked_after_a_kill() {
    if !intercept::is_available() {
        return crate::support::skip("this kernel cannot intercept system calls");
    }
    for spared in 0.. {
        let repo = family::with_work();
        repo.sh("git config --global --unset core.fsmonitor; git milestone save whole");
        repo.sh("echo x >a.txt; echo x >lib/a.txt; echo x >lib/deep/a.txt");
        let mut releases = 0;
        intercept(repo.milestone(&["restore", "whole"]), &[Action::Remove], |call| {
            releases += usize::from(call.path.ends_with("index.lock"));
            if releases > spared { Verdict::Kill } else { Verdict::Allow }
        });
        repo.git(LIST).ok();
        assert_eq!(repo.sh("find . -name index.lock ! -path '*/milestones/*'"), "", "after {spared} releases");
        if releases <= spared {
            return assert!(spared >= 3, "only {releases} locks were seen");
        }
    }
}

#[test]
fn a_repository_that_came_back_halfway_is_finished_and_keeps_later_edits() {
    if !intercept::is_available() {
        return crate::support::skip("this kernel cannot intercept system calls");
    }
    let repo = family::with_work();
    repo.sh("git config --global --unset core.fsmonitor; git milestone save whole");
    let whole = family::picture(&repo);
    repo.sh("rm -rf nested");
    intercept(repo.milestone(&["restore", "whole"]), &[Action::Rename], |_| {
        if repo.exists("nested/a.txt") { Verdict::Kill } else { Verdict::Allow }
    });
    assert_ne!(family::picture(&repo), whole);
    let original = repo.read("nested/a.txt");
    repo.write("nested/a.txt", "edited since\n");
    repo.git(LIST).ok().err_has("a.txt");
    assert_eq!(repo.read("nested/a.txt"), "edited since\n");
    repo.write("nested/a.txt", original);
    family::assert_picture(&repo, &whole, "");
}

/// Git's `fsck` passes over an unreachable tree that lacks a file, but `diff-tree` does not.
#[test]
fn no_tree_is_written_before_its_files() {
    if !intercept::is_available() {
        return crate::support::skip("this kernel cannot intercept system calls");
    }
    let every_tree = "git cat-file --batch-all-objects --batch-check | awk '$2 == \"tree\" { print $1 }'";
    let repo = Repo::new();
    for failing in 0..12 {
        repo.sh(&format!("mkdir -p new; for n in 1 2 3 4; do echo {failing} $n >new/$n; done"));
        let mut moves = 0;
        intercept(repo.milestone(&["checkpoint"]), &[Action::Rename], |call| {
            moves += usize::from(call.path.to_string_lossy().contains("/objects/"));
            if moves > failing { Verdict::Kill } else { Verdict::Allow }
        });
        repo.sh(&format!("{every_tree} | git rev-list --objects --stdin >/dev/null"));
    }
}
