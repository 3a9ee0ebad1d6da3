//! Restores between states that spell one file differently.

use super::{APART, JOINED, on_disk, repo_with, track};
use crate::support::{Repo, Sandbox, skip};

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
fn a_restore_of_files_alone_is_taken_back_where_the_index_spells_them_otherwise() {
    let Some(repo) = repo_with("echo one >a.txt") else { return };
    repo.sh("echo old >NOTES.md; git milestone save old; rm NOTES.md
        echo new >notes.md; git add notes.md; git commit -qm second; echo work >notes.md; git milestone restore old");
    repo.rewind(&["--undo"]).ok();
    assert_eq!(repo.read("notes.md"), "work\n");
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
    for (named, restored) in [("Mark.h", "mark.h"), ("Thing", "thing/inside"), ("thing", "Thing/inside")] {
        let Some(repo) = repo_with("") else { return };
        let elsewhere = "git update-ref refs/milestones/theirs $(git commit-tree -p HEAD -m theirs $(git write-tree))";
        repo.sh(&(track(named, "named") + &track(restored, "restored") + elsewhere + "; git read-tree --empty"));
        repo.milestone(&["restore", "theirs"]).ok().says(&format!("{named} (on this file system it is the same file"));
        assert_eq!(on_disk(&repo), [format!("{restored}:restored")]);
        repo.milestone(&["restore", "theirs"]).ok().says(&format!("{named} ("));
        assert_eq!(on_disk(&repo), [format!("{restored}:restored")]);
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
    assert_eq!(repo.milestone(&["show", &format!("clean:{APART}.MD")]).text(), "one");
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

#[test]
fn an_ignored_or_large_file_that_a_restore_replaces_under_another_spelling_comes_back() {
    for hiding in ["echo data.bin >.gitignore", "printf '[checkpoint]\\nmax_file_size = 4\\n' >$SETTINGS"] {
        let Some(repo) = repo_with("") else { return };
        repo.sh("echo old >Data.bin; git milestone save old; rm Data.bin; echo mine >data.bin");
        repo.script(hiding).env("SETTINGS", repo.sandbox.settings("")).ok();
        repo.milestone(&["restore", "old"]).ok().err_lacks("left alone");
        assert_eq!(on_disk(&repo), ["Data.bin:old"]);
        repo.rewind(&["--undo"]).ok().err_lacks("left alone");
        assert_eq!(on_disk(&repo), ["data.bin:mine"]);
    }
}

#[test]
fn a_tracked_file_that_git_clean_takes_for_an_untracked_one_comes_back() {
    let Some(repo) = repo_with("echo one >Über.txt") else { return };
    repo.sh("rm Über.txt; echo work >über.txt; echo junk >junk");
    let cleaned = repo.git(&["clean", "-f"]).ok();
    assert!(repo.exists("Über.txt") || cleaned.stderr.contains("milestone: saved"));
    repo.rewind(&["--undo"]).ok().says("git clean");
    assert_eq!((repo.read("Über.txt"), repo.read("junk")), ("work\n".into(), "junk\n".into()));
}

#[test]
fn a_command_that_writes_a_tracked_file_under_another_spelling_is_taken_back() {
    for (edit, command) in [
        ("", "git merge -q other"),
        ("", "git cherry-pick other"),
        ("echo work >README.md", "git checkout other -- ."),
        ("echo work >README.md", "git restore --source other ."),
        ("echo work >README.md", "git mv -f notes readme.md"),
    ] {
        let Some(repo) = repo_with("echo notes >notes") else { return };
        repo.sh("git switch -qc other; echo theirs >readme.md; git add .; git commit -qm theirs
            git switch -q main; echo ours >README.md; git add .; git commit -qm ours");
        repo.sh(edit);
        let state = || repo.sh("ls | wc -l; cat README.md notes; git ls-files --stage");
        let before = state();
        repo.sh(command);
        repo.rewind(&["--undo"]).ok().err_lacks("left alone");
        assert_eq!(state(), before, "{command}");
    }
}

#[test]
fn a_command_is_taken_back_in_a_directory_that_the_disk_spells_otherwise() {
    for (preparation, command) in [
        ("git stash -uq", "git stash pop"),
        ("", "git rm -rf docs"),
        ("echo work >>docs/tracked", "git rm -rf docs"),
        ("", "git mv docs moved"),
    ] {
        let Some(repo) = repo_with("mkdir docs; echo tracked >docs/tracked") else { return };
        repo.sh("mv docs aside; mv aside DOCS; echo untracked >DOCS/untracked");
        repo.sh(preparation);
        let state = || (on_disk(&repo).join("\n").to_lowercase(), repo.sh("git ls-files --stage"));
        let before = state();
        repo.sh(command);
        repo.rewind(&["--undo"]).ok();
        assert_eq!(state(), before, "{command}");
    }
}

#[test]
fn a_repository_comes_back_after_a_file_of_another_spelling_took_its_place() {
    let Some(repo) = repo_with("echo vendor/ >.gitignore") else { return };
    repo.sh("git switch -qc other; echo file >Vendor; git add .; git commit -qm file; git switch -q main
        git init -q vendor; cd vendor; echo mine >inside; git add .; git commit -qm mine; cd ..; git switch -f other");
    repo.rewind(&["--undo"]).ok().err_lacks("left alone");
    assert_eq!(repo.sh("git -C vendor log --format=%s; cat vendor/inside"), "mine\nmine");
}

#[test]
fn a_backup_with_twin_branches_and_files_comes_back_whole() {
    let Some(sandbox) = Sandbox::folding() else { return };
    let (made, restored) = (Repo::new(), sandbox.dir("restored"));
    if made.sandbox.folds() {
        return skip("the backup has to be made where letter case counts");
    }
    made.sh("echo '*.env' >.gitignore; echo small >a.env; echo capital >A.env
        git branch Feature; git commit -q --allow-empty -m later; git branch feature
        git milestone vault init ../vault --password-command 'echo test'; git milestone vault off");
    let inside = ["vault", "init", "../PROJECT/vault", "--password-command", "echo test"];
    sandbox.init("project").milestone(&inside).fails().says("would be lost with it");
    let restore = ["vault", "restore", "--password-command", "echo test", "--to", "copy", "--vault"];
    restored.milestone(&restore).arg(made.sandbox.path("vault")).arg(&made.root).ok().says("feature.twin");
    let found =
        restored.sh("cd copy; git milestone vault off 2>&-; git rev-parse Feature feature.twin; cat A.env a.env.twin");
    assert_eq!(found, [made.rev("Feature"), made.rev("feature"), "capital\nsmall".into()].join("\n"));
}
