use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Repo, Sandbox, Signal, text, wait_until};

#[test]
fn a_session_is_a_worktree_beside_the_repository_and_adding_it_again_prints_its_path() {
    let repo = Repo::new();
    let before = repo.index_bytes();
    let session = repo.add(&["Fix-login", "--task", "Mend\nthe form"]);
    assert_eq!(session.root, repo.root.with_added_extension("Fix-login"));
    assert_eq!(session.sh("git status --porcelain --branch"), "## session/Fix-login");
    assert_eq!((session.files(), repo.index_bytes()), (repo.files(), before));
    session.write("a.txt", "edit\n");
    assert_eq!(session.unchanged_by(|| repo.add(&["Fix-login"]).root), session.root);
    assert_eq!(session.sessions(&["path"]).cwd("dir").text(), session.root.to_str().unwrap());
    assert_eq!(repo.session("Fix-login")["task"], "Mend the form");
    assert_eq!(session.add(&["second"]).root, repo.root.with_added_extension("second"));
    repo.sessions(&["path", "Fix-logn"]).fails().err_has("did you mean \"Fix-login\"");
}

#[test]
fn any_id_gets_a_safe_and_distinct_name() {
    let repo = Repo::new();
    let long = "x".repeat(300);
    let longer = format!("{long}y");
    let uuids = ["0a1b2c3d-0000-4000-8000-000000000001", "0a1b2c3d-0000-4000-8000-000000000002"];
    let ids = [uuids[0], uuids[1], &long, &longer, "a/b", "a-b ", "../../up", "..", "$(touch x) y", "重构", "x.lock"];
    let mut roots = BTreeSet::new();
    for id in ids {
        let session = repo.add(&[id]);
        assert_eq!(session.root.parent(), repo.root.parent(), "{id}");
        assert_eq!(repo.session(id)["id"], id);
        roots.insert(session.root);
    }
    assert_eq!((roots.len(), repo.branches().len()), (ids.len(), ids.len() + 1));
    assert_eq!(uuids.map(|id| text(&repo.session(id)["branch"])), ["session/0a1b2c3d", "session/0a1b2c3d-2"]);
    let made_up = repo.sessions(&["add"]).json();
    assert_eq!(text(&made_up["id"])[..8], text(&made_up["name"]));
    for bad in ["", "a\x1b[2J", &"x".repeat(2000)] {
        repo.sessions(&["add", bad]).fails().err_lacks("\x1b");
    }
}

