use anyhow::Result;

/// Print shell functions that extend the guard, and change into sessions
#[derive(clap::Args)]
#[command(after_help = "In ~/.bashrc or ~/.zshrc:
    command -v git-milestone >/dev/null && eval \"$(git-milestone shell-init bash)\"
In ~/.config/fish/config.fish:
    command -q git-milestone; and git-milestone shell-init fish | source")]
pub struct Args {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: Args) -> Result<()> {
    crate::common::output::print(match args.shell {
        Shell::Bash | Shell::Zsh => {
            concat!(include_str!("../../share/shell/guard.sh"), "\n", include_str!("../../share/shell/session.sh"))
        }
        Shell::Fish => {
            concat!(include_str!("../../share/shell/guard.fish"), "\n", include_str!("../../share/shell/session.fish"))
        }
    })
}
