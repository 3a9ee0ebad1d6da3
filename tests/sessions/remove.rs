use super::common::{RECORDS, with_ignores};
use crate::support::{Repo, text};

const EVERY_KIND_OF_WORK: &str = r"
    echo one >one.txt; git add .; git commit -qm One
    echo staged >a.txt; git add a.txt; printf 'disk\r\n' >a.txt; rm b.txt; chmod +x dir/c.txt
    echo new >new.txt; ln -s new.txt link; echo later >later.txt; git add -N later.txt
    echo KEY=hush >.env; chmod 600 .env";

/// Removes a session, collects garbage, resumes it, and expects everything as it was.
fn round_trip(repo: &Repo, session: &Repo, id: &str) {
    let before = session.state();
    repo.sessions(&["remove", id]).ok().err_has(&format!("resume {id}"));
    assert!(!session.root.exists());
    assert_eq!((repo.branches(), repo.worktree_count()), (vec!["main".to_owned()], 1));
    repo.collect_garbage();
    assert_eq!(repo.sessions(&["resume", id]).text(), session.root.to_str().unwrap());
    session.assert_state(&before);
    repo.fsck();
}

#[test]
fn everything_comes_back_after_garbage_collection_again_and_again() {
    let repo = with_ignores();
    let session = repo.add(&["work"]);
    session.sh(EVERY_KIND_OF_WORK);
    let earlier = session.checkpoint();
    repo.write("main.txt", "moved on\n").commit("Main");
    round_trip(&repo, &session, "work");
    assert_eq!(session.sh("find .env -perm 600"), ".env");
    assert!(session.log().iter().any(|record| record["id"] == earlier));
    session.sh("git switch -q --detach; git commit -qm Detached; echo more >>.env");
    round_trip(&repo, &session, "work");
}

#[test]
fn a_stopped_rebase_can_be_finished_after_a_resume() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    session.write("a.txt", "session\n").commit("First");
    session.write("b.txt", "second\n").commit("Second");
    repo.write("a.txt", "main\n").commit("Main");
    session.git(&["rebase", "main"]).exits(1);
    round_trip(&repo, &session, "work");
    session.sh("echo both >a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue");
    assert_eq!(session.sh("git branch --show-current; git log -3 --format=%s"), "session/work\nSecond\nFirst\nMain");
}

#[test]
fn commits_survive_the_deletion_of_a_pushed_branch_and_an_amended_base() {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    let log = session.sh("git update-ref refs/remotes/origin/work HEAD; git log");
    repo.sh(
        "git session-worktree remove work; git update-ref -d refs/remotes/origin/work; git commit -q --amend -m Other",
    );
    repo.collect_garbage();
    assert_eq!(repo.add(&["work"]).sh("git update-ref refs/remotes/origin/work HEAD; git log"), log);
}

#[test]
fn large_ignored_files_are_named_and_large_untracked_ones_are_kept() {
    let repo = with_ignores();
    repo.sandbox.settings("session.ignored_max_file_size = 100\ncheckpoint.max_file_size = 100");
    let session = repo.add(&["work"]);
    session.write("big.log", "x".repeat(200)).write("big.bin", "y".repeat(200));
    repo.sessions(&["remove", "work"]).ok().err_has("big.log").err_lacks("big.bin");
    assert_eq!(repo.add(&["work"]).read("big.bin"), "y".repeat(200));
}

