use anyhow::Result;
use serde_json::json;

use crate::base::printable;
use crate::engine::backups::{KnownVault, Standing, Vaults};
use crate::features::vault::protection;
use crate::front::terminal::output::{print_json, print_line, spelled};
use crate::git::Location;

/// Say how old the last backups are, without opening a vault
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let (vaults, here) = (Vaults::load()?, Location::from_environment().ok());
    let own = here.as_ref().map(protection).transpose()?.flatten();
    let mut all: Vec<_> = Standing::all().into_iter().filter(Standing::is_in_place).collect();
    all.dedup_by(|later, first| later.git_dir == first.git_dir);
    let with_protection = |standing: Standing| {
        let location = Location::of_git_dir(standing.git_dir.as_path(), None)?;
        Some((standing.root, protection(&location).ok()??))
    };
    let all: Vec<_> = all.into_iter().filter_map(with_protection).collect();
    let is_global = |vault: &KnownVault| vaults.global() == Some(vault);
    if args.json {
        let vault = |one: &KnownVault| json!({"location": one.shown(), "key": one.password.to_string(), "global": is_global(one)});
        return print_json(&json!({
            "here": own,
            "vaults": vaults.known.iter().map(vault).collect::<Vec<_>>(),
            "repositories": all.iter().map(|(root, state)| json!({"path": root.lossy(), "vault": state})).collect::<Vec<_>>(),
        }));
    }
    let mut lines = Vec::new();
    match own.as_ref().map(|own| own.in_words()) {
        Some((state, next_step)) => {
            lines.push(format!("This repository: {state}"));
            lines.extend(next_step.map(|step| format!("  {}", spelled(&step))));
        }
        None if here.is_some() => {
            lines.push("This repository is not backed up\n  to turn that on: git milestone vault init".to_owned())
        }
        None if vaults.known.is_empty() => {
            lines.push("There is no vault\n  to make one: git milestone vault init --global".to_owned())
        }
        None => {}
    }
    for vault in &vaults.known {
        let scope = if is_global(vault) { ", for every repository" } else { "" };
        lines.push(format!(
            "Vault: {}{scope}\n  key: {}",
            printable(&vault.shown()),
            printable(&vault.password.to_string())
        ));
    }
    if all.len() > usize::from(own.is_some()) {
        lines.push("Repositories:".to_owned());
        lines.extend(all.iter().map(|(root, state)| format!("  {root}: {}", state.in_words().0)));
    }
    print_line(lines.join("\n"))
}
