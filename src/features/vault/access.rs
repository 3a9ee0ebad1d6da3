//! From a location and a password, as the user gives them, to an open vault.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::connection::{Connection, Vault};
use crate::base::files::{create_with_mode, files_in, resolve};
use crate::base::{Caller, Fault, decode_typed, printable, words};
use crate::engine::backups::{KnownVault, PasswordSource, Vaults, data_directory, write_private};

const MAX_PASSWORD_FILE: u64 = 64 << 10;
/// All that a vault's folder holds before its `config` is written.
const SKELETON: [&str; 7] = ["data", "index", "keys", "locks", "snapshots", "lost+found", ".DS_Store"];

/// The password, as restic's options of the same names give it.
#[derive(Clone, Debug, Default)]
pub struct KeyOptions {
    pub password_file: Option<PathBuf>,
    pub password_command: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct VaultChoice {
    /// `None` for every vault that the user has named.
    pub location: Option<String>,
    pub key: KeyOptions,
}

/// A password, with where it can be found again.
struct Key {
    password: String,
    source: Option<PasswordSource>,
}

pub struct Opened {
    pub vault: Vault,
    pub is_new: bool,
}

/// Opens the vault at a location, or makes one. If the password is in no file yet, it is put into one.
/// Nothing may lie inside `project`.
pub fn create_or_join(choice: &VaultChoice, project: Option<&Path>, caller: &Arc<Caller>) -> Result<Opened> {
    let vaults = Vaults::load()?;
    let location = match (&choice.location, vaults.global()) {
        (Some(typed), _) => with_known_login(&vaults, normalise(typed)?),
        (None, Some(global)) => global.location.clone(),
        (None, None) => {
            normalise(data_directory()?.join("vault").to_str().context("the data directory is not UTF-8")?)?
        }
    };
    // A repository of dotfiles has the whole home directory for its worktree.
    let is_home = |root: &&Path| std::env::home_dir().is_some_and(|home| resolve(&home) == *root);
    let is_around = |root: &Path| Path::new(&location).ancestors().any(|place| crate::git::is_same_place(place, root));
    if let Some(root) = project.filter(|root| is_around(root) && !is_home(root)) {
        let cause = format!("{location} is inside {}, and would be lost with it", root.display());
        return Err(Fault::Invalid.error(cause, "name a place outside the repository"));
    }
    let (connection, mut keys) = (Connection::to(&location, caller)?, keys_for(&vaults, &location, &choice.key)?);
    let own_file = data_directory()?.join("keys").join(KnownVault::name_of(&location));
    // A first try may have been killed before the vault was on the list.
    keys.extend(read_password(&PasswordSource::File(own_file.clone())).map(|password| Key { password, source: None }));
    let is_lost_with_it = |path: &Path| project.is_some_and(|root| path.starts_with(root) && !is_home(&root));
    let keep = |key: &Key| match &key.source {
        Some(source @ PasswordSource::Command(_)) => Ok(source.clone()),
        Some(source @ PasswordSource::File(file)) if file.is_file() && !is_lost_with_it(file) => Ok(source.clone()),
        _ if key.password.trim() != key.password => Err(Fault::Invalid.error(
            "the password begins or ends with white space, which a key file cannot hold",
            "choose one without; for an existing vault, restic key add gives it a second password",
        )),
        _ => write_private(&own_file, &format!("{}\n", key.password)).map(|()| PasswordSource::File(own_file.clone())),
    };
    if connection.has_vault()? {
        let (mut vault, key) = unlock(connection, &keys)?;
        vault.known.password = keep(key)?;
        return Ok(Opened { vault, is_new: false });
    }
    if location.starts_with('/') {
        make_folder(Path::new(&location))?;
    }
    let generated = || [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(|half| half.simple().to_string()).concat();
    let key = keys.into_iter().next().unwrap_or_else(|| Key { password: generated(), source: None });
    // The key is on disk before anything depends on it.
    let source = keep(&key)?;
    Ok(Opened { vault: connection.create(&key.password, source)?, is_new: true })
}

/// We show a server's address without its login, so that is what people type.
fn with_known_login(vaults: &Vaults, location: String) -> String {
    vaults.known.iter().find(|known| known.shown() == location).map_or(location, |known| known.location.clone())
}

fn make_folder(path: &Path) -> Result<()> {
    if files_in(path).any(|file| !SKELETON.iter().any(|name| file.ends_with(name))) {
        let cause = format!("{} holds other files, and is no vault", path.display());
        return Err(Fault::Conflict.error(cause, "name an empty folder, or one that does not exist yet"));
    }
    create_with_mode(path, 0o700).map_err(|error| {
        Fault::Failed.error(format!("cannot create {}: {error}", path.display()), "name a folder that you can write to")
    })
}

/// The chosen vault, or all that are known. While any opens, the others are only warned of.
pub fn open_all(choice: &VaultChoice, caller: &Arc<Caller>) -> Result<Vec<Vault>> {
    let vaults = Vaults::load()?;
    let mut locations: Vec<String> = match &choice.location {
        Some(typed) => vec![with_known_login(&vaults, normalise(typed)?)],
        None => vaults.known.iter().map(|vault| vault.location.clone()).collect(),
    };
    if locations.is_empty() {
        let named = variable("RESTIC_REPOSITORY").ok_or_else(|| {
            let hint = words("make one with ").command("milestone vault init").words(", or name yours with ");
            Fault::NotFound.error("there is no vault on this machine", hint.option("vault"))
        })?;
        locations.push(normalise(&named)?);
    }
    let open = |location: &String| {
        let (connection, keys) = (Connection::to(location, caller)?, keys_for(&vaults, location, &choice.key)?);
        connection.require_vault()?;
        anyhow::Ok(unlock(connection, &keys)?.0)
    };
    let (mut opened, mut failures) = (Vec::new(), Vec::new());
    for outcome in locations.iter().map(open) {
        outcome.map_or_else(|error| failures.push(error), |vault| opened.push(vault));
    }
    let last = failures.pop_if(|_| opened.is_empty());
    failures.iter().for_each(|failure| caller.warn(format!("{failure:#}")));
    last.map_or(Ok(opened), Err)
}

/// For a backup, which has no options, and may not count on the environment.
pub fn open_known(known: &KnownVault, caller: &Arc<Caller>) -> Result<Vault> {
    let connection = Connection::to(&known.location, caller)?;
    connection.require_vault()?;
    connection.unlock_quickly(&known.password, || read_password(&known.password))
}

fn unlock(connection: Connection, keys: &[Key]) -> Result<(Vault, &Key)> {
    for key in keys {
        let source = key.source.clone().unwrap_or(PasswordSource::File(PathBuf::new()));
        if let Some(vault) = connection.unlock(&key.password, source)? {
            return Ok((vault, key));
        }
    }
    Err(connection.refusal(if keys.is_empty() { "needs its key" } else { "does not open with that key" }))
}

/// The option if there is one. Otherwise the key that was used before, and then restic's variables.
fn keys_for(vaults: &Vaults, location: &str, options: &KeyOptions) -> Result<Vec<Key>> {
    let from = |source: PasswordSource| anyhow::Ok(Key { password: read_password(&source)?, source: Some(source) });
    let given = |file: Option<PathBuf>, command: Option<String>| {
        let file = file.map(|file| PasswordSource::File(file.canonicalize().unwrap_or(file)));
        file.or(command.map(PasswordSource::Command)).map(from)
    };
    if let Some(key) = given(options.password_file.clone(), options.password_command.clone()) {
        return Ok(vec![key?]);
    }
    let known = vaults.named(&KnownVault::name_of(location)).map(|known| from(known.password.clone()));
    let in_environment =
        given(variable("RESTIC_PASSWORD_FILE").map(PathBuf::from), variable("RESTIC_PASSWORD_COMMAND"))
            .or_else(|| variable("RESTIC_PASSWORD").map(|password| Ok(Key { password, source: None })));
    let (keys, mut failures): (Vec<_>, Vec<_>) = known.into_iter().chain(in_environment).partition(Result::is_ok);
    failures.truncate(keys.is_empty().into());
    failures.into_iter().chain(keys).collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Like restic, it drops a byte order mark and the white space around the password.
fn read_password(source: &PasswordSource) -> Result<String> {
    let read = || match source {
        PasswordSource::File(path) => {
            let mut content = Vec::new();
            let mut file = std::io::Read::take(std::fs::File::open(path)?, MAX_PASSWORD_FILE + 1);
            std::io::Read::read_to_end(&mut file, &mut content)?;
            ensure!(content.len() as u64 <= MAX_PASSWORD_FILE, "it is too large for a password");
            Ok(content)
        }
        PasswordSource::Command(line) => {
            let words = shell_words::split(line)?;
            let (program, arguments) = words.split_first().context("it is empty")?;
            let output = Command::new(program).args(arguments).stderr(Stdio::inherit()).output()?;
            ensure!(output.status.success(), "it ended with {}", output.status);
            Ok(output.stdout)
        }
    };
    let password = read().map(|content| decode_typed(&content).trim().to_owned());
    password.and_then(|text| Some(text).filter(|text| !text.is_empty()).context("it gives no password")).map_err(
        |error| {
            let hint = words("put the key back, or name another with ").option("password-file");
            Fault::Failed.error(format!("cannot get the vault's key from {source}: {error:#}"), hint)
        },
    )
}

fn normalise(typed: &str) -> Result<String> {
    let forms = "name a folder, rest:https://<server>/<path>, or rclone:<remote>:<path> for SFTP, S3 and the like";
    let scheme = typed.split_once(':').filter(|(scheme, _)| !scheme.contains('/'));
    let path = match scheme {
        _ if typed.trim().is_empty() => return Err(Fault::Invalid.error("the vault's location is empty", forms)),
        Some(("rest", url)) if url.starts_with("http://") || url.starts_with("https://") => {
            return Ok(format!("rest:{}/", url.trim_end_matches('/')));
        }
        Some(("rclone", remote)) if !remote.is_empty() && !remote.starts_with('-') => return Ok(typed.to_owned()),
        Some(("local", path)) => path,
        Some((scheme, _)) => {
            return Err(
                Fault::Invalid.error(format!("cannot keep a vault at this {}: location", printable(scheme)), forms)
            );
        }
        None => typed,
    };
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let path = resolve(&in_home.map_or_else(|| std::path::absolute(path), Ok)?);
    path.to_str().map(String::from).with_context(|| format!("{} is not UTF-8", path.display()))
}
