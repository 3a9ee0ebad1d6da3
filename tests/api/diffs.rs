//! Changes that a diff could hide.

use serde_json::json;

use super::server::{Server, as_printed, each};
use crate::support::{Repo, text};

#[test]
fn modes_symlinks_submodules_and_latin_1_are_told_apart() {
    let repo = Repo::new();
    let child = repo.sandbox.init("repo/sub");
    child.seed();
    let old = child.rev("HEAD");
    repo.write("latin", b"caf\xe9\n").commit("More");
    repo.save("then");
    repo.sh("echo edit >>a.txt; chmod +x a.txt; ln -sf a.txt b.txt; mv dir/c.txt moved; chmod +x moved");
    repo.write("latin", b"caf\xe8\n").sh("git -C sub commit -qm Next --allow-empty");
    let server = Server::of(&repo);
    let files = &server.get("/sessions/main/diff?from=then")["files"];
    assert_eq!(each(files, "path"), ["a.txt", "b.txt", "latin", "moved", "sub"]);
    assert_eq!(each(files, "old_mode"), ["100644", "100644", "100644", "100644", "160000"]);
    assert_eq!(each(files, "new_mode"), ["100755", "120000", "100644", "100755", "160000"]);
    assert_eq!([&files[4]["old_commit"], &files[4]["new_commit"]], [&json!(old), &json!(child.rev("HEAD"))]);
    assert_eq!(as_printed(files), repo.milestone(&["diff", "then"]).json()["files"]);
    let patch = server.get(&format!("/patch?from={}&to={}", text(&files[2]["old_blob"]), text(&files[2]["new_blob"])));
    assert_eq!(patch["marked_patch"], "@@ -1 +1 @@\n-caf\u{f7e9}\n+caf\u{f7e8}\n");
    let quick = server.get("/sessions/main/diff?from=then&quick=true");
    assert_eq!(each(&quick["files"], "path"), ["a.txt", "b.txt", "dir/c.txt", "latin", "moved", "sub"]);
}

#[test]
fn an_untracked_file_that_grew_too_large_is_not_shown_as_deleted() {
    let repo = Repo::new();
    let saved = repo.write("data", "small\n").save("then");
    repo.sh("truncate -s 33M data");
    let (server, later) = (Server::of(&repo), repo.checkpoint());
    for sides in [&["then"][..], &["then", &later], &[&later, "then"]] {
        let diff = server.get(&format!("/sessions/main/diff?from={}&to={}", sides[0], sides.get(1).unwrap_or(&"")));
        assert_eq!(each(&diff["files"], "status"), ["modified"]);
        assert!(diff["files"][0]["not_compared"].is_string() && diff["files"][0]["new_blob"].is_null());
        assert_eq!(each(&repo.milestone(&["diff"]).args(sides).json()["files"], "status"), ["modified"]);
        repo.milestone(&["diff"]).args(sides).ok().out_has("differ").out_lacks("/dev/null").err_has("not compared");
    }
    assert_eq!(server.get(&format!("/sessions/main/diff?to={later}"))["from"], saved["id"]);
    assert_eq!(server.get("/sessions/main/files?search=data")["entries"][0]["size"], 33 << 20);
}

#[test]
fn a_milestones_diff_has_the_files_that_its_row_counts() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    for (name, files) in [("first", ["a.txt", "b.txt"]), ("second", ["one", "two"])] {
        files.iter().for_each(|file| _ = repo.write(file, name).checkpoint());
        assert_eq!(repo.save(name)["files_changed"], 2);
        assert_eq!(
            each(&server.get(&format!("/sessions/main/diff?to={name}&against=milestone"))["files"], "path"),
            files
        );
    }
    let uncommitted = server.get("/sessions/main/diff?to=second&against=head");
    assert_eq!(as_printed(&uncommitted["files"]), repo.milestone(&["show", "second"]).json()["uncommitted"]);
}
