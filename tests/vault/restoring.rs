//! What comes back after a loss, and what is never overwritten.

use super::common::{WORK, assert_newest_is_current, backed_up, backups, default_vault, lose, noise, vault};
use crate::children::family::{assert_picture, picture, with_work};
use crate::support::{Repo, files_under, has_tool, text};

#[test]
fn a_deleted_project_comes_back_whole() {
    let repo = backed_up();
    repo.sandbox.settings("vault.interval = '1h'\ncheckpoint.max_file_size = 1000");
    repo.write("large.bin", noise(1, 5000)).write("held.bin", noise(2, 5000));
    repo.sh("git milestone hooks install; git clean -qf held.bin");
    vault(&repo, &["backup"]).ok();
    let facts = "cat .git/config; git reflog; git stash list; git milestone list --json; git milestone log --json";
    let (state, expected) = (repo.state(), repo.sh(facts));

    let elsewhere = lose(&repo);
    assert_eq!(vault(&elsewhere, &["list"]).json()[0]["state"], "missing");
    vault(&elsewhere, &["restore"]).ok();
    repo.assert_state(&state);
    assert_eq!(repo.sh(facts), expected);
    repo.fsck();
    repo.milestone(&["doctor"]).ok();
    repo.rewind(&["--undo"]).ok();
    assert_eq!(repo.bytes("held.bin"), noise(2, 5000));
}

#[test]
fn in_each_state_and_layout() {
    let conflict =
        "git switch -qc side; echo 1 >a.txt; git commit -qam 1; git switch -q main; echo 2 >a.txt; git commit -qam 2";
    for (setup, then) in [
        (format!("{conflict}; git merge side || true"), "git merge --abort"),
        (format!("{conflict}; git rebase side || true"), "git add a.txt; git rebase --continue"),
        ("git checkout -q --orphan new; echo x >x; git add -N x".into(), "git commit -qam First"),
        (format!("{WORK}; git update-index --split-index; git gc -q"), "git status"),
        ("git init -q --separate-git-dir ../apart; echo x >x".into(), "git status"),
        (
            "mv .git ../source; git clone -q --bare --shared ../source .git; git config core.bare false; git reset -q"
                .into(),
            "git log -p",
        ),
    ] {
        let repo = Repo::new();
        repo.sh(&setup);
        vault(&repo, &["init"]).ok();
        let (state, elsewhere) = (repo.state(), lose(&repo));
        elsewhere.sh("rm -rf ../apart ../source; git milestone vault restore");
        repo.assert_state(&state);
        repo.fsck();
        repo.sh(then);
    }
}

#[test]
fn with_submodules_and_nested_repositories() {
    let repo = with_work();
    repo.sh("rm -rf vendor; echo .env >nested/.git/info/exclude; echo key >nested/.env");
    vault(&repo, &["init"]).ok();
    let (before, elsewhere) = (picture(&repo), lose(&repo));
    elsewhere.sh("rm -rf ../lib ../deep");
    let output = vault(&elsewhere, &["restore"]).ok();
    assert_picture(&repo, &before, &output.both());
    repo.sh("for child in . lib lib/deep nested; do git -C $child fsck --no-dangling; done; git milestone doctor");
}

#[test]
fn with_lfs_content() {
    if !has_tool("git-lfs") {
        return;
    }
    let repo = Repo::new();
    repo.sh("git lfs install; git lfs track '*.bin'");
    for seed in [1, 2] {
        repo.write("data.bin", noise(seed, 5000)).commit("Data");
    }
    vault(&repo, &["init"]).ok();
    let state = repo.state();
    vault(&lose(&repo), &["restore"]).ok();
    repo.assert_state(&state);
    repo.sh("git lfs fsck; git checkout -q HEAD~");
    assert_eq!(repo.bytes("data.bin"), noise(1, 5000));
}

#[test]
fn with_sessions_open_and_removed() {
    let repo = backed_up();
    let sessions = ["open", "removed"].map(|name| {
        let session = Repo::at(repo.sandbox.clone(), repo.git(&["session-worktree", "add", name]).text().into());
        session.sh("git commit -q --allow-empty -m Work; echo mine >a.txt; echo new >new.txt");
        (session.files(), session)
    });
    repo.sh("git session-worktree remove removed; git milestone vault backup");
    lose(&sessions[0].1);
    vault(&lose(&repo), &["restore"]).ok();
    repo.sh("git session-worktree resume open; git session-worktree resume removed");
    for (files, session) in sessions {
        assert_eq!((session.files(), session.sh("git log -1 --format=%s")), (files, "Work".into()));
    }
}

#[test]
fn a_copy_leaves_the_originals_worktrees_alone() {
    let repo = backed_up();
    let linked = repo.worktree("linked");
    linked.write("a.txt", "mine");
    vault(&linked, &["backup"]).ok();
    let (git_dir, state) = (linked.git_dir(), linked.state());
    vault(&repo, &["restore", "--to", "../copy"]).ok();
    linked.assert_state(&state);
    assert_eq!(linked.git_dir(), git_dir);
    repo.sandbox.dir("copy-linked").assert_state(&state);
}

