//! A file that only its owner could read never comes back readable by others.

use super::common::*;
use crate::support::Repo;

const SECRETS: &str = "
    umask 022
    echo key >dir/key; chmod 600 dir/key
    echo run >run; chmod 700 run
    echo edit >>a.txt; chmod 600 a.txt
    echo open >open
";
const AS_SAVED: &str = "-rw------- -rw------- -rw-r--r-- -rwx------";

fn modes(repo: &Repo) -> String {
    repo.sh("ls -l a.txt dir/key open run | cut -c1-10").replace('\n', " ")
}

#[test]
fn every_way_back_keeps_a_file_private() {
    for way in ["milestone restore OLD", "milestone restore OLD --merge", "rewind --to OLD", "rewind --only NEW"] {
        let repo = Repo::new();
        repo.sh(SECRETS);
        let old = repo.checkpoint();
        repo.sh(&format!("umask 022; {WIPE}"));
        let command = way.replace("OLD", &old).replace("NEW", &repo.checkpoint());
        repo.sh(&format!("umask 022; {COLLECT_GARBAGE}; git {command}"));
        assert_eq!(modes(&repo), AS_SAVED, "{way}");
    }
}

#[test]
fn a_change_of_mode_alone_is_noticed_and_a_redo_keeps_it() {
    let repo = Repo::new();
    repo.checkpoint();
    repo.sh(SECRETS);
    repo.chmod("dir/key", 0o644).save("open");
    repo.chmod("dir/key", 0o600).save("closed");
    assert_tree_matches_git(&repo, "closed");
    repo.sh("umask 022; git rewind; test ! -e run; git rewind --redo");
    assert_eq!(modes(&repo), AS_SAVED);
    repo.sh("umask 022; rm dir/key; git milestone restore open");
    assert_eq!(repo.sh("ls -l dir/key | cut -c1-10"), "-rw-r--r--");
}

#[test]
fn forgetting_a_private_file_leaves_none_of_it() {
    let repo = Repo::new();
    repo.sh(SECRETS);
    repo.checkpoint();
    let blob = repo.sh("git hash-object dir/key");
    repo.remove("dir/key").milestone(&["forget", "--", "dir/key"]).ok();
    repo.sh(COLLECT_GARBAGE);
    repo.git(&["cat-file", "-e", &blob]).exits(1);
    repo.fsck();
}
