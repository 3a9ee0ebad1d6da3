//! `git milestone vault`. It is parsed twice: by `git-milestone`, for the help and the manual, and then by
//! `git-milestone-vault`, which does the work.

mod backup;
mod check;
mod init;
mod list;
mod off;
mod prune;
mod restore;
mod status;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Parser;

use crate::base::{Access, Caller, Fault, executables};
use crate::features::vault::{self, KeyOptions, Vault, VaultChoice};
use crate::front::cli::common;
use crate::front::terminal::open;
use crate::git::{Location, Repo};

#[derive(Parser)]
#[command(name = "git-milestone-vault", bin_name = "git milestone", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: common::Global,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep encrypted backups outside the repository, and bring a lost one back
    #[command(subcommand)]
    Vault(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    Init(init::Args),
    Backup(backup::Args),
    Status(status::Args),
    List(list::Args),
    Restore(restore::Args),
    Check(check::Args),
    Prune(prune::Args),
    Off(off::Args),
    /// The process that a checkpoint leaves in the background
    #[command(hide = true)]
    Follow {
        git_dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct Key {
    /// Read the vault's key from this file [default: as before, or restic's variables]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Get the vault's key from what this command prints
    #[arg(long, value_name = "COMMAND", conflicts_with = "password_file")]
    password_command: Option<String>,
}

#[derive(clap::Args)]
struct Which {
    /// Use the vault at this location [default: those that vault init has named]
    #[arg(long, value_name = "LOCATION")]
    vault: Option<String>,
    #[command(flatten)]
    key: Key,
}

impl Key {
    fn at(self, location: Option<String>) -> VaultChoice {
        VaultChoice {
            location,
            key: KeyOptions { password_file: self.password_file, password_command: self.password_command },
        }
    }
}

impl Which {
    fn open(self) -> Result<Vec<Vault>> {
        vault::open_all(&self.key.at(self.vault), &open::caller(Access::Write))
    }
}

/// The repository that is backed up for the caller's directory.
fn repository(caller: &Arc<Caller>) -> Result<Repo> {
    vault::repository_around(Location::from_environment()?, caller)
}

/// Replaces this process.
pub fn hand_over() -> Result<()> {
    let program = executables::find(executables::VAULT).map_err(|error| {
        Fault::Failed.error(error.to_string(), "install git-milestone again; it has four executables")
    })?;
    Err(std::process::Command::new(program).args(std::env::args_os().skip(1)).exec().into())
}

pub fn main() -> ExitCode {
    let Cli { command: Command::Vault(action), global } = Cli::parse();
    common::run(&global, || match action {
        Action::Init(args) => init::run(args),
        Action::Backup(args) => backup::run(args),
        Action::Status(args) => status::run(args),
        Action::List(args) => list::run(args),
        Action::Restore(args) => restore::run(args),
        Action::Check(args) => check::run(args),
        Action::Prune(args) => prune::run(args),
        Action::Off(args) => off::run(args),
        Action::Follow { git_dir } => vault::follow(&git_dir),
    })
}
