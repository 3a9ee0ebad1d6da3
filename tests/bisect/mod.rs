//! Finding the step after which a command fails.

use serde_json::Value;

use crate::agents::agent::Agent;
use crate::support::{Cmd, Repo, Signal, text, wait_until};

const IS_WHOLE: &str = "! grep -rq BROKEN --exclude-dir=.git .";

fn bisect(repo: &Repo, options: &[&str], script: &str) -> Cmd {
    repo.command("git-milestone").arg("bisect").args(options).args(&["--", "sh", "-c", script])
}

fn found(repo: &Repo, options: &[&str], script: &str) -> Value {
    let found = repo.unchanged_by(|| bisect(repo, &[&["--json"], options].concat(), script).ok().json());
    repo.assert_no_worktree_is_left();
    found
}

impl Repo {
    fn assert_no_worktree_is_left(&self) {
        assert_eq!(
            (self.worktree_count(), self.sh("ls -A .. .git/milestones/sessions | grep bisect || true")),
            (1, String::new())
        );
    }
}

/// A checkpoint for each number, which is in `count`.
fn counted(last: usize) -> Repo {
    let repo = Repo::new();
    repo.sh(&format!("for i in $(seq {last}); do echo $i >count; git milestone checkpoint -m \"step $i\"; done"));
    repo
}

#[test]
fn it_names_the_prompt_and_the_tool_call() {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "talk");
    agent.turn("First", "echo 1 >one");
    agent.prompt("Second").shell("echo 2 >two").shell("echo BROKEN >>a.txt").shell("git add -A; git commit -qm All");
    agent.turn("Third", "rm b.txt; mkdir b.txt; echo 3 >b.txt/three");
    let output = bisect(&repo, &[], IS_WHOLE).ok().err_has("Trying").out_has("+BROKEN").out_lacks("two");
    output.out_has("prompt: Second").out_has("tool call: Bash: echo BROKEN >>a.txt");
    let found = found(&repo, &[], IS_WHOLE);
    repo.sh(&text(&found["undo"]));
    assert_eq!(repo.sh("cat a.txt one two b.txt/three"), "a\n1\n2\n3");
    repo.sh(&format!("git rewind --redo; {}; test ! -e two; {IS_WHOLE}", text(&found["prompt"]["undo"])));
}

#[test]
fn without_an_agent_whatever_record_noticed_the_edit() {
    for noticing in
        ["git milestone checkpoint", "git checkout -q b.txt", "git commit -qam Work", "git milestone save one", "true"]
    {
        let repo = counted(3);
        repo.sh(&format!("git milestone hooks install; echo BROKEN >>a.txt; echo edit >b.txt; {noticing}"));
        if noticing != "true" {
            repo.write("count", "later");
        }
        let (found, count) = (found(&repo, &[], IS_WHOLE), repo.read("count"));
        assert!(found["prompt"].is_null());
        repo.sh(&format!("{} --conflict=keep; {IS_WHOLE}", text(&found["undo"])));
        assert_eq!(repo.read("count"), count, "{noticing}");
    }
}

#[test]
fn exit_codes_mean_what_they_do_for_git() {
    let repo = counted(16);
    let turn = |options: &[&str], script: &str| {
        let found = found(&repo, options, &format!("n=$(cat count); {script}"));
        let message = |end: &str| text(&repo.milestone(&["show", &text(&found[end])]).json()["message"]);
        (message("good"), message("bad"), found["runs"].as_u64().unwrap())
    };
    assert_eq!(turn(&[], "[ $n -lt 11 ] || exit 127"), ("step 10".into(), "step 11".into(), 5));
    let (good, bad, _) = turn(&[], "case $n in 9|10|11) exit 125 ;; esac; [ $n -lt 10 ]");
    assert_eq!([good, bad], ["step 8", "step 12"]);
    // The oldest snapshots fail too, as when the test did not exist yet.
    assert_eq!(turn(&[], "[ $n -gt 11 -a $n -lt 15 ]").1, "step 15");
    let twelve = text(&repo.log()[4]["id"]);
    assert_eq!(turn(&["--good", &twelve], "[ $n -gt 11 -a $n -lt 15 ]").1, "step 15");

    for (options, script, reason) in [
        (&[][..], "true", "passes on the files as they are now"),
        (&[], "exit 128", "stopped the search"),
        (&[], "kill -9 $$", "stopped the search"),
        (&[], "no-such-program", "check that it can be run"),
        (&["--good", &twelve], "false", "does not pass at"),
        (&["--good", "nothing"], "false", "no milestone or checkpoint"),
    ] {
        bisect(&repo, options, script).exits(1).says(reason);
        repo.assert_no_worktree_is_left();
    }
    bisect(&Repo::new(), &[], "false").fails().says("nothing to search");
}

