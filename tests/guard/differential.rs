//! The same seeded sequence of commands, with the guard and without.

use fastrand::Rng;

use super::helpers::{NO_CHECKPOINT, guard_log};
use crate::support::{Output, Repo};

const FILES: &[&str] = &["a.txt", "b.txt", "dir/c.txt", "dir/d.txt", "e.txt", "x.log"];
const BRANCHES: &[&str] = &["main", "one", "two"];

/// Many fail in a given state; they must then fail alike.
const COMMANDS: &[&str] = &[
    "git status",
    "git status --porcelain=v2 --ignored",
    "git diff HEAD",
    "git log --all --format='%h %s'",
    "git add $file",
    "git add -A",
    "git commit -am $text",
    "git add -A && git commit -m $text",
    "git add -A && git commit -m $text && git merge $branch",
    "git add -A && git commit -m $text && git rebase $branch",
    "git add -A && git commit -m $text && git switch $branch",
    "git commit --amend -am $text",
    "git reset",
    "git reset --hard",
    "git reset --hard HEAD~1",
    "git reset --soft HEAD~1",
    "git checkout -- $file",
    "git checkout -f $branch",
    "git checkout --theirs $file",
    "git switch $branch",
    "git restore --staged --worktree $file",
    "git clean -fd",
    "git clean -fdx",
    "git -C dir clean -n",
    "git rm -f $file",
    "git mv -f $file e.txt",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git cherry-pick $branch",
    "git revert --no-edit HEAD",
    "git merge --abort || git rebase --abort || git cherry-pick --abort",
    "git add -A && git rebase --continue",
    "git rebase --skip",
    "git gc -q --prune=now",
];

/// Fixed dates give both repositories the same commit ids.
fn run(repo: &Repo, script: &str) -> Output {
    let date = "2024-01-01T00:00:00Z";
    let command = repo.script(script).env("GIT_AUTHOR_DATE", date);
    command.env("GIT_COMMITTER_DATE", date).run()
}

fn twin() -> Repo {
    let repo = Repo::unborn();
    let script = "
        mkdir dir; echo '*.log' >.gitignore; echo a >a.txt; echo b >b.txt; echo c >dir/c.txt
        git add -A; git commit -m Start; git branch one; git branch two";
    run(&repo, script).exited(0);
    repo
}

fn step(rng: &mut Rng, number: usize) -> String {
    let [edited, file, branch, command] =
        [FILES, FILES, BRANCHES, COMMANDS].map(|choices| choices[rng.usize(..choices.len())]);
    let edit = match rng.u8(..8) {
        0 => format!("rm -f {edited}"),
        1..=3 => "true".into(),
        _ => format!("mkdir -p dir; echo $text >>{edited}"),
    };
    format!("text=step{number} file={file} branch={branch}; {edit}; {command}")
}

/// Returns the guarded repository and everything that was printed on its stderr.
fn compare(seed: u64, steps: usize, prepare: impl FnOnce(&Repo)) -> (Repo, String) {
    let (plain, guarded) = (twin(), twin());
    guarded.milestone(&["hooks", "install"]).ok();
    prepare(&guarded);
    let (mut rng, mut messages) = (Rng::with_seed(seed), String::new());
    for number in 0..steps {
        let script = step(&mut rng, number);
        let (expected, actual) = (run(&plain, &script), run(&guarded, &script));
        assert!(
            (expected.status, &expected.stdout) == (actual.status, &actual.stdout),
            "seed {seed}\nunguarded: {expected}\nguarded: {actual}"
        );
        let differences = plain.state().differences(&guarded.state());
        assert!(differences.is_empty(), "seed {seed}: {script}\n{differences}");
        messages += &actual.stderr;
    }
    guarded.fsck();
    (guarded, messages)
}

#[test]
fn a_working_guard_changes_nothing() {
    for seed in [1, 2] {
        let (repo, messages) = compare(seed, 120, |_| {});
        assert!(!messages.contains(NO_CHECKPOINT), "{messages}");
        assert!(guard_log(&repo).len() > 20);
    }
}

#[test]
fn a_guard_that_cannot_write_changes_nothing() {
    let (_, messages) = compare(3, 50, |repo| {
        repo.sh("rm -rf .git/milestones; touch .git/milestones");
    });
    assert!(messages.contains(NO_CHECKPOINT), "{messages}");
}

#[test]
fn a_guard_with_broken_settings_changes_nothing() {
    let (_, messages) = compare(4, 50, |repo| {
        repo.sandbox.settings(b"[guard\n\xff");
    });
    assert!(messages.contains("config.toml"), "{messages}");
}
