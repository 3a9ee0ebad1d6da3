//! The files that let a service manager run the watcher.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::files::{config_home, files_in};
use crate::base::{Fault, words};

const SYSTEMD_UNIT: &str = include_str!("../../../share/systemd/git-milestone-watch@.service");
const LAUNCHD_AGENT: &str = include_str!("../../../share/launchd/git-milestone-watch.plist");

/// A template unit, whose instance names the worktree.
pub fn systemd_unit(executable: &Path) -> Result<String> {
    let quoted = plain(executable)?.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%");
    Ok(SYSTEMD_UNIT.replace("=%h/.local/bin/git-milestone ", &format!("=\"{quoted}\" ")))
}

pub fn launchd_agent(executable: &Path, root: &Path) -> Result<String> {
    let label = format!("git-milestone-watch.{:08x}", xxhash_rust::xxh3::xxh3_64(plain(root)?.as_bytes()) as u32);
    // Launchd's own PATH has only Apple's git, and no filter such as git-lfs.
    let (inherited, gits_own) = (std::env::var_os("PATH").unwrap_or_default(), std::env::var_os("GIT_EXEC_PATH"));
    let users =
        std::env::split_paths(&inherited).filter(|directory| Some(directory.as_os_str()) != gits_own.as_deref());
    let search_path = PathBuf::from(std::env::join_paths(users)?);
    let values = [
        ("/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin", plain(&search_path)?),
        ("git-milestone-watch.project", label.as_str()),
        ("/usr/local/bin/git-milestone", plain(executable)?),
        ("/path/to/worktree", plain(root)?),
    ];
    // The escaped text has no angle brackets, so one value is never taken for the next placeholder.
    Ok(values.iter().fold(LAUNCHD_AGENT.to_owned(), |agent, (placeholder, value)| {
        let escaped = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        agent.replace(&format!(">{placeholder}<"), &format!(">{escaped}<"))
    }))
}

/// The service files in the managers' usual places, with the links that enable them first.
pub fn installed_services() -> Vec<PathBuf> {
    let homes = std::env::home_dir().map(|home| home.join(".config")).into_iter().chain(config_home());
    let units: Vec<_> = homes.map(|home| home.join("systemd/user")).collect();
    let wanted = units.iter().flat_map(files_in).filter(|path| path.extension().is_some_and(|end| end == "wants"));
    let agents = std::env::home_dir().map(|home| home.join("Library/LaunchAgents"));
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let kinds = [("git-milestone-watch@", ".service"), ("git-milestone-watch.", ".plist")];
        kinds.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end))
    };
    let mut found = Vec::new();
    for path in wanted.chain(units.clone()).chain(agents).flat_map(files_in).filter(is_ours) {
        if !found.contains(&path) {
            found.push(path);
        }
    }
    found
}

fn plain(path: &Path) -> Result<&str> {
    path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| {
        Fault::Invalid.error(
            format!("a service file cannot name the path {path:?}"),
            words("use ").command("milestone watch start").words(" instead"),
        )
    })
}
