//! The guard, after an object of the timeline was lost.

use super::guarded;

#[test]
fn it_goes_on_saving_and_names_the_repair() {
    let record = "$(git ls-tree -rd --name-only refs/milestones-timeline | grep -e -guard$ | tail -n 1)";
    for place in [
        "",
        "${record%%/*}",
        "${record%/*/*}",
        "${record%/*}",
        "$record",
        "$record/meta.toml",
        "${record%%/*}/info.toml",
    ] {
        let repo = guarded();
        repo.sh("echo older >a.txt; git reset --hard; echo old >a.txt; git reset --hard");
        repo.sh(&format!(
            "record={record}; rm .git/objects/$(git rev-parse refs/milestones-timeline:{place} | sed 's|..|&/|')"
        ));
        repo.write("a.txt", "work\n");
        let said = repo.git(&["reset", "--hard"]).ok().err_has("git milestone doctor --fix").stderr;
        let way_back = said.lines().find_map(|line| line.split_once("to get it back: ")).expect(&said).1;
        repo.sh(way_back);
        assert_eq!(repo.read("a.txt"), "work\n", "{place}");

        repo.milestone(&["doctor", "--fix"]).ok();
        repo.fsck();
        assert_eq!(repo.sh("git grep -h ^older refs/milestones-timeline"), "older", "{place}");
    }
}

#[test]
fn ignored_files_outlive_the_checkpoint_that_they_were_meant_for() {
    let repo = guarded();
    repo.write(".git/info/exclude", ".env\n").write(".env", "MINE\n");
    repo.sh("git clean -fx; rm .git/objects/$(git rev-parse refs/milestones-timeline | sed 's|..|&/|')");
    repo.sh("git reset --hard; git rewind");
    assert_eq!(repo.read(".env"), "MINE\n");
}

#[test]
fn a_lost_tree_of_files_is_written_again() {
    let repo = guarded();
    repo.sh("echo new >dir/new.txt; git add dir; git milestone checkpoint");
    repo.sh(
        "rm .git/objects/$(git ls-tree -rd refs/milestones-timeline | grep files/dir | cut -c13-52 | sed 's|..|&/|')",
    );
    repo.write("a.txt", "work\n");
    let before = repo.state();
    repo.git(&["reset", "--hard"]).ok().err_has("saved 2 changed files");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}
