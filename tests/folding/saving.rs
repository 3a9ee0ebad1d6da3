//! A snapshot has each file once, under the name that git has for it.

use super::{APART, JOINED, in_milestone, on_disk, repo_with, track};
use crate::support::Repo;

#[test]
fn a_milestone_has_what_git_add_would_stage_however_the_disk_spells_it() {
    let paths = ["App.cfg", "Src/Main.c", "Src/Deep/util.c", "Src/new.c", "Src/Deep/New/x.c", "notes.md", "build.LOG"];
    let Some(repo) = repo_with(
        "mkdir -p Src/Deep; printf '*.cfg\n*.log\n' >.gitignore
        for file in App.cfg Src/Main.c Src/Deep/util.c; do echo one >$file; git add -f $file; done",
    ) else {
        return;
    };
    let mut random = fastrand::Rng::with_seed(19);
    for round in 0..30 {
        let path = *random.choice(&paths).unwrap();
        let other = if random.bool() { path.to_uppercase() } else { path.to_lowercase() };
        let top = other.split('/').next().unwrap();
        let step = match random.u8(..5) {
            0 => format!("rm -f {path}"),
            1 => format!("[ ! -e {top} ] || {{ mv {top} aside; mv aside {top}; }}"),
            _ => format!("mkdir -p $(dirname {other}); rm -f {path}; echo {round} >{other}"),
        };
        repo.sh(&step);
        repo.milestone(&["save", "--force", "now"]).ok();
        let staged = repo.sh("cp .git/index .git/oracle; export GIT_INDEX_FILE=.git/oracle GIT_MILESTONE_GUARD=0
            git -c core.fsmonitor=false add -A; git ls-tree -r $(git write-tree)");
        assert_eq!(repo.git(&["ls-tree", "-r", "milestones/now"]).text(), staged, "after {step}");
    }
}

#[test]
fn the_file_system_decides_even_if_the_config_is_wrong() {
    let Some(repo) = repo_with("echo one >App.cfg") else { return };
    repo.sh("git config core.ignoreCase false; rm App.cfg; echo two >app.cfg; git milestone save wrong");
    assert_eq!(in_milestone(&repo, "wrong"), ["App.cfg:two"]);

    let repo = Repo::new();
    if !repo.exists(".GIT") {
        repo.sh("git config core.ignoreCase true; git config core.precomposeUnicode true; rm -r *");
        repo.write("a.txt", "small\n").write("A.txt", "capital\n").write(APART, "apart\n").save("both");
        assert_eq!(in_milestone(&repo, "both"), ["A.txt:capital", "a.txt:small", &format!("{APART}:apart")]);
    }
}

#[test]
fn accents_are_joined_if_git_is_told_to_join_them() {
    let Some(repo) = repo_with(&format!("git config core.precomposeUnicode false; echo one >{JOINED}.txt")) else {
        return;
    };
    repo.remove(format!("{JOINED}.txt")).write(format!("{APART}.txt"), "two\n").write(format!("{APART}/new"), "new\n");
    repo.save("as-is");
    assert_eq!(in_milestone(&repo, "as-is"), [format!("{APART}/new:new"), format!("{JOINED}.txt:two")]);

    repo.git(&["config", "core.precomposeUnicode", "true"]).ok();
    repo.write(".gitignore", format!("{JOINED}.key\n")).write(format!("{APART}.key"), "secret\n").save("joined");
    assert_eq!(in_milestone(&repo, "joined"), [format!("{JOINED}.txt:two"), format!("{JOINED}/new:new")]);
}

#[test]
fn directories_that_another_system_kept_apart_keep_their_own_files() {
    let Some(repo) = repo_with("") else { return };
    let twins = [("Docs/a", "a"), ("docs/b", "b"), ("Docs/Sub/c", "c"), ("docs/sub/d", "d"), ("docs/only/e", "e")];
    repo.sh(&(twins.map(|(path, content)| track(path, content)).concat() + "git commit -qm twins; git reset -q --hard"));
    repo.save("clean");
    assert_eq!(repo.rev("milestones/clean^{tree}"), repo.rev("HEAD^{tree}"));
    let clean = on_disk(&repo);

    repo.sh("echo edited >docs/b; rm docs/sub/c; for file in new sub/new only/new; do echo new >docs/$file; done");
    repo.save("edited");
    let edited = on_disk(&repo);
    assert_eq!(
        in_milestone(&repo, "edited"),
        [
            "Docs/Sub/new:new",
            "Docs/a:a",
            "Docs/new:new",
            "docs/b:edited",
            "docs/only/e:e",
            "docs/only/new:new",
            "docs/sub/d:d"
        ]
    );
    for (name, files) in [("clean", clean), ("edited", edited)] {
        repo.milestone(&["restore", name]).ok().err_lacks("left alone");
        assert_eq!(on_disk(&repo), files);
    }

    // The first twin's own part of the index is the same after this.
    repo.sh("git rm -q --cached -f docs/b; git milestone save untracked");
    assert!(in_milestone(&repo, "untracked").contains(&"Docs/b:edited".to_owned()));
}

#[test]
fn of_two_tracked_files_with_one_place_on_disk_neither_counts_as_deleted() {
    let Some(repo) = repo_with("") else { return };
    repo.sh(&(track("Mark.h", "capital") + &track("mark.h", "small") + "git commit -qm twins; git checkout-index -af"));
    repo.save("clean");
    assert_eq!(in_milestone(&repo, "clean"), ["Mark.h:capital", "mark.h:small"]);
    repo.sh("echo work >mark.h; git reset -q --hard");
    repo.rewind(&["--undo"]).ok().err_lacks("left alone");
    assert_eq!(repo.read("mark.h"), "work\n");
}
