//! Sessions that start from a snapshot.

use serde_json::json;

use crate::agents::agent::Agent;
use crate::support::{Repo, text};

#[test]
fn from_a_milestone_a_checkpoint_or_a_time() {
    let repo = Repo::new();
    repo.sh("echo staged >a.txt; git add a.txt; echo edited >>a.txt; echo new >new.txt; rm b.txt");
    let (then, saved) = (repo.state(), repo.save("point"));
    repo.sh("git add -A; git commit -qm Later; git milestone checkpoint");
    for word in ["point".to_owned(), text(&saved["id"]), text(&saved["timestamp"]).replace('+', "999+")] {
        let found = repo.add(&["--from", &word]).state();
        assert_eq!(
            (found.files, found.index, found.head),
            (then.files.clone(), then.index.clone(), then.head.clone()),
            "{word}"
        );
    }
    repo.sessions(&["add", "--from", "point", "--carry"]).fails().says("leave out --carry");
    repo.sessions(&["add", "--from", "nothing"]).fails().says("no commit, and no snapshot");
}

#[test]
fn three_attempts_are_compared_and_the_winner_lands() {
    for style in ["--no-ff", "--squash"] {
        let repo = Repo::new();
        repo.sh(
            "echo begun >>a.txt; echo begun >new.txt; git add new.txt; echo draft >draft.txt; git milestone save point",
        );
        let paths = repo.sessions(&["add", "try", "--from", "point", "--count", "3"]).lines();
        assert_eq!(repo.names(), ["try-1", "try-2", "try-3"]);
        for (number, path) in paths.iter().enumerate() {
            Repo::at(repo.sandbox.clone(), path.into()).sh(&format!("echo attempt {number} >>a.txt"));
        }
        repo.sessions(&["diff", "try-1", "try-3"])
            .ok()
            .out_has(" begun\n-attempt 0\n+attempt 2\n")
            .out_lacks("new.txt");

        repo.write("draft.txt", "written since\n");
        repo.unchanged_by(|| repo.sessions(&["merge", "try-2", "--commit", style]).fails().says("draft.txt"));
        let before = repo.write("draft.txt", "draft\n").write("b.txt", "unrelated\n").state();
        let output = repo.sessions(&["merge", "try-2", "--commit", style]).ok();
        assert_eq!(repo.sh("cat a.txt new.txt; git status -s"), "a\nbegun\nattempt 1\nbegun\n M b.txt");
        repo.sh(output.stderr.split("To take this back: ").nth(1).unwrap());
        let now = repo.state();
        assert_eq!((now.files, now.index, now.head), (before.files, before.index, before.head));
    }
}

#[test]
fn from_a_prompt_the_conversation_goes_on_in_the_new_worktree() {
    let repo = Repo::new();
    let parent = repo.add(&["parent"]);
    let agent = Agent::new(&parent, "talk");
    agent.turn("First", "echo first >a.txt").turn("Second", "echo second >a.txt");
    let prompt = text(&parent.rewind(&["--prompts", "--list"]).json()[0]["id"]);
    let output = repo.sessions(&["add", "fork", "--from", &prompt]).ok().says("&& claude --resume ");
    let (fork, record) = (Repo::at(repo.sandbox.clone(), output.stdout.trim().into()), repo.session("fork"));
    assert_eq!(
        (fork.read("a.txt"), parent.read("a.txt"), text(&record["base_branch"])),
        ("first\n".into(), "second\n".into(), "main".into())
    );

    let id = text(&record["resume_command"]).replace("claude --resume ", "");
    let folder = fork.root.to_str().unwrap().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let transcript = repo.read(repo.sandbox.path(folder).join(format!("{id}.jsonl")));
    assert!(transcript.contains("First") && !transcript.contains("Second"));
    let told = |words| {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": id, "prompt": words});
        fork.command("git-milestone").args(&["agent-hook", "claude"]).stdin(event.to_string()).ok().stdout
    };
    assert!(told("Again").contains(&format!("began in {}", parent.root.display())));
    assert_eq!(told("More"), "");
}

#[test]
fn a_submodules_edits_come_along_and_the_rest_is_named() {
    let repo = crate::children::family::clean();
    repo.sh("echo mine >lib/deep/a.txt; echo new >lib/new.txt; git milestone save point; rm lib/new.txt");
    let output = repo.sessions(&["add", "try", "--from", "point"]).ok().says("not in the new session: nested");
    assert_eq!(
        Repo::at(repo.sandbox.clone(), output.stdout.trim().into()).sh("cat lib/deep/a.txt lib/new.txt"),
        "mine\nnew"
    );
}

#[test]
fn from_the_middle_of_a_rebase_only_the_files_come() {
    let repo = Repo::new();
    repo.sh(
        "git switch -qc side; echo 1 >a.txt; git commit -qam 1; git switch -q main; echo 2 >a.txt; git commit -qam 2",
    );
    repo.sh("git rebase side || git milestone save point");
    let output = repo.sessions(&["add", "try", "--from", "point"]).ok().says("a rebase was in progress");
    let found = Repo::at(repo.sandbox.clone(), output.stdout.trim().into()).state();
    assert_eq!((found.files, found.operation.len()), (repo.files(), 0));
}
