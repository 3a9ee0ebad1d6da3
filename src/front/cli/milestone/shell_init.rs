use anyhow::Result;

use crate::features::install::{BASH_COMPLETION, FISH_COMPLETION, ZSH_COMPLETION};

/// Print shell functions that extend the guard, change into sessions, and complete
#[derive(clap::Args)]
#[command(after_help = "In ~/.bashrc or ~/.zshrc:
    command -v git-milestone >/dev/null && eval \"$(git-milestone shell-init bash)\"
In ~/.config/fish/config.fish:
    command -q git-milestone; and git-milestone shell-init fish | source")]
pub struct Args {
    /// The shell that will read them
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: Args) -> Result<()> {
    let (guard, session) =
        (include_str!("../../../../share/shell/guard.sh"), include_str!("../../../../share/shell/session.sh"));
    let parts = match args.shell {
        Shell::Bash => [guard, BASH_COMPLETION, session],
        Shell::Zsh => [guard, ZSH_COMPLETION, session],
        Shell::Fish => [
            include_str!("../../../../share/shell/guard.fish"),
            FISH_COMPLETION,
            include_str!("../../../../share/shell/session.fish"),
        ],
    };
    crate::front::terminal::output::print(parts.join("\n"))
}
