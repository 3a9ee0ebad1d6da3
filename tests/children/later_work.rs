//! A child that comes back keeps what was done in its place meanwhile.

use super::family::with_work;
use crate::agents::agent::Agent;

#[test]
fn in_a_submodule_that_an_agent_moved() {
    let repo = with_work();
    Agent::new(&repo, "one").turn("Move it", "git mv lib moved");
    repo.sh("git -C moved switch -q topic -f; git -C moved commit -q --allow-empty -m Mine; echo mine >moved/b.txt");
    repo.rewind(&["--prompts", "1", "--files-only"]).ok();
    assert_eq!(
        repo.sh("git -C lib log -1 --format=%s topic; cat lib/b.txt; git -C lib/deep status -s new.txt"),
        "Mine\nmine\n?? new.txt"
    );
}

#[test]
fn in_a_submodule_that_git_moved() {
    let repo = with_work();
    repo.sh("git mv lib moved");
    repo.write("moved/b.txt", "mine\n").rewind(&["--undo"]).ok();
    assert_eq!(repo.sh("git status >/dev/null; test ! -e moved; cat lib/b.txt"), "mine");
}

#[test]
fn where_a_submodule_was() {
    for way_back in ["--undo", "1"] {
        let repo = with_work();
        repo.sh("git submodule -q deinit -f lib; echo mine >lib/a.txt");
        repo.rewind(&[way_back]).ok().says("lib/a.txt (it was written after the repository went)");
        assert_eq!(repo.sh("cat lib/a.txt lib/new.txt; git rewind --redo; cat lib/a.txt"), "mine\nnew lib\nmine");
    }
}

#[test]
fn where_an_agent_deleted_only_the_git_directory() {
    for child in ["nested", "vendor/tool"] {
        let repo = with_work();
        Agent::new(&repo, "one").turn("Go", &format!("echo bad >{child}/b.txt; rm -rf {child}/.git"));
        repo.sh(&format!("cd {child}; echo mine >a.txt; echo mine >added.txt"));
        repo.rewind(&["--prompts", "1", "--files-only"]).ok().says("added.txt (it was written after");
        assert_eq!(repo.sh(&format!("cd {child}; test -d .git; cat a.txt added.txt b.txt")), "mine\nmine\nb");
    }
}

#[test]
fn a_reflog_that_grew_after_the_copy_names_no_missing_commit() {
    let repo = with_work();
    repo.sh("git milestone save whole; GIT_MILESTONE_GUARD=0 git -C nested commit -qam Unseen; rm -rf nested");
    repo.sh("git milestone restore whole; git -C nested fsck --no-dangling");
}
