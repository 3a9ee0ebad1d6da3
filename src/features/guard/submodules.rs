//! The submodules that a command reaches. Git tells only the superproject's guard about them.

use anyhow::Result;

use super::command::GitCommand;
use super::threat::Loss;
use crate::base::{BytePath, as_path};
use crate::git::{Location, PathPatterns, Pathspec, Repo, nul_separated};

/// What the command does inside submodules, and the pathspecs that say which.
pub fn reach(repo: &Repo, command: &GitCommand, prefix: &BytePath) -> Option<(Loss, Pathspec)> {
    let arguments = command.sorted_arguments();
    let is_forced = arguments.has(&["-f", "--force", "--hard", "--discard-changes", "--reset"]);
    let named = |skip: usize| {
        let paths = arguments.operands.iter().skip(skip).chain(arguments.paths.iter().flatten());
        let patterns = paths
            .map(|path| BytePath::from(path.as_encoded_bytes().strip_suffix(b"/").unwrap_or(path.as_encoded_bytes())))
            .collect();
        Pathspec::new(repo, &PathPatterns { directory: prefix.clone(), patterns }).unwrap_or_default()
    };
    let recurses = || {
        !arguments.has(&["--no-recurse-submodules"])
            && (arguments.has(&["--recurse-submodules"]) || repo.config_bool("submodule.recurse") == Some(true))
    };
    match (command.subcommand.as_str(), arguments.action()) {
        ("submodule--helper", "deinit") => Some((Loss::Everything, named(1))),
        ("submodule--helper", "update") if is_forced => Some((Loss::Edits, named(1))),
        ("rm", _) if !arguments.has(&["--cached"]) => Some((Loss::Everything, named(0))),
        ("restore", _) if recurses() => Some((Loss::Edits, named(0))),
        ("reset" | "checkout" | "switch" | "read-tree", _) if recurses() => {
            Some((if is_forced || arguments.paths.is_some() { Loss::Edits } else { Loss::Nothing }, Pathspec::all()))
        }
        _ => None,
    }
}

/// The submodules that are checked out, with their paths.
pub fn populated(repo: &Repo, paths: &Pathspec) -> Result<Vec<(BytePath, Location)>> {
    let root = repo.root()?;
    if !root.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let listed =
        repo.git(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]).outcome()?.stdout;
    let submodule = |entry: &[u8]| {
        let path = entry.splitn(2, |&byte| byte == b'\n').nth(1).filter(|path| paths.matches_directory(path))?;
        // The file arrives with a clone, and may point anywhere.
        let directory =
            root.join(as_path(path)).canonicalize().ok().filter(|found| found.starts_with(root) && found != root)?;
        Some((path.into(), Location::at(&directory)?.with_work_dir(directory)))
    };
    Ok(nul_separated(&listed).filter_map(submodule).collect())
}
