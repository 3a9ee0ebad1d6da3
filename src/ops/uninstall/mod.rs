//! Taking out everything that was installed, wherever the register leads. Snapshots stay.

mod remains;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

pub use remains::Remains;

use crate::base::{Fault, files};
use crate::engine::store::Timelines;
use crate::features::agents::{INSTALLABLE, Installation, adapter};
use crate::features::guard::{self, ConfigFile, Scope};
use crate::features::install::Destination;
use crate::features::install::register::{self, InstallSite};
use crate::features::{agents, watch};
use crate::git::{Git, Location, Repo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum InstalledPart {
    Guard,
    AgentHooks,
    UntrackedCache,
    Watcher,
    Service,
    /// A man page or a completion script.
    Manual,
}

#[derive(Default)]
pub struct Removal {
    is_dry_run: bool,
    pub removed: Vec<(InstalledPart, PathBuf)>,
    /// Registered repositories that were moved or deleted.
    pub missing: Vec<PathBuf>,
    /// What is left, though it is no reason to keep the executables.
    pub warnings: Vec<anyhow::Error>,
    /// What could not be removed. The register keeps it for another try.
    pub failures: Vec<anyhow::Error>,
    pub remains: Vec<Remains>,
}

/// Goes on after a failure. `here` counts as registered, which covers a repository that was moved or copied.
pub fn uninstall(files: &Destination, here: Option<&Location>, is_dry_run: bool) -> Result<Removal> {
    let mut removal = Removal { is_dry_run, ..Removal::default() };
    let (mut places, mut spent) = (Vec::from_iter(here.map(InstallSite::repository)), Vec::new());
    for (file, place) in register::entries()? {
        match place {
            Ok(place) => places.push(place),
            // A later release's entry is for that release to act on.
            Err(error) if Fault::of(&error) == Fault::NewerFormat => {
                removal.warnings.push(error);
                continue;
            }
            Err(error) => removal.warnings.push(error),
        }
        spent.push(file);
    }

    // Hooks go first, because they start watchers.
    removal.remove_global(&places);
    for (git_dir, worktree) in repositories(&places) {
        let Some(location) = Location::of_git_dir(&git_dir, worktree.clone().filter(|root| root.is_dir())) else {
            removal.missing.push(worktree.unwrap_or(git_dir));
            continue;
        };
        match Repo::open(location) {
            Ok(repo) => removal.remove_from(repo),
            // Like one that was moved, it must not stand in the way for ever.
            Err(error) => removal.warnings.push(error),
        }
    }
    for path in watch::installed_services() {
        removal.step(InstalledPart::Service, &path, Ok(true), || delete(&path, &path));
    }
    if removal.failures.is_empty() {
        for (path, share) in files.installed() {
            removal.step(InstalledPart::Manual, &path, Ok(true), || delete(&path, &share));
        }
    }
    if removal.failures.is_empty() && !is_dry_run {
        let ours = register::directory().and_then(|directory| Some(directory.parent()?.to_owned())).unwrap_or_default();
        spent.extend(agents::itineraries().into_iter().flat_map(files::files_in));
        removal.warnings.extend(spent.iter().filter_map(|file| delete(file, &ours).err()));
    }
    Ok(removal)
}

/// Takes a repository out of the register if uninstalling would find nothing there to remove or to name.
pub fn forget_if_unused(location: &Location) {
    let is_used = || {
        let mut plan = Removal { is_dry_run: true, ..Removal::default() };
        let is_read = Repo::open(location.clone()).map(|repo| plan.remove_from(repo)).is_ok();
        !(is_read && plan.removed.is_empty() && plan.failures.is_empty() && plan.remains.is_empty())
    };
    let place = InstallSite::repository(location);
    if !is_used() {
        place.forget();
        // An install that ran meanwhile found the entry still there.
        if is_used() {
            let _ = place.note();
        }
    }
}

/// Each git directory once, with its main worktree if that is known.
pub(super) fn repositories(places: &[InstallSite]) -> BTreeMap<PathBuf, Option<PathBuf>> {
    let mut found = BTreeMap::<_, Option<PathBuf>>::new();
    for place in places {
        let InstallSite::Repository { git_dir, worktree } = place else { continue };
        let (git_dir, root) = (git_dir.as_path(), worktree.as_ref().map(|root| root.as_path()));
        let root = root.or(git_dir.parent().filter(|_| git_dir.ends_with(".git")));
        let known = found.entry(git_dir.to_owned()).or_default();
        *known = known.take().filter(|root| root.is_dir()).or(root.map(Path::to_owned));
    }
    found
}

impl Removal {
    fn remove_global(&mut self, places: &[InstallSite]) {
        let usual = [
            std::env::home_dir().map(|home| home.join(".gitconfig")),
            files::config_home().map(|home| home.join("git/config")),
        ];
        let mut configs: BTreeSet<_> = usual.into_iter().flatten().chain(Scope::Global.file()).collect();
        let mut agents: Vec<_> = INSTALLABLE.iter().flat_map(|agent| Installation::new(agent, Scope::Global)).collect();
        for place in places {
            match place {
                InstallSite::GitConfig { file } => _ = configs.insert(file.as_path().to_owned()),
                InstallSite::Agent { agent, directory }
                    if agents.iter().all(|known| known.directory() != directory.as_path()) =>
                {
                    agents.push(Installation::of_user_in(adapter(agent), directory.as_path().to_owned()));
                }
                _ => {}
            }
        }
        configs.into_iter().for_each(|file| self.remove_guard(&ConfigFile(file)));
        agents.iter().for_each(|hooks| self.remove_hooks(hooks));
        let setting = guard::effective_setting(Scope::Global).ok().flatten().filter(|setting| setting.is_guard());
        if let Some(setting) = setting.filter(|_| !self.is_dry_run && self.failures.is_empty()) {
            let origin = setting.origin;
            self.warnings.push(anyhow::anyhow!("the guard's lines stay in {origin}, where they were put by hand"));
        }
    }

    fn remove_from(&mut self, repo: Repo) {
        let worktrees = super::purge::worktrees(&repo);
        let config = ConfigFile(repo.location.common_dir.join("config"));
        self.step(InstalledPart::UntrackedCache, &config.0, config.has_untracked_cache(), || {
            config.set_untracked_cache(false)?;
            // Git goes on using a cache that an index already has. It only costs space, so a held lock is no failure.
            let roots = worktrees.iter().flat_map(|worktree| &worktree.work_dir);
            roots.for_each(|root| drop(Git::plumbing(root).args(["update-index", "--no-untracked-cache"]).run()));
            Ok(())
        });
        self.remove_guard(&config);
        let of_worktrees = worktrees.iter().flat_map(|worktree| {
            INSTALLABLE.iter().flat_map(move |agent| Installation::new(agent, Scope::Repository(worktree)))
        });
        for hooks in of_worktrees {
            self.remove_hooks(&hooks);
            if !self.is_dry_run {
                self.warnings.extend(hooks.tidy_excludes(&worktrees).err());
            }
        }
        for worktree in &worktrees {
            let root = worktree.work_dir.as_ref().unwrap_or(&worktree.git_dir);
            self.step(InstalledPart::Watcher, root, Ok(watch::is_running(worktree)), || {
                watch::stop(worktree).map(drop)
            });
        }
        if !self.is_dry_run {
            // Nobody will be left to put back a ref that a mirror fetch has deleted.
            let _ = Timelines::load(&repo).and_then(|timelines| timelines.repair_ref());
        }
        let cannot_list = format!("cannot list the snapshots in {}", repo.location.common_dir.display());
        match Remains::of(repo).context(cannot_list) {
            Ok(remains) => self.remains.extend(remains),
            Err(error) => self.warnings.push(error),
        }
    }

    fn remove_guard(&mut self, config: &ConfigFile) {
        self.step(InstalledPart::Guard, &config.0, config.has_guard(), || config.remove_guard().map(drop));
    }

    fn remove_hooks(&mut self, hooks: &Installation<'_>) {
        self.step(InstalledPart::AgentHooks, &hooks.file(), Ok(hooks.has_traces()), || hooks.uninstall().map(drop));
    }

    fn step(&mut self, part: InstalledPart, path: &Path, is_there: Result<bool>, remove: impl FnOnce() -> Result<()>) {
        match is_there
            .and_then(|is_there| if is_there && !self.is_dry_run { remove().map(|()| true) } else { Ok(is_there) })
        {
            Ok(true) => self.removed.push((part, path.to_owned())),
            Ok(false) => {}
            Err(error) => self.failures.push(error),
        }
    }
}

/// Removes a file, and the directories up to `top` that this leaves empty.
fn delete(file: &Path, top: &Path) -> Result<()> {
    files::delete(file)?;
    let _ = file.ancestors().skip(1).take_while(|parent| parent.starts_with(top)).try_for_each(fs::remove_dir);
    Ok(())
}
