use serde_json::json;

use super::agent::{Agent, status};
use crate::support::{Repo, keys, text};

fn setup() -> (Repo, Agent) {
    let repo = Repo::new();
    repo.write("long.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n").write(".gitignore", ".env*\nbuild/\n").commit("More");
    let agent = Agent::new(&repo, "first");
    (repo, agent)
}

fn edit(from: &str, to: &str) -> String {
    format!("sed -i.bak 's/^{from}$/{to}/' long.txt; rm long.txt.bak")
}

fn long(repo: &Repo) -> String {
    repo.read("long.txt").replace('\n', " ")
}

#[test]
fn shell_edits_the_index_ignored_files_and_commits_come_back_and_redo_returns_them() {
    let (repo, agent) = setup();
    repo.write(".env", "KEY=1\r\n")
        .chmod(".env", 0o600)
        .write("a.txt", "staged\n")
        .sh("git add a.txt; echo more >>a.txt");
    let before = repo.state();
    agent.turn(
        "wreck it",
        &format!("{}; rm b.txt .env; echo x >.env.new; git add -A; git commit -qm Wreck", edit("2", "two")),
    );
    agent.turn("go on", "git checkout -qb other; rm -r dir; echo f >dir; git add -A");
    let after = repo.state();
    repo.rewind(&["--prompts", "2", "--dry-run"]).ok().out_has("b.txt");
    assert_eq!(repo.state(), after);
    repo.rewind(&["--prompts", "2"]).ok().err_has("leaves the branch").err_has("> wreck it");
    assert_eq!(
        repo.sh("git branch --show-current; git show :a.txt; ls -l .env | cut -c1-10"),
        "main\nstaged\n-rw-------"
    );
    assert_eq!(repo.state().files, before.files);
    assert_eq!(status(&repo), "MM a.txt\n!! .env");
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.state(), after);
    assert_eq!(repo.rewind(&["--prompts", "--list"]).json().as_array().unwrap().len(), 2);
    repo.fsck();
}

#[test]
fn rewinding_again_goes_on_and_too_many_says_how_many_there_are() {
    let (repo, agent) = setup();
    repo.rewind(&["--prompts", "1"]).fails().err_has("hooks install --agent");
    agent.turn("one", &edit("1", "a")).turn("two", &edit("a", "b")).turn("only talk", "true");
    repo.rewind(&["--prompts", "4"]).fails().err_has("has 3 prompts");
    repo.rewind(&["--prompts", "0"]).exits(2);
    repo.rewind(&["--prompts", "1"]).ok().err_has("No file to change");
    repo.rewind(&["--prompts", "1"]).ok();
    assert!(long(&repo).starts_with("a 2"));
    repo.rewind(&["--prompts", "1"]).ok();
    assert_eq!(status(&repo), "");
    repo.rewind(&["--prompts", "1"]).fails().err_has("has 0 prompts");
    repo.rewind(&["--redo"]).ok();
    repo.rewind(&["--redo"]).ok();
    assert!(long(&repo).starts_with("b 2"));
    repo.rewind(&["--prompts", "3"]).fails().err_has("has 2 prompts");
}

#[test]
fn the_users_edits_and_commits_in_between_are_kept() {
    let (repo, agent) = setup();
    agent.turn("one", &format!("{}; git commit -qam Agent", edit("1", "agent")));
    repo.sh(&format!("{}; git commit -qam User", edit("5", "user")));
    let head = repo.rev("HEAD");
    agent.turn("two", &format!("{}; git commit -qam Again", edit("9", "agent")));
    repo.sh("mv long.txt renamed.txt");
    repo.rewind(&["--prompts", "2"]).ok().err_has("commits stay");
    assert_eq!((repo.read("renamed.txt").replace('\n', " "), repo.rev("HEAD")), ("1 2 3 4 user 6 7 8 9 ".into(), head));
    assert_eq!(repo.sh("git diff --cached"), "");
}

