//! `git milestone save`, `list`, `show` and `init`.

use chrono::{DateTime, Utc};

use super::common::*;
use crate::support::{Repo, Sandbox, text};

#[test]
fn a_save_survives_reset_and_clean_and_its_restore_can_be_rewound() {
    let repo = Repo::new();
    repo.sh(MESS);
    let saved = repo.state();
    repo.milestone(&["save", "Before the refactor"]).ok().says("before-the-refactor");
    repo.sh(WIPE);
    let wiped = repo.state();
    restore(&repo, "before-the-refactor");
    repo.assert_state(&saved);
    repo.rewind(&[]).ok();
    repo.assert_state(&wiped);
}

#[test]
fn json_has_every_promised_field() {
    let repo = Repo::new();
    repo.write("a.txt", "one\ntwo\n");
    let start = Utc::now().timestamp();
    repo.git(&["session-worktree", "add", "--no-worktree", "agent-1"]).ok();
    let saved = repo.milestone(&["save", "first", "-m", "Why", "--session", "agent-1"]).json();
    let end = Utc::now().timestamp();
    let shown = repo.milestone(&["show", "first"]).json();
    let listed = repo.milestone(&["list"]).json();
    for snapshot in [&saved, &shown, &listed[0], &repo.log()[0]] {
        let id = text(&snapshot["id"]);
        assert!(id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit()), "{id}");
        assert_eq!(snapshot["id"], saved["id"]);
        assert_eq!(snapshot["oid"], repo.rev("refs/milestones/first"));
        assert_eq!(snapshot["name"], "first");
        assert_eq!(snapshot["kind"], "milestone");
        assert_eq!(snapshot["message"], "Why");
        assert_eq!(snapshot["session"], "agent-1");
        assert_eq!(snapshot["branch"], "main");
        assert_eq!(snapshot["head"], repo.rev("HEAD"));
        assert_eq!(snapshot["skipped"], serde_json::json!([]));
        assert!(snapshot.get("worktree").is_some());
        assert_eq!(counts(snapshot), [1, 2, 1]);
        let time = DateTime::parse_from_rfc3339(&text(&snapshot["timestamp"])).unwrap();
        assert!((start..=end).contains(&time.timestamp()), "{time}");
    }
}

#[test]
fn counts_are_against_head_and_then_against_the_previous_milestone() {
    let repo = Repo::new();
    repo.write("a.txt", "a\nmore\n").write("new.txt", "1\n2\n3\n").remove("b.txt");
    repo.checkpoint();
    assert_eq!(counts(&repo.save("first")), [3, 4, 1]);
    repo.write("new.txt", "1\n");
    repo.commit("Next");
    repo.checkpoint();
    repo.write("picture.bin", b"\0\x01\x02");
    assert_eq!(counts(&repo.save("second")), [2, 0, 2]);
    assert_eq!(counts(&repo.save("third")), [0, 0, 0]);
}

#[test]
fn a_milestone_is_an_ordinary_commit_on_top_of_head() {
    let repo = Repo::new();
    repo.sh(MESS);
    repo.write(".gitignore", "*.env\n").write("secret.env", "token\n");
    let id = text(&repo.save("work")["id"]);
    assert_tree_matches_git(&repo, "work");
    assert_eq!(repo.rev("milestones/work^"), repo.rev("HEAD"));
    assert_eq!(repo.sh("git show milestones/work:a.txt"), "unstaged");
    repo.git(&["log", "-1", "--format=%B", "milestones/work"]).ok().out_has(&id);
    repo.fsck();
}

#[test]
fn metadata_is_a_toml_note_with_a_version() {
    let repo = Repo::new();
    repo.git(&["session-worktree", "add", "--no-worktree", "say \"hi\""]).ok();
    repo.milestone(&["save", "work", "--session", "say \"hi\""]).ok();
    let note = repo.sh("git notes --ref milestones show refs/milestones/work");
    let table: toml::Table = note.parse().unwrap();
    assert!(table.keys().any(|key| key.contains("version")), "{note}");
    assert_eq!(table["session"].as_str(), Some("say \"hi\""));
}

