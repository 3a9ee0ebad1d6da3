//! With a global guard, every kind of repository behaves, and any can opt out.

use super::helpers::{add_work, assert_rewinds, globally_guarded, guard_log, has_timeline};
use crate::support::Repo;

#[test]
fn a_clone_is_quiet_starts_with_no_timeline_and_is_protected() {
    let origin = globally_guarded();
    add_work(&origin);
    origin.git(&["reset", "--hard"]).ok();
    let output = origin.git(&["clone", "-q", ".", "../clone"]).ok();
    assert_eq!(output.stderr, "");
    let clone = origin.sandbox.dir("clone");
    assert!(!has_timeline(&clone));
    add_work(&clone);
    assert_rewinds(&clone, clone.git(&["reset", "--hard"]));
}

#[test]
fn a_recursive_clone_is_quiet() {
    let origin = globally_guarded();
    origin.sandbox.init("library").seed();
    origin.sh("git submodule add ../library lib; git commit -m Library");
    let clone = origin.git(&["clone", "-q", "--recursive", "../repo", "../clone"]);
    assert_eq!(clone.ok().stderr, "");
    assert_eq!(origin.read("../clone/lib/a.txt"), "a\n");
}

#[test]
fn a_bare_repository_is_left_alone() {
    let repo = globally_guarded();
    let script = "
        git init -q --bare ../bare; git push -q ../bare main
        cd ../bare; git read-tree main; git gc -q";
    assert_eq!(repo.script(script).ok().stderr, "");
    let bare = repo.sandbox.dir("bare");
    assert!(!has_timeline(&bare) && !bare.exists("milestones"));
}

#[test]
fn a_tools_temporary_index_is_not_mistaken_for_the_real_one() {
    let repo = globally_guarded();
    add_work(&repo);
    let script = "export GIT_INDEX_FILE=$TMPDIR/index; git read-tree -u --reset HEAD";
    assert_rewinds(&repo, repo.script(script));
}

#[test]
fn a_dotfiles_repository_protects_its_files_without_swallowing_the_home() {
    let home = globally_guarded().sandbox.dir("home");
    let run = |script: &str| {
        let command = home.script(script).env("GIT_WORK_TREE", &home.root);
        command.env("GIT_DIR", home.path(".dotfiles")).ok()
    };
    home.sh("git init -q --bare .dotfiles");
    home.write(".profile", "first\n");
    home.write("Documents/taxes.txt", "private\n");
    run("git config status.showUntrackedFiles no; git add .profile; git commit -m Profile");
    home.write(".profile", "edited\n");
    run("git reset --hard").err_has("git rewind --undo");
    run("git rewind");
    assert_eq!(home.read(".profile"), "edited\n");
    assert_eq!(home.read("Documents/taxes.txt"), "private\n");
    run("git fsck --strict; git ls-tree -r refs/milestones-timeline").out_lacks(".dotfiles/");
}

#[test]
fn a_huge_untracked_directory_is_skipped_and_the_rest_protected() {
    let repo = globally_guarded();
    let settings = "[checkpoint]\nmax_untracked_files = 20\n";
    repo.sandbox.settings(settings);
    for n in 0..100 {
        repo.write(format!("dataset/{}/{n}.csv", n % 10), n.to_string());
    }
    add_work(&repo);
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
    let skipped = guard_log(&repo)[0]["skipped"].to_string();
    assert!(skipped.contains("dataset"), "{skipped}");
}

fn is_guarded(repo: &Repo) -> bool {
    add_work(repo);
    let output = repo.git(&["reset", "--hard"]).ok();
    output.stderr.contains("git rewind") || !guard_log(repo).is_empty()
}

#[test]
fn a_repository_can_opt_out() {
    let repo = globally_guarded();
    repo.git(&["config", "milestone.guard", "false"]).ok();
    assert!(!is_guarded(&repo));
    repo.git(&["config", "milestone.guard", "true"]).ok();
    assert!(is_guarded(&repo));
}

#[test]
fn the_users_settings_can_turn_it_off() {
    let repo = globally_guarded();
    repo.sandbox.settings("[guard]\nenabled = false\n");
    assert!(!is_guarded(&repo));
}

#[test]
fn settings_that_came_with_a_clone_cannot_until_they_are_trusted() {
    let off = "[guard]\nenabled = false\n";
    let repo = globally_guarded();
    repo.write(".milestone.toml", off).commit("Settings");
    repo.milestone(&["trust"]).ok();
    assert!(!is_guarded(&repo));

    repo.git(&["clone", "-q", ".", "../clone"]).ok();
    assert!(is_guarded(&repo.sandbox.dir("clone")));
}