#[test]
fn a_worktree_that_lost_its_git_directory_keeps_todays_files() {
    let repo = backed_up();
    repo.sh("echo today >b.txt; rm new.txt; echo other >.env");
    let state = repo.state();
    repo.remove(".git").rewind(&[]).fails().says("is gone; the vault has it").says("git milestone vault restore");
    repo.milestone(&["status"]).fails().says("is gone; the vault has it");
    let output = vault(&repo, &["restore"])
        .ok()
        .says("kept today's files")
        .says("new.txt (it is in the backup, and missing here)");
    repo.assert_state(&state);
    let hint = output.stderr.split("run there: ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(repo.sh(&format!("{}; cat new.txt", hint.replace("<path>", "new.txt"))), "new\nlater");
}

#[test]
fn around_the_dotfiles_that_a_deletion_left() {
    let repo = backed_up();
    repo.sh("echo '*.key' >.gitignore; mkdir -m 700 all.key; echo key >all.key/one; chmod 700 .; git milestone vault backup");
    let state = repo.write(".env", "today").state();
    repo.sh("rm -rf * .git; git milestone vault restore");
    repo.assert_state(&state);
    vault(&repo, &["restore", "--to", "../copy"]).ok();
    assert_eq!(repo.sh("stat -c %a ../copy ../copy/all.key"), "700\n700");
}

#[test]
fn a_copy_has_backups_of_its_own() {
    for copying in ["cp -a . ../copy", "git milestone vault restore --to ../copy"] {
        let repo = backed_up();
        let state = repo.state();
        repo.sh(&format!("{copying}; cd ../copy; echo other >a.txt; git milestone vault prune --replace --yes"));
        repo.sandbox
            .dir("copy")
            .milestone(&["purge", "--yes"])
            .ok()
            .err_lacks(&text(&vault(&repo, &["backup"]).json()["repository"])[..8]);
        let elsewhere = lose(&repo);
        elsewhere.sh("rm -rf ../copy");
        vault(&elsewhere, &["restore", repo.root.to_str().unwrap()]).ok();
        repo.assert_state(&state);
    }
}

#[test]
fn what_lies_elsewhere_is_named_and_a_submodule_may_be_called_lock() {
    let repo = backed_up();
    repo.sh("git clone -q . ../lib; git submodule -q add $PWD/../lib redis.lock
        git -C redis.lock commit -q --allow-empty -m Unpushed; git -C redis.lock worktree add -q $PWD/../inner
        git worktree add -q ../linked; mv ../linked ../moved; git config lfs.storage ~/store");
    vault(&repo, &["backup"]).ok().says("git worktree repair").says("/inner").says("LFS content outside");
    vault(&lose(&repo), &["restore"]).ok();
    assert_eq!(repo.sh("git -C redis.lock log -1 --format=%s"), "Unpushed");
}

#[test]
fn whatever_is_in_the_way_is_refused() {
    for occupant in ["echo mine >notes.txt", "git init -q; echo mine >a.txt"] {
        let repo = backed_up();
        let state = repo.state();
        lose(&repo);
        let root = repo.sandbox.dir(&repo.root);
        root.sh(occupant);
        let before = files_under(&repo.root);
        root.rewind(&[]).fails().says("the vault has");
        let refusal = vault(&root, &["restore"]).fails().says("nothing was changed");
        root.sh(&refusal.stderr[refusal.stderr.find("git milestone vault restore").unwrap()..]);
        assert_eq!(files_under(&repo.root), before);
        repo.sandbox.dir(format!("{}-restored", repo.root.display())).assert_state(&state);
    }
}

#[test]
fn an_earlier_backup_by_its_time() {
    let repo = backed_up();
    let (state, time) = (repo.state(), text(&backups(&repo)[0]["timestamp"]));
    vault(repo.write("a.txt", "later"), &["backup"]).ok();
    vault(&repo, &["restore", "--at", &time, "--to", "../earlier"]).ok();
    repo.sandbox.dir("earlier").assert_state(&state);
    vault(&repo, &["restore", "--at", "2 days ago", "--to", "../none"]).fails().says("no backup from that early");
    assert_newest_is_current(&repo);
}

#[test]
fn on_another_machine_with_the_key() {
    let repo = backed_up();
    let key = text(&vault(&repo, &["status"]).json()["vaults"][0]["key"]);
    let (laptop, location) = (crate::support::Sandbox::new().dir("work"), default_vault(&repo));
    let restore = || vault(&laptop, &["restore", "--to", "project", "--vault"]).arg(&location);
    restore().fails().says("needs its key");
    restore().args(&["--password-file", &key]).ok().says("it is not backed up on this machine");
    let refusal = restore().args(&["--password-file", &key]).fails();
    laptop.sh(&refusal.stderr[refusal.stderr.find("git milestone vault restore").unwrap()..]);
    let project = laptop.sandbox.dir("work/project");
    project.assert_state(&repo.state());

    vault(project.write("a.txt", "on the laptop"), &["init", "--password-file", &key]).arg(&location).ok();
    vault(&repo, &["restore", project.root.to_str().unwrap(), "--to", "../back"]).ok();
    repo.sandbox.dir("back").assert_state(&project.state());
}

#[test]
fn a_backup_changes_nothing_and_names_what_it_leaves_out() {
    let repo = backed_up();
    repo.sh("echo build >>.git/info/exclude; mkdir build; for i in $(seq 200); do echo $i >build/$i; done");
    repo.unchanged_by(|| vault(&repo, &["backup"]).ok().says("not in the backup (ignored): build"));
    assert_eq!(vault(&repo, &["backup"]).json()["created"], false);
}
