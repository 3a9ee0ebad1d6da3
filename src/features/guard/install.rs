//! Putting the guard into a git config file, and taking it out.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::config_lines::{self, GuardLine, Next};
use crate::base::files::config_home;
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, executables, if_present, words};
use crate::git::{Git, Location, Repo};

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Global,
    Repository(&'a Location),
}

/// One value of `core.fsmonitor`, and the file that sets it.
#[derive(Clone, Debug)]
pub struct Setting {
    pub value: String,
    pub origin: String,
}

impl Setting {
    pub(super) fn guard_line(&self) -> Option<GuardLine> {
        GuardLine::parse(&self.value)
    }

    pub fn is_guard(&self) -> bool {
        self.guard_line().is_some()
    }

    /// Whether this runs the guard, and its executable is there.
    pub fn is_active(&self) -> bool {
        let exists = |line: GuardLine| {
            std::process::Command::new("sh").args(["-c", &format!("test -x {}", line.executable)]).status()
        };
        self.guard_line().is_some_and(|line| exists(line).is_ok_and(|status| status.success()))
    }
}

impl Scope<'_> {
    /// The file that `git config` would write.
    pub fn file(self) -> Result<PathBuf> {
        if let Scope::Repository(location) = self {
            return Ok(location.common_dir.join("config"));
        }
        if let Some(path) = std::env::var_os("GIT_CONFIG_GLOBAL").filter(|path| !path.is_empty()) {
            return Ok(path.into());
        }
        let usual = std::env::home_dir()
            .ok_or_else(|| Fault::Failed.error("there is no home directory", "set HOME"))?
            .join(".gitconfig");
        Ok(config_home()
            .map(|home| home.join("git/config"))
            .filter(|path| path.exists() && !usual.exists())
            .unwrap_or(usual))
    }

    /// A git that reads the config of this scope.
    pub(super) fn git(self) -> Git {
        match self {
            Scope::Global => Git::as_user(Path::new("/")).env("GIT_DIR", "/dev/null"),
            Scope::Repository(location) => Git::as_user(&location.git_dir).env("GIT_DIR", &location.git_dir),
        }
    }

    pub(super) fn config_bool(self, key: &str) -> Result<Option<bool>> {
        let value = self.git().args(["config", "--type=bool", key]).outcome()?.stdout;
        Ok(String::from_utf8_lossy(&value).trim().parse().ok())
    }
}

/// Returns whether the file changed.
pub fn install(scope: Scope<'_>) -> Result<bool> {
    let line = planned_line(scope)?;
    let is_current = effective_setting(scope)?.is_some_and(|setting| setting.value == line.value());
    let allows_remote = may_allow_remote(scope, &line)?;
    let (file, block) = (scope.file()?, line.block(allows_remote));
    let is_missing = file.symlink_metadata().is_err();
    edit(&file, |config| {
        Ok(if is_current && config_lines::has_guard(config) && config_lines::allows_remote(config) == allows_remote {
            config.to_vec()
        } else if (is_missing && config.is_empty()) || config_lines::is_all_ours(config) {
            config_lines::new_file(&block)
        } else {
            config_lines::append(&config_lines::remove(config)?, &block)
        })
    })
}

/// Returns whether the file changed.
pub fn uninstall(scope: Scope<'_>) -> Result<bool> {
    ConfigFile(scope.file()?).remove_guard()
}

/// One of git's config files, whether or not git reads it at present.
pub struct ConfigFile(pub PathBuf);

impl ConfigFile {
    pub fn has_guard(&self) -> Result<bool> {
        Ok(config_lines::has_guard(&read(&self.0)?))
    }

    /// Returns whether the file changed. One that was created for the guard goes with it.
    pub fn remove_guard(&self) -> Result<bool> {
        let is_ours = !self.0.is_symlink() && config_lines::is_all_ours(&read(&self.0)?);
        let is_changed = edit(&self.0, config_lines::remove)?;
        if is_ours && read(&self.0)?.is_empty() {
            if_present(fs::remove_file(&self.0)).with_context(|| format!("cannot remove {}", self.0.display()))?;
        }
        Ok(is_changed)
    }

    /// Whether `core.untrackedCache` is set here by us, and not by the user.
    pub fn has_untracked_cache(&self) -> Result<bool> {
        read(&self.0).map(|config| config_lines::without_untracked_cache(&config) != config)
    }

    /// Returns whether the file changed.
    pub fn set_untracked_cache(&self, is_wanted: bool) -> Result<bool> {
        edit(&self.0, |config| {
            let without = config_lines::without_untracked_cache(config);
            Ok(if is_wanted { config_lines::with_untracked_cache(&without) } else { without })
        })
    }
}

