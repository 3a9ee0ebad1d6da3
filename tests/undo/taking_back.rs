use super::{age_records, undo, with_history};
use crate::agents::agent::Agent;
use crate::guard::helpers::{guarded, offered_id};
use crate::support::{Repo, text};

/// `main` and `side` both change `a.txt`, and `side` is checked out with one more commit.
fn diverged() -> Repo {
    let repo = guarded();
    repo.sh("git branch side; echo main >a.txt; git commit -qam main; git switch -q side
        echo side >a.txt; git commit -qam side; echo more >b.txt; git commit -qam more");
    repo
}

#[test]
fn untracked_files_that_stood_in_a_tracked_files_way_come_back() {
    for swap in ["rm a.txt; mkdir a.txt; echo work >a.txt/inside", "rm -r dir; echo work >dir"] {
        for command in [
            "git reset --hard",
            "git checkout -f side",
            "git checkout-index -fa",
            "git restore .",
            "git restore --source side .",
            "git merge --autostash side",
        ] {
            let repo = guarded();
            repo.sh("git switch -qc side; echo side >b.txt; git commit -qam side; git switch -q main");
            repo.sh(swap);
            let before = repo.state();
            repo.script(command).run();
            assert!(repo.state() != before, "{swap}; {command}");
            undo(&repo);
            assert!(repo.state() == before, "{swap}; {command}");
        }
    }
}

#[test]
fn repeating_goes_further_back_and_redo_returns_step_by_step() {
    let (repo, mut states) = (with_history(), Vec::new());
    for command in
        ["git commit --allow-empty -m four", "git tag -d v1", "git switch feature", "git reset --hard HEAD~1"]
    {
        states.push(repo.state());
        repo.script(command).ok();
    }
    let last = repo.state();
    for state in states.iter().rev() {
        undo(&repo);
        repo.assert_state(state);
    }
    for state in states.iter().skip(1).chain([&last]) {
        repo.rewind(&["--redo"]).ok();
        repo.assert_state(state);
    }
    undo(&repo).err_has("Took back \"git reset --hard HEAD~1\"");
}

#[test]
fn later_edits_to_the_same_file_stay_and_an_overlap_changes_nothing() {
    let repo = with_history();
    let id = offered_id(&repo.script("sed -i 2s/.*/lost/ edited.txt; git reset --hard").ok());
    repo.sh("sed -i -e 2s/.*/overlap/ -e 25s/.*/later/ edited.txt");
    repo.unchanged_by(|| repo.rewind(&["--undo"]).fails().err_has("--conflict=markers"));
    repo.unchanged_by(|| repo.rewind(&["--undo", "--conflict=overwrite", "--dry-run"]).ok().out_has("Would take back"));
    assert_eq!(repo.rewind(&["--undo", &id, "--conflict=overwrite"]).json()["action"], "git reset --hard");
    assert_eq!(repo.sh("sed -n '2p;25p' edited.txt"), "lost\nlater");
}

#[test]
fn what_was_staged_since_stays_staged() {
    let repo = with_history();
    repo.sh("echo lost >>edited.txt; git reset -q --hard HEAD~1; echo later >>staged.txt; git add staged.txt");
    undo(&repo);
    assert_eq!(repo.sh("git status --short; git log -1 --format=%s"), " M edited.txt\nM  staged.txt\nStep 3");
}

#[test]
fn the_guards_command_is_still_safe_after_later_commits() {
    let repo = with_history();
    let id = offered_id(&repo.script("echo lost >>edited.txt; git reset --hard HEAD~1").ok());
    let tip = repo.write("later.txt", "later\n").commit("Later");
    repo.rewind(&["--undo", &id]).ok().err_has("left alone: main (it has moved since");
    assert_eq!((repo.rev("HEAD"), repo.sh("git status --short")), (tip, " M edited.txt".into()));
}

#[test]
fn a_commit_that_others_build_on_is_refused() {
    let repo = guarded();
    repo.write("a.txt", "one\n").commit("One");
    let id = text(&repo.log()[0]["id"]);
    repo.write("b.txt", "two\n").commit("Two");
    repo.unchanged_by(|| repo.rewind(&["--undo", &id]).fails().err_has("git revert"));
}

#[test]
fn a_finished_rebase_or_merge_is_one_action_and_no_rewind_lands_inside() {
    let resolve = "git milestone checkpoint; echo both >a.txt; git add a.txt; GIT_EDITOR=true git";
    for script in
        [format!("! git rebase main; {resolve} rebase --continue"), format!("! git merge main; {resolve} commit")]
    {
        let repo = diverged();
        let before = repo.state();
        repo.script(&script).ok();
        let log = repo.milestone(&["log", "-n", "2"]).text();
        assert!(log.contains(" main\"") && log.contains("git commit: more"), "{log}");
        undo(&repo);
        repo.assert_state(&before);
        repo.rewind(&["--redo"]).ok();
        let steps = repo.rewind(&["--list"]).json();
        assert!(steps[0]["message"].as_str().unwrap().ends_with(" main"), "{steps}");
    }
}

#[test]
fn an_abort_is_taken_back_alone() {
    let repo = diverged();
    repo.script("! git rebase main; echo resolved >a.txt; git add a.txt").ok();
    let resolved = repo.state();
    repo.sh("git rebase --abort");
    undo(&repo);
    repo.assert_state(&resolved);
}

#[test]
fn a_wrong_bisect_verdict_is_taken_back() {
    let repo = guarded();
    repo.sh("for n in $(seq 16); do echo $n >a.txt; git commit -qam $n; done; git bisect start HEAD HEAD~16; git bisect good");
    let look = || repo.sh("git bisect log; git for-each-ref refs/bisect; git rev-parse HEAD; cat a.txt");
    let before = look();
    repo.sh("git bisect bad");
    let after = look();
    undo(&repo).err_has("git bisect bad");
    assert_eq!(look(), before);
    repo.rewind(&["--redo"]).ok();
    assert_eq!(look(), after);
}

#[test]
fn a_push_is_refused_with_the_command_that_takes_it_back() {
    let repo = with_history();
    repo.sh("git pull -q; echo oops >>a.txt; git commit -qam oops; git push -q");
    let refusal = repo.unchanged_by(|| repo.rewind(&["--undo"]).fails()).stderr;
    assert_eq!(repo.sh("git -C ../origin rev-parse main"), repo.rev("HEAD"));
    let command =
        |start: &str| refusal.lines().find_map(|line| line.find(start).map(|at| line[at..].to_owned())).unwrap();
    repo.script(&command("git rewind --undo"))
        .ok()
        .err_has("1 commit that this removes from the branch has been pushed");
    repo.script(&command("git push --force-with-lease")).ok();
    assert_eq!(repo.sh("git -C ../origin rev-parse main"), repo.rev("HEAD"));
}

#[test]
fn a_branch_that_was_deleted_from_the_remote_is_refused_with_the_command_that_returns_it() {
    let repo = with_history();
    repo.sh("git push -q origin feature; git milestone checkpoint; git push -q --delete origin feature");
    let refusal = repo.unchanged_by(|| repo.rewind(&["--undo"]).fails()).stderr;
    repo.script(refusal.lines().find_map(|line| line.split_once("old tip back: ")).unwrap().1).ok();
    assert_eq!(repo.sh("git -C ../origin rev-parse feature"), repo.rev("feature"));
}

#[test]
fn commits_in_another_worktree_and_fetched_tags_are_no_actions() {
    let repo = with_history();
    let other = repo.worktree("elsewhere");
    repo.write("a.txt", "mine\n").commit("Mine");
    let theirs = other.write("b.txt", "theirs\n").commit("Theirs");
    repo.sh("git -C ../other tag fetched; git -C ../other push -q --tags; git fetch -q");
    undo(&repo).err_has("git commit: Mine");
    assert_eq!(other.rev("HEAD"), theirs);
}

#[test]
fn a_commit_and_a_switch_that_called_no_guard_are_taken_back() {
    let repo = with_history();
    let before = repo.state();
    repo.sh("export GIT_MILESTONE_GUARD=0; git switch -q feature; git commit -q --allow-empty -m unseen");
    undo(&repo).err_has("git commit: unseen");
    undo(&repo).err_has("moving from main to feature");
    repo.assert_state(&before);
}

#[test]
fn a_refused_commit_is_no_action() {
    let repo = with_history();
    repo.sh("echo lost >>edited.txt; git reset -q --hard; ! git commit -m empty; echo later >>a.txt");
    undo(&repo).err_has("git reset");
    assert_eq!(repo.sh("git status --short"), " M a.txt\n M edited.txt");
}

#[test]
fn the_way_back_from_a_restore_keeps_later_work() {
    let repo = with_history();
    repo.write("a.txt", "saved\n").save("good");
    let way_back = text(&repo.write("a.txt", "replaced\n").milestone(&["restore", "good"]).json()["undo"]);
    repo.write("b.txt", "later\n").script(&way_back).ok();
    assert_eq!([repo.read("a.txt"), repo.read("b.txt")], ["replaced\n", "later\n"]);
}

#[test]
fn an_agents_prompt_is_one_action_with_the_commits_that_it_made() {
    let repo = guarded();
    let (start, agent) = (repo.state(), Agent::new(&repo, "agent"));
    agent.turn("first", "echo 1 >one; git add one; git commit -qm one");
    let middle = repo.state();
    agent.turn("second", "echo 2 >two");
    undo(&repo).err_has("second");
    repo.assert_state(&middle);
    undo(&repo).err_has("first");
    repo.assert_state(&start);
    repo.rewind(&["--undo"]).fails().err_has("nothing to take back");
}

#[test]
fn a_table_of_many_refs_is_shared_between_records() {
    let repo = guarded();
    repo.sh("seq 2000 | sed 's|.*|create refs/tags/t& HEAD|' | git update-ref --stdin; git milestone checkpoint");
    let objects = || repo.sh("git rev-list --objects refs/milestones-timeline | wc -l").parse::<usize>().unwrap();
    let before = objects();
    repo.sh("git tag -d t77; git milestone checkpoint");
    assert!(objects() - before < 10, "{before} became {}", objects());
    undo(&repo).err_has("deleted the tag t77");
    assert_eq!(repo.rev("t77"), repo.rev("HEAD"));
}

#[test]
fn another_worktrees_stash_entry_is_never_dropped() {
    let repo = with_history();
    let other = repo.worktree("elsewhere");
    repo.write("a.txt", "mine\n").commit("Mine");
    other.write("b.txt", "theirs\n").sh("git stash -q");
    undo(&repo).err_has("git commit: Mine");
    assert_eq!(repo.sh("git stash list | wc -l"), "2");
}

#[test]
fn edits_that_the_commit_of_a_merge_took_along_stay() {
    for merge in ["git merge --squash feature", "git merge --no-commit feature", "! git merge clash; echo both >a.txt"]
    {
        let repo = with_history();
        repo.sh("git switch -qc clash HEAD~1; echo clash >a.txt; git commit -qam clash; git switch -q main");
        repo.script(&format!("{merge}; echo mine >edited.txt; git commit -qam merged")).ok();
        undo(&repo);
        assert_eq!(
            (repo.read("edited.txt"), repo.sh("git log -1 --format=%s")),
            ("mine\n".into(), "Step 3".into()),
            "{merge}"
        );
    }
}

#[test]
fn a_later_edit_to_a_conflicted_file_stays_or_is_an_overlap() {
    let repo = with_history();
    repo.sh("git switch -q feature; sed -i 2s/.*/theirs/ edited.txt; git commit -qam theirs; git switch -q main
        sed -i 2s/.*/ours/ edited.txt; git commit -qam ours; ! git merge feature; echo later >>edited.txt");
    undo(&repo);
    assert_eq!(repo.sh("sed -n '2p;$p' edited.txt; git status --short"), "ours\nlater\n M edited.txt");
    repo.sh("git checkout -q .; ! git merge feature; echo resolved >edited.txt");
    repo.unchanged_by(|| repo.rewind(&["--undo"]).fails().err_has("overlap"));
}

#[test]
fn a_new_file_in_the_place_of_a_deleted_one_is_an_overlap() {
    for command in ["git clean -f", "git clean -fd", "git stash -u"] {
        let repo = with_history();
        repo.script(&format!("echo old >notes; {command}; echo new >notes")).ok();
        repo.unchanged_by(|| repo.rewind(&["--undo"]).fails().err_has("overlap"));
    }
}

#[test]
fn untracked_files_go_back_with_the_directory_that_was_moved() {
    for command in [
        "git mv one moved",
        "git mv one two dir",
        "git mv one/inner moved",
        "cd one; git mv inner ../two/moved",
        "git mv -f one moved",
    ] {
        let repo = with_history();
        repo.sh("mkdir -p one/inner two; echo same | tee one/inner/kept two/kept; git add -A; git commit -qm more
            mkdir one/fresh; for file in one/new one/inner/new one/fresh/new two/new; do echo $file >$file; done");
        let before = repo.state();
        repo.sh(command);
        let said = undo(&repo).stderr;
        assert_eq!(before.differences(&repo.state()), "", "{command}: {said}");
    }
}

#[test]
fn later_work_in_a_directory_that_was_moved_is_kept() {
    let repo = with_history();
    repo.sh("echo old >dir/notes; git mv dir moved; echo later >moved/later");
    undo(&repo);
    assert_eq!((repo.read("dir/notes"), repo.sh("ls moved")), ("old\n".into(), "later".into()));
    repo.sh("git mv dir other; echo later >>other/notes; git add -A");
    undo(&repo);
    assert_eq!((repo.read("dir/notes"), repo.exists("other")), ("old\nlater\n".into(), false));
}

#[test]
fn what_was_staged_after_a_command_stays_staged() {
    for command in [
        "git checkout -- a.txt",
        "git restore a.txt",
        "git checkout feature -- .",
        "git rm -f a.txt",
        "git mv dir moved",
        "git clean -f",
        "git stash push a.txt",
        "git stash pop",
        "git reset --hard",
    ] {
        for has_background_record in [false, true] {
            let [repo, untouched] = [with_history(), with_history()];
            let (before, after) = ("echo edit >>a.txt; echo junk >junk", "echo new >new; seq 31 >edited.txt");
            untouched.sh(&format!("{before}; {after}; git add new edited.txt"));
            repo.script(&format!("{before}; {command}; {after}")).ok();
            if has_background_record {
                // None is taken while the newest record is fresh.
                age_records(&repo);
                repo.sh("git milestone checkpoint --background");
                assert_eq!(repo.log()[0]["kind"], "background", "{command}");
            }
            repo.script("git add new; git add edited.txt").ok();
            undo(&repo).err_has(command);
            let state = "git status --short; git diff HEAD";
            assert_eq!(repo.sh(state), untouched.sh(state), "{command}; {has_background_record}");
        }
    }
}

#[test]
fn what_was_staged_during_a_merge_stays_staged() {
    for command in
        ["git merge --squash feature", "git merge --no-commit feature", "git merge clash", "git rebase clash"]
    {
        let repo = with_history();
        repo.sh("git switch -qc clash HEAD~1; echo clash >a.txt; git commit -qam clash; git switch -q main");
        repo.script(command).run();
        repo.sh("echo new >new; echo later >>edited.txt; git add new edited.txt");
        undo(&repo).err_has(command);
        assert_eq!(repo.sh("git status --short --branch"), "## main...origin/main\nM  edited.txt\nA  new", "{command}");
    }
}

#[test]
fn a_later_edit_to_a_conflicted_file_without_markers_is_an_overlap() {
    for command in ["git stash pop", "git merge stash"] {
        let repo = with_history();
        repo.sh("git rm -q b.txt; git commit -qm gone");
        let before = repo.state();
        repo.script(&format!("! {command}; cp b.txt ../written; echo later >>b.txt")).ok();
        repo.unchanged_by(|| repo.rewind(&["--undo"]).fails().err_has("overlap"));
        repo.sh("cp ../written b.txt");
        undo(&repo);
        repo.assert_state(&before);
    }
}

#[test]
fn a_file_that_a_pop_refused_to_replace_keeps_its_later_edits() {
    let repo = with_history();
    repo.script(
        "echo stashed | tee notes other >>a.txt; git stash -uq
        echo mine >notes; ! git stash pop; echo later >>notes",
    )
    .ok();
    undo(&repo).err_has("git stash pop");
    assert_eq!((repo.read("notes"), repo.sh("git status --short")), ("mine\nlater\n".into(), "?? notes".into()));
}

#[test]
fn actions_between_two_records_go_back_in_their_order() {
    let commands =
        ["git tag new", "git switch -c typo", "git branch -D feature", "git stash drop", "git branch feature/x"];
    for pair in [[0, 1], [1, 0], [2, 0], [0, 2], [2, 1], [1, 2], [3, 0], [0, 3]] {
        let (repo, mut states) = (with_history(), Vec::new());
        for at in pair {
            states.push(repo.state());
            repo.script(&format!("sleep 0.02; {}", commands[at])).ok();
        }
        while let Some(state) = states.pop() {
            let said = undo(&repo).stderr;
            assert_eq!(state.differences(&repo.state()), "", "{pair:?}: {said}");
        }
    }
    let repo = with_history();
    let before = repo.state();
    repo.sh(&format!("{}; {}", commands[2], commands[4]));
    undo(&repo);
    repo.assert_state(&before);
}

#[test]
fn rarer_commands_are_taken_back_exactly() {
    for (preparation, command) in [
        ("true", "git switch --orphan empty"),
        (
            "git config core.logAllRefUpdates false; rm -r .git/logs/HEAD .git/logs/refs/heads; git commit --allow-empty -m x",
            "git switch -c typo",
        ),
        ("echo edit >a.txt", "git rebase --autostash --onto HEAD~2 HEAD"),
        ("true", "git-milestone guard --before branch -M feature; git branch -M feature"),
        ("true", "git branch -m trunk"),
    ] {
        let repo = with_history();
        repo.script(preparation).ok();
        let before = repo.state();
        repo.script(command).ok();
        let said = undo(&repo).stderr;
        assert_eq!(before.differences(&repo.state()), "", "{command}: {said}");
        assert!(command.contains("-M") || repo.sh("git config branch.main.remote") == "origin");
    }
}

#[test]
fn after_an_undo_of_some_paths_the_next_one_takes_back_the_rest() {
    let repo = with_history();
    let before = repo.write("a.txt", "one\n").write("b.txt", "two\n").state();
    repo.sh("git reset -q --hard; git rewind --undo -- a.txt");
    undo(&repo);
    repo.assert_state(&before);
}

#[test]
fn a_command_that_git_autocorrected_is_taken_back_whole() {
    for typo in ["git resett --hard HEAD~2", "git chekcout -f feature"] {
        let repo = with_history();
        repo.sh("git config help.autocorrect immediate; echo work >>a.txt");
        let before = repo.state();
        repo.sh(typo);
        undo(&repo);
        repo.assert_state(&before);
    }
}
