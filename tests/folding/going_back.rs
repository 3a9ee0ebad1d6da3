//! Restores between states that spell one file differently.

use super::{APART, JOINED, on_disk, repo_with, track};

#[test]
fn an_edit_to_a_tracked_file_under_an_ignore_pattern_comes_back_whatever_its_spelling() {
    for way_back in [&[][..], &["--undo"]] {
        let Some(repo) = repo_with("echo '*.cfg' >.gitignore; echo one >App.cfg; git add -f App.cfg") else { return };
        repo.sh("rm App.cfg; echo work >app.cfg");
        repo.git(&["reset", "--hard"]).ok().err_has("saved 1 changed file");
        repo.rewind(way_back).ok().err_lacks("left alone");
        assert_eq!(on_disk(&repo), ["App.cfg:work"]);
    }
}

#[test]
fn a_change_of_spelling_is_restored_and_taken_back() {
    for change in [
        "mv Notes.md aside; mv aside notes.md",
        "mv Notes.md aside; mv aside notes.md; echo changed >notes.md",
        "git mv Tracked.c tracked.c",
        "mv Drafts aside; mv aside drafts",
        "git mv Src aside; git mv aside src",
        "rm Notes.md; mkdir notes.md; echo inside >notes.md/file",
        "rm -r Drafts; echo file >drafts",
    ] {
        let Some(repo) = repo_with("mkdir Src; echo one >Src/a.c; echo one >Tracked.c") else { return };
        repo.sh("mkdir Drafts; echo draft >Drafts/Plan.md; echo notes >Notes.md; git milestone save before");
        let state = || (on_disk(&repo), repo.git(&["status", "--porcelain"]).text());
        let before = state();
        repo.sh(change);
        let after = state();
        repo.milestone(&["restore", "before"]).ok().err_lacks("left alone");
        assert_eq!(state(), before, "{change}");
        repo.rewind(&["--undo"]).ok().err_lacks("left alone");
        assert_eq!(state(), after, "{change}, taken back");
    }
}

#[test]
fn a_file_that_a_checkout_overwrote_under_another_spelling_comes_back() {
    for (mine, rules) in [("local.cfg", ""), ("local.cfg", "*.cfg"), ("LOCAL.cfg/inside", "")] {
        for way_back in [&[][..], &["--undo"]] {
            let Some(repo) = repo_with(&format!("echo '{rules}' >.gitignore")) else { return };
            repo.sh("git checkout -qb theirs; echo theirs >Local.cfg; git add -f Local.cfg; git commit -qm theirs");
            repo.sh("git checkout -q main");
            repo.write(mine, "mine\n").git(&["checkout", "-f", "theirs"]).ok().err_has("milestone: saved 1 ");
            assert_eq!(on_disk(&repo), ["Local.cfg:theirs"]);
            repo.rewind(way_back).ok().err_lacks("left alone");
            assert_eq!(on_disk(&repo), [format!("{mine}:mine")], "{way_back:?} with the rules {rules:?}");
        }
    }
}

#[test]
fn a_file_that_was_ignored_then_is_not_deleted_once_git_tracks_it_in_another_spelling() {
    let Some(repo) = repo_with("echo '*.cfg' >.gitignore") else { return };
    repo.sh("echo mine >app.cfg; git milestone save ignored; mv app.cfg aside; mv aside App.cfg; git add -f App.cfg");
    repo.milestone(&["restore", "ignored"]).ok().says("it was ignored then");
    assert_eq!(on_disk(&repo), ["App.cfg:mine"]);
}

#[test]
fn of_two_files_that_share_a_place_here_one_is_restored_and_the_other_named() {
    let Some(repo) = repo_with("") else { return };
    let elsewhere = "git update-ref refs/milestones/theirs $(git commit-tree -p HEAD -m theirs $(git write-tree))";
    repo.sh(&(track("Mark.h", "capital") + &track("mark.h", "small") + elsewhere + "; git read-tree --empty"));
    for _ in 0..2 {
        repo.milestone(&["restore", "theirs"]).ok().says("Mark.h (on this file system it is the same file as mark.h)");
        assert_eq!(on_disk(&repo), ["mark.h:small"]);
    }
}

#[test]
fn a_path_means_the_file_that_it_leads_to_but_a_wildcard_is_as_exact_as_in_git() {
    let setup = format!(
        "git config core.precomposeUnicode true; mkdir Src; for file in Src/A.c Src/b.C {JOINED}.md; do echo one >$file; done"
    );
    let Some(repo) = repo_with(&setup) else { return };
    repo.save("clean");
    let accented = format!("{JOINED}.md");
    for (directory, pathspec, restored) in [
        (".", "src/a.C", &["Src/A.c"][..]),
        (".", "SRC/", &["Src/A.c", "Src/b.C"]),
        ("src", ".", &["Src/A.c", "Src/b.C"]),
        (".", "src/*.c", &["Src/A.c"]),
        (".", ":!src", &[&accented]),
        (".", &format!("{APART}.md"), &[&accented]),
        (".", &format!("*{APART}*"), &[&accented]),
    ] {
        repo.sh(&format!("for file in Src/A.c Src/b.C {accented}; do echo edited >$file; done"));
        repo.milestone(&["restore", "clean", "--", pathspec]).cwd(repo.path(directory)).ok();
        let found: Vec<_> =
            on_disk(&repo).iter().filter_map(|file| Some(file.strip_suffix(":one")?.to_owned())).collect();
        assert_eq!(found, restored, "{pathspec}");
    }
}
