//! Forgetting a file, and forgetting a session's words.

use serde_json::{Value, json};

use super::common::*;
use crate::support::{Repo, text};

/// Forgets a path that must be stored until then, and gone from the disk afterwards.
#[track_caller]
fn forget_for_good(repo: &Repo, path: &str) -> Value {
    repo.sh("git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD .git/AUTO_MERGE");
    collect_garbage(repo);
    let planned = repo.milestone(&["forget", "--dry-run", "--", path]).json();
    collect_garbage(repo);
    assert!(is_stored(repo, SECRET));
    let before = ids(repo);
    let forgotten = repo.unchanged_by(|| repo.milestone(&["forget", "--", path]).json());
    assert_eq!(forgotten["checkpoints"], planned["checkpoints"]);
    collect_garbage(repo);
    assert!(!is_stored(repo, SECRET));
    assert_eq!(ids(repo), before);
    repo.fsck();
    forgotten
}

#[test]
fn a_secret_leaves_every_worktrees_checkpoints_and_the_rest_stays() {
    let repo = Repo::new();
    let before = repo.checkpoint();
    repo.write("dir/key.pem", SECRET);
    let all = checkpoints(&repo, 3);
    let side = repo.worktree("side");
    side.write("dir/key.pem", format!("other {SECRET}")).checkpoint();
    prune(&repo);
    repo.remove("dir/key.pem");
    side.remove("dir/key.pem");
    let forgotten = forget_for_good(&repo, "dir/key.pem");
    assert_eq!((&forgotten["checkpoints"], &forgotten["paths"]), (&json!(4), &json!(["dir/key.pem"])));
    assert_eq!((&forgotten["in_git"], &forgotten["saved_again"]), (&json!(false), &json!([])));

    // These checkpoints no longer know the file, so they must not delete it.
    repo.write("dir/key.pem", "a new key");
    restore(&repo, &all[1]);
    assert_eq!((repo.read("a.txt"), repo.read("dir/key.pem")), ("1".into(), "a new key".into()));
    restore(&repo, &before);
    assert!(!repo.exists("dir/key.pem"));
}

#[test]
fn a_secret_leaves_every_part_of_a_record() {
    let put_there = [
        "echo $S >key; git add key; rm key; git milestone checkpoint; git reset -q",
        "echo $S >key; git add -N key; git milestone checkpoint; git reset -q; rm key",
        "echo '* text eol=crlf' >.gitattributes; printf '%s\\r\\n' $S >key; git milestone checkpoint; rm key",
        "echo key >.git/info/exclude; echo $S >key; git clean -qfdx",
        "echo $S >key; git add key; git commit -qm Oops; git reset -q --hard HEAD~",
        "git switch -qc side; echo $S 1 >key; git add key; git commit -qm One; git switch -qc other main
         echo $S 2 >key; git add key; git commit -qm Two; git rebase side || git milestone checkpoint
         git rebase --abort; git switch -q main; git branch -qD side other",
        "echo $S >key; echo theirs >a.txt; git add .; git commit -qm Mail; git format-patch -1 --stdout >../mail
         git reset -q --hard HEAD~; echo ours >a.txt; git commit -qam Ours
         git am ../mail || git milestone checkpoint; git am --abort",
    ];
    for script in put_there {
        let repo = guarded();
        repo.script(script).env("S", SECRET).ok();
        eprintln!("{script}");
        forget_for_good(&repo, "key");
    }
}

#[test]
fn a_held_file_is_deleted() {
    let repo = with_held_file();
    assert_eq!(forget_for_good(&repo, "*.big")["held_files"], 1);
}

#[test]
fn a_commit_that_can_no_longer_come_back_is_named_and_never_half_restored() {
    let repo = guarded();
    let commit = repo.write("key", SECRET).commit("Oops");
    repo.sh("git reset -q --hard HEAD~");
    assert_eq!(forget_for_good(&repo, "key")["commits"], json!([commit]));
    repo.milestone(&["restore", "--head", ids(&repo).last().unwrap()]).fails().err_has("no longer in the repository");
    repo.fsck();
}

#[test]
fn milestones_that_hold_it_are_named_and_stay_whole() {
    let repo = Repo::new();
    let saved = repo.write("key", SECRET).state();
    repo.save("with-key");
    checkpoints(&repo, 1);
    repo.remove("key").save("without");
    let output = repo.milestone(&["forget", "--", "key"]).ok().err_has("Removed key from 1 checkpoint");
    output.err_has("still held by 1 milestone: with-key\n");
    collect_garbage(&repo);
    restore(&repo, "with-key");
    repo.assert_state(&saved);
    repo.remove("key").milestone(&["delete", "with-key"]).ok();
    assert_eq!(forget_for_good(&repo, "key")["milestones"], json!([]));
}

