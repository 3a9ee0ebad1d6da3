//! Milestones that no honest git would make.

use super::common::{Team, contents, has_object, names, save};
use crate::support::Repo;

fn object(repo: &Repo, kind: &str, content: impl AsRef<[u8]>) -> String {
    repo.git(&["hash-object", "-w", "--literally", "--stdin", "-t", kind]).stdin(content).text()
}

fn tree(repo: &Repo, entries: &[(&str, &str, &str)]) -> String {
    let mut content = Vec::new();
    for (mode, name, oid) in entries {
        content.extend(format!("{mode} {name}\0").bytes());
        content.extend((0..oid.len()).step_by(2).map(|at| u8::from_str_radix(&oid[at..at + 2], 16).unwrap()));
    }
    object(repo, "tree", content)
}

fn commit(repo: &Repo, tree: &str, parent: Option<&str>, message: &str) -> String {
    let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
    let who = "T <t@example.invalid> 1700000000 +0000";
    object(repo, "commit", format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{message}\n"))
}

fn publish(server: &Repo, name: &str, oid: &str) {
    server.write(format!("refs/milestones/{name}"), format!("{oid}\n"));
}

fn annotate(server: &Repo, commit: &str, note: &str) {
    server.git(&["notes", "--ref=milestones", "add", "-f", "-F", "-", commit]).stdin(note).ok();
}

fn note_with(fields: &str) -> String {
    format!("id = \"0123456789ab\"\nfiles_changed = 1\ninsertions = 1\ndeletions = 0\n{fields}\n")
}

#[test]
fn unsafe_trees_are_refused_and_nothing_of_them_is_kept() {
    let team = Team::new();
    let (server, victim) = (&team.server, team.member("victim"));
    victim.git(&["config", "core.ignoreCase", "true"]).ok();
    let (payload, link) = (object(server, "blob", "payload\n"), object(server, "blob", "../outside"));
    let inner = tree(server, &[("100644", "config", &payload)]);
    let spellings = [
        "..",
        ".",
        ".git",
        ".GIT",
        ".git ",
        ".git.",
        "git~1",
        ".g\u{200c}it",
        ".git::$INDEX_ALLOCATION",
        "a\\.git",
        "../x",
        "/x",
    ];
    let mut trees: Vec<String> = spellings.iter().map(|name| tree(server, &[("40000", name, &inner)])).collect();
    let hidden = trees[2].clone();
    trees.extend([
        tree(server, &[("40000", "deep", &hidden)]),
        tree(server, &[("100644", ".git", &payload)]),
        tree(server, &[("120000", ".gitmodules", &link)]),
        tree(server, &[("120000", "a", &link), ("40000", "a", &inner)]),
        tree(server, &[("120000", "A", &link), ("40000", "a", &inner)]),
        tree(server, &[("120000", "a", &link), ("100644", "a/config", &payload)]),
    ]);
    let mut commits: Vec<String> = trees.iter().map(|tree| commit(server, tree, None, "Bad")).collect();
    commits.push(commit(server, &inner, Some(&commits[2]), "Bad parent"));
    commits.push(commit(server, &inner, None, &"long ".repeat(300_000)));
    commits.push(inner.clone());
    for (number, oid) in commits.iter().enumerate() {
        publish(server, &format!("bad-{number}"), oid);
    }
    let before = contents(&victim);
    server.git(&["bundle", "create", "-q", "../bad.bundle", "--all"]).ok();
    for command in [&["fetch", "--json"][..], &["import", "../bad.bundle", "--json"]] {
        let report = victim.unchanged_by(|| victim.milestone(command).fails().err_has("unsafe path .git").json());
        let statuses = report["milestones"].as_array().unwrap().iter().map(|one| &one["status"]);
        assert_eq!(statuses.filter(|status| *status == "refused").count(), commits.len(), "{report:#}");
        assert_eq!(contents(&victim), before);
    }

    let honest = team.member("honest");
    save(&honest, "good", "fine\n");
    honest.milestone(&["push"]).ok();
    victim.milestone(&["fetch"]).fails().err_has("Fetched 1 milestone");
    assert_eq!(names(&victim), ["good"]);
    assert!(!has_object(&victim, &payload));
    victim.fsck();
}

#[test]
fn a_small_tree_that_stands_for_billions_of_paths_is_refused() {
    let team = Team::new();
    let (server, victim) = (&team.server, team.member("victim"));
    let (mut mode, mut oid) = ("100644", object(server, "blob", "x"));
    for _ in 0..10 {
        let entries = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"].map(|name| (mode, name, oid.as_str()));
        (mode, oid) = ("40000", tree(server, &entries));
    }
    publish(server, "bomb", &commit(server, &oid, None, "Bomb"));
    let deep = format!(
        "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a.txt),{}file; git write-tree",
        "d/".repeat(300)
    );
    publish(server, "deep", &commit(server, &server.sh(&deep), None, "Deep"));
    victim.milestone(&["fetch"]).fails().err_has("over 5000000 paths").err_has("directories deep");
    assert!(names(&victim).is_empty());
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let team = Team::new();
    let (server, victim) = (&team.server, team.member("victim"));
    let blob = object(server, "blob", "x\n");
    let message = "subject \x1b]0;title\x07\n\nbody \x1b[2J \u{9b}2J \u{202e} \r back";
    let oid = commit(server, &tree(server, &[("100644", "file\x1b[2J\u{9b}", &blob)]), None, message);
    publish(server, "Odd\u{9b}2J\u{202e}/$(name)", &oid);
    let fields =
        "version = 1\ntimestamp = \"2024-01-01T00:00:00Z\"\nsession = \"\\u001b[2J\"\nbranch = \"refs/heads/\\u009b\"";
    annotate(server, &oid, &note_with(fields));
    let name = "odd-2j-name";
    for command in [
        &["fetch"][..],
        &["list"],
        &["show", name],
        &["diff", name, "--stat"],
        &["restore", name, "--dry-run"],
        &["restore", name, "--head"],
        &["log"],
        &["delete", name],
    ] {
        let output = victim.milestone(command).ok();
        assert!(!output.both().contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']), "{output}");
    }
}

#[test]
fn a_note_cannot_make_a_restore_move_a_tag_or_break_the_list() {
    let team = Team::new();
    let (server, victim) = (&team.server, team.member("victim"));
    victim.git(&["tag", "release"]).ok();
    let files = server.rev("HEAD^{tree}");
    let parent = commit(server, &files, None, "Elsewhere");
    let time = "timestamp = \"2024-01-01T00:00:00Z\"";
    for (name, note) in [
        ("tag", note_with(&format!("version = 1\n{time}\nbranch = \"refs/tags/release\""))),
        ("far", note_with("version = 1\ntimestamp = \"+262142-12-31T23:59:59-23:59\"")),
        ("garbage", "not = = toml".to_owned()),
        ("huge", note_with(&format!("version = 1\n{time}\nsession = \"{}\"", "x".repeat(100_000)))),
        ("newer", note_with(&format!("version = 2\n{time}"))),
    ] {
        let oid = commit(server, &files, Some(&parent), name);
        publish(server, name, &oid);
        annotate(server, &oid, &note);
    }
    victim.milestone(&["fetch"]).fails().err_has("\"newer\": its note has format version 2").err_has("upgrade");
    assert_eq!(names(&victim), ["far", "garbage", "huge", "tag"]);
    assert_eq!(victim.milestone(&["list"]).lines().len(), 4);
    let release = victim.rev("release");
    victim.milestone(&["restore", "tag", "--head"]).ok();
    assert_eq!((victim.rev("release"), victim.rev("HEAD")), (release, parent));
}

#[test]
fn a_milestone_cannot_pose_as_one_of_our_records_or_change_our_notes() {
    let team = Team::new();
    let (server, victim) = (&team.server, team.member("victim"));
    let ours = save(&victim, "ours", "ours\n");
    victim.milestone(&["push"]).ok();
    let shown = victim.milestone(&["show", "ours"]).json();
    let message = format!("Impostor\n\nMilestone-Record: {}", shown["id"].as_str().unwrap());
    publish(server, "impostor", &commit(server, &server.rev("HEAD^{tree}"), None, &message));
    annotate(server, &ours, &note_with("version = 1\ntimestamp = \"2001-01-01T00:00:00Z\""));
    victim.milestone(&["fetch"]).ok();
    assert_eq!(victim.milestone(&["show", shown["id"].as_str().unwrap()]).json(), shown);
    assert!(!super::common::note(&victim, &ours).contains("2001"));
    assert_eq!(victim.milestone(&["show", "impostor"]).json()["message"], "Impostor");
}

#[test]
fn a_record_that_a_mirror_fetch_brought_cannot_write_into_the_git_directory() {
    let team = Team::new();
    let (sender, victim) = (team.member("sender"), team.member("victim"));
    let id = sender.write("a.txt", "edited\n").checkpoint();
    sender.sh(r#"export GIT_INDEX_FILE=../index; git read-tree refs/milestones-timeline
        record=$(dirname "$(git ls-files '*/meta.toml')")
        git update-index --add --cacheinfo "100755,$(git rev-parse HEAD:a.txt),$record/operation/hooks/post-checkout"
        git update-ref refs/milestones-timeline "$(git write-tree)""#);
    victim.git(&["fetch", "-q", "../sender", "refs/milestones-timeline"]).ok();
    victim.git(&["update-ref", "refs/milestones-timeline", &sender.rev("refs/milestones-timeline")]).ok();
    victim.unchanged_by(|| victim.milestone(&["restore", &id]).fails().err_has("unsafe path hooks/post-checkout"));
    assert!(!victim.exists(".git/hooks/post-checkout"));
}
