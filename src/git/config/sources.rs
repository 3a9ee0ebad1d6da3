//! The files and variables that config comes from. `None` means that git has to read them.

use std::env;
use std::path::{Path, PathBuf};

use super::includes::Includes;
use super::{Config, Entry, is_variable_true, normalize_key, syntax};
use crate::base::files::config_home;
use crate::base::if_present;
use crate::git::Location;

/// Entries, and the file that they are from.
pub type Source = (Option<PathBuf>, Vec<Entry>);

pub fn read_all(location: Option<&Location>, own_files: &[(PathBuf, Config)]) -> Option<Vec<Entry>> {
    let mut sources: Vec<Source> = Vec::new();
    for path in shared_files() {
        let entries = read_file(&path)?;
        sources.push((Some(path), entries));
    }
    for (path, config) in own_files {
        let entries = config.0.iter().map(|entry| Entry { is_local: true, ..entry.clone() });
        sources.push((Some(path.clone()), entries.collect()));
    }
    sources.push((None, from_environment()?));
    Includes::expand_all(location, &sources)
}

pub fn read_file(path: &Path) -> Option<Vec<Entry>> {
    if_present(std::fs::read(path)).ok()?.map_or(Some(Vec::new()), |content| syntax::parse_file(&content))
}

/// The system's file, then the user's.
fn shared_files() -> Vec<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from);
    let mut files = Vec::new();
    if !is_variable_true("GIT_CONFIG_NOSYSTEM") {
        files.push(named("GIT_CONFIG_SYSTEM").unwrap_or_else(|| system_file("gitconfig")));
    }
    match named("GIT_CONFIG_GLOBAL") {
        Some(path) => files.push(path),
        None => {
            files.extend(config_home().map(|directory| directory.join("git/config")));
            files.extend(named("HOME").map(|home| home.join(".gitconfig")));
        }
    }
    files
}

/// A file in `/etc`, unless git keeps its own, as one from Homebrew or conda does.
pub fn system_file(name: &str) -> PathBuf {
    let inside_prefix = env::var_os("GIT_EXEC_PATH").map(PathBuf::from).or_else(|| which::which("git").ok());
    let own = inside_prefix.and_then(|path| Some(path.parent()?.parent()?.join("etc").join(name)));
    own.filter(|path| path.is_file()).unwrap_or_else(|| Path::new("/etc").join(name))
}

fn from_environment() -> Option<Vec<Entry>> {
    let count = env::var("GIT_CONFIG_COUNT").ok().filter(|count| !count.is_empty());
    let mut entries = Vec::new();
    for number in 0..count.map_or(Some(0), |count| count.parse::<u32>().ok())? {
        let part = |name| env::var_os(format!("GIT_CONFIG_{name}_{number}"));
        let (key, value) = (normalize_key(part("KEY")?.as_encoded_bytes()), part("VALUE")?.as_encoded_bytes().into());
        entries.push(Entry { key, value: Some(value), is_local: false });
    }
    let parameters = env::var_os("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    entries.extend(syntax::parse_parameters(parameters.as_encoded_bytes())?);
    Some(entries)
}
