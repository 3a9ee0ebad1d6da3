//! `install.sh`, with a stand-in for cargo that hands over the executables already built.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use crate::support::{Cmd, Repo, Sandbox, files_under, keys};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const BIN: &str = "home/.local/bin";
const OLD_VERSION: &str = "an old git-milestone";
const CONFIG: &str = "home/.gitconfig";

/// All that the script may assume of a system, besides git and cargo.
const TOOLS: [&str; 17] = [
    "sh", "cat", "chmod", "cp", "dirname", "grep", "ln", "mkdir", "mktemp", "mv", "rm", "sed", "env", "uname", "find",
    "head", "id",
];

const CARGO: &str = r#"
echo "$PWD: $*" >"$HOME/../cargo-call"
mkdir -p "$CARGO_TARGET_DIR"
ln -sfn "$BUILT" "$CARGO_TARGET_DIR/release""#;

fn machine() -> Repo {
    let machine = Sandbox::new().dir("");
    for tool in TOOLS {
        let link = machine.path("bin").join(tool);
        symlink(which::which(tool).unwrap(), link).unwrap();
    }
    machine.write_script("bin/cargo", CARGO);
    machine
}

fn install(machine: &Repo, arguments: &[&str]) -> Cmd {
    let built = Path::new(env!("CARGO_BIN_EXE_git-milestone"));
    machine
        .command(Path::new(SOURCE).join("install.sh"))
        .args(arguments)
        .env("PATH", machine.path("bin"))
        .env("BUILT", built.parent().unwrap())
        .env("CARGO_TARGET_DIR", "build")
}

