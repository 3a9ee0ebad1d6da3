//! `pre-reset`, `pre-clean` and `pre-checkout`: the hooks that git never had.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::command::GitCommand;
use crate::base::BytePath;
use crate::git::{Repo, detached_command};

/// Set while a hook runs, so that a `git reset` inside `pre-reset` does not call it again.
const INSIDE_HOOK: &str = "GIT_MILESTONE_HOOK";

/// Runs the command's hooks, if there are any. `Some` says why the command must stop.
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
    let is_refused_by = |script: &BytePath, program: &Path| {
        let mut process = detached_command("sh");
        process.arg("-c").arg(script).arg(program).args(&command.arguments).current_dir(root);
        process.env(INSIDE_HOOK, name).env("GIT_MILESTONE_COMMAND", &command.subcommand);
        process.env("GIT_PREFIX", std::env::var_os("GIT_PREFIX").unwrap_or_default());
        if std::env::var_os("GIT_DIR").is_some() {
            process.env("GIT_DIR", &repo.location.git_dir).env("GIT_WORK_TREE", root);
        }
        // Our stdin is git's input, and our stdout is the reply that git waits for.
        process.stdin(Stdio::null()).stdout(std::io::stderr()).status().is_ok_and(|status| !status.success())
    };
    // As in git, those from the config come first, and all of them run even if one says no.
    let mut is_refused = false;
    let arguments: &[u8] = if command.arguments.is_empty() { b"" } else { br#" "$@""# };
    for line in repo.configured_hooks(name) {
        is_refused |= is_refused_by(&BytePath([&line[..], arguments].concat()), line.as_path());
    }
    if let Some(file) = hook_file(repo, root, name) {
        // Through the shell, which also runs a script that has no `#!` line.
        is_refused |= is_refused_by(&r#"exec "$0" "$@""#.into(), &file);
    }
    is_refused.then(|| format!("the {name} hook said no"))
}

fn hook_file(repo: &Repo, root: &Path, name: &str) -> Option<PathBuf> {
    let directory = repo.config_path("core.hooksPath").map(|path| root.join(path));
    let file = directory.unwrap_or_else(|| repo.location.common_dir.join("hooks")).join(name);
    (rustix::fs::access(&file, rustix::fs::Access::EXEC_OK).is_ok() && file.is_file()).then_some(file)
}
