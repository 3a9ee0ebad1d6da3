use serde_json::json;

use super::agent::{Agent, hook, status};
use crate::support::{Repo, text};

fn three_prompts() -> (Repo, Agent) {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "first");
    agent.turn("secret one", "echo 1 >one");
    repo.milestone(&["save", "after-one", "--session", "first"]).ok();
    agent.turn("secret two\n\u{1b}[2J", "echo 2 >two").turn("secret three", "echo 3 >three");
    (repo, agent)
}

#[test]
fn the_fork_ends_before_the_prompt_and_the_original_stays() {
    let (repo, agent) = three_prompts();
    let original = repo.read(agent.transcript());
    let report = repo.rewind(&["--prompts", "2", "--conversation-only"]).json()["conversation"].clone();
    let fork = Agent::new(&repo, &text(&report["fork"]));
    assert_eq!(report["resume_command"], format!("claude --resume {}", fork.id));
    assert_eq!(repo.read(fork.transcript()).trim_end(), original.lines().next().unwrap().replace("first", &fork.id));
    assert_eq!((repo.read(agent.transcript()), status(&repo)), (original, "?? one\n?? three\n?? two".into()));
    let files = repo.rewind(&["--prompts", "2", "--files-only"]).ok().err_has("> secret two").err_lacks("\u{1b}");
    assert_eq!((files.stdout, status(&repo)), (String::new(), "?? one".into()));
    fork.prompt("four");
    let newest = &repo.log()[0];
    assert_eq!(
        (&newest["session"], &newest["message_index"], &newest["message"]),
        (&json!("first"), &json!(2), &json!("prompt: four"))
    );
}

#[test]
fn an_unknown_transcript_still_restores_the_files() {
    let (repo, agent) = three_prompts();
    repo.write(agent.transcript(), "<html>\n{\"kind\": 1}\n");
    repo.rewind(&["--prompts", "2", "--conversation-only"]).fails().err_has("not recognised");
    repo.rewind(&["--prompts", "2"]).ok().err_has("not recognised");
    assert_eq!(status(&repo), "?? one");
}

#[test]
fn restoring_a_milestone_forks_where_it_was_saved() {
    let (repo, _) = three_prompts();
    assert_eq!(repo.milestone(&["restore", "after-one", "--files-only"]).text(), "");
    assert_eq!(status(&repo), "?? one");
    let command = repo.milestone(&["restore", "after-one"]).text();
    let fork = Agent::new(&repo, command.strip_prefix("claude --resume ").unwrap());
    assert_eq!(repo.read(fork.transcript()).matches("secret").count(), 1);
    repo.rewind(&["--prompts", "2"]).fails().err_has("has 1 prompt");
}

#[test]
fn prompts_and_ignored_files_reach_no_commit_note_or_remote() {
    let repo = Repo::new();
    repo.write(".env", "secret")
        .write(".gitignore", ".env\n")
        .sh("git init -q --bare ../remote; git remote add origin ../remote");
    Agent::new(&repo, "first").turn("secret one", "echo 1 >one");
    repo.milestone(&["name", &text(&repo.log().last().unwrap()["id"]), "start"]).ok();
    repo.milestone(&["agent-save"]).stdin("\n").ok().out_has("Saved");
    repo.sh("git milestone push; git push -q --mirror origin");
    repo.script("git -C ../remote cat-file --batch-all-objects --batch").ok().out_has("start").out_lacks("secret");
}

#[test]
fn cursors_documented_payloads_rewind_files_even_through_both_hooks() {
    let repo = Repo::new();
    let send = |event: &str| {
        let payload = json!({"hook_event_name": event, "conversation_id": "c", "generation_id": "g", "cursor_version": "2.0",
            "workspace_roots": [repo.root], "prompt": "one", "tool_name": "Shell", "tool_use_id": "t"});
        ["cursor", "claude"].map(|agent| hook(&repo.sandbox.dir("elsewhere"), agent, payload.to_string()))
    };
    send("beforeSubmitPrompt");
    repo.remove("a.txt");
    send("postToolUse");
    send("stop");
    assert_eq!(repo.log().len(), 2);
    repo.rewind(&["--prompts", "1"]).ok().err_has("Cursor has no way to fork");
    assert_eq!(status(&repo), "");
}

#[test]
fn a_named_prompt_keeps_its_words_on_the_timeline_alone_until_they_are_forgotten() {
    let (repo, _) = three_prompts();
    let first = text(&repo.log().last().unwrap()["id"]);
    let commit = text(&repo.milestone(&["name", &first, "The start"]).json()["oid"]);
    repo.milestone(&["log"]).ok().out_has("the-start: prompt: secret one");
    repo.remove(format!(".git/objects/{}/{}", &commit[..2], &commit[2..])).milestone(&["doctor", "--fix"]).run();
    assert_eq!(repo.rev("milestones/the-start"), commit);
    repo.git(&["log", "-1", "--notes=refs/notes/milestones", "milestones/the-start"])
        .ok()
        .out_has("The start")
        .out_lacks("secret");

    repo.milestone(&["forget", "--session", "first"]).ok();
    repo.milestone(&["log", "--json"]).ok().out_has("the-start").out_lacks("secret");
    repo.rewind(&["--prompts", "1"]).ok().err_lacks("prompt that was taken back");
}
