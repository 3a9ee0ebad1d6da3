use anyhow::Result;

use super::repository;
use crate::base::Access;
use crate::front::terminal::open;
use crate::front::terminal::output::{print_json, say};
use crate::ops::vault::turn_off;

/// Stop making backups; those that exist stay
#[derive(clap::Args)]
pub struct Args {
    /// For every repository that was not turned on by itself
    #[arg(long)]
    global: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    turn_off((!args.global).then(|| repository(&open::caller(Access::Read))).transpose()?.as_ref())?;
    if args.json {
        return print_json(&serde_json::json!({"global": args.global}));
    }
    let scope = if args.global { "every repository that was not turned on by itself" } else { "this repository" };
    say(format_args!("The vault is off for {scope}. The backups stay; see them with: git milestone vault list"));
    Ok(())
}