#[test]
fn a_symlink_to_the_outside_is_not_followed() {
    let repo = with_ignores();
    let outside = repo.sandbox.dir("outside");
    outside.write("precious", "keep");
    let session = repo.add(&["work"]);
    session.sh("ln -s ../outside link; ln -s ../outside x.log; mkdir node_modules; ln -s ../../outside node_modules/p");
    round_trip(&repo, &session, "work");
    session.sh(r#"cd ..; rm -r "$OLDPWD"; ln -s outside "$OLDPWD""#);
    repo.sessions(&["remove", "work"]).ok();
    assert_eq!(outside.sh("ls -A; cat precious"), "precious\nkeep");
}

#[test]
fn a_branch_that_we_did_not_create_is_never_deleted_or_moved() {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    let tip = session.sh("git branch -m feature; git branch session/work main; git rev-parse HEAD");
    assert_eq!(repo.session("work")["branch"], "feature");
    repo.sessions(&["remove", "work"]).ok();
    assert_eq!(repo.branches(), ["feature", "main", "session/work"]);
    assert_eq!(repo.add(&["work"]).sh("git branch --show-current"), "feature");

    repo.sh("git session-worktree remove work; git branch -f feature main");
    repo.sessions(&["resume", "work"]).ok().err_has("session/work-2");
    assert_eq!([session.rev("HEAD"), repo.rev("feature")], [tip, repo.rev("main")]);
}

#[test]
fn a_worktree_that_git_refuses_is_removed_and_comes_back() {
    for damage in ["git worktree lock .", "rm .git", "echo nonsense >.git", r#"rm -r "$(git rev-parse --git-dir)""#] {
        let repo = Repo::new();
        let session = repo.add_with_commit("work");
        let before = session.write("a.txt", "edit\n").state();
        session.sh(damage);
        repo.sessions(&["remove", "work"]).ok();
        assert!(!session.root.exists() && repo.worktree_count() == 1, "{damage}");
        repo.add(&["work"]).assert_state(&before);
    }
}

#[test]
fn a_directory_deleted_by_hand_comes_back_as_last_seen() {
    for forget in ["true", "git worktree prune", "git worktree prune; git branch -D session/work"] {
        let repo = Repo::new();
        let session = repo.add_with_commit("work");
        session.write("a.txt", "edit\n").checkpoint();
        let before = session.state();
        repo.remove(&session.root).sh(forget);
        assert_eq!(repo.session("work")["worktree"], "missing");
        assert_eq!(repo.sessions(&["resume"]).text(), session.root.to_str().unwrap());
        session.assert_files(&before);
        assert_eq!(session.rev("HEAD"), before.head, "{forget}");
    }
}

#[test]
fn what_was_staged_outlives_its_directory() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    session.sh("echo staged >new.txt; git add new.txt");
    repo.remove(&session.root).sessions(&["remove", "work"]).ok();
    repo.collect_garbage();
    assert_eq!(repo.add(&["work"]).sh("git status --porcelain; cat new.txt"), "A  new.txt\nstaged");
}

#[test]
fn whatever_took_the_path_is_left_alone() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    repo.remove(&session.root).sh(r#"git worktree prune; git worktree add -q --detach "$PWD.work""#);
    session.write("theirs.txt", "theirs");
    repo.sessions(&["remove", "work"]).ok();
    repo.sessions(&["resume", "work"]).fails().err_has("something else");
    assert_eq!(session.sh("git status --porcelain"), "?? theirs.txt");
}

