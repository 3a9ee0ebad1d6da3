//! `pre-reset`, `pre-clean` and `pre-checkout`: the hooks that git never had.

use std::process::Stdio;

use super::command::GitCommand;
use crate::repo::{Repo, detached_command};

/// Set while a hook runs, so that a `git reset` inside `pre-reset` does not call it again.
const INSIDE_HOOK: &str = "GIT_MILESTONE_HOOK";

/// Runs the command's hook, if there is one. `Some` says why the command must stop.
pub fn objection(repo: &Repo, command: &GitCommand) -> Option<String> {
    // As with git's own `post-checkout`, one hook serves `checkout` and its two successors.
    let name = match command.subcommand.as_str() {
        _ if std::env::var_os(INSIDE_HOOK).is_some() => return None,
        "reset" => "pre-reset",
        "clean" => "pre-clean",
        "checkout" | "switch" | "restore" => "pre-checkout",
        _ => return None,
    };
    let root = repo.root().ok()?;
    let hook = repo
        .config_path("core.hooksPath")
        .map_or_else(|| repo.location.common_dir.join("hooks"), |path| root.join(path))
        .join(name);
    rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK).ok().filter(|()| hook.is_file())?;

    // Through the shell, which also runs a script that has no `#!` line.
    let mut process = detached_command("sh");
    process.args(["-c", r#"exec "$0" "$@""#]).arg(&hook).args(&command.arguments).current_dir(root);
    process.env(INSIDE_HOOK, name).env("GIT_MILESTONE_COMMAND", &command.subcommand);
    process.env("GIT_PREFIX", std::env::var_os("GIT_PREFIX").unwrap_or_default());
    if std::env::var_os("GIT_DIR").is_some() {
        process.env("GIT_DIR", &repo.location.git_dir).env("GIT_WORK_TREE", root);
    }
    // Our stdin is git's input, and our stdout is the reply that git waits for.
    let status = process.stdin(Stdio::null()).stdout(std::io::stderr()).status().ok()?;
    (!status.success()).then(|| format!("the {name} hook said no"))
}
