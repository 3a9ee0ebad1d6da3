//! Git's config, read as git reads it.
//!
//! gix only splits a file into names and values. What they mean is decided here, and git is asked
//! whenever that is in doubt.

mod includes;
mod sources;
mod syntax;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

pub use sources::system_file;

use super::{Git, Location};
use crate::base::{BytePath, as_path};

#[derive(Clone)]
pub struct Entry {
    /// The section and the last part are in lower case, as `git config --list` prints them.
    pub key: BytePath,
    /// `None` for a key with no `=`, which counts as true.
    pub value: Option<BytePath>,
    /// Set by the repository, and not by the user, the system or the command line.
    pub is_local: bool,
}

/// In the order that git reads them, so that a later entry wins.
#[derive(Default)]
pub struct Config(Vec<Entry>);

impl Config {
    /// Everything that applies in a repository, or outside any.
    pub fn load(location: Option<&Location>, own_files: &[(PathBuf, Config)]) -> Result<Config> {
        match sources::read_all(location, own_files) {
            Some(entries) => Ok(Config(entries)),
            None => Config::listed_by(git_config(location).arg("--includes")),
        }
    }

    /// One of a repository's own files, without what it includes.
    pub fn of_file(path: &Path) -> Result<Config> {
        match sources::read_file(path) {
            Some(entries) => Ok(Config(entries)),
            None => Config::listed_by(git_config(None).arg("--file").arg(path)),
        }
    }

    fn listed_by(git: Git) -> Result<Config> {
        let output = git.args(["--list", "--show-scope", "-z"]).output()?;
        let fields: Vec<&[u8]> = super::nul_separated(&output).collect();
        let entry = |[scope, setting]: &[&[u8]; 2]| {
            let (key, value) = setting.split_once_str("\n").map_or((*setting, None), |(key, value)| (key, Some(value)));
            let is_local = matches!(*scope, b"local" | b"worktree");
            Entry { key: key.into(), value: value.map(BytePath::from), is_local }
        };
        Ok(Config(fields.as_chunks().0.iter().map(entry).collect()))
    }

    pub fn all(&self, key: &str) -> impl DoubleEndedIterator<Item = &Entry> {
        let key = normalize_key(key.as_bytes());
        self.0.iter().filter(move |entry| entry.key == key)
    }

    pub fn last(&self, key: &str) -> Option<&Entry> {
        self.all(key).next_back()
    }

    pub fn value(&self, key: &str) -> Option<&BytePath> {
        self.last(key)?.value.as_ref()
    }

    pub fn boolean(&self, key: &str) -> Option<bool> {
        self.last(key)?.boolean()
    }

    /// Each entry of the form `<section>.<name>.<field>`, with its name and field.
    pub fn named_in<'c>(&'c self, section: &'c str) -> impl Iterator<Item = (&'c [u8], &'c [u8], &'c Entry)> {
        self.0.iter().filter_map(move |entry| entry.name_and_field(section).map(|(name, field)| (name, field, entry)))
    }

    pub fn path(&self, key: &str, location: &Location) -> Option<PathBuf> {
        expand_path(self.value(key)?).or_else(|| {
            let printed = git_config(Some(location)).args(["--type=path", "-z", "--get", key]).output().ok()?;
            Some(as_path(printed.strip_suffix(b"\0")?).to_owned())
        })
    }
}

impl Entry {
    pub fn boolean(&self) -> Option<bool> {
        self.value.as_ref().map_or(Some(true), |value| parse_boolean(value))
    }

    fn name_and_field(&self, section: &str) -> Option<(&[u8], &[u8])> {
        self.key.strip_prefix(section.as_bytes())?.strip_prefix(b".")?.rsplit_once_str(".")
    }
}

/// Not as plumbing, whose own settings would be listed too.
fn git_config(location: Option<&Location>) -> Git {
    let git = match location {
        Some(location) => Git::as_user(location.directory_to_run_in()).in_repository(location),
        None => Git::as_user(Path::new("/")).env("GIT_DIR", "/dev/null"),
    };
    // This variable redirects `git config`, and no other command.
    git.without_env("GIT_CONFIG").arg("config")
}

/// Only the part between the first and the last dot keeps its letter case.
fn normalize_key(key: &[u8]) -> BytePath {
    let mut normal = key.to_ascii_lowercase();
    if let (Some(first), Some(last)) = (key.find_byte(b'.'), key.rfind_byte(b'.')) {
        normal[first..last].copy_from_slice(&key[first..last]);
    }
    BytePath(normal)
}

/// `None` for the forms that only git can expand: `~user`, `%(prefix)` and `:(optional)`.
fn expand_path(value: &[u8]) -> Option<PathBuf> {
    match value {
        [b'~'] | [b'~', b'/', ..] => {
            Some(as_path(&[env::var_os("HOME")?.as_encoded_bytes(), &value[1..]].concat()).to_owned())
        }
        [b'~', ..] | [b'%' | b':', b'(', ..] => None,
        _ => Some(as_path(value).to_owned()),
    }
}

/// A word, or a number in any base and with any unit. Every number but 0 is true.
fn parse_boolean(value: &[u8]) -> Option<bool> {
    match str::from_utf8(value).ok()?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" | "" => Some(false),
        number => {
            let digits = number.strip_suffix(['k', 'm', 'g']).unwrap_or(number).trim_start();
            let digits = digits.strip_prefix(['+', '-']).unwrap_or(digits);
            let parsed = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
            parsed.ok().map(|number| number != 0)
        }
    }
}

/// For git's switches in the environment, which are spelled like booleans in its config.
pub fn is_variable_true(name: &str) -> bool {
    env::var_os(name).and_then(|value| parse_boolean(value.as_encoded_bytes())) == Some(true)
}