pub fn is_installed(scope: Scope<'_>) -> Result<bool> {
    // The lines may have been moved into an included file.
    Ok(ConfigFile(scope.file()?).has_guard()?
        || (matches!(scope, Scope::Global)
            && effective_setting(scope)?.is_some_and(|setting| setting.guard_line().is_some())))
}

pub fn lines_to_install(scope: Scope<'_>) -> Result<String> {
    let line = planned_line(scope)?;
    Ok(line.block(may_allow_remote(scope, &line)?))
}

/// The value that git uses: in that repository, or in one that sets none of its own.
pub fn effective_setting(scope: Scope<'_>) -> Result<Option<Setting>> {
    Ok(settings(scope)?.pop())
}

fn planned_line(scope: Scope<'_>) -> Result<GuardLine> {
    // Keep the user's last fsmonitor setting, or else the monitor that our own line already passes on to.
    let known = settings(scope)?;
    let previous = known.iter().rfind(|setting| setting.guard_line().is_none()).or(known.last());
    Ok(GuardLine {
        executable: executables::shell_word()?,
        next: previous.map(|setting| Next::of(&setting.value)).unwrap_or_default(),
    })
}

/// The guard's own answer is right on any file system. Another monitor's may not be, and a user's
/// own choice stands.
fn may_allow_remote(scope: Scope<'_>, line: &GuardLine) -> Result<bool> {
    Ok(line.next == Next::Nothing && scope.config_bool("fsmonitor.allowRemote")? != Some(false))
}

/// Every value, in the order that git reads them.
fn settings(scope: Scope<'_>) -> Result<Vec<Setting>> {
    let outcome =
        scope.git().args(["config", "--show-origin", "-z", "--get-regexp", r"^core\.fsmonitor$"]).outcome()?;
    if !matches!(outcome.status.code(), Some(0 | 1)) {
        let said = String::from_utf8_lossy(&outcome.stderr);
        return Err(Fault::Failed.error(
            format!("git cannot read its config: {}", said.trim()),
            "fix that file, then run the command again",
        ));
    }
    let listed = String::from_utf8_lossy(&outcome.stdout);
    let fields: Vec<&str> = listed.split('\0').collect();
    let setting = |[origin, entry]: &[&str; 2]| Setting {
        // A key without a value means true.
        value: entry.split_once('\n').map_or("true", |(_, value)| value).to_owned(),
        origin: origin.trim_start_matches("file:").trim_end_matches(':').to_owned(),
    };
    Ok(fields.as_chunks().0.iter().map(setting).collect())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    if_present(fs::read(path)).map(Option::unwrap_or_default).with_context(|| format!("cannot read {}", path.display()))
}

/// Changes a config file under git's own lock, through any symlink.
fn edit(path: &Path, change: impl Fn(&[u8]) -> Result<Vec<u8>>) -> Result<bool> {
    let path = path
        .canonicalize()
        .or_else(|_| fs::read_link(path).map(|target| path.with_file_name("").join(target)))
        .unwrap_or_else(|_| path.to_owned());
    if read(&path).and_then(|config| Ok(change(&config)? == config))? {
        return Ok(false);
    }
    let cannot_write = |error: std::io::Error| {
        let hint = match error.kind() {
            ErrorKind::AlreadyExists => {
                words("another git holds its lock; if none is running, delete the .lock file beside it")
            }
            _ => words("make it writable, or add the lines yourself: ").command("milestone hooks install --print"),
        };
        Fault::Failed.error(format!("cannot write {}: {error}", path.display()), hint)
    };
    if path.exists() && !path.is_file() {
        return Err(cannot_write(ErrorKind::InvalidInput.into()));
    }
    let _uninterrupted = Uninterrupted::begin();
    let lock_path = path.with_added_extension("lock");
    let mut file = File::create_new(&lock_path).map_err(cannot_write)?;
    let lock = tempfile::TempPath::try_from_path(lock_path)?;
    let changed = change(&read(&path)?)?;
    let write = || {
        if let Some(original) = if_present(path.metadata())? {
            file.set_permissions(original.permissions())?;
        }
        file.write_all(&changed).and_then(|()| file.sync_all())?;
        lock.persist(&path).map_err(|failure| failure.error)
    };
    write().map_err(cannot_write)?;
    Ok(true)
}

/// Turns on git's cache of untracked files, without which `git status` lists every directory
/// whatever the watcher says. True if the config was changed; a choice of the user's stands.
pub fn use_untracked_cache(repo: &Repo) -> Result<bool> {
    if repo.config_text("core.untrackedCache").is_some() || repo.config_bool("feature.manyFiles") == Some(true) {
        return Ok(false);
    }
    ConfigFile(Scope::Repository(&repo.location).file()?).set_untracked_cache(true)
}
