//! A conversation stays one conversation wherever its agent goes.

use serde_json::json;

use super::agent::{Agent, hook};
use crate::support::{Repo, text};

#[test]
fn in_a_submodule_another_repository_or_none() {
    for place in ["lib", "../library", ".."] {
        let repo = Repo::new();
        repo.sandbox.init("library").seed();
        repo.sh("git submodule -q add ../library lib; git commit -qm Lib");
        let agent = Agent::new(&repo, "one");
        agent.send("SessionStart", json!({"source": "startup"}));
        agent.turn("First", "echo first >a.txt");
        agent.change_directory(place);
        agent.send("SessionStart", json!({"source": "compact"}));
        agent
            .prompt("Second")
            .call("Write", json!({"file_path": repo.path("a.txt")}), || _ = repo.write("a.txt", "second\n"));
        agent.send("Stop", json!({}));
        let resume = repo.rewind(&["--prompts", "1"]).ok().says("> Second").stdout;
        assert!(resume.starts_with("claude --resume"), "{resume}");
        assert_eq!(repo.read("a.txt"), "first\n", "{place}");
    }
}

#[test]
fn in_a_worktree_that_it_enters() {
    for rewinds_there in [false, true] {
        let repo = Repo::new();
        let (agent, side) = (Agent::new(&repo, "one"), repo.sandbox.dir("side"));
        agent.turn("First", "echo first >a.txt");
        agent.prompt("Second").call("Bash", json!({}), || {
            repo.sh("echo agent >b.txt; git worktree add -q ../side");
            agent.change_directory("../side");
        });
        agent.shell("echo agent >../side/a.txt; echo mine >dir/c.txt").send("Stop", json!({}));
        agent.turn("Third", "echo agent >../side/b.txt");
        assert_eq!(repo.rewind(&["--prompts", "--list"]).lines().len(), 3);

        // An overlap in one stops both.
        let here = if rewinds_there { &side } else { &repo };
        side.write("b.txt", "mine\n");
        here.rewind(&["--prompts", "2"]).fails().says("overlap");
        assert_eq!(repo.read("b.txt"), "agent\n");
        side.write("b.txt", "agent\n");
        here.rewind(&["--prompts", "2"]).ok().says("To take that back: git -C ");
        assert_eq!(
            (repo.sh("git status -s"), side.sh("git status -s")),
            (" M a.txt\n M dir/c.txt".into(), String::new())
        );
        assert_eq!(repo.rewind(&["--prompts", "--list"]).lines().len(), 1);
        let sessions = repo.git(&["session-worktree", "list"]).json();
        assert_eq!(
            sessions.as_array().unwrap().iter().map(|session| text(&session["id"])).collect::<Vec<_>>(),
            ["one"]
        );
    }
}

#[test]
fn in_each_of_cursors_roots() {
    let repo = Repo::new();
    let other = repo.sandbox.init("other");
    other.seed();
    let send = |event: &str, tool: &str| {
        let roots = [&repo.root, &other.root];
        let payload = json!({"hook_event_name": event, "conversation_id": "one", "cursor_version": "3", "workspace_roots": roots, "tool_name": tool});
        assert_eq!(hook(&repo, "cursor", payload.to_string()).stderr, "");
    };
    send("beforeSubmitPrompt", "");
    repo.sh("echo agent >a.txt; echo agent >../other/a.txt");
    send("postToolUse", "MCP:write");
    let result = other.rewind(&["--prompts", "1", "--files-only"]).json();
    assert_eq!(result["elsewhere"][0]["files"][0]["path"], "a.txt");
    assert_eq!(repo.sh("cat a.txt ../other/a.txt"), "a\na");
}

#[test]
fn another_agents_ids_count_only_in_one_repository() {
    let first = Repo::new();
    let second = first.sandbox.init("second");
    for repo in [&first, &second] {
        hook(repo, "mine", json!({"event": "prompt", "session_id": "42"}).to_string());
    }
    assert_eq!([first.log().len(), second.log().len()], [1, 1]);
}
