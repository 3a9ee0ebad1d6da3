//! `version-1.tar.gz` is a repository as the first release left it. Every later release must open it.

use crate::support::{Repo, Sandbox, text};

fn fixture() -> Repo {
    let sandbox = Sandbox::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format/version-1.tar.gz");
    sandbox.command("tar").args(&["-xzf", archive, "--no-same-owner"]).ok();
    // Its checkpoints are long past their time.
    sandbox.settings("[retention]\nautomatic = false\n");
    sandbox.dir("project")
}

fn id_of(repo: &Repo, kind: &str, words: &str) -> String {
    let log = repo.log();
    let found = log.iter().find(|record| record["kind"] == kind && text(&record["message"]).contains(words));
    text(&found.unwrap_or_else(|| panic!("no {kind} about {words} in {log:#?}"))["id"])
}

#[test]
fn it_is_whole() {
    let repo = fixture();
    repo.milestone(&["hooks", "install"]).ok();
    repo.milestone(&["doctor"]).ok();
    let list = repo.milestone(&["list"]).json();
    let names: Vec<String> = list.as_array().unwrap().iter().map(|milestone| text(&milestone["name"])).collect();
    assert_eq!(names, ["login-form", "conflict", "before-the-refactor"]);
    assert_eq!((&list[2]["message"], &list[2]["files_changed"]), (&"Before the refactor".into(), &2.into()));
    repo.write("new.txt", "today\n").save("today");
    repo.fsck();
}

#[test]
fn its_milestones_restore_with_their_index_and_merge() {
    let repo = fixture();
    repo.milestone(&["restore", "conflict"]).ok();
    assert_eq!(repo.sh("git status --porcelain; git log -1 --format=%s MERGE_HEAD"), "UU src/parser.txt\nSide");
    repo.milestone(&["restore", "before-the-refactor", "--head"]).ok();
    assert_eq!(repo.sh("cat src/parser.txt notes.txt; git log --format=%s"), "in the milestone\nuntracked\nStart");
}

#[test]
fn what_the_guard_saved_comes_back() {
    let repo = fixture();
    repo.milestone(&["restore", &id_of(&repo, "guard", "git clean")]).ok();
    assert_eq!(repo.read(".env"), "secret\n");
    repo.milestone(&["restore", &id_of(&repo, "guard", "git reset"), "--head"]).ok();
    let seen = repo.sh("cat src/parser.txt; git show :src/parser.txt; git log -1 --format=%s");
    assert_eq!(seen, "edited\nstaged\nLost by the reset");
}

#[test]
fn its_last_rewind_can_be_redone_and_its_prompt_rewound() {
    let repo = fixture();
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.sh("cat src/parser.txt src/lexer.txt"), "to be rewound\nby the agent");
    repo.rewind(&["--to", &id_of(&repo, "prompt", "Write the lexer")]).ok();
    assert!(!repo.exists("src/lexer.txt"));
}

#[test]
fn its_session_keeps_its_record_and_its_files() {
    let repo = fixture();
    let state = repo.git(&["session-worktree", "state", "show", "login"]).ok().json();
    assert_eq!((&state["user_task"], &state["messages"][0]["content"]), (&"Fix the login".into(), &"Go".into()));
    let log = repo.milestone(&["log", "--all"]).json();
    let archive = log.as_array().unwrap().iter().find(|record| record["kind"] == "archive").unwrap();
    repo.milestone(&["restore", &text(&archive["id"])]).ok();
    assert_eq!(repo.read("login.txt"), "in the session\n");
}

#[test]
fn the_documented_recovery_needs_nothing_but_git() {
    let repo = fixture();
    let blocks = include_str!("../../docs/format.md").split("```sh\n").skip(1);
    let script: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    assert!(!script.contains("git milestone"));
    repo.remove(".git/milestones");
    let index = repo.index_bytes();
    repo.script(&script).ok().out_has("message = \"git clean -qfdx\"");
    assert_eq!(repo.index_bytes(), index);
    for (path, content) in [
        ("parser.txt", "in the milestone\n"),
        ("recovered/notes.txt", "untracked\n"),
        ("edited.txt", "edited\n"),
        ("staged.txt", "staged\n"),
        ("env.txt", "secret\n"),
        ("checkpoint/src/parser.txt", "edited\n"),
    ] {
        assert_eq!(repo.read(format!("../{path}")), content);
    }
    assert_eq!(repo.sh("git log --format=%s rescued"), "Lost by the reset\nStart");
    repo.fsck();
}

#[test]
fn a_newer_timeline_is_refused_and_left_as_it_is() {
    let repo = fixture();
    repo.sh(r#"root=$({ git ls-tree refs/milestones-timeline | grep -v version
            printf '100644 blob %s\tversion\n' "$(echo 2 | git hash-object -w --stdin)"; } | git mktree)
        git update-ref refs/milestones-timeline "$root"; echo "$root" >.git/milestones/tip"#);
    let refs = repo.git(&["for-each-ref"]).text();
    for command in [&["log"][..], &["save", "x"], &["prune"], &["doctor", "--fix"]] {
        repo.milestone(command).fails().says("format version 2");
    }
    assert_eq!(repo.git(&["for-each-ref"]).text(), refs);
}
