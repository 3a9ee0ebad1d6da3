//! Everything that a prompt did is taken back, or is named with the command that would.

use serde_json::json;

use super::agent::{Agent, hook};
use crate::support::{Output, Repo, files_under, text};

const FILES_ONLY: &[&str] = &["--prompts", "1", "--files-only"];

fn write(agent: &Agent, path: &str, content: &str) {
    agent.call("Write", json!({"file_path": agent.repo.path(path)}), || _ = agent.repo.write(path, content));
}

fn follow_hint(repo: &Repo, output: &Output) {
    let hint = output.stderr.lines().find(|line| line.starts_with("hint: ")).expect("there is no hint");
    repo.sh(&hint[hint.find(": git ").expect("the hint has no command") + 2..]);
}

#[test]
fn a_large_file_comes_back_however_it_was_destroyed() {
    for script in [
        "rm data",
        "seq 2000 >new; mv new data",
        "seq 5 3000 >data",
        "echo small >data",
        "rm data; mkdir data; echo >data/x",
        "rm old.db",
    ] {
        let repo = Repo::new();
        repo.sandbox.settings("checkpoint.max_file_size = 1000");
        repo.sh("seq 1000 >data; echo old.db >.git/info/exclude; seq 100000 >old.db");
        let before = files_under(&repo.root);
        Agent::new(&repo, "one").turn("Go", script);
        assert_eq!(repo.sh("find . -name .git -prune -o -type f -links +1 -print"), "", "no link outlasts the turn");
        let after = files_under(&repo.root);
        let output = repo.rewind(FILES_ONLY).ok();
        assert_eq!(files_under(&repo.root), before, "{script}\n{output}");
        let output = repo.rewind(&["--redo"]).ok();
        assert_eq!(files_under(&repo.root), after, "redo of {script}\n{output}");
    }
}

#[test]
fn what_no_checkpoint_holds_is_named() {
    let repo = Repo::new();
    repo.sandbox.settings("checkpoint.max_file_size = 1000");
    repo.sh("printf 'notes/\\n*.db\\n' >.git/info/exclude; mkdir notes; for i in $(seq 30); do echo >notes/$i; done");
    repo.sh("seq 100000 >live.db; seq 1000 >mine");
    Agent::new(&repo, "one").turn("Go", "rm -r notes mine; echo >>live.db; seq 1000 >made");
    repo.sh("seq 2000 >mine");
    let output = repo.rewind(FILES_ONLY).ok().err_lacks("nothing to take back");
    [
        "notes (it is gone",
        "live.db (it has changed",
        "made (it is new, and no checkpoint",
        "mine (a large file that has changed since",
    ]
    .iter()
    .fold(output, |output, words| output.says(words));
    assert_eq!(repo.sh("wc -l <mine"), "2000");
}

#[test]
fn a_file_that_an_editing_tool_names_comes_back_from_any_ignored_directory() {
    let repo = Repo::new();
    repo.sh("echo plans/ >.git/info/exclude; mkdir plans; for i in $(seq 30); do echo mine >plans/$i; done; seq 100000 >plans/big");
    let (agent, before) = (Agent::new(&repo, "one"), files_under(&repo.root));
    agent.prompt("Go");
    for path in ["plans/3", "plans/big", "plans/new/file", "plans/3"] {
        write(&agent, path, &format!("{} {path}", fastrand::u64(..)));
    }
    agent.shell("echo again >>plans/3").send("Stop", json!({}));
    repo.rewind(FILES_ONLY).ok().err_lacks("left alone");
    assert_eq!(files_under(&repo.root), before);
}

#[test]
fn a_file_outside_is_private_and_goes_back_only_on_request() {
    for is_asked_at_once in [false, true] {
        let repo = Repo::new();
        repo.write("../rc", "secret-before\n").chmod("../rc", 0o640).write("../theirs", "before");
        let agent = Agent::new(&repo, "one");
        agent.prompt("Configure");
        ["../rc", "../made/file", "../theirs", ".git/hooks/pre-push", "a.txt"]
            .iter()
            .for_each(|path| write(&agent, path, "agent\n"));
        repo.write("../theirs", "mine");
        let output = repo.rewind(FILES_ONLY).args(if is_asked_at_once { &["--outside"] } else { &[] }).ok();
        let output = output.says("theirs (outside the repository, and changed since)");
        if !is_asked_at_once {
            assert_eq!(repo.sh("cat ../rc a.txt"), "agent\na");
            follow_hint(&repo, &output.says("/rc (outside the repository)"));
        }
        assert_eq!(repo.sh("cat ../rc ../theirs; stat -c ' %a' ../rc"), "secret-before\nmine 640");
        assert!(!repo.exists("../made/file") && !repo.exists(".git/hooks/pre-push"));
        assert_eq!(repo.sh("git rewind --redo; cat ../rc ../made/file"), "agent\nagent");

        assert!(
            !repo.sh("git cat-file --batch-all-objects --batch | tr -d '\\0\\200-\\377'").contains("secret-before")
        );
        assert_eq!(repo.sh("grep -rl secret-before .git | xargs stat -c %a"), "600");
        repo.sh("git milestone forget --session one; ! grep -rq secret-before .git");
    }
}

