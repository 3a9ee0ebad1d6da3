//! When it cannot work: a clear error with the next step, and nothing changed.

use super::common::*;
use crate::support::{Cmd, Repo, Sandbox, files_under, skip};

fn every_command(repo: &Repo) -> Vec<Cmd> {
    let commands =
        ["save x", "checkpoint", "list", "log", "show x", "diff", "restore x", "name x y", "rename x y", "delete x"];
    let commands = commands.map(|line| repo.script(&format!("git milestone {line}")));
    commands.into_iter().chain([repo.rewind(&[]), repo.rewind(&["--list"])]).collect()
}

/// The milestone `work` holds a mess and a large file; the worktree has one other edit.
fn with_work_to_restore() -> Repo {
    let repo = Repo::new();
    repo.sh(MESS);
    repo.write("large.bin", noise(400_000)).save("work");
    repo.sh(WIPE);
    repo.write("b.txt", "unsaved\n");
    repo
}

#[test]
fn outside_a_repository() {
    let outside = Sandbox::new().dir("plain");
    for command in every_command(&outside) {
        assert_eq!(command.fails().err_has("repository").stdout, "");
    }
    assert_eq!(std::fs::read_dir(&outside.root).unwrap().count(), 0);
}

#[test]
fn in_a_bare_repository() {
    let repo = Repo::new();
    repo.sh("git clone -q --bare . ../store.git");
    let bare = repo.sandbox.dir("store.git");
    let before = files_under(&bare.root);
    for command in [
        bare.milestone(&["save", "x"]),
        bare.milestone(&["checkpoint"]),
        bare.milestone(&["restore", "x"]),
        bare.rewind(&[]),
    ] {
        command.fails().err_has("bare");
    }
    assert_eq!(files_under(&bare.root), before);
}

#[test]
fn with_an_unknown_name() {
    let repo = with_work_to_restore();
    for line in [
        "milestone show absent",
        "milestone diff absent",
        "milestone diff work absent",
        "milestone restore absent",
        "milestone name absent x",
        "rewind --to absent",
    ] {
        refused(&repo, repo.script(&format!("git {line}"))).err_has("absent");
    }
    assert_eq!(repo.log().len(), 1);
}

#[test]
fn wrong_usage_exits_with_two() {
    let repo = with_work_to_restore();
    for line in [
        "milestone frobnicate",
        "milestone restore",
        "milestone restore work --head --merge",
        "milestone restore work --merge --conflict=maybe",
        "milestone list -n many",
        "milestone delete",
        "rewind --head --no-head",
        "rewind --to work --redo",
        "rewind 2 --to work",
        "rewind --frobnicate",
    ] {
        let output = repo.unchanged_by(|| repo.script(&format!("git {line}")).exits(2));
        assert_eq!(output.err_has("error").stdout, "");
    }
}

#[test]
fn help_and_version_need_no_repository() {
    let outside = Sandbox::new().dir("plain");
    outside.milestone(&["-h"]).ok().out_has("restore");
    outside.rewind(&["-h"]).ok().out_has("--redo");
    outside.milestone(&["--version"]).ok().out_has(env!("CARGO_PKG_VERSION"));
    outside.rewind(&["--version"]).ok().out_has(env!("CARGO_PKG_VERSION"));
}

#[test]
fn restoring_while_the_index_is_locked() {
    let repo = with_work_to_restore();
    repo.write(".git/index.lock", "someone else's");
    refused(&repo, repo.milestone(&["restore", "work"])).err_has("index.lock");
    refused(&repo, repo.rewind(&[])).err_has("index.lock");
    assert_eq!(repo.read(".git/index.lock"), "someone else's");
    repo.remove(".git/index.lock");
    restore(&repo, "work");
}

#[test]
fn rewinding_while_the_branch_is_locked() {
    let repo = Repo::new();
    repo.write("a.txt", "next\n").commit("Next");
    repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~; : >.git/refs/heads/main.lock");
    refused(&repo, repo.rewind(&[])).err_has("main");
}