#[test]
fn a_moved_worktree_is_found_and_can_remove_itself() {
    let repo = Repo::new();
    repo.add_with_commit("work");
    repo.add(&["other"]);
    repo.sh(r#"git worktree move "$PWD.work" ../moved"#);
    let moved = repo.sandbox.dir("moved");
    moved.sessions(&["remove", "work", "other"]).cwd("dir").ok().err_has("cd ");
    assert_eq!(repo.worktree_count(), 1);
    assert_eq!(repo.add(&["work"]).root, moved.root);
}

#[test]
fn nested_repositories_come_back_and_a_nested_worktree_stops_the_removal() {
    let repo = with_ignores();
    let session = repo.add(&["work"]);
    session.sh("for at in nested node_modules/p; do git init -q $at; echo $at >$at/f; git -C $at add f; git -C $at commit -qm $at; done");
    round_trip(&repo, &session, "work");
    assert_eq!(
        session.sh("git -C nested log --format=%s; git -C node_modules/p log --format=%s"),
        "nested\nnode_modules/p"
    );
    session.sh("git worktree add -q --detach inner");
    session.unchanged_by(|| repo.sessions(&["remove", "work"]).fails().err_has("inner"));
}

#[test]
fn unreadable_files_and_read_only_directories_come_back() {
    let repo = Repo::new();
    repo.sh("chmod 777 ..");
    let repo = repo.give_away();
    let session = repo.add(&["work"]);
    session.sh("echo hidden >locked; chmod 0 locked; mkdir fixed; echo kept >fixed/f; chmod 555 fixed");
    repo.sessions(&["remove", "work"]).ok().err_lacks("warning");
    assert_eq!(repo.add(&["work"]).sh("chmod 600 locked; cat locked fixed/f"), "hidden\nkept");
}

#[test]
fn an_archive_stays_private_and_purging_deletes_it() {
    let repo = with_ignores();
    let session = repo.add(&["work"]);
    let secret = session.sh("echo KEY=hush >.env; git hash-object .env");
    let archive = text(&repo.sessions(&["remove", "work"]).json()[0]["archive"]);
    repo.milestone(&["name", &archive, "kept"]).ok();
    repo.sh("git init -q --bare ../remote; git push -q --mirror ../remote; git milestone delete kept");
    repo.git(&["-C", "../remote", "cat-file", "-e", &secret]).exits(1);
    repo.git(&["cat-file", "-e", &secret]).ok();
    repo.sessions(&["remove", "--purge", "work"]).ok();
    repo.collect_garbage();
    repo.git(&["cat-file", "-e", &secret]).exits(1);
    repo.assert_no_session();
    assert!(!repo.exists(format!("{RECORDS}/work")));
}

#[test]
fn an_unknown_id_removes_nothing_and_a_shared_checkout_is_never_touched() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    repo.sessions(&["remove", "work", "nope"]).fails();
    assert!(session.exists("a.txt"));
    repo.add(&["shared", "--no-worktree"]).write("a.txt", "edit\n");
    repo.unchanged_by(|| repo.sessions(&["remove", "shared"]).ok());
    assert_eq!(repo.session("shared")["completed"], true);
}

#[test]
fn a_rewind_after_a_resume_goes_to_the_step_before_the_removal() {
    let repo = with_ignores();
    let session = repo.add(&["work"]);
    session.write(".env", "KEY").write("a.txt", "first\n").checkpoint();
    session.write("a.txt", "second\n");
    round_trip(&repo, &session, "work");
    session.rewind(&[]).ok();
    assert_eq!(session.sh("cat a.txt .env"), "first\nKEY");
    repo.remove(&session.root);
    assert_eq!(repo.add(&["work"]).sh("cat a.txt .env"), "first\nKEY");
}

#[test]
fn an_archive_outlasts_the_strictest_retention() {
    let repo = with_ignores();
    let session = repo.add(&["work"]);
    session.sh(EVERY_KIND_OF_WORK);
    let before = session.state();
    let routine = session.checkpoint();
    repo.sh("git session-worktree complete work; git session-worktree remove work");
    repo.sandbox.settings("[retention]\nmax_size = 1\nkeep_all_days = 0\nkeep_hourly_days = 0\nkeep_days = 0");
    repo.milestone(&["prune"]).ok();
    repo.milestone(&["show", &routine]).fails();
    repo.collect_garbage();
    repo.add(&["work"]).assert_state(&before);
}

#[test]
fn purging_unmerged_work_says_how_to_get_its_files_until_gc() {
    let repo = Repo::new();
    repo.add(&["edited"]).write("notes.md", "edited");
    repo.add(&["archived"]).write("notes.md", "archived").commit("Notes");
    repo.add(&["untouched"]);
    repo.sessions(&["remove", "archived"]).ok();
    for id in ["edited", "archived"] {
        let said = repo.sessions(&["remove", "--purge", id]).ok().err_has("never merged").stderr;
        let command = said.split("its files: ").nth(1).unwrap().lines().next().unwrap();
        assert_eq!(repo.sh(&format!("{command}; tar -xOf {id}.tar notes.md")), id);
    }
    repo.sessions(&["remove", "--purge", "untouched"]).ok().err_lacks("never merged");
    repo.assert_no_session();
}
