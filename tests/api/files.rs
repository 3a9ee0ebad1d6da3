//! Reading a worktree's files, on disk and in a snapshot.

use serde_json::json;

use super::server::{Server, each};
use crate::support::{Repo, has_tool, text};

#[test]
fn files_are_listed_searched_and_paged_on_disk_and_in_a_snapshot() {
    let repo = Repo::new();
    repo.write(".gitignore", "*.log\n").write("dir/deep/New File.rs", "new\n").write("build.log", "log\n");
    let then = repo.sh("chmod +x b.txt; ln -s a.txt link; git ls-files -co --exclude-standard | LC_ALL=C sort");
    repo.save("then");
    repo.remove("a.txt").write("later.txt", "later\n");
    let server = Server::of(&repo);
    let listed = |query: &str, field| each(&server.get(&format!("/sessions/main/{query}"))["entries"], field);
    assert_eq!(listed("files?at=then", "path").join("\n"), then);
    assert_eq!(listed("tree", "path"), [".gitignore", "b.txt", "dir", "later.txt", "link"]);
    assert_eq!(listed("tree", "kind"), ["file", "executable", "directory", "file", "symlink"]);
    assert_eq!(listed("tree?path=dir/", "path"), ["dir/c.txt", "dir/deep"]);
    assert_eq!(listed("files?search=file+DEEP", "path"), ["dir/deep/New File.rs"]);
    let page = json!({"entries": [{"path": "a.txt", "kind": "file", "size": 2}], "total": 6});
    assert_eq!(server.get("/sessions/main/files?at=then&offset=1&limit=1"), page);
    for (query, content) in [("a.txt&at=then", "a\n"), ("later.txt", "later\n"), ("build.log", "log\n")] {
        assert_eq!(server.get(&format!("/sessions/main/file?path={query}"))["content"], content);
    }
    for query in ["file?path=a.txt", "file?path=dir", "file?path=later.txt&at=then", "tree?path=b.txt", "tree?path=di"]
    {
        server.send(&format!("GET /sessions/main/{query}"), "").refused(404, "no ");
    }
}

#[test]
fn a_large_file_comes_in_parts_and_bytes_in_base64() {
    let repo = Repo::new();
    let whole = format!("x{}", "é".repeat(600_000));
    repo.write("large", &whole).write("bytes", b"\xff\0").save("then");
    let server = Server::of(&repo);
    for at in ["", "then"] {
        let first = server.get(&format!("/sessions/main/file?path=large&at={at}"));
        let last = server.get(&format!("/sessions/main/file?path=large&at={at}&offset={}", first["next_offset"]));
        assert!(text(&first["content"]) + &text(&last["content"]) == whole && last["next_offset"].is_null());
        let bytes = server.get(&format!("/sessions/main/file?path=bytes&at={at}"));
        assert_eq!([&bytes["encoding"], &bytes["content"]], ["base64", "/wA="]);
        assert_eq!(server.get(&format!("/sessions/main/file?path=bytes&at={at}&offset={}", u64::MAX))["content"], "");
    }
}

#[test]
fn a_snapshot_gives_a_filtered_or_lfs_file_as_it_was_on_disk() {
    if !has_tool("git-lfs") {
        return;
    }
    let repo = Repo::new();
    repo.sh("git lfs install --local; git lfs track '*.bin'; echo clean >clean.bin; git add -A; git commit -qm LFS");
    repo.sh("git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'");
    repo.write("coded.bin", "coded\n")
        .sh("echo 'coded.bin filter=rot' >>.gitattributes; git add -A; git commit -qm Coded");
    // Only a file that is not on disk is held in the filter's form.
    repo.sh("git sparse-checkout set --no-cone '/*' '!/coded.bin'; test ! -e coded.bin");
    repo.write("new.bin", "new\n").save("then");
    let server = Server::of(&repo);
    for name in ["clean", "coded", "new"] {
        assert_eq!(repo.milestone(&["show", &format!("then:{name}.bin")]).text(), name);
        assert_eq!(
            server.get(&format!("/sessions/main/files?search={name}&at=then"))["entries"][0]["size"],
            name.len() + 1
        );
        assert_eq!(server.get(&format!("/sessions/main/file?path={name}.bin&at=then"))["content"], format!("{name}\n"));
    }
}

