use anyhow::Result;
use serde_json::json;

use super::{Key, backup, repository};
use crate::base::{Access, Fault, printable};
use crate::engine::backups::PasswordSource;
use crate::features::guard::{self, Scope};
use crate::features::vault::{Opened, back_up};
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, report_warning, say, warn};
use crate::ops::vault::turn_on;

/// Turn backups on, and make the first one
#[derive(clap::Args)]
pub struct Args {
    /// A folder, rest:<URL>, or rclone:<REMOTE>:<PATH> [default: a folder in your data directory]
    location: Option<String>,
    /// For every repository that takes checkpoints
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    key: Key,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let caller = open::caller(Access::Read);
    let repo = match repository(&caller) {
        Err(error) if args.global && Fault::of(&error) == Fault::NotFound => None,
        Err(error) if Fault::of(&error) == Fault::NotFound => {
            return Err(
                Fault::NotFound.error(error.to_string(), "change into a repository, or add --global for all of them")
            );
        }
        found => Some(found?),
    };
    let Opened { vault, is_new } = turn_on(&args.key.at(args.location), repo.as_ref(), args.global, &caller)?;
    let (location, key) = (vault.known.shown(), &vault.known.password);
    let (verb, scope) =
        (if is_new { "Created" } else { "Using" }, if args.global { "every repository" } else { "this repository" });
    say(format_args!("{verb} the vault at {} for {scope}", printable(&location)));
    say(format_args!("Its key comes from {}", printable(&key.to_string())));
    if is_new {
        warn(
            "if this machine is lost, the vault is useless without a copy of that key; keep one elsewhere, such as in a password manager",
        );
    }
    if vault.known.is_local() && repo.as_ref().is_none_or(|repo| is_on_same_disk(&location, &repo.location.common_dir))
    {
        hint(
            "a vault on the same disk survives a deleted project, but not a dead disk; for that, name another location",
        );
    }
    let has_guard =
        repo.as_ref().is_some_and(|repo| guard::is_installed(Scope::Repository(&repo.location)).unwrap_or(false));
    if !has_guard && !guard::is_installed(Scope::Global).unwrap_or(false) {
        warn("backups follow checkpoints, and without the guard git takes none");
        hint(format!("to turn it on: git milestone hooks install{}", if args.global { " --global" } else { "" }));
    }
    let first = match repo.as_ref().map(back_up).transpose() {
        // This repository is left out, and the vault is on for the others.
        Err(error) if args.global && Fault::of(&error) == Fault::Invalid => {
            report_warning(&error);
            None
        }
        first => first?,
    };
    first.iter().for_each(backup::describe);
    if args.json {
        let file = if let PasswordSource::File(file) = key { Some(file.to_string_lossy()) } else { None };
        let backup = first.as_ref().map(backup::as_json);
        print_json(
            &json!({"location": location, "created": is_new, "global": args.global, "key_file": file, "backup": backup}),
        )?;
    }
    Ok(())
}

fn is_on_same_disk(location: &str, git_dir: &std::path::Path) -> bool {
    let device = |path| crate::base::platform::FileStat::of_path(path).map(|found| found.device).ok();
    device(location.as_ref()) == device(git_dir)
}
