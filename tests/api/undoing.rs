//! Taking back one action, and what a plan says.

use serde_json::{Value, json};

use super::server::{Server, each};
use crate::support::Repo;

fn guarded() -> (Repo, Server) {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    let server = Server::of(&repo);
    (repo, server)
}

fn take_back(server: &Server, restored: &Value) -> Value {
    server.post("/sessions/main/undo", json!({"action": restored["safety"]}))
}

#[test]
fn taking_back_a_restore_keeps_later_edits_and_can_be_redone() {
    let (repo, server) = guarded();
    repo.save("good");
    repo.write("a.txt", "mine\n");
    let restored = server.post("/sessions/main/restore", json!({"oid": "good", "paths": ["a.txt"]}));
    let before = repo.write("b.txt", "later\n").state();
    let action = &server.get("/sessions/main/actions")[0];
    assert_eq!([&action["id"], &action["snapshot"]], [&restored["safety"]; 2]);
    let plan = repo.unchanged_by(|| server.post("/sessions/main/undo", json!({"dry_run": true})));
    assert_eq!(plan, repo.rewind(&["--undo", "--dry-run"]).json());

    assert_eq!(take_back(&server, &restored)["action"], action["title"]);
    assert_eq!(repo.sh("cat a.txt b.txt"), "mine\nlater");
    server.post("/sessions/main/redo", json!({}));
    repo.assert_state(&before);
}

#[test]
fn taking_back_a_restore_does_not_bring_back_what_was_cleaned_before_it() {
    let (repo, server) = guarded();
    repo.write(".gitignore", "*.log\n").save("good");
    repo.sh("echo log >build.log; echo mine >a.txt; git clean -qfdX");
    let before = repo.state();
    take_back(&server, &server.post("/sessions/main/restore", json!({"oid": "good"})));
    repo.assert_state(&before);
    assert!(!repo.exists("build.log"));
    server.post("/sessions/main/undo", json!({}));
    assert_eq!(repo.read("build.log"), "log\n");
}

#[test]
fn taking_back_the_rewind_of_a_stash_pop_drops_the_entry_again() {
    let (repo, server) = guarded();
    repo.sh("echo mine >a.txt; git stash -q; git stash pop -q");
    let (popped, pop) = (repo.state(), server.get("/sessions/main/actions")[0]["snapshot"].clone());
    let rewound = server.post("/sessions/main/rewind", json!({"oid": pop}));
    assert_eq!([&rewound["refs"][0]["from_entries"], &rewound["refs"][0]["to_entries"]], [0, 1]);
    take_back(&server, &rewound);
    assert_eq!(repo.sh("git stash list"), "");
    repo.assert_state(&popped);
}

#[test]
fn an_overlap_changes_nothing_until_there_is_a_choice() {
    for (choice, expected) in [("keep", "later\n"), ("overwrite", "mine\n"), ("markers", "<<<<<<<")] {
        let (repo, server) = guarded();
        let saved = repo.write("a.txt", "mine\n").save("mine");
        repo.sh("git reset -q --hard; echo later >a.txt");
        for (route, mut body) in [("undo", json!({})), ("restore", json!({"oid": saved["id"], "merge": true}))] {
            let target = format!("/sessions/main/{route}");
            let refusal = repo.unchanged_by(|| server.send(&format!("POST {target}"), body.to_string())).json(409);
            assert!(refusal["hint"].to_string().contains("conflict") && refusal["existing"].is_null(), "{refusal}");
            assert!(!refusal["hint"].to_string().contains("--conflict"), "{refusal}");
            body["conflict"] = choice.into();
            server.post(&target, body);
            assert!(repo.read("a.txt").starts_with(expected), "{route} with {choice}");
            repo.write("a.txt", "later\n");
        }
        for body in [r#"{"conflict": "mine"}"#, r#"{"action": ""}"#] {
            server.send("POST /sessions/main/undo", body).refused(400, "");
        }
    }
}

#[test]
fn a_plan_names_the_merge_that_ends_the_branches_the_commits_and_the_worktree() {
    let (repo, server) = guarded();
    repo.sh("git switch -qc side; echo side >a.txt; git commit -qam Side; git switch -q main");
    let tip = repo.write("a.txt", "main\n").commit("On main");
    repo.save("calm");
    repo.git(&["merge", "side"]).exits(1);
    server.post("/sessions", json!({"id": "guest", "no_worktree": true}));
    let plan = server.post("/sessions/guest/restore", json!({"oid": "calm", "dry_run": true}));
    assert_eq!((&plan["operation"], &plan["worktree"]), (&json!({"from": "merge", "to": null}), &json!(repo.root)));

    repo.sh("git merge --abort; git switch -qc twin");
    let with_head = || server.post("/sessions/main/restore", json!({"oid": "calm", "head": true, "dry_run": true}));
    let switch = json!({"name": "HEAD", "from": tip, "to": tip, "from_branch": "twin", "to_branch": "main"});
    assert_eq!(with_head()["refs"], json!([switch]));
    repo.sh("git switch -q main");
    let later = repo.write("b.txt", "later\n").commit("Later");
    let plan = with_head();
    assert_eq!((&plan["commits_leaving"], each(&plan["files"], "path")), (&json!([later]), vec!["b.txt".into()]));
    assert_eq!(plan["subjects"], json!({later: "Later", tip: "On main"}));
}
