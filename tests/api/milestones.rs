//! Saving, listing, naming, deleting and comparing.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use git_milestone::api::{Api, MAIN, Save};
use serde_json::{Value, json};

use super::server::{Server, each};
use crate::support::{Repo, text};

#[test]
fn save_answers_what_the_command_lists_and_git_holds() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    repo.write("a.txt", "one\ntwo\n").write("new.txt", "new\n");
    let message = "Before `the` \"refactor\" $(x) <b>é";
    let saved = repo.unchanged_by(|| server.post("/sessions/main/save", json!({"message": message})));
    assert_eq!(saved["message"], message);
    assert_eq!([&saved["files_changed"], &saved["insertions"], &saved["deletions"]], [2, 3, 1]);
    assert_eq!(repo.git(&["show", &format!("{}:new.txt", text(&saved["oid"]))]).text(), "new");

    let again = server.post("/sessions/main/save", json!({"message": message}));
    assert_ne!(again["name"], saved["name"]);
    let listed = server.get("/sessions/main/milestones");
    assert_eq!(listed, json!([again, saved]));
    assert_eq!(listed, repo.milestone(&["list"]).json());
}

#[test]
fn each_session_lists_its_own_newest_first_up_to_the_limit() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    server.post("/sessions", json!({"id": "own"}));
    server.post("/sessions", json!({"id": "guest", "no_worktree": true}));
    let save = |session: &str, name: &str| server.post(&format!("/sessions/{session}/save"), json!({"name": name}));
    assert_eq!(save("own", "first")["session"], "own");
    save("guest", "visit");
    (0..21).for_each(|number| _ = save("main", &format!("m{number}")));
    repo.git(&["update-ref", "refs/milestones/foreign", "HEAD"]).ok();

    let names = |target: &str| each(&server.get(target), "name");
    assert_eq!(names("/sessions/own/milestones?limit=1"), ["first"]);
    assert_eq!(names("/sessions/guest/milestones"), ["visit"]);
    assert_eq!(names("/sessions/main/milestones?limit=2"), ["m20", "m19"]);
    assert_eq!(names("/sessions/main/milestones?limit=").len(), 20);
    assert_eq!(names("/sessions/main/milestones?limit=18446744073709551615")[21..], ["visit", "foreign"]);
    assert!(names("/sessions/main/milestones?limit=0").is_empty());
}

#[test]
fn a_deleted_milestone_stays_on_the_timeline_and_can_be_named_again() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let saved = repo.save("kept");
    server.send("POST /sessions/main/save", r#"{"name": "kept"}"#).refused(409, "already exists");
    server.send("DELETE /sessions/main/milestones/0s", "").refused(404, "no milestone");
    for word in ["kept".to_owned(), text(&saved["id"]), text(&saved["oid"])] {
        assert_eq!(server.delete(&format!("/sessions/main/milestones/{word}")), saved);
        assert_eq!(repo.git(&["for-each-ref", "refs/milestones/"]).text(), "");
        server.send(&format!("DELETE /sessions/main/milestones/{word}"), "").refused(404, "no milestone");
        assert_eq!(server.post("/sessions/main/name", json!({"oid": saved["id"], "name": "Kept"})), saved);
    }
}

#[test]
fn a_diff_has_gits_counts_and_its_defaults_mean_one_step() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    assert_eq!(server.get("/sessions/main/diff"), json!({"files": [], "from": null}));
    let first = text(&repo.write("a.txt", "first\n").save("first")["oid"]);
    repo.write("a.txt", "second\nmore\n").remove("b.txt").write("image", b"\0\x01");
    repo.sh("mv dir/c.txt dir/moved.txt");
    let second = text(&repo.save("second")["oid"]);
    repo.write("later.txt", "on disk\n");

    let rows = |query: &str| {
        let row = |file: &Value| {
            format!("{} {} +{} -{}", text(&file["status"]), text(&file["path"]), file["insertions"], file["deletions"])
        };
        server.get(&format!("/sessions/main/diff?{query}"))["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect::<Vec<_>>()
    };
    let step = ["modified a.txt +2 -1", "deleted b.txt +0 -1", "renamed dir/moved.txt +0 -0", "added image +0 -0"];
    assert_eq!(rows(&format!("from={first}&to={second}")), step);
    assert_eq!(rows("to=second"), step);
    assert_eq!(rows("to=first"), ["modified a.txt +1 -1"]);
    assert_eq!(rows("from=&to="), ["added later.txt +1 -0"]);
    assert_eq!(rows("from=first").len(), 5);
    assert_eq!(repo.log().len(), 2);
}

