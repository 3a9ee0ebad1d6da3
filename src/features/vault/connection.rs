//! A vault as rustic opens it, and rustic's errors in our words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rustic_backend::BackendOptions;
use rustic_core::repofile::MasterKey;
use rustic_core::{
    ConfigOptions, Credentials, FileType, KeyOptions, OpenStatus, ReadBackend, Repository, RepositoryBackends,
    RepositoryOptions, RusticError, RusticResult,
};

use super::gate::Gate;
use crate::base::files::age;
use crate::base::platform::FileStat;
use crate::base::{Caller, Fault, trace, words};
use crate::engine::backups::{KnownVault, PasswordSource, data_directory, user_directory, write_private};

/// A failed backup is tried again later anyway.
const SERVER_OPTIONS: [(&str, &str); 2] = [("retry", "2"), ("timeout", "5m")];
const PACK_SIZE: &str = "16 MiB";
const MASTER_KEY_LASTS: Duration = Duration::from_secs(24 * 60 * 60);

/// A location that may or may not have a vault.
#[derive(Clone)]
pub struct Connection {
    location: String,
    pub gate: Arc<Gate>,
    pub caller: Arc<Caller>,
}

#[derive(Clone)]
pub struct Vault {
    pub known: KnownVault,
    pub(super) connection: Connection,
    pub(super) store: Arc<Repository<OpenStatus>>,
}

fn cache_directory() -> Result<PathBuf> {
    Ok(user_directory("XDG_CACHE_HOME", ".cache")?.join("vault"))
}

impl Connection {
    pub fn to(location: &str, caller: &Arc<Caller>) -> Result<Connection> {
        if location.starts_with("rclone:") && which::which("rclone").is_err() {
            return Err(Fault::Failed.error(format!("the vault at {location} needs rclone"), "install it on PATH"));
        }
        let (address, options) = match location.starts_with('/') {
            true => (format!("local:{location}"), BTreeMap::new()),
            false => (location.to_owned(), SERVER_OPTIONS.map(|(name, value)| (name.into(), value.into())).into()),
        };
        let backends = BackendOptions::default().repository(address).options(options).to_backends();
        let gate = Arc::new(Gate::around(backends.map_err(|error| failure(location, &error))?.repository()));
        Ok(Connection { location: location.to_owned(), gate, caller: Arc::clone(caller) })
    }

    fn closed(&self) -> RusticResult<Repository<()>> {
        let options = cache_directory().map_or_else(
            |_| RepositoryOptions::default().no_cache(true),
            |directory| RepositoryOptions::default().cache_dir(directory),
        );
        Repository::new(&options, &RepositoryBackends::new(self.gate.clone(), None))
    }

    pub fn has_vault(&self) -> Result<bool> {
        if self.explain(self.closed().and_then(|closed| closed.config_id()))?.is_some() {
            return Ok(true);
        }
        // Rustic takes any answer about the config but success for its absence.
        let is_refusal = |error: &RusticError| {
            ["401 Unauthorized", "403 Forbidden"].iter().any(|status| error.display_log().contains(status))
        };
        if self.location.starts_with("rest:") && self.gate.list(FileType::Key).is_err_and(|error| is_refusal(&error)) {
            let cause = format!("the server at {} refuses the login", KnownVault::without_login(&self.location));
            return Err(Fault::Failed
                .error(cause, "give it in the address, as in rest:https://<user>:<password>@<server>/<path>"));
        }
        Ok(false)
    }

    pub fn require_vault(&self) -> Result<()> {
        if self.has_vault()? {
            return Ok(());
        }
        let hint =
            words("connect its disk or check the address; to make a new vault: ").command("milestone vault init");
        Err(Fault::NotFound.error(format!("there is no vault at {}", KnownVault::without_login(&self.location)), hint))
    }

    pub fn create(&self, password: &str, source: PasswordSource) -> Result<Vault> {
        let credentials = Credentials::password(password);
        // A backup holds several packs in memory.
        let config = ConfigOptions::default().set_datapack_size_limit(PACK_SIZE.parse().ok());
        let create = |closed: Repository<()>| closed.init(&credentials, &KeyOptions::default(), &config);
        Ok(self.with(self.explain(self.closed().and_then(create))?, source))
    }

