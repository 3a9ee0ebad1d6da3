//! Going back over HTTP, and taking that back.

use git_milestone::api::{Api, MAIN, Restore, Rewind, Save};
use serde_json::json;

use super::server::{Server, each};
use crate::support::{Repo, text};

#[test]
fn a_restore_has_a_plan_a_safety_checkpoint_and_a_way_back() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    repo.sh("echo staged >a.txt; git add a.txt; echo edited >a.txt; echo untracked >notes.txt");
    let (saved, then) = (server.post("/sessions/main/save", json!({"message": "good"})), repo.state());
    repo.sh("git reset -q --hard; git clean -qfd; echo unsaved >later.txt");
    let now = repo.state();

    let plan =
        repo.unchanged_by(|| server.post("/sessions/main/restore", json!({"oid": saved["oid"], "dry_run": true})));
    assert_eq!(each(&plan["files"], "path"), ["a.txt", "later.txt", "notes.txt"]);
    let mut printed = repo.milestone(&["restore", "good", "--dry-run"]).json();
    printed.as_object_mut().unwrap().remove("conversation");
    assert_eq!(plan, printed);

    let restored = server.post("/sessions/main/restore", json!({"oid": saved["oid"]}));
    repo.assert_state(&then);
    assert_eq!(restored["files"], plan["files"]);
    assert_eq!(plan["files"][0], json!({"path": "a.txt", "status": "modified", "insertions": 1, "deletions": 1}));
    server.post("/sessions/main/rewind", json!({"oid": restored["safety"]}));
    repo.assert_state(&now);
}

#[test]
fn a_rewind_takes_back_a_guarded_reset_and_is_taken_back_in_turn() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo.write("a.txt", "second\n").commit("Second");
    let before = repo.write("b.txt", "uncommitted\n").state();
    repo.git(&["reset", "--hard", "HEAD~"]).ok();
    let (after, server) = (repo.state(), Server::of(&repo));

    let guard = &server.get("/sessions/main/timeline?kind=guard&limit=1")[0];
    let mut oid = guard["id"].clone();
    for expected in [&before, &after, &before, &after] {
        let rewound = server.post("/sessions/main/rewind", json!({"oid": oid}));
        repo.assert_state(expected);
        assert_eq!(each(&rewound["refs"], "name"), ["refs/heads/main"]);
        oid = rewound["safety"].clone();
    }
    let restored = server.post("/sessions/main/restore", json!({"oid": guard["oid"], "head": true}));
    repo.assert_state(&before);
    repo.sh(&text(&restored["undo"]));
    repo.assert_state(&after);
}

#[test]
fn paths_start_at_the_root_and_a_merge_stops_at_an_overlap() {
    let repo = Repo::new();
    repo.write("a.txt", "saved\n").write("dir/c.txt", "saved\n").save("edits");
    repo.git(&["reset", "--hard"]).ok();
    let server = Server::with(&repo, "", |command| command.cwd(repo.path("dir")));
    server.post("/sessions/main/restore", json!({"oid": "edits", "paths": ["dir"]}));
    assert_eq!([repo.read("a.txt"), repo.read("dir/c.txt")], ["a\n", "saved\n"]);

    repo.write("b.txt", "later\n").commit("Later");
    server.post("/sessions/main/restore", json!({"oid": "edits", "merge": true}));
    assert_eq!([repo.read("a.txt"), repo.read("b.txt")], ["saved\n", "later\n"]);
    repo.write("a.txt", "clash\n");
    repo.unchanged_by(|| server.send("POST /sessions/main/restore", r#"{"oid": "edits", "merge": true}"#))
        .refused(409, "a.txt");
}

#[test]
fn a_held_index_lock_is_a_conflict_that_changes_nothing() {
    let repo = Repo::new();
    repo.save("clean");
    repo.write("a.txt", "edited\n").write(".git/index.lock", "");
    let server = Server::of(&repo);
    server.send("POST /sessions/main/restore", r#"{"oid": "clean"}"#).refused(409, "index.lock");
    assert_eq!(repo.read("a.txt"), "edited\n");
}

#[test]
fn parallel_restores_and_saves_only_ever_see_whole_states() {
    let repo = Repo::new();
    let trees: Vec<_> = (0..4)
        .map(|version| {
            (0..10).for_each(|file| _ = repo.write(format!("many/{file}"), format!("{version}\n")));
            repo.save(&format!("v{version}"));
            repo.rev(&format!("milestones/v{version}^{{tree}}"))
        })
        .collect();
    let server = Server::of(&repo);
    let client = server.client();
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let (client, repo, trees, mut random) = (&client, &repo, &trees, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..4 {
                    let restored = client.restore(MAIN, &Restore::new(format!("v{}", random.u8(..4)))).unwrap();
                    if let Some(safety) = restored.safety.filter(|_| random.bool()) {
                        client.rewind(MAIN, &Rewind::new(safety)).unwrap();
                    }
                    let seen = client.save(MAIN, &Save::default()).unwrap();
                    assert!(trees.contains(&repo.rev(&format!("{}^{{tree}}", seen.oid))));
                }
            });
        }
    });
    repo.fsck();
}
