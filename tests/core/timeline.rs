//! `git milestone checkpoint` and `log`.

use super::common::*;
use crate::support::{Repo, text};

#[track_caller]
fn logged(repo: &Repo, arguments: &[&str]) -> Vec<String> {
    column(&repo.milestone(&["log"]).args(arguments).json(), "id")
}

#[test]
fn a_checkpoint_is_unnamed_and_counts_against_the_record_before_it() {
    let repo = Repo::new();
    repo.write("a.txt", "edit\n").checkpoint();
    repo.write("new.txt", "1\n2\n");
    let checkpoint = repo.milestone(&["checkpoint", "-m", "Try this"]).json();
    assert_eq!(checkpoint["created"], true);
    assert_eq!(checkpoint["kind"], "checkpoint");
    assert_eq!(checkpoint["message"], "Try this");
    for field in ["name", "session"] {
        assert_eq!(checkpoint.get(field), Some(&serde_json::Value::Null));
    }
    assert_eq!(counts(&checkpoint), [1, 2, 0]);
}

#[test]
fn a_checkpoint_does_nothing_when_nothing_changed() {
    let repo = Repo::new();
    let id = repo.write("a.txt", "edit\n").checkpoint();
    let timeline = repo.rev("refs/milestones-timeline");
    repo.sh("touch a.txt b.txt; git status; echo '*.o' >>.git/info/exclude; echo built >x.o");
    let again = repo.milestone(&["checkpoint"]).json();
    assert_eq!(again["created"], false);
    assert_eq!(again["id"], id);
    assert_eq!(repo.rev("refs/milestones-timeline"), timeline);
}

#[test]
fn every_kind_of_change_makes_a_checkpoint() {
    let repo = Repo::new();
    repo.checkpoint();
    for change in [
        "echo edit >a.txt",
        "git add a.txt",
        "git commit -qm Next",
        "chmod +x b.txt",
        ": >empty",
        "git add -N empty",
        "git switch -qc side",
        "rm dir/c.txt",
    ] {
        repo.sh(change);
        assert_eq!(repo.milestone(&["checkpoint"]).json()["created"], true, "{change}");
    }
}

#[test]
fn log_shows_checkpoints_and_milestones_newest_first() {
    let repo = Repo::new();
    assert!(repo.log().is_empty());
    let first = repo.write("a.txt", "1\n").checkpoint();
    let second = text(&repo.write("a.txt", "2\n").save("named")["id"]);
    repo.sh("git switch -qc feature; echo 3 >a.txt");
    let third = text(&repo.milestone(&["checkpoint", "-m", "Try this"]).json()["id"]);
    assert_eq!(logged(&repo, &[]), [&*third, &second, &first]);
    assert_eq!(logged(&repo, &["-n", "2"]), [&*third, &second]);
    assert!(logged(&repo, &["--guard"]).is_empty());

    let log = repo.milestone(&["log"]).ok().out_lacks("\x1b");
    let log = log.out_has("named").out_has("Try this").out_has("feature").out_has("main");
    assert!([third, second, first].map(|id| log.stdout.find(&id[..7]).unwrap()).is_sorted());
}

#[test]
fn log_filters_by_session() {
    let repo = Repo::new();
    repo.sh("for id in ours theirs; do git session-worktree add --no-worktree $id; done");
    let ids = ["ours", "theirs"].map(|name| text(&repo.milestone(&["save", name, "--session", name]).json()["id"]));
    assert_eq!(logged(&repo, &["--session", "ours"]), ids[..1]);
}

#[test]
fn log_with_paths_shows_the_snapshots_in_which_they_changed() {
    let repo = Repo::new();
    let created = repo.write("dir/notes.md", "one\n").checkpoint();
    repo.write("a.txt", "other\n").checkpoint();
    let edited = repo.write("dir/notes.md", "two\n").checkpoint();
    let deleted = repo.remove("dir/notes.md").checkpoint();
    repo.write("a.txt", "another\n").checkpoint();
    let expected = [deleted, edited, created];
    for pathspec in ["dir/notes.md", "dir", "*.md", ":(icase)DIR/NOTES.MD", ":!a.txt"] {
        assert_eq!(logged(&repo, &["--", pathspec]), expected, "{pathspec}");
    }
    assert_eq!(logged(&repo, &["-n", "1", "--", "dir"]), expected[..1]);
    let from_inside = repo.milestone(&["log", "--", "notes.md"]).cwd("dir").json();
    assert_eq!(column(&from_inside, "id"), expected);
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    let repo = Repo::new();
    let message = "red \x1b[31m and \x07 bell";
    assert_eq!(repo.milestone(&["save", "work", "-m", message]).json()["message"], message);
    for arguments in [&["log"][..], &["list"], &["show", "work"]] {
        repo.milestone(arguments).ok().out_lacks("\x1b").out_lacks("\x07");
    }
}

#[test]
fn each_worktree_rewinds_along_its_own_timeline() {
    let repo = Repo::new();
    let other = repo.worktree("other");
    for round in ["1", "2"] {
        repo.write("a.txt", format!("main {round}")).checkpoint();
        other.write("a.txt", format!("other {round}")).checkpoint();
    }
    assert_eq!((repo.log().len(), other.log().len()), (2, 2));
    assert_eq!(logged(&repo, &["--all"]).len(), 4);
    other.unchanged_by(|| repo.rewind(&[]).ok());
    assert_eq!(repo.read("a.txt"), "main 1");
    repo.unchanged_by(|| other.rewind(&[]).ok());
    assert_eq!(other.read("a.txt"), "other 1");
}

#[test]
fn a_milestone_restores_in_another_worktree() {
    let repo = Repo::new();
    let other = repo.worktree("other");
    repo.write("new.txt", "shared\n").save("work");
    repo.unchanged_by(|| restore(&other, "work"));
    assert_eq!(other.read("new.txt"), "shared\n");
    assert_eq!(other.state().branch, "refs/heads/other");
}

#[test]
fn a_new_worktree_with_an_old_name_starts_an_empty_timeline() {
    let repo = Repo::new();
    let id = repo.worktree("other").write("a.txt", "old life\n").checkpoint();
    repo.sh("git worktree remove --force ../other; git branch -qD other");
    let other = repo.worktree("other");
    assert!(other.log().is_empty());
    refused(&other, other.rewind(&[]));
    assert!(logged(&repo, &["--all"]).contains(&id));
}
