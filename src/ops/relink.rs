//! Moving the hooks and watchers of another copy of the executables to this one, wherever the register leads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::uninstall::{InstalledPart, repositories};
use crate::base::platform::processes::Process;
use crate::base::{Fault, executables, words};
use crate::features::agents::{HookState, INSTALLABLE, Installation, adapter};
use crate::features::guard::{self, ConfigFile, Scope};
use crate::features::install::register::{self, InstallSite};
use crate::features::watch;
use crate::git::{Location, Repo};

#[derive(Default)]
pub struct Relinking {
    is_dry_run: bool,
    /// This copy, as hooks name it.
    word: String,
    pub changed: Vec<(InstalledPart, PathBuf)>,
    /// What the user has to move, each with the way to do it.
    pub warnings: Vec<anyhow::Error>,
    pub failures: Vec<anyhow::Error>,
}

/// Goes on after a failure. `here` counts as registered.
pub fn relink(here: Option<&Location>, is_dry_run: bool) -> Result<Relinking> {
    let mut outcome = Relinking { is_dry_run, word: executables::shell_word()?, ..Relinking::default() };
    let mut places = Vec::from_iter(here.map(InstallSite::repository));
    for (_, place) in register::entries()? {
        match place {
            Ok(place) => places.push(place),
            Err(error) => outcome.warnings.push(error),
        }
    }
    outcome.move_global(&places);
    for (git_dir, worktree) in repositories(&places) {
        // Most of those that are missing were deleted.
        let Some(location) = Location::of_git_dir(&git_dir, worktree.filter(|root| root.is_dir())) else { continue };
        match Repo::open(location) {
            Ok(repo) => outcome.move_in(&repo),
            Err(error) => outcome.warnings.push(error),
        }
    }
    outcome.name_services(&executables::lasting_path()?);
    Ok(outcome)
}

impl Relinking {
    fn move_global(&mut self, places: &[InstallSite]) {
        self.move_guard(Scope::Global);
        let mut agents: Vec<_> = INSTALLABLE.iter().flat_map(|agent| Installation::new(agent, Scope::Global)).collect();
        let in_use = Scope::Global.file().ok();
        for place in places {
            match place {
                InstallSite::GitConfig { file } if in_use.as_deref() != Some(file.as_path()) => {
                    let file = file.as_path();
                    if ConfigFile(file.to_owned()).has_guard().unwrap_or(false) && !names(file, &self.word) {
                        self.warnings.push(Fault::Conflict.error(
                            format!("the guard in {} uses another copy", file.display()),
                            "run this command again with GIT_CONFIG_GLOBAL set to that file",
                        ));
                    }
                }
                InstallSite::Agent { agent, directory }
                    if agents.iter().all(|known| known.directory() != directory.as_path()) =>
                {
                    agents.push(Installation::of_user_in(adapter(agent), directory.as_path().to_owned()));
                }
                _ => {}
            }
        }
        agents.iter().for_each(|hooks| self.move_hooks(hooks));
    }

    fn move_in(&mut self, repo: &Repo) {
        if ConfigFile(repo.location.common_dir.join("config")).has_guard().unwrap_or(false) {
            self.move_guard(Scope::Repository(&repo.location));
        }
        for worktree in super::purge::worktrees(repo) {
            let agents = INSTALLABLE.iter().flat_map(|agent| Installation::new(agent, Scope::Repository(&worktree)));
            agents.for_each(|hooks| self.move_hooks(&hooks));
            self.move_watcher(worktree);
        }
    }

    /// A guard that the user has overridden stays so.
    fn move_guard(&mut self, scope: Scope<'_>) {
        let found = scope.file().and_then(|file| {
            let is_in_file = ConfigFile(file.clone()).has_guard()?;
            Ok((guard::effective_setting(scope)?, file, is_in_file))
        });
        match found {
            Err(error) => self.failures.push(error),
            Ok((Some(setting), file, is_in_file)) if setting.is_guard() && !has_word(&setting.value, &self.word) => {
                if is_in_file {
                    return self.step(InstalledPart::Guard, &file, || guard::install(scope).map(drop));
                }
                self.warnings.push(Fault::Conflict.error(
                    format!("the guard's lines that were put into {} by hand use another copy", setting.origin),
                    format!("in the fsmonitor line there, replace both paths with {}", self.word),
                ));
            }
            Ok(_) => {}
        }
    }

    /// Hooks that name this copy stay as they are, even if this release has newer ones.
    fn move_hooks(&mut self, hooks: &Installation<'_>) {
        let file = hooks.file();
        let has_hooks = || !matches!(hooks.presence(), Ok(HookState::Absent));
        if hooks.has_traces() && has_hooks() && !names(&file, &self.word) {
            self.step(InstalledPart::AgentHooks, &file, || hooks.install(false).map(drop));
        }
    }

    fn move_watcher(&mut self, worktree: Location) {
        let Some(root) = worktree.work_dir.clone().filter(|_| watch::is_running(&worktree)) else { return };
        let status = watch::status_once_started(&worktree);
        let arguments = status.as_ref().and_then(|status| Process::with_id(status.pid as i32).arguments());
        let arguments = arguments.unwrap_or_default();
        if arguments.first().is_some_and(|program| executables::is_this_copy(Path::new(program))) {
            return;
        }
        // Somebody else runs these: a service manager, a terminal, or the command that holds it.
        let is_owned = arguments.iter().any(|word| word == "--foreground")
            || status.is_some_and(|status| status.temporary || status.holders > 0);
        if is_owned {
            self.warnings.push(Fault::Conflict.error(
                format!("the watcher of {} may use another copy", root.display()),
                "restart the service or the command that runs it",
            ));
        } else {
            self.step(InstalledPart::Watcher, &root, || {
                watch::stop(&worktree)?;
                watch::start(&Repo::open(worktree)?).map(drop)
            });
        }
    }

    /// The user wrote these files, and their manager has to read them again.
    fn name_services(&mut self, executable: &Path) {
        for file in watch::installed_services().into_iter().filter(|file| file.is_file()) {
            let is_link_to_enable = file.parent().and_then(Path::extension).is_some_and(|end| end == "wants");
            if !is_link_to_enable && !names(&file, &executable.to_string_lossy()) {
                self.warnings.push(Fault::Conflict.error(
                    format!("the service {} does not name {}", file.display(), executable.display()),
                    words("write it again with ").command("milestone watch service").words(", then restart it"),
                ));
            }
        }
    }

    fn step(&mut self, part: InstalledPart, path: &Path, change: impl FnOnce() -> Result<()>) {
        match if self.is_dry_run { Ok(()) } else { change() } {
            Ok(()) => self.changed.push((part, path.to_owned())),
            Err(error) => self.failures.push(error),
        }
    }
}

/// Whether the file has this word, as it is or with the escapes of a quoted string.
fn names(file: &Path, word: &str) -> bool {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"");
    fs::read(file)
        .is_ok_and(|bytes| [word, &escaped].iter().any(|word| has_word(&String::from_utf8_lossy(&bytes), word)))
}

/// `/usr/bin/git-milestone` does not count as the end of `/opt/usr/bin/git-milestone`.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| text[..start].ends_with([' ', '"', '=', '>']))
}