#[test]
fn another_sessions_edits_are_kept_and_an_overlap_stops_everything() {
    let (repo, agent) = setup();
    let other = Agent::new(&repo, "second");
    other.prompt("theirs");
    // The other session works while a long command of the first is running.
    agent.prompt("mine").call("Bash", json!({}), || {
        repo.sh(&edit("1", "mine"));
        other
            .call("Write", json!({"file_path": repo.path("new/theirs.txt")}), || _ = repo.write("new/theirs.txt", "x"));
        other.shell(&edit("9", "theirs"));
    });
    repo.rewind(&["--prompts", "1"]).ok();
    assert_eq!((long(&repo), repo.exists("new/theirs.txt")), ("1 2 3 4 5 6 7 8 theirs ".into(), true));

    agent.turn("again", &format!("{}; rm a.txt", edit("4", "mine")));
    other.turn("on top", &edit("mine", "both"));
    let (before, files) = (repo.state(), repo.sh("ls ~"));
    repo.rewind(&["--prompts", "1"]).env("CLAUDE_CODE_SESSION_ID", "first").fails().err_has("long.txt");
    assert_eq!((repo.state(), repo.sh("ls ~")), (before, files));
    for (choice, line) in [("keep", "3 both 5"), ("overwrite", "3 4 5"), ("markers", "both ======= 4")] {
        repo.rewind(&["--prompts", "1", "--session", "first", "--conflict", choice]).ok();
        assert!(long(&repo).contains(line) && repo.exists("a.txt"), "{choice}: {}", long(&repo));
        repo.rewind(&["--redo"]).ok();
    }
}

#[test]
fn edits_made_while_a_tool_waits_for_approval_are_kept() {
    let (repo, agent) = setup();
    agent
        .prompt("one")
        .call("Edit", json!({"file_path": "a.txt"}), || _ = repo.write("a.txt", "agent").write("b.txt", "user"));
    agent.send("PreToolUse", json!({"tool_name": "Bash", "tool_use_id": "refused"}));
    repo.write("dir/c.txt", "user");
    agent.prompt("two");
    repo.rewind(&["--prompts", "2"]).ok();
    assert_eq!(status(&repo), " M b.txt\n M dir/c.txt");
}

#[test]
fn a_command_that_the_agent_crashed_in_is_taken_back() {
    let (repo, agent) = setup();
    agent.prompt("one").send("PreToolUse", json!({"tool_name": "Bash", "tool_use_id": "last"}));
    repo.remove("dir");
    repo.rewind(&["--prompts", "1"]).ok().err_has("never reported its end");
    assert_eq!(status(&repo), "");
}

#[test]
fn files_that_a_checkpoint_could_not_hold_are_never_deleted() {
    let (repo, agent) = setup();
    repo.write(".env", vec![b'x'; 70_000]).sh("mkdir build; for n in $(seq 30); do echo $n >build/$n; done");
    agent.turn("one", "echo small >.env; rm build/1* build/2*; : >.gitignore");
    repo.rewind(&["--prompts", "1"]).ok().err_has("left alone");
    assert_eq!((repo.read(".env"), repo.read("build/3")), ("small\n".into(), "3\n".into()));
}

#[test]
fn what_the_guard_saved_during_a_tool_call_comes_back() {
    let (repo, agent) = setup();
    repo.milestone(&["hooks", "install"]).ok();
    repo.sh("mkdir build; for n in $(seq 30); do echo $n >build/$n; done");
    agent.turn("clean up", "git clean -qfdx");
    repo.rewind(&["--prompts", "1"]).ok();
    assert_eq!(repo.read("build/30"), "30\n");
}