#[test]
fn the_tree_follows_gits_rules_for_ignoring_and_modes() {
    let repo = Repo::new();
    repo.sh(r"
        printf '*.log\n!keep.log\n/build/\n' >.gitignore; echo '*.tmp' >dir/.gitignore
        echo local >>.git/info/exclude
        mkdir -p ~/.config/git build dir/build hollow; echo global >~/.config/git/ignore
        for f in x.log keep.log forced.log build/o dir/build/o x.tmp dir/x.tmp local global \
            dir.txt dir-x dir0; do echo $f >$f; done
        git add -f forced.log; echo later >forced.log
        git config core.fileMode false; chmod +x a.txt dir.txt
        git update-index --chmod=+x b.txt; echo edit >b.txt
        mkfifo pipe
    ");
    repo.save("work");
    assert_tree_matches_git(&repo, "work");
}

#[test]
fn saves_of_one_state_are_different_commits() {
    let repo = Repo::new();
    let save = |name| repo.milestone(&["save", name, "-m", "Same"]).json();
    let (one, two) = (save("one"), save("two"));
    assert_ne!(one["oid"], two["oid"]);
    assert_ne!(one["id"], two["id"]);
}

#[test]
fn saving_from_a_subdirectory_saves_the_whole_worktree() {
    let repo = Repo::new();
    repo.sh(MESS);
    let saved = repo.state();
    repo.milestone(&["save", "work"]).cwd("dir").ok();
    repo.sh(WIPE);
    repo.milestone(&["restore", "work"]).cwd("dir").ok();
    repo.assert_state(&saved);
}

#[test]
fn everything_works_before_the_first_commit() {
    let repo = Repo::unborn();
    repo.save("nothing");
    repo.sh("echo one >staged; git add staged; echo two >untracked");
    assert_eq!(counts(&repo.save("first")), [2, 2, 0]);
    assert_eq!(repo.sh("git rev-list --count milestones/first"), "1");
    round_trip(&repo, "git rm -qf staged; rm untracked");
}

#[test]
fn list_shows_twenty_milestones_newest_first_and_no_checkpoints() {
    let repo = Repo::new();
    assert!(milestone_names(&repo).is_empty());
    let mut names: Vec<_> = (0..22).map(|n| format!("m{}", n * 7 % 22)).collect();
    for name in &names {
        repo.save(name);
    }
    repo.write("a.txt", "edit\n").checkpoint();
    names.reverse();
    assert_eq!(milestone_names(&repo), names[..20]);
    assert_eq!(column(&repo.milestone(&["list", "-n", "2"]).json(), "name"), names[..2]);
    assert_eq!(column(&repo.milestone(&["list", "-n", "99"]).json(), "name"), names);
    repo.milestone(&["list", "-n", "1"]).ok().out_has(&names[0]).out_lacks(&names[1]);
}

#[test]
fn show_describes_a_snapshot_and_its_files() {
    let repo = Repo::new();
    repo.write("a.txt", "edit\n");
    let id = text(&repo.save("Before the refactor")["id"]);
    let shown = repo.milestone(&["show", &id]).ok();
    shown.out_has(&id[..7]).out_has("Before the refactor").out_has("main").out_has("a.txt");
}

#[test]
fn init_creates_a_repository_only_where_there_is_none() {
    let sandbox = Sandbox::new();
    sandbox.dir(".").milestone(&["init", "fresh"]).ok();
    let repo = sandbox.dir("fresh");
    assert_eq!(repo.git_dir(), repo.path(".git"));
    repo.seed();
    repo.save("first");
    repo.unchanged_by(|| repo.milestone(&["init"]).cwd("dir").ok());
    assert_eq!(milestone_names(&repo), ["first"]);
}
