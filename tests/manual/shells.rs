//! Pressing Tab in the real shells.

use std::path::Path;

use super::{HOSTILE, furnished};
use crate::support::{Repo, Terminal, has_tool, skip_for_missing};

const BASH_COMPLETION: &str = "/usr/share/bash-completion/bash_completion";
const COMPINIT: &str = "autoload -Uz compinit; compinit -uD; bindkey -e";
const FPATH: &str = "fpath=(~/.local/share/zsh/site-functions $fpath)";

/// Git's git-completion.zsh is in no package here. This calls an external command's function as that does.
const GITS_WRAPPER: &str = r#"_git() {
    local _ret=1 cword=$((CURRENT - 1))
    local -a whole=($words)
    _arguments '(-): :->command' '(-)*:: :->argument'
    local name=_git_${words[1]//-/_}
    words=($whole)
    emulate ksh -c $name
    (( _ret )) && _default
    return 0
}"#;

struct Shell {
    terminal: Terminal,
    repo: Repo,
}

impl Shell {
    /// With the completions installed, unless the startup file has them from `shell-init`.
    fn start(name: &str, startup: &str) -> Option<Shell> {
        if !has_tool(name) {
            return None;
        }
        if name == "bash" && !Path::new(BASH_COMPLETION).exists() {
            skip_for_missing("bash-completion");
            return None;
        }
        let repo = furnished();
        let home = repo.sandbox.dir("home");
        if !startup.contains("shell-init") {
            home.milestone(&["self", "install", "--prefix", ".local"]).ok();
        }
        home.write_script("../bin/some-program", "");
        match name {
            "bash" => home.write(".bashrc", format!("PS1='ready> '; . {BASH_COMPLETION}; {startup}")),
            "zsh" => home.write(".zshenv", "unsetopt global_rcs").write(".zshrc", format!("PS1='ready> '; {startup}")),
            // Without that directory, fish starts to read every man page.
            _ => home
                .write(".local/share/fish/generated_completions/.keep", "")
                .write(".config/fish/config.fish", format!("function fish_prompt; echo 'ready> '; end; {startup}")),
        };
        let terminal = repo.command(name).arg("-i").env("INPUTRC", "/dev/null").terminal(200, 200);
        terminal.wait_for("ready>");
        Some(Shell { terminal, repo })
    }

    /// Types the words and a Tab, and has the shell print the last argument that this makes.
    #[track_caller]
    fn completes(&self, typed: &str, expected: &str) {
        let label = fastrand::u32(..);
        self.terminal.send(&format!("{typed}\t\x01printf '<%s>' \x05 {label}; echo\r"));
        self.terminal.wait_for(&format!("><{label}>"));
        let screen = self.terminal.screen();
        assert!(screen.contains(&format!("<{expected}><{label}>")), "{typed:?} should give {expected:?}:\n{screen}");
        self.terminal.wait_until("the prompt", |screen| screen.trim_end().ends_with("ready>"));
    }

    fn completes_through_git(&self) {
        let checkpoint = &self.repo.checkpoint()[..7];
        for (typed, expected) in [
            ("git milestone rest", "restore"),
            ("git milestone restore befo", "before-the-refactor"),
            ("git milestone restore \"befo", "before-the-refactor"),
            (&format!("git milestone show {}", &checkpoint[..6]), checkpoint),
            ("git milestone delete od", HOSTILE),
            ("git milestone delete 'od", HOSTILE),
            ("git milestone delete \"od", HOSTILE),
            ("git milestone push up", "upstream"),
            ("git milestone import a.t", "a.txt"),
            ("git milestone save a.t", "a.t"),
            ("git rewind --dry", "--dry-run"),
            ("git rewind --to=befo", "--to=before-the-refactor"),
            ("git rewind --col\tn", "--color=never"),
            ("git rewind -- di\tlo", "dir/lost file.txt"),
            ("git rewind -- dir/lost\\ f", "dir/lost file.txt"),
            ("git session-worktree diff fi", "fix-login"),
            ("git session-worktree run fix-login -- some-pro", "some-program"),
        ] {
            self.completes(typed, expected);
        }
        assert!(!self.repo.exists("ran"));
    }

    fn completes_every_spelling(&self) {
        // First, so that nothing of git's completion has been loaded.
        self.completes("git-milestone show befo", "before-the-refactor");
        self.completes("git-rewind --conflict ke", "keep");
        self.completes("git-session-worktree resume pu", "put-away");
        self.completes("git undo --to befo", "before-the-refactor");
        self.completes("git -C dir rewind -- c.", "c.txt");
    }

    fn completes_after_shell_init(&self) {
        self.completes("cdsession fi", "fix-login");
        self.completes("cdsession --ma", "--main");
        self.completes_every_spelling();
    }
}

/// A shell's startup file with the completions installed, and with `shell-init`.
macro_rules! in_shell {
    ($shell:ident, $installed:expr, $with_shell_init:expr) => {
        mod $shell {
            use super::*;

            #[test]
            fn through_git() {
                Shell::start(stringify!($shell), $installed).inspect(Shell::completes_through_git);
            }

            #[test]
            fn every_spelling() {
                Shell::start(stringify!($shell), $installed).inspect(Shell::completes_every_spelling);
            }

            #[test]
            fn after_shell_init() {
                Shell::start(stringify!($shell), $with_shell_init).inspect(Shell::completes_after_shell_init);
            }
        }
    };
}

in_shell!(bash, "", r#"eval "$(git-milestone shell-init bash)""#);
in_shell!(zsh, &format!("{FPATH}; {COMPINIT}"), &format!(r#"{COMPINIT}; eval "$(git-milestone shell-init zsh)""#));
in_shell!(fish, "", "git-milestone shell-init fish | source");

#[test]
fn zsh_with_gits_own_completion() {
    Shell::start("zsh", &format!("{FPATH}; {COMPINIT}; {GITS_WRAPPER}")).inspect(Shell::completes_through_git);
}
