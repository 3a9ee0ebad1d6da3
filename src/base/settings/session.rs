//! The `[session]` section.

use toml::de::DeValue;

use super::keys::Key;
use super::value::{Parsed, number, size};

#[derive(Clone, Debug, PartialEq)]
pub struct SessionSettings {
    /// Where worktrees go, relative to the main checkout, with `{repo}` and `{id}` to fill in.
    pub directory: String,
    /// A shell command that makes a new worktree ready. Empty for none.
    pub setup: String,
    /// A shell command that must succeed on the result of a merge. Empty for none.
    pub verify: String,
    /// How many completed records stay.
    pub keep: usize,
    /// The largest ignored file that an archive holds.
    pub ignored_max_file_size: u64,
}

impl SessionSettings {
    pub const BESIDE: &str = "../{repo}.{id}";
    pub const INSIDE: &str = ".sessions/worktrees/{id}";
}

impl Default for SessionSettings {
    fn default() -> Self {
        SessionSettings {
            directory: SessionSettings::BESIDE.to_owned(),
            setup: String::new(),
            verify: String::new(),
            keep: 50,
            ignored_max_file_size: 8 << 20,
        }
    }
}

pub const KEYS: &[Key] = &[
    key!(session.directory, template, |_, new| new.session.directory == SessionSettings::INSIDE),
    key!(session.setup, command, if_approved),
    key!(session.verify, command, if_approved),
    key!(session.keep, number, if_raised),
    key!(session.ignored_max_file_size, size, if_raised),
];

fn template(value: &DeValue<'_>) -> Parsed<String> {
    const EXPECTED: &str = r#""beside", "inside", or a path with {id} in its last part, such as "~/work/{repo}/{id}""#;
    let text = value.as_str().ok_or(EXPECTED)?.trim();
    let is_valid = text.rsplit('/').find(|part| !part.is_empty()).is_some_and(|last| last.contains("{id}"))
        && !text.replace("{id}", "").replace("{repo}", "").contains(['{', '}', '\0', '\n']);
    match text.to_lowercase().as_str() {
        "beside" => Ok(SessionSettings::BESIDE.to_owned()),
        "inside" => Ok(SessionSettings::INSIDE.to_owned()),
        _ if is_valid => Ok(text.to_owned()),
        _ => Err(EXPECTED),
    }
}

fn command(value: &DeValue<'_>) -> Parsed<String> {
    value.as_str().map(|text| text.trim().to_owned()).ok_or("a shell command in quotes, such as \"npm ci\"")
}
