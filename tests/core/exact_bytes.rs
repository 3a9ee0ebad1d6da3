//! Bytes come back exactly, whatever git would convert or overlook.

use super::common::*;
use crate::support::{Repo, has_tool, text};

#[test]
fn modes_symlinks_and_binary_files() {
    let repo = Repo::new();
    repo.sh(MESS);
    repo.write("noise.bin", noise(100_000));
    repo.sh("ln -s nowhere dangling; ln -s dir to-directory; echo run >run; chmod +x run");
    round_trip(&repo, WIPE);
}

#[test]
fn files_directories_and_symlinks_that_swapped_places() {
    let repo = Repo::new();
    repo.sh("rm -r a.txt b.txt dir; mkdir a.txt; echo in >a.txt/in; echo file >dir; ln -s dir b.txt");
    round_trip(&repo, WIPE);
}

#[test]
fn awkward_names() {
    let repo = Repo::new();
    repo.save("start");
    let names = ["日本語.txt", "two\nlines", "-rf", " space ", "quo\"te\\", "tab\t", ":(glob)*", &"n".repeat(255)];
    for name in names {
        repo.write(name, name).write(format!("staged/{name}"), name);
    }
    repo.sh("git add staged");
    let listed = paths(&repo.milestone(&["diff", "start"]).json()["files"]);
    for name in names {
        assert!(listed.iter().any(|path| path == name), "{name:?} is not in {listed:?}");
    }
    round_trip(&repo, WIPE);
}

// Other systems' file systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let name = std::ffi::OsStr::from_bytes(b"bad\xff.txt");
    let repo = Repo::new();
    repo.save("start");
    repo.write(name, "one\n");
    repo.sh(r"git add -A; ln -s $(printf 'to\377') $(printf 'link\376')");
    assert_eq!(paths(&repo.milestone(&["diff", "start"]).json()["files"]).len(), 2);
    round_trip(&repo, WIPE);
    repo.save("work");
    repo.remove(name);
    let done = repo.milestone(&["restore", "work", "--"]).arg(name).json();
    assert_eq!(paths(&done["files"]).len(), 1);
    assert_eq!(repo.read(name), "one\n");
}

#[test]
fn line_endings_under_every_conversion() {
    for setup in [
        "echo '*.txt text eol=crlf' >.gitattributes",
        "echo '* text=auto' >.gitattributes",
        "git config core.autocrlf true",
        "git config core.autocrlf input",
    ] {
        let repo = Repo::new();
        repo.sh(&format!("{setup}; git add -A; git commit -q --allow-empty -m Convert"));
        repo.write("a.txt", "mixed\r\nendings\nhere\r\n").write("crlf.txt", "one\r\n").write("lf.txt", "one\n");
        // This differs from the index in nothing but its line ending.
        repo.write("b.txt", "b\r\n");
        repo.save("work");
        assert_tree_matches_git(&repo, "work");
        round_trip(&repo, "rm a.txt b.txt; git reset -q --hard; git clean -qfd");
    }
}

#[test]
fn a_clean_converted_file_comes_back_as_it_was_on_disk() {
    let repo = Repo::new();
    repo.sh("echo '*.txt text eol=crlf' >.gitattributes; git add -A; git commit -qm Convert");
    repo.sh("rm a.txt; git checkout -q a.txt; touch -t 200101010000 a.txt b.txt; git status");
    assert_eq!((&*repo.read("a.txt"), &*repo.read("b.txt")), ("a\r\n", "b\n"));
    round_trip(&repo, "rm a.txt b.txt");
}

#[test]
fn ident_and_working_tree_encoding() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.c ident\n*.ps1 working-tree-encoding=UTF-16LE\n").commit("Convert");
    repo.write("x.c", "$Id: by hand $\n").write("x.ps1", b"h\0i\0\n\0").save("work");
    assert_tree_matches_git(&repo, "work");
    round_trip(&repo, WIPE);
}

fn with_encryption() -> Repo {
    let repo = Repo::new();
    repo.sh(r#"
        git config filter.crypt.clean 'echo ran >>"$HOME/filter.log"; tr a-z n-za-m'
        git config filter.crypt.smudge 'tr a-z n-za-m'
        git config filter.crypt.required true
        echo '*.secret filter=crypt' >.gitattributes
        echo committed >old.secret; echo constant >same.secret
        git add -A; git commit -qm Encrypt; rm ~/filter.log
        echo changed >old.secret; echo plaintext >new.secret
    "#);
    repo
}

#[test]
fn an_encrypting_filter_keeps_plaintext_out_of_a_milestone() {
    let repo = with_encryption();
    repo.save("work");
    assert_eq!(repo.sh("git cat-file blob milestones/work:new.secret"), "cynvagrkg");
    assert_tree_matches_git(&repo, "work");
    round_trip(&repo, "git reset -q --hard; git clean -qfd; rm same.secret");
}

#[test]
fn a_checkpoint_runs_no_filter_but_naming_it_does() {
    let repo = with_encryption();
    let id = repo.checkpoint();
    assert!(!repo.sandbox.home().join("filter.log").exists());
    let tree = tree_by_git(&repo);
    repo.sh(WIPE);
    repo.milestone(&["name", &id, "work"]).ok();
    assert_eq!(repo.rev("milestones/work^{tree}"), tree);
}

#[test]
fn a_failing_required_filter_makes_no_milestone() {
    let repo = with_encryption();
    repo.sh("git config filter.crypt.clean false");
    refused(&repo, repo.milestone(&["save", "work"]));
    assert!(milestone_names(&repo).is_empty());
}

#[test]
fn checkpoints_of_a_changed_lfs_file_add_nothing_to_the_lfs_store() {
    if !has_tool("git-lfs") {
        return;
    }
    let repo = Repo::new();
    repo.sh("git lfs install --local; git lfs track '*.bin'");
    repo.write("model.bin", noise(2000)).commit("Track");
    let store = || crate::support::files_under(&repo.path(".git/lfs"));
    let before = store();
    let ids: Vec<_> = (1..=50).map(|n| repo.write("model.bin", noise(2000 + n)).checkpoint()).collect();
    assert_eq!(store(), before);
    restore(&repo, &ids[0]);
    assert!(repo.bytes("model.bin") == noise(2001));
    let oid = text(&repo.save("work")["oid"]);
    repo.git(&["cat-file", "blob", &format!("{oid}:model.bin")]).ok().out_has("size 2001");
}

#[test]
fn edits_that_git_is_told_to_overlook() {
    let repo = Repo::new();
    repo.sh("git update-index --assume-unchanged a.txt; git update-index --skip-worktree b.txt");
    repo.write("a.txt", "hidden edit\n").write("b.txt", "another\n").save("work");
    assert_tree_matches_git(&repo, "work");
    round_trip(&repo, "echo lost >a.txt; echo lost >b.txt");
    round_trip(
        &repo,
        "git update-index --no-assume-unchanged a.txt; git update-index --no-skip-worktree b.txt; git reset -q --hard",
    );
}

#[test]
fn the_executable_bit_when_git_is_told_to_overlook_it() {
    let repo = Repo::new();
    repo.sh("git config core.fileMode false; chmod +x a.txt");
    round_trip(&repo, "chmod -x a.txt; chmod +x b.txt");
}
