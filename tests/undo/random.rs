//! A seeded walk through the commands that change refs. After each one that changed something, an undo must give
//! the state before it, plus the edits made since, and a redo the state after it.

use super::{undo, with_history};
use crate::support::{Repo, State};

/// `$n` is new at each step, `$ref` a commit, and `$branch` a name that may be taken.
const COMMANDS: [&str; 30] = [
    "git commit -am $n",
    "git commit --allow-empty -m $n",
    "git commit -m $n -- edited.txt",
    "git commit -a --amend -m $n",
    "git reset --hard $ref",
    "git reset --soft $ref",
    "git reset $ref",
    "git switch $branch",
    "git switch -f $branch",
    "git switch -c $branch",
    "git switch -C $branch",
    "git checkout -B $branch $ref",
    "git checkout --detach $ref",
    "git branch $branch $ref",
    "git branch -f $branch $ref",
    "git branch -D $branch",
    "git branch -m $branch renamed-$n",
    "git update-ref refs/heads/scripted $ref",
    "git tag -f -a v1 -m $n $ref",
    "git tag light-$n",
    "git tag -d v1",
    "git stash",
    "git stash pop",
    "git stash drop",
    "git merge --no-edit $ref",
    "git cherry-pick feature",
    "git revert --no-edit HEAD",
    "git rebase --autostash $ref",
    "git rebase --autostash --update-refs --force-rebase $ref",
    "git pull --rebase --autostash origin main",
];

#[test]
fn an_undo_gives_the_state_before_any_command_that_changes_refs() {
    let first: u64 = std::env::var("GIT_MILESTONE_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let steps: u64 = std::env::var("GIT_MILESTONE_TEST_STEPS").map_or(60, |steps| steps.parse().unwrap());
    let undone: usize = (first..first + steps.div_ceil(30)).map(walk).sum();
    assert!(undone as u64 > steps / 3, "only {undone} commands changed something");
}

fn walk(seed: u64) -> usize {
    let (repo, mut random, mut script, mut undone) = (with_history(), fastrand::Rng::with_seed(seed), String::new(), 0);
    let mut commands = COMMANDS;
    random.shuffle(&mut commands);
    for (n, command) in commands.iter().enumerate() {
        let command = command
            .replace("$n", &n.to_string())
            .replace("$ref", random.choice(["HEAD~1", "main", "feature", "origin/main"]).unwrap())
            .replace("$branch", random.choice(["main", "feature", "spare"]).unwrap());
        let work = ["true", "echo $n >>edited.txt", "echo $n >>staged.txt; git add staged.txt", "echo $n >new-$n"];
        let work = random.choice(work).unwrap().replace("$n", &n.to_string());
        // Two commands that call no guard can only be told apart by a record between them.
        let preparation = format!("{work}; git milestone checkpoint");
        repo.sh(&preparation);
        let mut before = repo.state();
        repo.script(&command).run();
        script += &format!("{preparation}\n{command}\n");
        let mut after = repo.state();
        if after != before {
            if random.bool() {
                add_unrelated_file(&repo, n, [&mut before, &mut after]);
                script += &format!("echo later >later-{n}\n");
            }
            let said = undo(&repo).stderr;
            let wrong = before.differences(&repo.state());
            assert!(wrong.is_empty(), "seed {seed}:\n{script}{said}{wrong}");
            script += "git rewind --undo; git rewind --redo\n";
            repo.rewind(&["--redo"]).ok();
            let wrong = after.differences(&repo.state());
            assert!(wrong.is_empty(), "seed {seed}:\n{script}{wrong}");
            undone += 1;
        }
        if !after.operation.is_empty() || !repo.sh("git ls-files --unmerged").is_empty() {
            script += "git rebase --abort || git reset --hard\n";
            repo.sh("git rebase --abort || git reset --hard");
        }
    }
    repo.fsck();
    undone
}

fn add_unrelated_file(repo: &Repo, n: usize, states: [&mut State; 2]) {
    let name = format!("later-{n}");
    let file = repo.write(&name, "later\n").files().remove(std::path::Path::new(&name)).unwrap();
    states.into_iter().for_each(|state| drop(state.files.insert(name.clone().into(), file.clone())));
}
