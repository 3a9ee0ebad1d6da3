//! What a power cut or a failing disk leaves, and what `doctor --fix` makes of it.

use crate::support::{Repo, State, text};

struct Patient {
    repo: Repo,
    /// Ids and names, each with the state that restoring it gave.
    snapshots: Vec<(String, State)>,
}

impl Patient {
    fn new() -> Patient {
        let repo = Repo::new();
        repo.milestone(&["hooks", "install"]).ok();
        repo.write("a.txt", "first\n").write("notes/only-here", "in one milestone\n").save("first");
        let mut snapshots = vec![("first".to_owned(), repo.state())];
        repo.remove("notes").write("a.txt", "second\n");
        snapshots.push((repo.checkpoint(), repo.state()));
        repo.write("a.txt", "third\n").save("Second try");
        snapshots.push(("second-try".to_owned(), repo.state()));
        Patient { repo, snapshots }
    }

    /// Overwrites the loose object that a revision names.
    fn spoil(&self, revision: &str, content: Option<&str>) {
        let oid = self.repo.rev(revision);
        let path = format!(".git/objects/{}/{}", &oid[..2], &oid[2..]);
        self.repo.remove(&path);
        if let Some(content) = content {
            self.repo.write(path, content);
        }
    }

    /// The doctor names the trouble and changes nothing; `--fix` then leaves git and us in good order.
    fn cure(&self, diagnosis: &str) {
        let repo = &self.repo;
        let stored = || repo.sh("find .git/refs .git/objects -type f | sort | xargs cksum");
        let (before, files) = (stored(), repo.files());
        repo.milestone(&["doctor"]).fails().out_has(diagnosis).says("--fix");
        assert_eq!(stored(), before);
        repo.milestone(&["doctor", "--fix"]).ok().out_has("fixed");
        assert_eq!(repo.files(), files);
        repo.fsck();
        repo.sh("git log --all; git fetch -q . main:copy; git branch -qD copy; git gc -q --prune=now");
        repo.milestone(&["doctor"]).ok().out_lacks("fixed");
    }

    fn assert_all_restore(&self) {
        for (snapshot, state) in &self.snapshots {
            self.repo.milestone(&["restore", snapshot]).ok();
            self.repo.assert_state(state);
        }
        for name in ["milestones/first", "milestones/second-try"] {
            self.repo.git(&["notes", "--ref=milestones", "show", name]).ok().out_has("version = 1");
        }
    }
}

#[test]
fn a_healthy_repository_is_counted_and_left_alone() {
    let repo = Patient::new().repo;
    let refs = repo.git(&["for-each-ref"]).text();
    repo.unchanged_by(|| repo.milestone(&["doctor", "--fix"]).ok().out_has("3 snapshots").out_lacks("fixed"));
    assert_eq!(repo.git(&["for-each-ref"]).text(), refs);
}

#[test]
fn a_ref_that_a_power_cut_left_empty_comes_back() {
    let zeroes = "\0".repeat(41);
    for (name, content) in
        [("milestones-timeline", ""), ("milestones/first", zeroes.as_str()), ("notes/milestones", "")]
    {
        let patient = Patient::new();
        patient.repo.write(format!(".git/refs/{name}"), content);
        assert!(!patient.repo.git(&["fsck"]).run().status.success());
        patient.cure(name);
        patient.assert_all_restore();
    }
}

#[test]
fn the_timeline_is_found_again_when_its_ref_and_our_own_files_are_gone() {
    let patient = Patient::new();
    let log = patient.repo.log();
    patient.repo.git(&["repack", "-qad"]).ok();
    patient.repo.remove(".git/milestones").write(".git/refs/milestones-timeline", "");
    patient.cure("names no readable timeline");
    assert_eq!(patient.repo.log()[patient.repo.log().len() - log.len()..], log);
    patient.assert_all_restore();
}

#[test]
fn a_deleted_ref_is_put_back() {
    let patient = Patient::new();
    patient.repo.remove(".git/refs/milestones-timeline");
    patient.cure("was deleted");
    patient.assert_all_restore();
}

#[test]
fn a_mirror_fetch_that_deletes_or_replaces_the_ref_loses_nothing() {
    for has_own_timeline in [false, true] {
        let Patient { repo, snapshots } = Patient::new();
        repo.git(&["clone", "-q", "--no-local", ".", "../other"]).ok();
        if has_own_timeline {
            repo.sandbox.dir("other").write("theirs", "x").checkpoint();
        }
        let ours = repo.rev("refs/milestones-timeline");
        repo.git(&["fetch", "-q", "--update-head-ok", "--prune", "../other", "+refs/*:refs/*"]).run();
        assert_ne!(repo.git(&["rev-parse", "refs/milestones-timeline"]).run().stdout.trim(), ours);
        repo.checkpoint();
        repo.git(&["gc", "-q", "--prune=now"]).ok();
        repo.milestone(&["restore", &snapshots[1].0]).ok();
        repo.assert_files(&snapshots[1].1);
    }
}

