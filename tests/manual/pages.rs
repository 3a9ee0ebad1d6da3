//! The man pages: current, complete, found by man, and with examples that run.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::SOURCE;
use crate::support::{Repo, Sandbox, has_tool};

const COMMANDS: [&str; 3] = ["milestone", "rewind", "session-worktree"];
const REGENERATE: &str = "GIT_MILESTONE_UPDATE=1 cargo test --test suite share_is_current";

fn page(command: &str) -> String {
    Sandbox::new().command(format!("git-{command}")).arg("--print-manual").ok().stdout
}

#[test]
fn share_is_current() {
    for command in COMMANDS {
        let (path, page) = (Path::new(SOURCE).join(format!("share/man/man1/git-{command}.1")), page(command));
        if std::env::var_os("GIT_MILESTONE_UPDATE").is_some() {
            std::fs::write(&path, &page).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored == page);
        assert!(is_current, "{} is out of date; run: {REGENERATE}", path.display());
    }
}

/// The first words of the lines under the headings of `-h` that `is_wanted` picks.
fn listed(help: &str, is_wanted: fn(&str) -> bool) -> Vec<&str> {
    let sections = help.split("\n\n").filter_map(|section| section.split_once(":\n"));
    let lines = sections.filter(|(heading, _)| is_wanted(heading)).flat_map(|(_, text)| text.lines());
    let entries = lines.filter(|line| !line.starts_with("       ")).map(str::trim_start);
    entries.flat_map(|line| line.split("  ").next().unwrap().split([' ', ',', '['])).collect()
}

fn is_of_commands(heading: &str) -> bool {
    !["Options", "Arguments"].contains(&heading) && !heading.contains(['\n', '~'])
}

#[test]
fn the_help_has_every_subcommand_once_under_a_heading_with_the_everyday_ones_first() {
    let root = Sandbox::new().dir("");
    for (command, first) in [("milestone", "save"), ("session-worktree", "add")] {
        let help = root.sh(&format!("git {command} -h"));
        assert_eq!(root.script(&format!("git {command}")).exits(2).stderr.trim(), help);
        let mut shown = listed(&help, is_of_commands);
        assert_eq!(shown[0], first);
        assert!(help.split("\n\n").all(|section| section.lines().count() < 12), "{help}");

        let page = page(command).replace(r"\-", "-");
        let sections = page.lines().filter_map(|line| line.strip_prefix(".SS ")?.trim_matches('"').split(' ').next());
        let all: std::collections::BTreeSet<_> = sections.chain(["help"]).collect();
        shown.sort_unstable();
        assert_eq!(shown, Vec::from_iter(all));
    }
}

#[test]
fn every_subcommand_and_flag_of_the_help_is_in_the_page() {
    let root = Sandbox::new().dir("");
    for command in COMMANDS {
        let page = page(command).replace(r"\-", "-");
        let (mut waiting, mut flags) = (vec![command.to_owned()], 0);
        while let Some(words) = waiting.pop() {
            let help = root.sh(&format!("git {words} -h"));
            let subcommands = listed(&help, is_of_commands).into_iter().filter(|name| *name != "help");
            waiting.extend(subcommands.map(|name| format!("{words} {name}")));
            assert!(page.contains(&format!("git {words}")), "git {words}");
            for flag in listed(&help, |heading| heading == "Options").into_iter().filter(|word| word.starts_with("--"))
            {
                assert!(page.contains(flag), "git {words} {flag}");
                flags += 1;
            }
        }
        assert!(flags > 10, "the help of {command} was not understood");
        assert!(!page.contains("agent-save") && !page.contains("--unattended"));
    }
}

#[test]
fn git_help_opens_the_page_wherever_the_executables_are() {
    if !has_tool("man") || !has_tool("groff") {
        return;
    }
    for prefix in [".cargo", ".local", "my tools"] {
        let home = Sandbox::new().dir("home");
        let bin = home.sandbox.dir(Path::new("home").join(prefix).join("bin")).root;
        for name in COMMANDS.map(|command| format!("git-{command}")) {
            symlink(Path::new(env!("CARGO_BIN_EXE_git-milestone")).with_file_name(&name), bin.join(name)).unwrap();
        }
        let with_path = |command: &str| home.script(&format!(r#"PATH="$0:$PATH"; {command}"#)).arg(&bin);
        with_path("git milestone self install").ok();
        assert!(home.exists(".local/share/bash-completion/completions/git-milestone"));
        with_path("git help milestone").ok().out_has("GIT-MILESTONE(1)");
        for command in COMMANDS.iter().filter(|_| prefix == ".cargo") {
            let shown = with_path(&format!("git {command} --help")).env("MANOPT", "--warnings=w").ok();
            assert_eq!(shown.stderr, "");
            for heading in ["SYNOPSIS", "OPTIONS", "EXAMPLES", "EXIT STATUS", "ENVIRONMENT", "FILES"] {
                assert!(shown.stdout.lines().any(|line| line == heading), "{heading} in {}", shown.stdout);
            }
        }
        with_path("git milestone self uninstall").ok();
        assert_eq!(home.sh("find . -type f"), "./.gitconfig");
    }
}

#[test]
fn installing_says_what_is_still_needed() {
    let root = Sandbox::new().dir("");
    let install = |prefix, shell| root.milestone(&["self", "install", "--prefix", prefix]).env("SHELL", shell);
    install("home/.local", "/bin/bash").ok().err_lacks("hint");
    install("home/.local", "/bin/zsh").ok().err_has("shell-init zsh");
    install("opt", "/bin/fish").env("MANPATH", "/usr/share/man").ok().err_has("shell-init fish").err_has("MANPATH");
    root.write("file", "");
    install("file", "sh").fails().err_has("file/share").err_has("--prefix");
}

#[test]
fn the_examples_run() {
    for command in COMMANDS {
        let repo = Repo::new();
        repo.write_script("../bin/claude", "echo mended >login.txt");
        repo.sh(r#"mkdir src; for n in 1 2; do echo $n >src/parser.rs; git add -A; git commit -qm "Step $n"; done
            git init -q --bare ../origin; git remote add origin ../origin
            event() { printf '{"event": "%s", "session_id": "1", "prompt": "%s"}' $1 $n | git-milestone agent-hook mine; }
            for n in 3 4; do event prompt; event before-tool; echo $n >answer.txt; event after-tool; done
            echo edited >src/parser.rs"#);
        let folder = command.trim_end_matches("-worktree");
        let prose = std::fs::read_to_string(format!("{SOURCE}/src/front/cli/{folder}/manual.md")).unwrap();
        let examples: Vec<_> = prose.lines().filter_map(|line| line.strip_prefix("    $ ")).collect();
        assert!(examples.len() > 5);
        examples.into_iter().for_each(|example| drop(repo.script(example).ok()));
    }
}
