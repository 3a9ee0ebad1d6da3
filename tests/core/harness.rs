//! The other tests are only as good as what the sandbox can see and simulate.

use crate::support::{Repo, keys};

#[test]
fn the_state_notices_every_kind_of_change() {
    let repo = Repo::new();
    for change in [
        "echo edit >a.txt",
        "git add a.txt",
        "chmod +x b.txt",
        "ln -s nowhere link",
        ": >empty",
        "git add -N empty",
        "git add empty",
        "git update-index --assume-unchanged b.txt",
        "git update-index --skip-worktree dir/c.txt",
        "git branch side",
        "git symbolic-ref HEAD refs/heads/side",
        "git commit -qm Next",
        "git rev-parse main >.git/MERGE_HEAD",
    ] {
        let before = repo.state();
        repo.sh(change);
        assert_ne!(before.differences(&repo.state()), "", "{change}");
    }
}

#[test]
fn reading_the_state_calls_no_fsmonitor_and_leaves_the_index_alone() {
    let repo = Repo::new();
    repo.write_script("../monitor", ": >../called; exit 1");
    repo.sh("git config core.fsmonitor ../monitor; touch -t 200101010000 a.txt");
    repo.unchanged_by(|| repo.state());
    assert!(!repo.exists("../called"));
    repo.git(&["status"]).ok();
    assert!(repo.exists("../called"));
}

#[test]
fn permissions_bind_the_unprivileged_user() {
    let repo = Repo::new().give_away();
    repo.sh("git status; git-milestone -h; chmod a-w .");
    assert!(!repo.script("touch new").run().status.success());
}

#[test]
fn a_full_disk_fails_a_write_without_killing_the_writer() {
    let repo = Repo::new();
    repo.script("head -c 4096 /dev/zero >big").full_disk(1024).exits(1);
    assert_eq!(repo.bytes("big").len(), 1024);
}

#[test]
fn the_terminal_carries_keys_and_output() {
    let script = "test -t 1; echo ready; read word; git log -1 --format=\"$word %s\"; exit 3";
    let mut terminal = Repo::new().script(script).terminal(24, 80);
    terminal.wait_for("ready").send("hello").send(keys::ENTER);
    assert_eq!(terminal.finish(), 3);
    assert!(terminal.screen().contains("hello Start"));
}