#[test]
fn history_that_only_a_milestone_keeps_is_mentioned() {
    let repo = Repo::new();
    repo.write("key", SECRET).commit("Oops");
    repo.checkpoint();
    repo.remove("key").commit("Remove it");
    repo.save("later");
    repo.sh("git reset -q --hard HEAD~2; git reflog expire --expire=now --all");
    repo.milestone(&["forget", "key"]).ok().err_has("git has it too");
}

#[test]
fn a_file_that_is_still_there_is_saved_again_whole_and_the_user_is_told() {
    let repo = Repo::new();
    repo.write("dir/key", SECRET).sh("touch -t 200101010000 dir/key");
    repo.checkpoint();
    let output = repo.milestone(&["forget", "key"]).cwd("dir").ok();
    output.err_has("will save dir/key again").err_lacks("git has it too");
    collect_garbage(&repo);
    let again = text(&repo.milestone(&["checkpoint"]).json()["oid"]);
    assert_eq!(repo.sh(&format!("git show {again}:files/dir/key")), SECRET);
    repo.write(".gitignore", "key\n").milestone(&["forget", "dir/key"]).ok().err_lacks("again");
}

#[test]
fn a_forgotten_tracked_file_is_left_alone_by_a_restore() {
    let repo = Repo::new();
    let id = repo.write("b.txt", SECRET).write("a.txt", "edit\n").checkpoint();
    repo.sh("git reset -q --hard");
    assert_eq!(forget_for_good(&repo, "b.txt")["in_git"], true);
    restore(&repo, &id);
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt");
}

#[test]
fn a_directory_goes_as_one_and_lost_ignore_rules_delete_nothing() {
    let repo = Repo::new();
    repo.write("dump/1", SECRET)
        .write("dump/deep/2", "2")
        .write("dir/.gitignore", "local\n")
        .write("dir/local", "mine");
    let id = repo.checkpoint();
    repo.remove("dump").remove("dir/.gitignore");
    assert_eq!(forget_for_good(&repo, "dump")["paths"], json!(["dump"]));
    repo.milestone(&["forget", "dir/.gitignore"]).ok();
    restore(&repo, &id);
    assert_eq!(repo.read("dir/local"), "mine");
}

#[test]
fn a_path_that_names_nothing_is_an_error() {
    let repo = Repo::new();
    repo.write("key", SECRET).checkpoint();
    let root = repo.rev("refs/milestones-timeline");
    repo.milestone(&["forget", "--", "kye"]).fails().err_has("no snapshot holds kye");
    repo.milestone(&["forget", "--", ""]).fails();
    repo.milestone(&["forget", "--", "../outside"]).fails();
    repo.milestone(&["forget", "--session", "nobody"]).fails();
    repo.milestone(&["forget"]).exits(2);
    repo.milestone(&["forget", "--session", "a", "--", "key"]).exits(2);
    assert_eq!(repo.rev("refs/milestones-timeline"), root);
}

#[test]
fn a_sessions_words_go_and_its_files_stay() {
    let repo = Repo::new();
    let all = checkpoints(&repo, 2);
    edit_records(&repo, |meta| {
        let is_first = meta["id"].as_str() == Some(&all[0]);
        let (session, words) = if is_first { ("chat", SECRET) } else { ("other", "harmless") };
        meta.extend(toml::toml! {
            kind = "prompt"
            session = (session)
            message = (words)
            details = { prompt = (words) }
        });
    });
    repo.save_state("chat", &json!({"user_task": SECRET, "messages": [{"role": "user", "content": SECRET}]}));
    repo.milestone(&["save", "with-conversation", "--session", "chat"]).ok();
    repo.sessions(&["state", "show", "--at", "with-conversation"]).ok().out_has(SECRET);

    repo.milestone(&["forget", "--session", "chat", "--dry-run"]).ok();
    repo.milestone(&["log"]).ok().out_has(SECRET);
    assert_eq!(repo.milestone(&["forget", "--session", "chat"]).json()["checkpoints"], 1);
    collect_garbage(&repo);
    assert!(!is_stored(&repo, SECRET));
    repo.milestone(&["log"]).ok().out_has("harmless");
    restore(&repo, &all[0]);
    assert_eq!(repo.read("a.txt"), "0");
}

#[test]
fn a_session_whose_commits_were_forgotten_resumes_with_its_other_files() {
    let repo = Repo::new();
    let path = repo.git(&["session-worktree", "add", "s"]).text();
    let session = Repo::at(repo.sandbox.clone(), path.into());
    session.write("secret", "hunter2").write("kept", "work").commit("Both");
    repo.sh("git session-worktree remove s; git milestone forget -- secret; git gc -q --prune=now");
    repo.git(&["session-worktree", "resume", "s"]).ok().err_has("comes back as uncommitted changes");
    assert_eq!(session.sh("git status --short"), "A  kept");
}