#[test]
fn only_takes_back_one_prompt_tool_call_or_checkpoint() {
    let (repo, agent) = setup();
    agent
        .turn("one", &edit("1", "a"))
        .prompt("two")
        .shell(&edit("5", "b"))
        .shell("rm a.txt")
        .turn("three", &edit("9", "c"));
    let id = |kind: &str, nth| text(&repo.log().iter().filter(|record| record["kind"] == kind).nth(nth).unwrap()["id"]);
    repo.rewind(&["--only", &id("prompt", 2)]).ok();
    repo.rewind(&["--only", &id("after-tool", 2)]).ok();
    assert_eq!((long(&repo), repo.exists("a.txt")), ("1 2 3 4 5 6 7 8 c ".into(), false));
    let mine = repo.write("b.txt", "mine").checkpoint();
    repo.write("later.txt", "x").rewind(&["--only", &mine]).ok();
    assert_eq!(status(&repo), " D a.txt\n M long.txt\n?? later.txt");
    repo.rewind(&["--prompts", "3", "--", "a.txt"]).ok();
    assert_eq!(status(&repo), " M long.txt\n?? later.txt");
}

#[test]
fn the_picker_shows_each_prompts_words_and_changes() {
    let (repo, agent) = setup();
    agent.turn("add a greeting", "echo hello >hi.txt").turn("drop b", "rm b.txt");
    let mut terminal = repo.rewind(&["--prompts"]).terminal(30, 100);
    terminal.wait_for("add a greeting").wait_for("-b").send(keys::DOWN).wait_for("+hello").send(keys::ENTER);
    assert_eq!(terminal.finish(), 0);
    assert_eq!(status(&repo), "");
}

#[test]
fn head_drops_the_commits_made_on_top_of_the_agents_and_redo_returns_them() {
    let (repo, agent) = setup();
    let start = repo.rev("HEAD");
    agent.turn("commit it", &format!("{}; git commit -qam Agent", edit("2", "two")));
    repo.write("mine.txt", "mine\n").commit("Mine");
    let after = repo.state();
    repo.rewind(&["--prompts", "1", "--head"]).ok().err_has("Agent").err_has("Mine");
    assert_eq!((repo.rev("HEAD"), status(&repo)), (start, "?? mine.txt".into()));
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.state(), after);
    repo.fsck();
}

#[test]
fn only_on_a_guards_checkpoint_brings_lost_edits_onto_later_commits_and_redo_takes_that_back() {
    let (repo, _) = setup();
    repo.sh(&format!("git milestone hooks install; {}; git reset -q --hard", edit("2", "two")));
    let guarded = text(&repo.log()[0]["id"]);
    repo.sh(&format!("{}; git commit -qam Later", edit("8", "eight")));
    let before = repo.state();
    repo.unchanged_by(|| repo.rewind(&["--only", &guarded, "--dry-run"]).ok().out_has("long.txt"));
    repo.rewind(&["--only", &guarded]).ok().err_has("git rewind --undo");
    assert_eq!((long(&repo), status(&repo)), ("1 two 3 4 5 6 7 eight 9 ".into(), " M long.txt".into()));
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.state(), before);

    repo.sh(&edit("2", "other"));
    repo.unchanged_by(|| repo.rewind(&["--only", &guarded]).fails().err_has("--conflict"));
    repo.rewind(&["--only", &guarded, "--conflict=overwrite"]).ok();
    assert_eq!(long(&repo), "1 two 3 4 5 6 7 eight 9 ");
}

#[test]
fn only_on_a_guards_checkpoint_brings_back_a_branch_and_ignored_files() {
    let (repo, _) = setup();
    repo.sh(
        "git milestone hooks install; git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main",
    );
    let side = repo.rev("side");
    for loss in ["git-milestone guard --before branch -D side; git branch -D side", "echo KEY >.env; git clean -qfX"] {
        repo.sh(loss);
    }
    let [cleaned, deleted] = [0, 1].map(|age| text(&repo.log()[age]["id"]));
    repo.write("later.txt", "later\n").commit("Later");
    repo.rewind(&["--only", &cleaned]).ok();
    repo.rewind(&["--only", &deleted]).ok();
    assert_eq!((repo.rev("side"), status(&repo)), (side, "!! .env".into()));
    repo.rewind(&["--only", &cleaned]).ok().err_lacks("left alone");
    repo.write(".env", "NEW\n").rewind(&["--only", &cleaned]).ok().err_has("left alone: .env");
    assert_eq!(repo.read(".env"), "NEW\n");
}