#[test]
fn records_below_a_lost_tree_are_found_again() {
    for level in ["", "/00000/00"] {
        let patient = Patient::new();
        let timeline = patient.repo.read(".git/milestones/timeline");
        patient.spoil(&format!("refs/milestones-timeline:{}{level}", timeline.trim()), Some(""));
        patient.cure("unreadable part");
        patient.assert_all_restore();
    }
}

#[test]
fn content_that_the_worktree_still_has_is_stored_again() {
    for content in [None, Some(""), Some("garbage")] {
        let patient = Patient::new();
        patient.spoil("milestones/second-try:a.txt", content);
        patient.cure("lost a.txt");
        patient.assert_all_restore();
    }
}

#[test]
fn an_object_with_anothers_content_is_noticed() {
    let patient = Patient::new();
    let [from, to] = ["milestones/first:a.txt", "milestones/second-try:a.txt"].map(|name| {
        let oid = patient.repo.rev(name);
        format!(".git/objects/{}/{}", &oid[..2], &oid[2..])
    });
    patient.repo.remove(&to).write(&to, patient.repo.bytes(from));
    patient.cure("lost a.txt");
    patient.assert_all_restore();
}

#[test]
fn a_snapshot_that_lost_a_file_keeps_the_rest_and_never_deletes_that_path() {
    let patient = Patient::new();
    let repo = &patient.repo;
    patient.spoil("milestones/first:notes/only-here", None);
    patient.cure("lost notes/only-here");
    assert_eq!(text(&repo.milestone(&["show", "first"]).json()["skipped"][0]["path"]), "notes/only-here");
    repo.write("notes/only-here", "written again\n").milestone(&["restore", "first"]).ok();
    assert_eq!([repo.read("a.txt"), repo.read("notes/only-here")], ["first\n", "written again\n"]);
    assert_eq!(repo.git(&["show", "milestones/first:a.txt"]).text(), "first");
}

#[test]
fn a_lost_commit_or_note_is_made_again_from_the_record() {
    for (revision, diagnosis) in [("milestones/first", "no readable commit"), ("refs/notes/milestones~1", "is damaged")]
    {
        let patient = Patient::new();
        patient.spoil(revision, Some(""));
        patient.cure(diagnosis);
        patient.assert_all_restore();
    }
}

#[test]
fn a_fetched_milestones_empty_ref_is_found_through_its_note() {
    let patient = Patient::new();
    let other = patient.repo.sandbox.init("other");
    let commit = text(&other.write("theirs", "x").save("Their work")["oid"]);
    patient.repo.milestone(&["fetch", "../other"]).ok();
    patient.repo.write(".git/refs/milestones/their-work", "").write(".git/refs/milestones/unknown", "");
    patient.cure("their-work is unreadable");
    assert_eq!(patient.repo.rev("milestones/their-work"), commit);
}

#[test]
fn an_old_lock_and_a_damaged_journal_are_cleared() {
    let patient = Patient::new();
    patient.repo.sh("touch -t 202001010000 .git/refs/notes/milestones.lock; : >.git/milestones/restore.journal");
    patient.repo.milestone(&["list"]).fails().err_has("doctor --fix");
    patient.cure("milestones.lock");
    patient.repo.save("works-again");
}

#[test]
fn what_a_partial_clone_never_fetched_is_not_damage() {
    let origin = Repo::new();
    origin
        .sh("git config uploadpack.allowFilter true; git clone -q --no-local --sparse --filter=blob:none . ../partial");
    let partial = origin.sandbox.dir("partial");
    partial.milestone(&["hooks", "install"]).ok();
    partial.write("a.txt", "edited\n").checkpoint();
    origin.remove("");
    partial.git(&["rev-list", "--objects", "--missing=print", "HEAD"]).ok().out_has("?");
    partial.milestone(&["doctor", "--fix"]).ok().out_lacks("fixed");
}

#[test]
fn objects_that_are_only_closed_to_this_user_are_not_repaired_away() {
    let Patient { repo: owner, .. } = Patient::new();
    let (oid, before) = (owner.rev("milestones/first:a.txt"), owner.git(&["for-each-ref"]).text());
    let repo = owner.give_away();
    repo.sh(&format!("chmod 0 .git/objects/{}/{}", &oid[..2], &oid[2..]));
    repo.milestone(&["doctor", "--fix"]).fails().says("Permission denied");
    repo.sh("chmod -R u+r .git/objects");
    assert_eq!(repo.git(&["for-each-ref"]).text(), before);
}

#[test]
fn objects_borrowed_from_an_absent_repository_are_not_repaired_away() {
    let lender = Repo::new();
    lender.git(&["clone", "-q", "--shared", ".", "../borrower"]).ok();
    let borrower = lender.sandbox.dir("borrower");
    borrower.write("a.txt", "edited\n").save("work");
    let before = borrower.git(&["for-each-ref"]).text();
    borrower.sh("mv ../repo ../unmounted");
    borrower.milestone(&["doctor", "--fix"]).fails().says("borrows from");
    borrower.sh("mv ../unmounted ../repo");
    assert_eq!(borrower.git(&["for-each-ref"]).text(), before);
}