#[test]
fn a_taken_branch_or_directory_is_never_reused() {
    let repo = Repo::new();
    repo.sh(r#"git branch session/one; git branch session/deep/er; mkdir "$PWD.two"; echo mine >"$PWD.two/file""#);
    let old = repo.rev("HEAD");
    repo.write("a.txt", "new\n").commit("New");
    for id in ["one", "two", "deep"] {
        assert_eq!(repo.sessions(&["add", id]).json()["branch"], format!("session/{id}-2"));
    }
    assert_eq!(repo.rev("session/one"), old);
    assert_eq!(repo.sh(r#"ls -A "$PWD.two""#), "file");

    let repo = Repo::new();
    repo.sh("git branch session");
    assert_eq!(repo.sessions(&["add", "one"]).json()["branch"], "session-one");
    repo.sessions(&["remove", "one"]).ok();
    assert_eq!(repo.branches(), ["main", "session"]);
}

#[test]
fn adds_at_the_same_time_all_succeed() {
    let repo = Repo::new();
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h", "h", "h"];
    let running = ids.map(|id| repo.sessions(&["add", id]).spawn());
    let paths: BTreeSet<_> = running.into_iter().map(|add| add.wait().exited(0).stdout).collect();
    assert_eq!((paths.len(), repo.worktree_count()), (8, 9));
    let listed = repo.sessions(&["list"]).json();
    assert_eq!(
        listed.as_array().unwrap().iter().map(|one| one["port"].as_u64().unwrap()).collect::<BTreeSet<_>>().len(),
        8
    );
    repo.fsck();
}

#[test]
fn a_session_from_a_remote_branch_has_no_upstream() {
    let origin = Repo::new();
    origin.sh("git clone -q . ../clone");
    let repo = origin.sandbox.dir("clone");
    repo.write("local.txt", "local\n").commit("Local");
    repo.sh("git config branch.autoSetupMerge always; git config push.default upstream");
    let session = repo.add(&["work", "--from", "origin/main"]);
    assert_eq!(session.rev("HEAD"), origin.rev("HEAD"));
    session.write("work.txt", "work\n").commit("Work");
    session.git(&["push"]).exits(128).err_has("no upstream");
    repo.sessions(&["merge", "work"]).ok();
    assert!(repo.exists("work.txt") && repo.exists("local.txt"));
    assert_eq!(repo.session("work")["merged"], true);
}

#[test]
fn carry_copies_edits_index_and_untracked_files() {
    let repo = Repo::new();
    repo.sh("echo staged >a.txt; git add a.txt; echo disk >a.txt; rm b.txt; echo new >new.txt");
    let before = repo.state();
    let carried = repo.add(&["work", "--carry"]).state();
    assert_eq!((&carried.files, &carried.index), (&before.files, &before.index));
    assert_eq!((repo.files(), repo.state().index), (before.files, before.index));
    assert!(!repo.add(&["clean"]).exists("new.txt"));
}

#[test]
fn carry_onto_another_base_merges_or_leaves_nothing() {
    let repo = Repo::new();
    repo.write("a.txt", "second\n").commit("Second");
    repo.write("a.txt", "edit\n").sessions(&["add", "work", "--carry", "--from", "HEAD~"]).fails().err_has("a.txt");
    repo.assert_no_session();
    repo.sh("git checkout -q a.txt; echo edit >b.txt");
    let session = repo.add(&["work", "--carry", "--from", "HEAD~"]);
    assert_eq!([session.read("a.txt"), session.read("b.txt")], ["a\n", "edit\n"]);
}

#[test]
fn the_worktree_can_be_switched_until_the_session_starts() {
    let repo = Repo::new();
    assert_eq!(repo.unchanged_by(|| repo.add(&["work", "--no-worktree"]).root), repo.root);
    let own = repo.sessions(&["enable", "work"]).text();
    assert_eq!((repo.sessions(&["path", "work"]).text(), repo.worktree_count()), (own.clone(), 2));
    let session = Repo::at(repo.sandbox.clone(), own.into());
    session.write("edit.txt", "x").sessions(&["disable", "work"]).fails().err_has("changes");
    session.remove("edit.txt").sessions(&["disable", "work"]).ok();
    assert_eq!((repo.session("work")["path"].clone(), repo.branches().len()), (json!(repo.root), 1));
    assert!(!session.root.exists());

    repo.sessions(&["run", "work", "--", "true"]).ok();
    repo.sessions(&["enable", "work"]).fails().err_has("has started");
    repo.add(&["other"]).save_state("other", &json!({}));
    repo.sessions(&["disable", "other"]).fails().err_has("has started");
}

#[test]
fn a_command_runs_in_the_session_and_gives_its_status() {
    let repo = Repo::new();
    let script = r#"echo "$GIT_MILESTONE_SESSION_ID $(git branch --show-current) $1"; cat; exit 7"#;
    let added = repo.sessions(&["add", "work", "--", "sh", "-c", script, "-", "a b"]);
    added.env("GIT_DIR", repo.git_dir()).stdin("input").exits(7).out_has(".work\nwork session/work a b\ninput");
    assert_eq!(repo.session("work")["phase"], "idle");
    repo.sessions(&["run", "work", "--", "no-such-program"]).exits(127).err_has("no-such-program");
    repo.sessions(&["run", "work", "--", "sh", "-c", "kill -9 $$"]).exits(137);
    assert_eq!(repo.session("work")["phase"], "active");
}

#[test]
fn the_command_decides_what_a_signal_means() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    let script = "trap 'exit 3' INT; trap 'exit 4' TERM; touch ready; while :; do sleep 0.05; done";
    for code in [3, 4] {
        let running = repo.command("git-session-worktree").args(&["run", "work", "--", "sh", "-c", script]).spawn();
        wait_until("the command runs", || session.exists("ready"));
        match code {
            3 => running.signal(Signal::INT),
            _ => drop(repo.sh(&format!("kill -TERM {}", running.pid()))),
        }
        running.wait().exited(code);
        session.remove("ready");
    }
}

#[test]
fn a_watched_command_can_be_rewound() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    session.write("notes.md", "mine\n");
    repo.sessions(&["run", "work", "--watch", "--", "rm", "notes.md"]).ok();
    session.rewind(&[]).ok();
    assert_eq!(session.read("notes.md"), "mine\n");
}

#[test]
fn a_missing_repository_commit_or_base_is_explained() {
    Sandbox::new().dir("plain").sessions(&["add", "work"]).fails().err_has("not a git repository");
    Repo::unborn().sessions(&["add", "work"]).fails().err_has("no commit");
    let repo = Repo::new();
    repo.sessions(&["add", "work", "--from", "nowhere"]).fails().err_has("nowhere");
    repo.assert_no_session();
}

#[test]
fn main_is_no_id_for_a_session() {
    let repo = Repo::new();
    repo.unchanged_by(|| repo.sessions(&["add", "main"]).fails().err_has("main checkout").err_has("--from main"));
    assert!(repo.names().is_empty());
}
