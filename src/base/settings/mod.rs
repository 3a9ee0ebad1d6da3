//! Settings: the user's file, then the repository's, which counts in full only once approved.

#[macro_use]
mod keys;
mod retention;
mod session;
mod value;
mod vault;
mod watch;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::de::{DeTable, DeValue};

pub use keys::{CheckpointSettings, Settings};
pub use retention::RetentionSettings;
pub use session::SessionSettings;
pub use vault::VaultSettings;
pub use watch::WatchSettings;

use super::files::config_home;
use crate::base::{Fault, Message, check_version, closest, decode_typed, if_present, printable, size, words};
use keys::Key;

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_SIZE: u64 = 256 << 10;
pub const REPOSITORY_FILE: &str = ".milestone.toml";

/// Settings as far as they could be read.
#[derive(Default)]
pub struct Loaded {
    pub settings: Settings,
    /// Keys in the repository's file that wait for approval.
    pub unapproved: Vec<&'static str>,
    /// The first mistake. A hook goes on without the wrong value; a command stops.
    pub mistake: Option<anyhow::Error>,
}

/// What to tell the user about the keys that are not in effect, if there are any.
pub fn approval_notice(unapproved: &[&str]) -> Option<Message> {
    let keys = Some(unapproved.join(", ")).filter(|keys| !keys.is_empty())?;
    Some(words(format!("{REPOSITORY_FILE} sets {keys}, which needs your approval: ")).command("milestone trust"))
}

pub fn user_file() -> Option<PathBuf> {
    Some(config_home()?.join("git-milestone/config.toml"))
}

/// The user's file, then the one in a worktree's `root`.
pub fn load(root: Option<&Path>, is_approved: impl Fn(&str) -> bool) -> Loaded {
    let mut loaded = Loaded::default();
    let repository_file = root.map(|root| root.join(REPOSITORY_FILE));
    for (path, is_users) in [(user_file(), true), (repository_file, false)] {
        let Some(path) = path else { continue };
        let outcome = read(&path).and_then(|text| match text {
            Some(text) => loaded.apply(&path, &text, is_users || is_approved(&text)),
            None => Ok(()),
        });
        loaded.mistake = loaded.mistake.take().or(outcome.err());
    }
    loaded
}

/// The text of the file in a worktree's `root`, if it has no mistake.
pub fn text_to_approve(root: &Path) -> Result<String> {
    let path = root.join(REPOSITORY_FILE);
    let text = read(&path)?.ok_or_else(|| {
        Fault::NotFound.error(
            format!("there is no {} to approve", path.display()),
            "the settings in your own config.toml need no approval",
        )
    })?;
    Loaded::default().apply(&path, &text, true)?;
    Ok(text)
}

fn read(path: &Path) -> Result<Option<String>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let Some(found) = if_present(path.metadata()).with_context(cannot_read)? else { return Ok(None) };
    if !found.is_file() || found.len() > MAX_FILE_SIZE {
        return Err(Fault::Conflict.error(
            format!("{} is not a settings file", path.display()),
            format!("make it a TOML file of at most {}, or remove it", size(MAX_FILE_SIZE)),
        ));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE).read_to_end(&mut bytes))
        .with_context(cannot_read)?;
    let text = decode_typed(&bytes);
    // A no-break space, as pasted from a web page, makes a wrong line that looks right.
    Ok(Some(if DeTable::parse(&text).is_ok() { text } else { text.replace('\u{a0}', " ") }))
}

impl Loaded {
    /// Applies every valid key, and returns the first mistake.
    fn apply(&mut self, path: &Path, text: &str, is_trusted: bool) -> Result<()> {
        let mistake = |offset: usize, cause: String, hint: String| {
            let line = 1 + text.as_bytes()[..offset.min(text.len())].iter().filter(|&&byte| byte == b'\n').count();
            Fault::Conflict.error(format!("{}, line {line}: {}", path.display(), printable(&cause)), hint)
        };
        let table = DeTable::parse(text).map_err(|error| {
            let hint = "settings are TOML, as in: max_file_size = \"32 MiB\"";
            mistake(error.span().map_or(0, |span| span.start), error.message().trim().to_owned(), hint.to_owned())
        })?;
        let mut assignments = Vec::new();
        flatten("", table.get_ref(), &mut assignments);
        assignments.sort_by_key(|(name, offset, _)| (name != "version", *offset));

        let mut first_mistake = None;
        for (name, offset, value) in assignments {
            let wrong_value = |expected: &str| {
                mistake(
                    offset,
                    format!("wrong value for {name}: {}", value_at(text, offset)),
                    format!("write {expected}"),
                )
            };
            if name == "version" {
                check_version(&path.display().to_string(), value::number(value).map_err(wrong_value)?, FORMAT_VERSION)?;
                continue;
            }
            let outcome = match keys::all().find(|key| key.name == name) {
                Some(key) => self.assign(key, value, is_trusted).map_err(wrong_value),
                None => Err(mistake(offset, format!("unknown setting {name}"), suggestion(&name))),
            };
            first_mistake = first_mistake.or(outcome.err());
        }
        first_mistake.map_or(Ok(()), Err)
    }

    fn assign(&mut self, key: &Key, value: &DeValue<'_>, is_trusted: bool) -> value::Parsed<()> {
        let mut changed = self.settings.clone();
        (key.set)(&mut changed, value)?;
        if is_trusted || changed == self.settings || (key.is_harmless)(&self.settings, &changed) {
            self.settings = changed;
        } else {
            self.unapproved.push(key.name);
        }
        Ok(())
    }
}

/// Lists `section.key` names, in any letter case and with `-` or `_`, with their offsets.
fn flatten<'a>(prefix: &str, table: &'a DeTable<'a>, assignments: &mut Vec<(String, usize, &'a DeValue<'a>)>) {
    for (key, value) in table {
        let name = format!("{prefix}{}", key.get_ref().trim().to_lowercase().replace('-', "_"));
        let is_section = |name: &str| keys::all().any(|key| key.name.split('.').next() == Some(name));
        match value.get_ref() {
            DeValue::Table(inner) if is_section(&name) => flatten(&format!("{name}."), inner, assignments),
            other => assignments.push((name, key.span().start, other)),
        }
    }
}

/// What is written after the key that starts at `offset`.
fn value_at(text: &str, offset: usize) -> String {
    let line = text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    line.split_once('=').map_or(line, |(_, value)| value).trim().chars().take(60).collect()
}

fn suggestion(name: &str) -> String {
    let names = || keys::all().map(|key| key.name);
    let in_other_section = names().find(|known| known.rsplit('.').next() == name.rsplit('.').next());
    match in_other_section.or_else(|| closest(name, names())).and_then(|known| known.split_once('.')) {
        Some((section, key)) => format!("did you mean {key} under [{section}]?"),
        None => format!("the settings are {}", names().collect::<Vec<_>>().join(", ")),
    }
}
