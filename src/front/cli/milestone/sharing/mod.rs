mod export;
mod fetch;
mod import;
mod push;
mod report;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Push(push::Args),
    Fetch(fetch::Args),
    Export(export::Args),
    Import(import::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Push(args) => push::run(args),
        Command::Fetch(args) => fetch::run(args),
        Command::Export(args) => export::run(args),
        Command::Import(args) => import::run(args),
    }
}
