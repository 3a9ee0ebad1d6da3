//! `git milestone hooks install`, `uninstall` and `status`.

use std::fs;

use super::helpers::{add_work, assert_rewinds, copy_executables, guarded, has_timeline};
use crate::support::{Cmd, Repo, Sandbox, skip};

/// The flags of each scope, and its config file as seen from the repository.
const SCOPES: [(&[&str], &str); 2] = [(&[], ".git/config"), (&["--global"], "../home/.gitconfig")];

fn hooks(repo: &Repo, action: &str, scope: &[&str]) -> Cmd {
    repo.milestone(&["hooks", action]).args(scope)
}

#[track_caller]
fn assert_protects(repo: &Repo) {
    add_work(repo);
    assert_rewinds(repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn installing_twice_and_uninstalling_leaves_the_config_as_it_was() {
    for (scope, config) in SCOPES {
        let repo = Repo::new();
        let original = repo.read(config) + "# mine\n[transfer]\n  hideRefs=refs/private ; keep\n";
        repo.write(config, &original);
        assert_eq!(hooks(&repo, "status", scope).json()["installed"], false);

        hooks(&repo, "install", scope).ok();
        let installed = repo.read(config);
        hooks(&repo, "install", scope).ok();
        assert_eq!(repo.read(config), installed);
        let status = hooks(&repo, "status", scope).json();
        assert_eq!(status["installed"], true);
        assert_eq!(status["active"], true);
        assert_protects(&repo);

        for _ in 0..2 {
            hooks(&repo, "uninstall", scope).ok();
            assert_eq!(repo.read(config), original);
        }
        assert_eq!(hooks(&repo, "status", scope).json()["active"], false);
    }
}

#[test]
fn uninstalling_keeps_settings_made_since() {
    let repo = guarded();
    repo.sh("git config core.abbrev 9; git config --add transfer.hideRefs refs/private");
    hooks(&repo, "uninstall", &[]).ok();
    assert_eq!(repo.sh("git config core.abbrev"), "9");
    let hidden = repo.sh("git config --get-all transfer.hideRefs");
    assert_eq!(hidden, "refs/private");
    repo.git(&["config", "core.fsmonitor"]).exits(1);
}

#[test]
fn installing_hides_the_timeline_from_other_repositories() {
    let repo = guarded();
    assert_protects(&repo);
    let advertised = repo.git(&["ls-remote", "."]).ok();
    advertised.out_has("refs/heads/main").out_lacks("timeline");
    let hidden = repo.sh("git config --get-all fetch.hideRefs");
    assert_eq!(hidden, "refs/milestones-timeline");
}

#[test]
fn init_creates_a_guarded_repository() {
    let repo = Sandbox::new().dir("fresh");
    repo.milestone(&["init"]).ok();
    repo.seed();
    assert_protects(&repo);
}

#[test]
fn only_the_global_scope_works_outside_a_repository() {
    let outside = Sandbox::new().dir("outside");
    hooks(&outside, "install", &[]).fails();
    hooks(&outside, "install", &["--global"]).ok();
    let repo = outside.sandbox.init("later");
    repo.seed();
    assert_protects(&repo);
}

#[test]
fn print_writes_nothing_and_its_lines_work_when_pasted() {
    for (scope, config) in SCOPES {
        let repo = Repo::new();
        let original = repo.read(config);
        let lines = hooks(&repo, "install", scope).arg("--print").ok().stdout;
        assert_eq!(repo.read(config), original);
        repo.write(config, original + &lines);
        assert_protects(&repo);
    }
}

#[test]
fn a_symlinked_config_is_written_through() {
    let repo = Repo::new();
    repo.sh("cd; mkdir dotfiles; mv .gitconfig dotfiles/git; ln -s dotfiles/git .gitconfig");
    let target = "../home/dotfiles/git";
    let original = repo.read(target);
    hooks(&repo, "install", &["--global"]).ok();
    assert!(repo.read(target).contains("fsmonitor"));
    hooks(&repo, "uninstall", &["--global"]).ok();
    assert_eq!(repo.read(target), original);
    assert!(repo.sandbox.home().join(".gitconfig").is_symlink());
}

#[test]
fn the_config_still_works_in_a_home_of_another_name() {
    let repo = Repo::new();
    let path = copy_executables(&repo.sandbox, "home/.local/bin");
    let install = hooks(&repo, "install", &["--global"]);
    install.env("PATH", path).ok();
    let other_home = repo.sandbox.path("another home");
    fs::rename(repo.sandbox.home(), &other_home).unwrap();
    repo.write("a.txt", "edited\n");
    let reset = repo.git(&["reset", "--hard"]).env("HOME", other_home);
    reset.ok().err_has("git rewind --undo");
}

#[test]
fn the_executables_path_stays_text_in_the_shell() {
    let repo = Repo::new();
    let path = copy_executables(&repo.sandbox, "it's \"my\" $HOME; #1");
    hooks(&repo, "install", &[]).env("PATH", path).ok();
    assert_protects(&repo);
}

#[test]
fn git_stays_quiet_when_the_executable_is_gone() {
    let repo = Repo::new();
    let path = copy_executables(&repo.sandbox, "gone");
    hooks(&repo, "install", &[]).env("PATH", &path).ok();
    repo.remove("../gone").write("a.txt", "edited\n");
    let run = |script| repo.script(script).env("PATH", &path).ok();
    let status = run("git status --porcelain");
    assert_eq!((&*status.stdout, &*status.stderr), (" M a.txt\n", ""));
    assert_eq!(run("git reset --hard").stderr, "");
    assert!(!has_timeline(&repo));

    assert_eq!(hooks(&repo, "status", &[]).json()["active"], false);
    repo.milestone(&["doctor"]).exits(1).says("gone");
    hooks(&repo, "install", &[]).ok();
    assert_protects(&repo);
}

#[test]
fn an_include_that_overrides_the_setting_is_noticed() {
    let repo = Repo::new();
    repo.write("../home/work.inc", "[core]\n\tfsmonitor = false\n");
    repo.sh("git config --global core.abbrev 9; git config --global include.path work.inc");
    let output = hooks(&repo, "install", &["--global"]).run();
    let in_effect = repo.sh("git config core.fsmonitor") != "false";
    assert_eq!(hooks(&repo, "status", &[]).json()["active"], in_effect);
    if in_effect {
        assert_protects(&repo);
    } else {
        output.says("work.inc");
    }
}

/// Git believes a monitor that reports no change, which shows whose reply it got.
fn edit_is_overlooked(repo: &Repo, content: &str) -> bool {
    repo.sh("touch -t 200101010000 b.txt; git add b.txt; git status; git status");
    repo.write("b.txt", content);
    let overlooked = repo.sh("git status --porcelain b.txt").is_empty();
    repo.write("b.txt", "b\n");
    overlooked
}

#[test]
fn an_existing_monitor_keeps_answering_git() {
    for (scope, config) in SCOPES {
        let repo = Repo::new();
        repo.write_script("../monitor", r"printf 'token\0'");
        let set = repo.git(&["config", "--file", config, "core.fsmonitor"]);
        set.arg(repo.sandbox.path("monitor")).ok();
        let original = repo.read(config);
        assert!(edit_is_overlooked(&repo, "before\n"));

        hooks(&repo, "install", scope).ok();
        hooks(&repo, "install", scope).ok();
        assert!(edit_is_overlooked(&repo, "after\n"));
        repo.write("new.txt", "new\n");
        assert_rewinds(&repo, repo.git(&["clean", "-f"]));

        hooks(&repo, "uninstall", scope).ok();
        assert_eq!(repo.read(config), original);
    }
}

#[test]
fn a_global_monitor_keeps_answering_under_a_repositorys_guard() {
    let repo = Repo::new();
    repo.write_script("../monitor", r"printf 'token\0'");
    let set = repo.git(&["config", "--global", "core.fsmonitor"]);
    set.arg(repo.sandbox.path("monitor")).ok();
    hooks(&repo, "install", &[]).ok();
    assert_eq!(hooks(&repo, "status", &[]).json()["active"], true);
    assert!(edit_is_overlooked(&repo, "edited\n"));
}

struct StopDaemon<'a>(&'a Repo);

impl Drop for StopDaemon<'_> {
    fn drop(&mut self) {
        self.0.git(&["fsmonitor--daemon", "stop"]).run();
    }
}

#[test]
fn gits_own_daemon_keeps_running() {
    let repo = Repo::new();
    let features = repo.sh("git version --build-options");
    if !features.contains("fsmonitor--daemon") {
        return skip("this git has no daemon");
    }
    let _stop = StopDaemon(&repo);
    repo.sh("git config core.fsmonitor true");
    hooks(&repo, "install", &[]).ok();
    repo.sh("git status; git status; git fsmonitor--daemon status");
    assert_protects(&repo);
    hooks(&repo, "uninstall", &[]).ok();
    assert_eq!(repo.sh("git config core.fsmonitor"), "true");
}
