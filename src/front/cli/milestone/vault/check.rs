use anyhow::Result;
use serde_json::json;

use super::Which;
use crate::base::{Fault, printable};
use crate::features::vault::check;
use crate::front::terminal::output::{print_json, print_line};

const MAX_SHOWN: usize = 20;

/// Read all that the vault holds, and say whether it is whole
#[derive(clap::Args)]
pub struct Args {
    /// Check only its structure, which downloads much less
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    which: Which,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let vaults = args.which.open()?;
    let results = vaults.iter().map(|vault| Ok((vault.known.shown(), check(vault, !args.quick)?)));
    let results = results.collect::<Result<Vec<_>>>()?;
    if args.json {
        let result = |(location, problems): &(_, Vec<_>)| json!({"location": location, "ok": problems.is_empty(), "problems": problems});
        print_json(&results.iter().map(result).collect::<Vec<_>>())?;
    }
    for (location, problems) in results.iter().filter(|_| !args.json) {
        let verdict = if problems.is_empty() { "nothing is missing or corrupt" } else { "damaged" };
        print_line(format_args!("{}: {verdict}", printable(location)))?;
        problems.iter().take(MAX_SHOWN).try_for_each(|problem| print_line(format_args!("  {}", printable(problem))))?;
    }
    if results.iter().all(|(_, problems)| problems.is_empty()) {
        return Ok(());
    }
    let hint =
        "restic check --read-data names the repair; or start a new vault with git milestone vault init <location>";
    Err(Fault::Failed.error("the vault is damaged, so some backups may not come back whole", hint))
}
