//! The watcher hears of the disk's spelling, and is asked about git's.

use super::{APART, JOINED, repo_with};
use crate::watcher::helpers::Watched;

#[test]
fn git_and_checkpoints_hear_of_edits_under_another_spelling() {
    let setup = format!(
        "echo build >.gitignore; mkdir Src Build
        for file in App.cfg Src/Main.c Build/kept.js {JOINED}.md; do echo one >$file; git add -f $file; done
        git commit -qm tracked; git config core.precomposeUnicode true
        for name in App.cfg Src/Main.c Src Build; do mv $name aside; mv aside $(echo $name | tr A-Z a-z); done"
    );
    let Some(repo) = repo_with(&setup) else { return };
    let repo = Watched::unstarted(repo, "[watch]\ncheckpoints = false\ntrust_file_system = true\n");
    repo.start();
    repo.prime();
    let exact_answers = repo.number("exact_answers");
    repo.check_steps(&[
        "echo edited >app.cfg",
        "echo edited >src/main.c",
        "echo edited >build/kept.js",
        "echo new >src/new.c",
        &format!("echo edited >{APART}.md"),
    ]);
    repo.sh("git commit -qam edits");
    repo.prime();
    repo.check_steps(&["mv src elsewhere"]);
    assert!(repo.number("exact_answers") >= exact_answers + 6);
}

#[test]
fn a_directory_stays_watched_under_the_disks_spelling_whichever_one_a_program_uses() {
    let Some(repo) = repo_with("mkdir src; echo one >src/main.c") else { return };
    let repo = Watched::unstarted(repo, "[watch]\ncheckpoints = false\ntrust_file_system = true\n");
    repo.start();
    repo.prime();
    repo.check_steps(&[
        "touch SRC",
        "echo new >src/one.c",
        "mv SRC aside; mv aside Src",
        "echo new >SRC/two.c",
        "mv src aside; mv aside src",
        "echo new >src/three.c",
    ]);
    assert_eq!(repo.status()["unwatched"], serde_json::json!([]));
}
