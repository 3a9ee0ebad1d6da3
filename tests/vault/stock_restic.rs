//! Stock restic reads our vault, and can share it.

use super::common::{assert_newest_is_current, backed_up, default_vault, lose, noise, vault};
use crate::support::{Cmd, Repo, Signal, has_tool, text, wait_until};

fn with_restic(repo: &Repo, script: &str) -> Cmd {
    let key = text(&vault(repo, &["status"]).json()["vaults"][0]["key"]);
    repo.script(script).env("RESTIC_REPOSITORY", default_vault(repo)).env("RESTIC_PASSWORD_FILE", key)
}

#[test]
fn the_manuals_recipe_recovers_the_work() {
    if !has_tool("restic") {
        return;
    }
    let repo = backed_up();
    vault(repo.write("a.txt", "newest\n"), &["backup"]).ok();
    let (state, elsewhere) = (repo.state(), lose(&repo));
    let recipe = include_str!("../../docs/vault.md").split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    with_restic(&elsewhere, &format!("restic check --read-data\n{recipe}")).env("project", &repo.root).ok();
    let recovered = repo.sandbox.dir("elsewhere/recovered");
    recovered.assert_state(&state);
    recovered.fsck();
}

#[test]
fn each_programs_pruning_keeps_the_others_backups() {
    if !has_tool("restic") {
        return;
    }
    let repo = backed_up();
    repo.sandbox.dir("photos").write("one", noise(1, 5000));
    with_restic(&repo, "restic backup ../photos; restic prune").ok();
    assert_newest_is_current(&repo);
    vault(&repo, &["prune", "--delete", ".", "--now", "--yes"]).ok();
    with_restic(&repo, "restic check --read-data; restic dump latest /photos/one | cmp ../photos/one -").ok();
}

#[test]
fn pruning_stays_out_while_restic_holds_a_lock() {
    if !has_tool("restic") {
        return;
    }
    let repo = backed_up();
    let restic = with_restic(&repo, "exec restic backup --stdin-from-command -- sleep 20 2>/dev/null").spawn();
    let locks = || default_vault(&repo).join("locks").read_dir().into_iter().flatten().flatten();
    wait_until("restic has its lock", || locks().any(|lock| lock.file_name().len() == 64));
    vault(&repo, &["prune"]).fails().says("locked by restic");
    vault(repo.write("a.txt", "meanwhile"), &["backup"]).ok();
    restic.signal(Signal::INT);
    restic.wait();
    vault(&repo, &["prune"]).ok();
}

#[test]
fn restic_may_erase_what_we_marked_and_change_the_password() {
    if !has_tool("restic") {
        return;
    }
    let repo = backed_up();
    let other = repo.sandbox.init("other");
    vault(other.write("file", noise(1, 5000)), &["init"]).ok();
    vault(&other, &["prune", "--delete", ".", "--yes"]).ok();
    with_restic(&repo, "restic prune").ok();
    vault(&repo, &["check"]).ok();
    vault(&repo, &["prune", "--now"]).ok();
    with_restic(&repo, "restic check; echo new >../key; restic key passwd --new-password-file ../key").ok();
    vault(&repo, &["backup"]).fails().says("does not open with the key");
}
