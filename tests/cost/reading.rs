//! Reading does not depend on what is stored, and needs no right to write.

use crate::guard::helpers::guarded;

const READERS: [&[&str]; 3] = [&["milestone", "status"], &["milestone", "log"], &["rewind", "--list"]];

#[test]
fn nothing_is_counted_or_measured_twice() {
    let repo = guarded();
    for round in 0..3 {
        repo.write("a.txt", round.to_string()).write("app.log", "line\n".repeat(500_000 + round)).checkpoint();
    }
    for reader in READERS {
        let traced = || repo.git(reader).env("GIT_MILESTONE_TRACE", "1").ok();
        assert_eq!(
            traced().stdout.lines().count(),
            traced().err_lacks("diff-tree").err_lacks("cat-file").stdout.lines().count()
        );
    }
    // A list counts no lines of a large file, and `diff` does.
    let newest = &repo.log()[0];
    assert_eq!([&newest["files_changed"], &newest["insertions"]], [2, 1]);
    repo.write("app.log", "line\n".repeat(500_009)).milestone(&["diff", "--stat"]).ok().out_has("7 insertions");
}

#[test]
fn a_read_only_repository_can_be_read() {
    let repo = guarded();
    repo.write("a.txt", "edit\n").sh("git commit -qam Edit; echo lost >b.txt; git reset -q --hard HEAD~; git tag new");
    repo.write("new.txt", "unsaved\n").write("large", vec![b'x'; 9 << 20]);
    let reader = repo.give_away();
    repo.sh("chmod -R a-w .");
    for (arguments, expected) in READERS.into_iter().zip(["Stored: ", "git reset -q --hard", "git reset -q --hard"]) {
        reader.git(arguments).ok().out_has(expected).err_lacks("warning");
    }
    reader.milestone(&["log", "--", "b.txt"]).ok().out_has("git reset");
    reader.milestone(&["log", "-p"]).ok().out_has("+lost");
    reader.milestone(&["checkpoint"]).fails();
}
