//! `git milestone self uninstall`, and the register that leads it to every install.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Cmd, Repo, Sandbox, files_under, text};

const REGISTER: &str = ".local/state/git-milestone/installs";
const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "cursor"];

/// Run outside any repository, so that only the register can lead to one.
fn uninstall(sandbox: &Sandbox) -> Cmd {
    sandbox.dir("").milestone(&["self", "uninstall", "--prefix", "home/.local"])
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    sandbox.home().join(REGISTER).read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Ends the watchers with the test, however that ends.
pub struct Watchers(pub Vec<Repo>);

impl Drop for Watchers {
    fn drop(&mut self) {
        self.0.iter().for_each(|repo| drop(repo.milestone(&["watch", "stop"]).run()));
    }
}

#[test]
fn git_and_the_agents_are_left_as_they_were() {
    let repo = Repo::new();
    let (sandbox, linked, other) = (&repo.sandbox, repo.worktree("linked"), repo.sandbox.init("other's 100%"));
    let home = sandbox.dir("home");
    home.write(".claude/settings.json", "{\n  // mine\n  \"model\": \"opus\"\n}\n");
    home.write(".config/systemd/user/default.target.wants/mine.service", "").write("Library/LaunchAgents/a.plist", "");
    home.write(".local/share/mine", "").write(".local/state/mine", "");
    sandbox.settings("[watch]\ncheckpoints = false\n");
    repo.write("a.txt", "edited\n").write("new.txt", "new\n");
    let milestone = repo.save("keep-me");
    let everything = || {
        let of_git = [&repo, &other].map(|repo| [repo.read(".git/config"), repo.read(".git/info/exclude")]);
        let of_worktrees = [&repo, &linked, &other].map(|repo| repo.sh("ls -A"));
        (home.sh("find . -type f -exec cksum {} + | sort; find . -type l"), of_git, of_worktrees)
    };
    let before = everything();

    home.milestone(&["self", "install", "--prefix", ".local"]).ok();
    for place in [&repo, &linked, &home] {
        let scope = if place.root == home.root { &["--global"][..] } else { &[] };
        place.milestone(&["hooks", "install"]).args(scope).ok();
        for agent in AGENTS {
            place.milestone(&["hooks", "install", "--agent", agent]).args(scope).ok();
        }
    }
    other.milestone(&["init"]).ok();
    let watchers = Watchers(vec![repo.clone(), linked.clone()]);
    watchers.0.iter().for_each(|repo| drop(repo.milestone(&["watch"]).ok()));
    repo.git(&["status"]).ok();
    let unit = home.path(".config/systemd/user/git-milestone-watch@.service");
    home.write(&unit, repo.milestone(&["watch", "service", "systemd"]).text());
    symlink(&unit, unit.with_file_name("default.target.wants/git-milestone-watch@repo.service")).unwrap();
    home.write("Library/LaunchAgents/git-milestone-watch.repo.plist", "");

    let installed = everything();
    uninstall(sandbox).arg("--dry-run").ok().out_has("Would remove the guard from");
    let planned = uninstall(sandbox).arg("--dry-run").json();
    assert_eq!(everything(), installed);
    let done = uninstall(sandbox).json();
    assert_eq!(everything(), before);
    assert_eq!(done["removed"], planned["removed"]);
    assert_eq!([&done["missing"], &done["warnings"], &done["failures"]], [&json!([]); 3]);
    assert_eq!(done["remains"], json!([{"repository": repo.root, "milestones": ["keep-me"], "archives": []}]));
    for repo in &watchers.0 {
        assert_eq!(repo.milestone(&["watch", "status"]).json()["running"], false);
    }
    assert!(!repo.bytes(".git/index").windows(4).any(|extension| extension == b"UNTR"));
    assert_eq!(repo.rev("milestones/keep-me"), text(&milestone["oid"]));
    uninstall(sandbox).ok().err_has("No hook");
}

#[test]
fn the_printed_commands_recover_the_work_with_git_alone() {
    let repo = Sandbox::new().init("it's $HOME");
    repo.write(".gitignore", ".env\n").seed();
    repo.write("notes.txt", "unsaved\n").save("before-the-refactor");
    let session = Repo::at(repo.sandbox.clone(), repo.git(&["session-worktree", "add", "fix-login"]).text().into());
    session.write("a.txt", "first\n").commit("First");
    let tip = session.write("a.txt", "second\n").commit("Second");
    session.write("a.txt", "edited\n").write("new.txt", "new\n").write(".env", "secret\n").remove("b.txt");
    let files = session.sh("git status --porcelain --ignored; cat a.txt new.txt .env");
    repo.git(&["session-worktree", "remove", "fix-login"]).ok();

    let told = uninstall(&repo.sandbox).ok().out_has("fix-login").out_has("1 milestone: before-the-refactor").stdout;
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    let commands: Vec<_> = told.lines().filter(|line| line.starts_with("    ")).collect();
    assert!(!told.contains("git milestone"), "{told}");
    repo.sandbox.dir("").script(&commands.join("\n")).ok().out_has("refs/milestones/before-the-refactor");

    assert_eq!(repo.sandbox.dir("it's $HOME.milestone.recovered").read("notes.txt"), "unsaved\n");
    let recovered = repo.sandbox.dir("it's $HOME.fix-login.recovered");
    assert_eq!(recovered.sh("git status --porcelain --ignored; cat a.txt new.txt .env"), files);
    assert_eq!(recovered.rev("HEAD"), tip);
    repo.fsck();
}

#[test]
fn a_moved_repository_is_named_and_can_be_cleaned_from_inside() {
    let repo = Repo::new();
    let config = repo.read(".git/config");
    repo.milestone(&["init"]).ok();
    let root = repo.sandbox.dir("");
    root.sh("git milestone init deleted; rm -rf deleted; mv repo moved; git milestone init broken");
    root.write("broken/.git/config", "[not a config");
    let told = uninstall(&repo.sandbox).ok().err_has("warning: cannot open the repository");
    told.err_has("/repo was moved or deleted").err_has("/deleted was moved or deleted");
    let moved = repo.sandbox.dir("moved");
    moved.milestone(&["self", "uninstall", "--prefix", "../home/.local"]).ok().err_lacks("warning");
    assert_eq!(moved.read(".git/config"), config);
}

#[test]
fn installs_are_found_without_the_variables_that_placed_them() {
    let home = Sandbox::new().dir("home");
    let before = files_under(&home.root);
    home.sh(r#"GIT_CONFIG_GLOBAL=elsewhere git milestone hooks install --global
        CODEX_HOME="$PWD/codex" git milestone hooks install --global --agent codex
        test -s elsewhere; test -s codex/hooks.json"#);
    uninstall(&home.sandbox).ok();
    assert_eq!(files_under(&home.remove(".local").root), before);
}

#[test]
fn a_separate_git_directory_and_a_worktree_that_is_gone() {
    let repo = Sandbox::new().dir("repo");
    repo.git(&["init", "-q", "--separate-git-dir", "../store"]).ok();
    repo.seed();
    let excludes = repo.read("../store/info/exclude");
    repo.milestone(&["hooks", "install", "--agent", "claude"]).ok();
    repo.worktree("gone").milestone(&["hooks", "install", "--agent", "cursor"]).ok();
    repo.git(&["worktree", "remove", "--force", "../gone"]).ok();
    uninstall(&repo.sandbox).ok().err_lacks("warning");
    assert!(!repo.exists(".claude"));
    assert_eq!(repo.read("../store/info/exclude"), excludes);
}

#[test]
fn what_the_user_set_stays() {
    for choice in ["core.untrackedCache true", "core.untrackedCache false", "core.abbrev 9"] {
        let repo = Repo::new();
        let _watchers = Watchers(vec![repo.clone()]);
        let listing = "git config --local --list | sort";
        let before = repo.sh(listing);
        repo.sh(&format!("git milestone init; git milestone watch; git config {choice}"));
        uninstall(&repo.sandbox).ok();
        let (key, value) = choice.split_once(' ').unwrap();
        assert_eq!(repo.sh(&format!("git config {key}; git config --unset {key}")), value);
        assert_eq!(repo.sh(listing), before);
    }
}

#[test]
fn lines_that_the_user_placed_are_named_and_left() {
    let home = Sandbox::new().dir("home");
    home.sh("git milestone hooks install --global --print >dotfile; git config --global include.path dotfile");
    uninstall(&home.sandbox).ok().err_has("stay in").err_has("dotfile");
    assert!(home.read("dotfile").contains("fsmonitor"));
}

#[test]
fn one_failure_stops_nothing_else_and_is_tried_again() {
    let sandbox = Sandbox::new();
    let (stuck, free) = (sandbox.init("a"), sandbox.init("b"));
    for repo in [&stuck, &free] {
        repo.sh("git milestone init; git milestone hooks install --agent gemini");
    }
    let settings = stuck.read(".gemini/settings.json");
    stuck.write(".gemini/settings.json", format!("{settings}}}"));
    free.write(".codex/hooks.json", "not ours, and not JSON");
    uninstall(&sandbox).fails().err_has("a/.gemini/settings.json").err_lacks(".codex");
    assert!(!free.exists(".gemini") && !stuck.read(".git/config").contains("fsmonitor"));

    stuck.write(".gemini/settings.json", settings);
    uninstall(&sandbox).ok();
    assert!(!stuck.exists(".gemini"));
}

#[test]
fn parallel_installs_are_all_registered_once() {
    let root = Sandbox::new().dir("");
    root.sh("for n in 1 2 3 4 5 6 7 8; do git milestone init r$n & done; wait; git milestone init r1");
    assert_eq!(entries(&root.sandbox).len(), 8);
    assert_eq!(uninstall(&root.sandbox).json()["removed"].as_array().unwrap().len(), 8);
    assert!(!root.sandbox.home().join(REGISTER).exists());
}

#[test]
fn a_place_leaves_the_register_with_its_last_hook() {
    let repo = Repo::new();
    let installs = ["--global", "--global --agent codex", "", "--agent codex"];
    installs.iter().for_each(|which| drop(repo.sh(&format!("git milestone hooks install {which}"))));
    for (which, left) in installs.into_iter().zip([2, 1, 1, 0]) {
        repo.sh(&format!("git milestone hooks uninstall {which}"));
        assert_eq!(entries(&repo.sandbox).len(), left, "after {which}");
    }
    for action in ["uninstall", "status"] {
        repo.milestone(&["hooks", action, "--print"]).exits(2).err_has("only with install");
    }
}

#[test]
fn a_register_that_cannot_be_written_fails_no_install() {
    let repo = Repo::new();
    repo.write("../home/.local/state", "a file");
    repo.milestone(&["hooks", "install"]).ok().err_has("warning: cannot write").err_has("Installed the guard");
    repo.git(&["session-worktree", "add", "work"]).ok().err_lacks("warning");
}

#[test]
fn entries_that_are_edited_damaged_or_newer() {
    let repo = Repo::new();
    repo.milestone(&["init"]).ok();
    let entry = entries(&repo.sandbox).remove(0);
    let expected =
        format!("version = 1\nkind = \"repository\"\ngit_dir = {:?}\nworktree = {:?}\n", repo.git_dir(), repo.root);
    assert_eq!(repo.read(&entry), expected);
    repo.write(&entry, format!("\u{feff}\r\n{}later = true\r\n", expected.replace('\n', "\r\n")));
    repo.write(entry.with_file_name("damaged.toml"), [0xff, 0])
        .write(entry.with_file_name("newer.toml"), "version = 2");
    let output = uninstall(&repo.sandbox).ok().err_has("Removed the guard");
    output.err_has("damaged.toml is damaged").err_has("newer.toml has format version 2");
    assert_eq!(entries(&repo.sandbox), [entry.with_file_name("newer.toml")]);
}

#[test]
fn a_global_config_goes_only_if_it_was_made_for_the_guard() {
    let home = Sandbox::new().dir("home");
    let there_and_back = "git milestone hooks install --global; git milestone hooks uninstall --global";
    home.write(".gitconfig", "").sh(there_and_back);
    assert_eq!(home.read(".gitconfig"), "");
    home.remove(".gitconfig").sh(there_and_back);
    assert!(!home.exists(".gitconfig"));
    home.sh(&there_and_back.replace(';', "; git config --global user.name Me;"));
    assert_eq!(home.read(".gitconfig"), "[user]\n\tname = Me\n");
}