#[test]
fn a_patch_is_gits_own_whatever_the_name_the_settings_or_the_size() {
    let repo = Repo::new();
    repo.sh("git config color.ui always; git config diff.external false; git config diff.suppressBlankEmpty true");
    let odd = OsStr::from_bytes(b"not-utf8-\xff");
    repo.write(odd, "same\n\nold").save("before");
    repo.write(odd, "same\n\nnew\n").remove("a.txt").write("huge", "a line\n".repeat(300_000)).write("image", b"\0");
    repo.sh("git init -q nested && git -C nested commit -q --allow-empty -m x");
    let server = Server::of(&repo);
    let client = server.client();
    let files = client.diff(MAIN, None, None).unwrap();
    let patch = |path: &str| {
        let file = files.iter().find(|file| file.path == path).unwrap();
        client.patch(file.old_blob.as_deref(), file.new_blob.as_deref()).unwrap()
    };
    assert_eq!(
        patch("not-utf8-\u{fffd}").patch,
        "@@ -1,3 +1,3 @@\n same\n \n-old\n\\ No newline at end of file\n+new\n"
    );
    assert_eq!(patch("a.txt").patch, "@@ -1 +0,0 @@\n-a\n");
    assert!(patch("image").binary && !patch("a.txt").binary && !patch("a.txt").truncated);
    assert!(patch("huge").truncated && (1_000_000..=1 << 20).contains(&patch("huge").patch.len()));
    assert_eq!(patch("nested").patch, "");
}

#[test]
fn parallel_saves_beside_the_command_lose_nothing() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let client = server.client();
    let saved: BTreeSet<String> = std::thread::scope(|scope| {
        let save = || {
            client.diff(MAIN, None, None).unwrap();
            client.save(MAIN, &Save::new("same words")).unwrap().oid
        };
        let mut workers: Vec<_> = (0..40).map(|_| scope.spawn(save)).collect();
        workers.push(scope.spawn(|| text(&repo.save("by hand")["oid"])));
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    });
    assert_eq!(saved.len(), 41);
    let objects = |arguments: &[&str]| repo.git(arguments).lines().into_iter().collect::<BTreeSet<_>>();
    assert_eq!(objects(&["for-each-ref", "--format=%(objectname)", "refs/milestones/"]), saved);
    assert_eq!(objects(&["notes", "--ref=milestones", "list"]).len(), 41);
    repo.fsck();
}

#[test]
fn a_deleted_name_comes_back_as_the_same_commit_and_a_taken_one_names_its_holder() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    repo.write("a.txt", "edited\n");
    let saved = server.post("/sessions/main/save", json!({"name": "wip", "message": "Half done"}));
    let named = json!({"oid": repo.write("a.txt", "later\n").checkpoint(), "name": "Some words"});
    for milestone in [&saved, &server.post("/sessions/main/name", named)] {
        server.delete(&format!("/sessions/main/milestones/{}", milestone["id"].as_str().unwrap()));
        // A commit that is made again in the same second is the same anyway.
        std::thread::sleep(std::time::Duration::from_secs(1));
        let again = server.post("/sessions/main/name", json!({"oid": milestone["id"], "name": milestone["name"]}));
        assert_eq!(again, *milestone);
    }
    let other = json!({"oid": repo.write("a.txt", "other\n").checkpoint(), "name": "WIP"}).to_string();
    for (request, body) in [("POST /sessions/main/name", &*other), ("POST /sessions/main/save", r#"{"name": "wip"}"#)] {
        assert_eq!(server.send(request, body).json(409)["existing"], saved);
    }
    repo.write(".milestone.toml", "broken =");
    assert_eq!(server.send("POST /sessions/main/save", r#"{"name": "wip"}"#).json(409).get("existing"), None);
}