#[test]
fn branches_tags_and_stash_entries_come_back_without_any_guard() {
    let repo = Repo::new();
    repo.sh("git switch -qc keep; git commit -q --allow-empty -m Keep; git tag -am One v1; git branch forced; git switch -q main");
    repo.sh("git tag v2; for i in 1 2; do echo $i >a.txt; git stash -q; done");
    let refs = || repo.sh("git for-each-ref refs/heads refs/tags; git stash list");
    let before = refs();
    let agent = Agent::new(&repo, "one");
    agent.prompt("Tidy").shell(
        "git tag -f v2 keep; git branch -D keep; git tag -d v1; git branch -f forced main; git stash drop stash@{1}",
    );
    agent
        .shell("echo own >b.txt; git stash -q")
        .shell("git stash drop; git reflog expire --expire=all refs/heads/main HEAD; git gc -q --prune=now");
    repo.rewind(FILES_ONLY).ok();
    assert_eq!(refs(), before);
}

#[test]
fn a_push_is_named_with_the_command_that_takes_it_back() {
    let repo = Repo::new();
    repo.sh("git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q");
    let before = repo.rev("HEAD");
    Agent::new(&repo, "one")
        .turn("Ship", "for i in 1 2; do git commit -q --allow-empty -m $i; git push -q origin main; done");
    follow_hint(&repo, &repo.rewind(FILES_ONLY).ok().says("origin/main (it was pushed"));
    assert_eq!(repo.sh("git -C ../remote rev-parse main"), before);
}

#[test]
fn the_edits_of_a_background_command_or_an_unfinished_one_are_named() {
    for is_background in [true, false] {
        let repo = Repo::new();
        let agent = Agent::new(&repo, "one");
        let input = json!({"command": "rm b.txt", "run_in_background": is_background});
        agent.prompt("Go");
        if is_background {
            agent.call("Bash", input, || {}).send("Stop", json!({}));
            repo.remove("b.txt");
            agent.prompt("<task-notification>\n<status>completed</status>").shell("echo agent >a.txt");
        } else {
            agent.shell("echo agent >a.txt").send("PreToolUse", json!({"tool_name": "Bash", "tool_input": input}));
            repo.remove("b.txt");
            agent.send("SessionStart", json!({"source": "resume"}));
        }
        assert_eq!(repo.rewind(&["--prompts", "--list"]).lines().len(), 1);
        let output = repo.rewind(FILES_ONLY).ok().says("left alone: b.txt (it changed");
        assert_eq!(repo.sh("git status -s"), " D b.txt");
        follow_hint(&repo, &output);
        assert_eq!(repo.sh("git status -s"), "");
    }
}

#[test]
fn a_turn_that_fails_or_is_interrupted_ends_its_open_command() {
    for (name, event) in [("claude", "StopFailure"), ("codex", "Interrupt")] {
        let repo = Repo::new();
        repo.milestone(&["hooks", "install", "--agent", name, "--print"]).ok().out_has(event);
        let send = |event: &str| {
            hook(&repo, name, json!({"hook_event_name": event, "session_id": "one", "tool_name": "Bash"}).to_string())
        };
        send("UserPromptSubmit");
        send("PreToolUse");
        repo.remove("b.txt");
        send(event);
        repo.write("a.txt", "mine\n").rewind(FILES_ONLY).ok();
        assert_eq!(repo.sh("git status -s"), " M a.txt");
    }
}

#[test]
fn the_end_of_a_session_does_not_wait_for_the_lock() {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "one");
    agent.turn("Go", "echo agent >a.txt");
    let lock = std::fs::File::open(repo.path(".git/milestones/worktree.lock")).unwrap();
    lock.lock().unwrap();
    agent.send("SessionEnd", json!({}));
    drop(lock);
    assert_eq!(repo.git(&["session-worktree", "list", "--all"]).json()[0]["completed"], true);
}

#[test]
fn the_next_prompt_tells_the_agent_which_files_went_back() {
    let repo = Repo::new();
    let ask = |id: &str| {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": id, "prompt_id": fastrand::u64(..).to_string()});
        repo.command("git-milestone").args(&["agent-hook", "claude"]).stdin(event.to_string()).ok()
    };
    Agent::new(&repo, "one").turn("Go", "echo agent >a.txt; rm dir/c.txt");
    repo.rewind(&["--undo"]).ok();
    assert_eq!(ask("another").stdout, "");
    let told = &ask("one").json()["hookSpecificOutput"];
    assert!(
        told["hookEventName"] == "UserPromptSubmit"
            && text(&told["additionalContext"]).ends_with("\n- a.txt\n- dir/c.txt"),
        "{told}"
    );
    assert_eq!(ask("one").stdout, "");
}

#[test]
fn show_prints_a_prompt_with_its_commands_and_its_diff() {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "one");
    agent.prompt("Fix it\nnow").shell("true look").shell("echo fixed >a.txt");
    repo.write("b.txt", "mine\n");
    write(&agent, "new.txt", "one\ntwo\n");
    agent.shell("true npm test").send("Stop", json!({}));
    agent.turn("Next", "true other");
    let listed = &repo.rewind(&["--prompts", "--list"]).json()[1];
    let answer = || repo.milestone(&["show", &text(&listed["id"])]).json()["answer"].clone();
    assert_eq!(answer()["commands"], json!(["true look", "echo fixed >a.txt", "true npm test"]));
    for count in ["files_changed", "insertions", "deletions"] {
        assert_eq!(answer()[count], listed[count]);
    }
    let shown =
        repo.milestone(&["show", &text(&listed["id"])]).ok().out_has("2 files changed, 3 insertions").out_lacks("mine");
    shown.out_has("    > Fix it\n    > now\n\n    $ true look\n").out_has("+fixed");
    repo.milestone(&["log"]).ok().out_has("after Bash: echo fixed >a.txt").out_has("after Write: new.txt");

    repo.sh("git rewind --prompts 2 --files-only; git milestone forget --session one");
    assert_eq!((&answer()["commands"], &answer()["insertions"]), (&json!([]), &json!(3)));
}