#[test]
fn no_path_or_symlink_leads_out_of_the_worktree_or_into_a_git_directory() {
    let repo = Repo::new();
    repo.sh("mkdir ../out; echo private >../out/file; ln -s ../out/file link; ln -s ../out door; ln -s .git inner");
    repo.sh("mkfifo pipe; git init -q nested; echo inside >nested/file");
    repo.save("then");
    let (server, absolute) = (Server::of(&repo), repo.sandbox.path("out/file").display().to_string());
    for (route, at) in ["file", "tree", "files"].into_iter().flat_map(|route| [(route, ""), (route, "then")]) {
        let status = |path: &str| server.send(&format!("GET /sessions/main/{route}?at={at}&path={path}"), "").status;
        for path in ["..", "../out/file", "dir/../../out", &absolute, ".git", ".GIT/config", "nested/.git/HEAD", "a%00"]
        {
            assert_eq!(status(path), 400, "{route} {path} {at}");
        }
        for path in ["door/file", "inner/config", "inner/refs", "pipe"] {
            assert_eq!(status(path), 404, "{route} {path} {at}");
        }
        let link = server.get(&format!("/sessions/main/file?path=link&at={at}"));
        assert_eq!((&link["symlink"], &link["content"]), (&json!(true), &json!("../out/file")));
        assert_eq!(server.get(&format!("/sessions/main/file?path=nested/file&at={at}"))["content"], "inside\n");
    }
    server.send("GET /sessions/main/tree?path=door", "").refused(404, "no directory");
    assert_eq!(each(&server.get("/sessions/main/files?path=nested")["entries"], "path"), ["nested/file"]);
}

#[test]
fn git_status_is_gits() {
    let repo = Repo::new();
    repo.sh(
        "git branch up; git branch -qu up; git commit -qm Ahead --allow-empty; git config status.showUntrackedFiles no",
    );
    repo.sh("git mv b.txt 'b c.txt'; echo 1 >a.txt; git add a.txt; echo 2 >a.txt; rm dir/c.txt; echo >'dir/n e w'");
    let server = Server::of(&repo);
    let status = repo.unchanged_by(|| server.get("/sessions/main/git-status"));
    let lines = status["files"].as_array().unwrap().iter().map(|file| {
        format!("{} {}\0", (text(&file["index"]) + &text(&file["worktree"])).replace('.', " "), text(&file["path"]))
    });
    assert_eq!(lines.collect::<String>(), repo.sh("git status -z -uall --no-renames"));
    let page = json!({"branch": "main", "head": repo.rev("HEAD"), "upstream": "up", "ahead": 1, "behind": 0,
        "files": [status["files"][4]], "total": 5});
    assert_eq!(server.get("/sessions/main/git-status?offset=4"), page);
}

#[test]
fn grep_status_and_checkpoint_answer_as_the_commands_do() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    for content in ["Needle one\n", "needle two\nneedles\n"] {
        repo.write("a.txt", content);
        let created = [(); 2].map(|()| server.post("/sessions/main/checkpoint", json!({}))["created"].clone());
        assert_eq!(created, [true, false]);
    }
    let printed = repo.milestone(&["grep", "-iw", "needle"]).json();
    let found = server.get("/sessions/main/grep?pattern=needle&ignore_case=true&word=true");
    assert_eq!(found, json!({"results": printed, "truncated": false}));
    assert_eq!(
        server.get("/sessions/main/grep?pattern=needle&limit=1"),
        json!({"results": [printed[0]], "truncated": true})
    );
    assert_eq!(server.get("/sessions/main/grep?pattern=--help&path=dir")["results"], json!([]));
    for query in ["pattern=", "pattern=(&extended=true", "pattern=a&path=../out"] {
        server.send(&format!("GET /sessions/main/grep?{query}"), "").refused(400, "");
    }
    assert_eq!(each(&server.get("/sessions/main/timeline?path=a.txt"), "id"), each(&printed, "id"));
    let (status, printed) = (server.get("/sessions/main/status"), repo.milestone(&["status"]).json());
    for field in ["protected", "latest", "milestones", "watched", "vault"] {
        assert_eq!(status[field], printed[field], "{field}");
    }
    assert_eq!(each(&status["gaps"], "cause"), each(&printed["gaps"], "cause"));
}