fn installed(machine: &Repo, bin: &str) -> Vec<String> {
    let entries = machine.path(bin).read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn executables_of_the_package() -> Vec<String> {
    let manifest: toml::Table = toml::from_str(include_str!("../../Cargo.toml")).unwrap();
    let targets = manifest["bin"].as_array().unwrap().iter();
    let mut names: Vec<_> = targets.map(|target| target["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn has_guard(machine: &Repo) -> bool {
    machine.read(CONFIG).contains("fsmonitor")
}

fn has_vault(machine: &Repo) -> bool {
    machine.exists("home/.local/share/git-milestone/vault/config")
}

#[test]
fn it_installs_every_executable_and_leaves_git_config_alone() {
    let machine = machine();
    let config = machine.read(CONFIG);
    let output = install(&machine, &[]).ok();
    output.err_has("git milestone hooks install --global");
    assert_eq!(installed(&machine, BIN), executables_of_the_package());
    for name in executables_of_the_package() {
        machine.command(machine.path(BIN).join(name)).arg("-h").ok();
    }
    let call = machine.read("cargo-call");
    assert_eq!(call, format!("{SOURCE}: build --release --locked\n"));
    assert!(machine.exists("build/release"));
    assert!(machine.exists("home/.local/share/man/man1/git-rewind.1"));
    assert!(machine.exists("home/.local/share/bash-completion/completions/git-rewind"));
    assert_eq!(machine.read(CONFIG), config);
}

/// The script of an unpacked release archive, on a machine without Rust.
fn archive(machine: &Repo) -> Cmd {
    machine.remove("bin/cargo").sandbox.dir("archive");
    machine.command("cp").arg(Path::new(SOURCE).join("install.sh")).arg("archive").ok();
    machine.command(machine.path("archive/install.sh")).env("PATH", machine.path("bin"))
}

#[test]
fn an_archive_needs_no_rust() {
    let machine = machine();
    let script = archive(&machine);
    let built = Path::new(env!("CARGO_BIN_EXE_git-milestone")).parent().unwrap();
    symlink(built, machine.path("archive/bin")).unwrap();
    script.ok();
    assert_eq!(installed(&machine, BIN), executables_of_the_package());
}

#[test]
fn an_archive_for_another_system_keeps_the_old_version() {
    let machine = machine();
    machine.write(machine.path(BIN).join("git-milestone"), OLD_VERSION);
    let before = files_under(&machine.path(BIN));
    for name in executables_of_the_package() {
        machine.write(format!("archive/bin/{name}"), b"\x7fELF\0");
    }
    archive(&machine).fails().err_has("does not run here").err_has("take the archive for");
    assert_eq!(files_under(&machine.path(BIN)), before);
}

#[test]
fn an_archive_that_was_cut_short_installs_nothing() {
    let machine = machine();
    let built = Path::new(env!("CARGO_BIN_EXE_git-milestone")).parent().unwrap();
    machine.write("archive/bin/git-milestone-vault", b"\x7fELF\0");
    for name in ["git-milestone", "git-rewind", "git-session-worktree"] {
        symlink(built.join(name), machine.path("archive/bin").join(name)).unwrap();
    }
    archive(&machine).fails().err_has("git-milestone-vault does not run here");
    assert!(installed(&machine, BIN).is_empty());
}

#[test]
fn a_users_own_program_of_the_same_name_is_neither_replaced_nor_removed() {
    for program in ["#!/bin/sh\ngit reset HEAD~\n", "#!/bin/sh\ngit-milestone log\n", "\x7fELF\0"] {
        let machine = machine();
        let theirs = machine.path(BIN).join("git-rewind");
        machine.write(&theirs, program);
        install(&machine, &[]).fails().err_has("git-rewind is there already");
        install(&machine, &["--uninstall"]).ok().err_has("git-rewind stays");
        assert_eq!((installed(&machine, BIN), machine.read(theirs)), (vec!["git-rewind".into()], program.into()));
    }
}

#[test]
fn under_sudo_nothing_is_written_in_the_users_home() {
    let machine = machine();
    if std::os::unix::fs::chown(machine.path("home"), Some(1234), None).is_err() {
        return crate::support::skip("only root can give a directory away");
    }
    let before = files_under(&machine.path("home"));
    for arguments in [&[][..], &["--prefix", "opt", "--guard"]] {
        install(&machine, arguments).fails().err_has("without sudo");
    }
    install(&machine, &["--prefix", "opt"]).ok().err_has("without sudo");
    assert_eq!(installed(&machine, "opt/bin"), executables_of_the_package());
    assert_eq!(files_under(&machine.path("home")), before);
}

#[test]
fn a_broken_git_is_not_called_old() {
    let machine = machine();
    machine.remove("bin/git").write_script("bin/git", "echo 'fatal: bad config line 1' >&2; exit 128");
    install(&machine, &[]).fails().err_has("bad config line 1").err_lacks("too old");
}

#[test]
fn uninstalling_one_of_two_copies_says_that_the_hooks_are_gone() {
    let machine = machine();
    install(&machine, &["--guard", "--prefix", "kept"]).ok();
    install(&machine, &["--prefix", "tried"]).ok();
    let path = std::env::join_paths([machine.path("kept/bin"), machine.path("bin")]).unwrap();
    let output = install(&machine, &["--prefix", "tried", "--uninstall"]).env("PATH", path).ok();
    output.err_has("kept/bin/git-milestone is still installed").err_has("hooks install --global");
}

#[test]
fn the_script_alone_says_where_it_belongs() {
    archive(&machine()).fails().err_has("unpacked archive or a checkout");
}

#[test]
fn hooks_move_only_to_the_copy_that_git_runs() {
    let machine = machine();
    install(&machine, &["--guard", "--prefix", "old"]).ok();
    install(&machine, &["--prefix", "new"]).ok().err_has("new/bin/git-milestone self relink");
    assert!(machine.read(CONFIG).contains("old/bin"));
    let path = std::env::join_paths([machine.path("new/bin"), machine.path("bin")]).unwrap();
    install(&machine, &["--prefix", "new"]).env("PATH", path).ok().err_has("Moved to");
    assert!(machine.read(CONFIG).contains("new/bin") && !machine.read(CONFIG).contains("old/bin"));
}

#[test]
fn a_prefix_can_be_written_in_any_usual_way() {
    for (arguments, bin) in [
        (&["--prefix", "it's my $place/"][..], "it's my $place/bin"),
        (&["--prefix=opt"], "opt/bin"),
        (&["--prefix=~/tools"], "home/tools/bin"),
    ] {
        let machine = machine();
        let output = install(&machine, arguments).ok();
        assert_eq!(installed(&machine, bin), executables_of_the_package());
        assert_eq!(installed(&machine, &format!("{bin}/../share")), ["bash-completion", "fish", "man", "zsh"]);
        assert!(!machine.exists("home/.local"));

        let (_, advice) = output.stderr.split_once("profile: ").unwrap();
        let advice = advice.lines().next().unwrap();
        let found = machine.sh(&format!("{advice}; command -v git-rewind"));
        assert_eq!(Path::new(&found), machine.path(bin).join("git-rewind"));
    }
}

#[test]
fn the_path_is_mentioned_only_when_git_would_not_find_this_copy() {
    let machine = machine();
    let path = std::env::join_paths([machine.path("bin"), machine.path(BIN)]).unwrap();
    let run = || install(&machine, &[]).env("PATH", &path).ok();
    run().err_lacks("PATH");
    machine.write_script("bin/git-milestone", "true");
    let other = machine.path("bin/git-milestone");
    run().err_has(other.to_str().unwrap()).err_has("PATH");
}

#[test]
fn an_update_replaces_the_file_instead_of_writing_into_it() {
    let machine = machine();
    let rewind = machine.path(BIN).join("git-rewind");
    machine.write(&rewind, OLD_VERSION);
    let running = std::fs::File::open(&rewind).unwrap();
    install(&machine, &[]).ok();
    let old_inode = running.metadata().unwrap().ino();
    assert_ne!(rewind.metadata().unwrap().ino(), old_inode);
    assert_eq!(std::io::read_to_string(running).unwrap(), OLD_VERSION);
}

#[test]
fn a_failed_build_or_a_full_disk_keeps_the_old_version() {
    let machine = machine();
    machine.write(machine.path(BIN).join("git-milestone"), OLD_VERSION);
    let before = files_under(&machine.path(BIN));
    install(&machine, &[]).full_disk(4096).fails();
    machine.write_script("bin/cargo", "exit 101");
    install(&machine, &[]).fails().err_has("build");
    assert_eq!(files_under(&machine.path(BIN)), before);
}

#[test]
fn everything_missing_is_named_at_once() {
    let machine = machine();
    machine.remove("bin/cargo").remove("bin/git");
    let output = install(&machine, &[]).fails();
    output.err_has("cargo is not").err_has("git is not");
    assert!(!machine.exists(BIN));
}

#[test]
fn git_must_be_new_enough() {
    for (version, accepted) in [
        ("1.99.0", false),
        ("2.4.12", false),
        ("2.38.5", false),
        ("2.39.0", true),
        ("2.39.3 (Apple Git-145)", true),
        ("2.100.0.rc1", true),
        ("3.0.0", true),
    ] {
        let machine = machine();
        machine.remove("bin/git");
        machine.write_script("bin/git", &format!("echo 'git version {version}'"));
        if accepted {
            install(&machine, &[]).ok();
        } else {
            let output = install(&machine, &[]).fails();
            output.err_has(version).err_has("2.39");
        }
    }
}

#[test]
fn a_prefix_that_cannot_be_written_is_refused_before_building() {
    let machine = machine();
    machine.write("file", "");
    let output = install(&machine, &["--prefix", "file"]).fails();
    output.err_has("file/bin");
    assert!(!machine.exists("cargo-call"));
}

#[test]
fn wrong_usage_does_nothing() {
    let machine = machine();
    for arguments in
        [&["--prefx", "x"][..], &["--prefix"], &["--prefix="], &["--prefix", "--guard"], &["--guard", "--uninstall"]]
    {
        install(&machine, arguments).exits(2).err_has("--help");
    }
    install(&machine, &["--help"]).ok().out_has("--uninstall");
    assert!(!machine.exists("cargo-call"));
}

#[test]
fn uninstalling_removes_the_guard_and_only_our_files() {
    let machine = machine();
    let config = machine.read(CONFIG);
    machine.write(machine.path(BIN).join("git-other"), "");
    install(&machine, &["--guard"]).ok();
    assert!(has_guard(&machine));
    install(&machine, &[]).ok().err_lacks("hooks install");

    machine.remove("bin/cargo");
    for _ in 0..2 {
        install(&machine, &["--uninstall"]).ok();
        assert_eq!(installed(&machine, BIN), ["git-other"]);
        assert_eq!(machine.read(CONFIG), config);
        assert!(!machine.exists("home/.local/share"));
    }
}

#[test]
fn the_executables_stay_until_every_hook_is_out() {
    let machine = machine();
    install(&machine, &["--guard", "--prefix", "opt"]).ok();
    machine.write("home/.gitconfig.lock", "");
    install(&machine, &["--uninstall", "--prefix", "opt"]).fails().err_has(".gitconfig").err_has("kept");
    assert_eq!(installed(&machine, "opt/bin"), executables_of_the_package());

    machine.remove("home/.gitconfig.lock");
    install(&machine, &["--uninstall", "--prefix", "opt"]).ok();
    assert!(!has_guard(&machine));
    assert_eq!(installed(&machine, "opt"), ["bin"]);
}

#[test]
fn a_terminal_is_offered_the_guard_and_then_the_vault() {
    for (answers, expected) in
        [(&["y", "y"][..], [true, true]), (&["y", ""], [true, false]), (&["n"], [false; 2]), (&[""], [false; 2])]
    {
        let machine = machine();
        let mut terminal = install(&machine, &[]).terminal(24, 200);
        for (question, answer) in ["git config? [y/N]", "data directory? [y/N]"].iter().zip(answers) {
            terminal.wait_for(question).send(answer).send(keys::ENTER);
        }
        assert_eq!(terminal.finish(), 0);
        assert_eq!([has_guard(&machine), has_vault(&machine)], expected, "answers {answers:?}");
    }
}

#[test]
fn the_vault_is_on_only_when_asked_for_and_outlives_uninstalling() {
    let machine = machine();
    install(&machine, &["--guard"]).ok().err_has("vault init --global");
    assert!(!has_vault(&machine));
    install(&machine, &["--vault"]).ok().err_has("copy of that key");
    install(&machine, &[]).ok().err_lacks("vault init");
    install(&machine, &["--uninstall"]).ok();
    assert!(has_vault(&machine));
}

#[test]
fn the_offer_can_be_declined_in_advance() {
    let machine = machine();
    let mut terminal = install(&machine, &["--no-guard"]).terminal(24, 200);
    assert_eq!(terminal.finish(), 0);
    assert!(!has_guard(&machine));
}