#[test]
fn each_run_sees_its_snapshots_files_head_and_index() {
    let repo = Repo::new();
    repo.sandbox.settings("session.setup = 'echo set up >>.env'");
    repo.sh("printf '.env\n' >.gitignore; cp .gitignore .worktreeinclude; echo key >.env");
    let picture = "(cd ..; git rev-parse HEAD; git status -s; find . -name .git -prune -o ! -name .env ! -type d -print | sort | xargs -d '\\n' cksum) | cksum";
    let (inner, mut pictures) = (repo.sandbox.dir(repo.path("dir")), Vec::new());
    for step in [
        "git add -A",
        "rm b.txt; mkdir b.txt; echo x >b.txt/y",
        "git add -A; git commit -qm One",
        "rm -r b.txt; ln -s a.txt b.txt",
        "echo >'odd *name'",
        "echo BROKEN >a.txt",
    ] {
        repo.sh(&format!("{step}; git milestone checkpoint"));
        pictures.push(inner.sh(picture));
    }
    let seen = repo.sandbox.path("seen");
    bisect(
        &inner,
        &[],
        &format!("{picture} >>'{}'; [ \"$(cat ../.env)\" = 'key\nset up' ] || exit 200; exit 1", seen.display()),
    )
    .fails()
    .says("none of the snapshots");
    let seen = repo.read(seen);
    assert!(
        seen.lines().count() > 3 && seen.lines().all(|line| pictures.iter().any(|known| known == line)),
        "{seen} {pictures:?}"
    );
}

#[test]
fn in_a_submodule_or_a_nested_repository() {
    for child in ["lib/deep", "nested"] {
        let repo = crate::children::family::clean();
        let agent = Agent::new(&repo, "talk");
        agent.turn("First", &format!("echo 1 >{child}/one")).turn("Second", &format!("echo BROKEN >{child}/a.txt"));
        agent.turn("Third", &format!("git -C {child} commit -qam Work; echo 3 >three"));
        let found = found(&repo, &[], IS_WHOLE);
        assert_eq!(
            [text(&found["prompt"]["text"]), text(&found["files"][0]["path"])],
            ["Second".into(), format!("{child}/a.txt")]
        );
    }
}

#[test]
fn it_clears_up_after_ctrl_c_and_after_a_kill() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = counted(3);
        let sign = repo.sandbox.path("running");
        let running = bisect(&repo, &[], &format!("touch '{}'; exec sleep 3 >/dev/null 2>&1", sign.display())).spawn();
        wait_until("the command runs", || sign.exists());
        running.signal(signal);
        assert!(!running.wait().status.success());
        if signal == Signal::KILL {
            repo.sessions(&["list"]).ok();
        }
        repo.assert_no_worktree_is_left();
    }
}

#[test]
fn a_file_that_was_saved_during_a_call_is_not_blamed_on_it() {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "talk");
    let write = || drop(repo.sh("echo fine >new; echo BROKEN >>a.txt"));
    agent.prompt("First").call("Write", serde_json::json!({"file_path": repo.path("new")}), write);
    let found = found(&repo, &[], IS_WHOLE);
    assert_eq!(found["call"], Value::Null);
    repo.sh(&text(&found["undo"]));
    repo.script(IS_WHOLE).ok();
}