#[test]
fn in_a_read_only_repository() {
    let repo = with_work_to_restore().give_away();
    repo.sh("chmod -R a-w .");
    for command in [
        repo.milestone(&["save", "x"]),
        repo.milestone(&["checkpoint"]),
        repo.milestone(&["restore", "work"]),
        repo.rewind(&[]),
    ] {
        refused(&repo, command);
    }
    assert_eq!(milestone_names(&repo), ["work"]);
    assert_eq!(repo.log().len(), 1);
}

#[test]
fn restoring_into_one_read_only_directory() {
    let repo = with_work_to_restore().give_away();
    repo.sh("chmod a-w dir");
    refused(&repo, repo.milestone(&["restore", "work"])).err_has("dir");
}

#[test]
fn in_another_users_repository() {
    if !Sandbox::is_root() {
        return skip("only root can act as a second user");
    }
    let owner = Repo::new();
    owner.sh("chmod -R a+rwX .");
    let before = files_under(&owner.git_dir());
    owner.unprivileged().milestone(&["save", "x"]).fails().err_has("safe.directory");
    assert_eq!(files_under(&owner.git_dir()), before);
}

#[test]
fn saving_on_a_full_disk() {
    for room in [0, 64 << 10] {
        let repo = Repo::new();
        repo.write("large.bin", noise(400_000));
        refused(&repo, repo.milestone(&["save", "work"]).full_disk(room));
        refused(&repo, repo.milestone(&["checkpoint"]).full_disk(room));
        assert!(repo.log().is_empty() && milestone_names(&repo).is_empty());
        repo.fsck();
        round_trip(&repo, WIPE);
    }
}

#[test]
fn restoring_on_a_full_disk() {
    // Without room the safety checkpoint fails; with a little, the large file does.
    for room in [0, 64 << 10] {
        let repo = with_work_to_restore();
        refused(&repo, repo.milestone(&["restore", "work"]).full_disk(room));
        repo.unchanged_by(|| repo.log());
        restore(&repo, "work");
        assert!(repo.bytes("large.bin") == noise(400_000));
    }
}

#[test]
fn restoring_a_snapshot_that_has_lost_an_object() {
    let repo = Repo::new();
    repo.write("a.txt", "fine\n").write("z.txt", "damaged\n").save("work");
    let blob = repo.rev("milestones/work:z.txt");
    repo.sh(WIPE);
    // Whether the snapshot wrote a pack or loose objects, leave them all loose.
    repo.sh(r#"for pack in .git/objects/pack/*.pack; do
        test -f "$pack" || continue
        mv "$pack" ../pack; rm -f "${pack%pack}"*; git unpack-objects -q <../pack
    done"#);
    repo.remove(format!(".git/objects/{}/{}", &blob[..2], &blob[2..]));
    repo.milestone(&["restore", "work"]).fails().err_has("cannot restore z.txt").err_has("the rest was restored");
    assert_eq!((repo.read("a.txt"), repo.exists("z.txt")), ("fine\n".into(), false));
}

#[test]
fn a_named_pipe_in_place_of_a_rule_file_hangs_nothing() {
    for name in [".gitattributes", ".gitignore", ".milestone.toml"] {
        let repo = Repo::new();
        repo.save("x");
        repo.write("a.txt", "edited\n").sh(&format!("mkfifo {name}"));
        for command in every_command(&repo) {
            command.fails().err_has(name);
        }
    }
    let repo = Repo::new();
    repo.sh("mkfifo .worktreeinclude; git session-worktree add piped");
    repo.write(".gitattributes", "*.txt text\n").save("x");
    repo.write("dir/c.txt", "edited\r\n").sh("mkfifo dir/.gitattributes");
    for line in ["save", "restore x"] {
        repo.script(&format!("git milestone {line}")).fails().err_has("dir/.gitattributes is a named pipe");
    }
    // What hooks take must go on, or a `git clean` would find the files unprotected.
    repo.milestone(&["checkpoint"]).ok();
    repo.remove("dir/.gitattributes").save("after");
    assert_tree_matches_git(&repo, "after");
}

#[test]
fn the_git_directory_of_a_worktree_that_is_gone_says_so() {
    let repo = Repo::new();
    std::fs::remove_dir_all(repo.worktree("side").root).unwrap();
    repo.milestone(&["log"]).cwd(".git/worktrees/side").fails().err_has("side is gone");
}
