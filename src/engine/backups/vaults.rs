//! The vaults that the user has named. The list lies outside every repository, so no repository can add to it.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{StateFolder, read, to_text, user_directory, write_private};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Vaults {
    /// The name of the vault for every repository that has made no choice of its own.
    pub global: Option<String>,
    #[serde(default, rename = "vault")]
    pub known: Vec<KnownVault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownVault {
    /// An absolute path, `rest:<url>` or `rclone:<remote>:<path>`.
    pub location: String,
    #[serde(flatten)]
    pub password: PasswordSource,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PasswordSource {
    #[serde(rename = "password_file")]
    File(PathBuf),
    #[serde(rename = "password_command")]
    Command(String),
}

impl fmt::Display for PasswordSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PasswordSource::File(path) => write!(f, "{}", path.display()),
            PasswordSource::Command(line) => write!(f, "the command {line}"),
        }
    }
}

pub fn data_directory() -> Result<PathBuf> {
    user_directory("XDG_DATA_HOME", ".local/share")
}

fn file() -> Result<PathBuf> {
    Ok(data_directory()?.join("vaults.toml"))
}

impl Vaults {
    pub fn load() -> Result<Vaults> {
        Ok(file().map_or(Ok(None), |file| read(&file))?.unwrap_or_default())
    }

    pub fn change(change: impl FnOnce(&mut Vaults)) -> Result<()> {
        let lock = StateFolder::of(&file()?)?.work_lock()?;
        lock.lock()?;
        let mut vaults = Vaults::load()?;
        change(&mut vaults);
        write_private(&file()?, &to_text(&vaults)?)
    }

    pub fn named(&self, name: &str) -> Option<&KnownVault> {
        self.known.iter().find(|vault| vault.name() == name)
    }

    pub fn global(&self) -> Option<&KnownVault> {
        self.named(self.global.as_ref()?)
    }

    pub fn remember(&mut self, vault: KnownVault) {
        self.known.retain(|known| known.name() != vault.name());
        self.known.push(vault);
    }
}

impl KnownVault {
    /// Stands for the location in other files, which must not have a server's password.
    pub fn name(&self) -> String {
        KnownVault::name_of(&self.location)
    }

    pub fn name_of(location: &str) -> String {
        format!("{:016x}", xxh3_64(KnownVault::without_login(location).as_bytes()))
    }

    pub fn shown(&self) -> String {
        KnownVault::without_login(&self.location)
    }

    pub fn without_login(location: &str) -> String {
        let address = location.split_once("://").filter(|_| location.starts_with("rest:"));
        match address.and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
            Some((scheme, server)) => format!("{scheme}://{server}"),
            None => location.to_owned(),
        }
    }

    pub fn is_local(&self) -> bool {
        self.location.starts_with('/')
    }
}