    /// `None` for a wrong password.
    pub fn unlock(&self, password: &str, source: PasswordSource) -> Result<Option<Vault>> {
        match self.closed().and_then(|closed| closed.open(&Credentials::password(password))) {
            Err(error) if error.is_incorrect_password() => Ok(None),
            opened => Ok(Some(self.with(self.explain(opened)?, source))),
        }
    }

    /// Turning a password into the master key is slow on purpose. Where we keep the password ourselves, that key is
    /// no greater secret, so it is cached for a day.
    pub fn unlock_quickly(&self, source: &PasswordSource, password: impl FnOnce() -> Result<String>) -> Result<Vault> {
        let cache = match source {
            PasswordSource::File(file) if file.starts_with(data_directory()?) => self.key_cache(file),
            _ => None,
        };
        let cached = cache.as_ref().and_then(|(path, mark)| {
            let (noted, key): (String, MasterKey) = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
            (noted == *mark && age(path)? < MASTER_KEY_LASTS).then_some(Credentials::Masterkey(key))
        });
        if let Some(store) = cached.and_then(|key| self.closed().and_then(|closed| closed.open(&key)).ok()) {
            return Ok(self.with(store, source.clone()));
        }
        let vault = self.unlock(&password()?, source.clone())?;
        let vault = vault.ok_or_else(|| self.refusal(&format!("does not open with the key from {source}")))?;
        if let Some((path, mark)) = cache {
            write_private(&path, &serde_json::to_string(&(mark, vault.store.key()))?)
                .unwrap_or_else(|error| trace!("the key is not cached: {error:#}"));
        }
        Ok(vault)
    }

    /// The cache's path, and what tells whether the key's file and the vault's passwords are still the same.
    fn key_cache(&self, key_file: &Path) -> Option<(PathBuf, String)> {
        let FileStat { inode, changed, .. } = FileStat::of_path(key_file).ok()?;
        let name = format!("{}.key", KnownVault::name_of(&self.location));
        let passwords: BTreeSet<_> =
            self.gate.list(FileType::Key).ok()?.iter().map(|id| id.to_hex().to_string()).collect();
        Some((cache_directory().ok()?.join(name), format!("{inode} {changed} {passwords:?}")))
    }

    fn with(&self, store: Repository<OpenStatus>, password: PasswordSource) -> Vault {
        Vault {
            known: KnownVault { location: self.location.clone(), password },
            connection: self.clone(),
            store: Arc::new(store),
        }
    }

    pub fn refusal(&self, why: &str) -> anyhow::Error {
        Fault::Failed.error(
            format!("the vault at {} {why}", KnownVault::without_login(&self.location)),
            words("name the file with its key with ").option("password-file").words(", or set RESTIC_PASSWORD"),
        )
    }

    fn explain<T>(&self, result: RusticResult<T>) -> Result<T> {
        result.map_err(|error| failure(&self.location, &error))
    }
}

impl Vault {
    /// Reading the index uses a handle up.
    pub(super) fn open_again(&self) -> RusticResult<Repository<OpenStatus>> {
        self.connection.closed()?.open(&Credentials::Masterkey(self.store.key()))
    }

    pub(super) fn explain<T>(&self, result: RusticResult<T>) -> Result<T> {
        self.connection.explain(result)
    }
}

/// Rustic's own advice names options that we do not have, so the system's reason is used where there is one.
fn failure(location: &str, error: &RusticError) -> anyhow::Error {
    let text = error.display_log();
    trace!("{text}");
    let (advice, causes) = text.split_once(" (kind: ").unwrap_or((&text, ""));
    let reason = causes.split_once("caused by: ").map_or(advice.trim_start_matches("Error: "), |(_, cause)| cause);
    let shown = KnownVault::without_login(location);
    let reason =
        reason.replace(location.trim_start_matches("rest:"), &shown).replace(" : (source: ", " (").replace("\\n", " ");
    Fault::Failed.error(
        format!("cannot use the vault at {shown}: {}", reason.split_whitespace().collect::<Vec<_>>().join(" ")),
        words("check that it can be reached and has room; to look for damage: ").command("milestone vault check"),
    )
}
