//! A low disk, a full one, and the large files that the guard holds.

use super::common::*;
use crate::support::{Repo, has_tool, skip};

#[test]
fn on_a_low_disk_routine_checkpoints_stop_and_the_guard_goes_on() {
    let repo = guarded();
    retain(&repo, "min_free_space = \"1000000 TiB\"");
    repo.write("a.txt", "precious\n").milestone(&["checkpoint"]).fails().err_has("the disk is low");
    assert!(ids(&repo).is_empty());
    repo.sh("git reset -q --hard; git rewind");
    assert_eq!(repo.read("a.txt"), "precious\n");
    repo.save("asked-for");
    repo.milestone(&["prune"]).ok().err_has("the disk is low");
    retain(&repo, "");
    repo.write("a.txt", "more\n").checkpoint();
}

#[test]
fn held_files_expire_before_their_checkpoint() {
    let repo = with_held_file();
    pass_time(&repo, 2 * DAY);
    repo.milestone(&["prune"]).ok().err_has("1 held file (1 MiB)").err_has("--held");
    pass_time(&repo, 2 * DAY);
    repo.milestone(&["prune", "--dry-run"]).ok().out_has("Would remove 1 held file");
    assert_eq!(held_files(&repo).len(), 1);
    assert!(prune(&repo)["freed_bytes"].as_u64().unwrap() >= MIB as u64);
    assert!(held_files(&repo).is_empty());
    assert_eq!(ids(&repo).len(), 1);
}

#[test]
fn a_milestone_keeps_its_held_file() {
    let repo = with_held_file();
    repo.milestone(&["name", &ids(&repo)[0], "keep"]).ok();
    pass_time(&repo, 40 * DAY);
    repo.milestone(&["prune", "--held"]).ok();
    restore(&repo, "keep");
    assert!(repo.bytes("dump.big").ends_with(&noise(MIB, 0)));
}

#[test]
fn held_files_go_although_nothing_can_be_written() {
    let repo = with_held_file();
    repo.milestone(&["prune", "--held"]).full_disk(0).run().err_has("Removed 1 held file");
    assert!(held_files(&repo).is_empty());
    prune(&repo);
    repo.fsck();
}

#[test]
fn prune_gets_a_full_file_system_going_again() {
    let repo = Repo::new();
    let in_own_mounts = |script: &str| repo.command("unshare").args(&["-rm", "sh", "-ec", script]);
    let mount = "mkdir -p ../small; mount -t tmpfs -o size=8m none ../small";
    if !has_tool("unshare") || !in_own_mounts(mount).run().status.success() {
        return skip("it cannot mount a file system of its own");
    }
    repo.sandbox.settings("[checkpoint]\nmax_file_size = \"64 KiB\"\n");
    let script = "
        cp -a . ../small; cd ../small; git milestone hooks install
        head -c 3000000 /dev/zero >dump.big; git clean -qfd
        echo edit >a.txt; cat /dev/zero >.git/filler || true
        git milestone checkpoint && exit 9
        git milestone prune --held
        git milestone checkpoint; git fsck --no-dangling
    ";
    let output = in_own_mounts(&format!("{mount}{script}")).ok();
    output.err_has("the disk is low").err_has("Removed 1 held file").err_has("Checkpoint ");
}
