//! A session's files and index against those of `git worktree add`.

use crate::support::Repo;

const TREE: &str = r#"
mkdir -p deep/er/still docs 'odd dir'
printf 'one\ntwo\n' | tee plain.txt run.bat deep/er/still/run.bat docs/dos.txt docs/unix.sh >"$(printf 'odd dir/\377\n*' | tr "$UNSTORABLE" _)"
printf '$Id$\n' >stamped.c; : >empty; head -c 9000000 /dev/zero >large
printf '#!/bin/sh\n' >tool; chmod +x tool
ln -s deep/er link; ln -s nowhere deep/dangling
printf '* text=auto\n*.bat eol=crlf\n*.c ident\n[attr]dos text eol=crlf\n*.wide working-tree-encoding=UTF-16LE\n' >.gitattributes
printf '*.txt dos\n*.sh eol=lf\n' >docs/.gitattributes
printf 'w\000\n\000' >text.wide
git add -A
git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),deep/module"
git commit -qm Tree"#;

/// `is_whole` says whether git should have done all of the checkout.
#[track_caller]
fn compare(setup: &str, is_whole: bool) {
    let repo = Repo::new();
    // APFS refuses a name that is not UTF-8.
    repo.script(TREE).env("UNSTORABLE", if repo.sandbox.folds() { r"\377" } else { "_" }).ok();
    repo.sh(setup);
    let (theirs, trace) = (repo.worktree("theirs"), repo.sandbox.path("trace"));
    let ours = Repo::at(repo.sandbox.clone(), repo.sessions(&["add", "ours"]).env("GIT_TRACE", &trace).text().into());
    assert_eq!(String::from_utf8_lossy(&repo.bytes(trace)).contains("read-tree --reset"), is_whole, "{setup}");
    // `diff-files` does not refresh the index, so it lists any file whose recorded times are wrong.
    let look = "git diff-files; git ls-files -sv; git write-tree; find . -type d | sort
        head -c 8 \"$(git rev-parse --git-path index)\" | od -An -c; git status --porcelain";
    assert_eq!(ours.sh(look), theirs.sh(look), "{setup}");
    assert!(ours.files() == theirs.files(), "{setup}");
}

#[test]
fn conversions_links_and_modes_come_out_as_git_writes_them() {
    for setup in [
        "true",
        "git config index.version 4",
        "git config core.splitIndex true",
        "git config feature.manyFiles true",
        "git config core.symlinks false",
        "git config core.autocrlf input",
        "echo 'plain.txt eol=crlf' >.git/info/attributes",
        "mkdir ~/.config/git; echo 'tool eol=crlf' >~/.config/git/attributes",
    ] {
        compare(setup, false);
    }
}

#[test]
fn git_does_it_all_wherever_it_knows_better() {
    for setup in [
        "git config core.autocrlf true",
        "git config core.eol crlf",
        "git config checkout.workers 1",
        "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
         echo 'plain.txt filter=up' >>.gitattributes; git add .gitattributes; git commit -qm Filter",
        "echo '.gitattributes eol=crlf' >>.gitattributes; git add .gitattributes; git commit -qm Itself",
        "git sparse-checkout set docs",
    ] {
        compare(setup, true);
    }
}

#[test]
fn a_tree_with_a_symlink_and_a_directory_of_one_name_writes_nothing_outside() {
    let repo = Repo::new();
    let commit = repo.sh(r#"
        mkdir ../outside
        link=$(printf ../outside | git hash-object -w --stdin)
        tree=$(printf '120000 blob %s\tway\n040000 tree %s\tway\n' "$link" "$(git rev-parse HEAD:dir)" | git mktree)
        git commit-tree -m Twins "$tree""#);
    repo.sessions(&["add", "twins", "--from", &commit]).run();
    assert_eq!(repo.sh("ls -A ../outside"), "");
}
