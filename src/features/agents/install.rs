//! Putting our hooks and commands into an agent's settings, and taking them out again.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::adapters::{Adapter, INSTALLABLE, Layout};
use super::settings_file::SettingsFile;
use crate::base::{Fault, atomic, executables, if_present, size, words};
use crate::features::guard::Scope;
use crate::git::{Location, Repo};

/// In every whole file of ours. One without it is the user's.
const SIGNATURE: &str = "Written by git milestone hooks install.";
/// How a plugin names our executable.
const PLUGIN_LINE: &str = "const EXECUTABLE = ";
const EXCLUDE_COMMENT: &str = "# git-milestone\n";
const MAX_FILE_SIZE: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookState {
    Absent,
    /// Partly there, or naming another copy of our executable.
    Outdated,
    Current,
}

/// One agent's settings, for a project or for the user.
pub struct Installation<'a> {
    pub adapter: &'static Adapter,
    layout: &'static Layout,
    directory: PathBuf,
    project: Option<&'a Location>,
}

impl<'a> Installation<'a> {
    pub fn new(adapter: &'static Adapter, scope: Scope<'a>) -> Result<Self> {
        let layout = adapter.layout();
        let (directory, project) = match scope {
            Scope::Global => ((layout.user)(), None),
            Scope::Repository(location) => {
                (location.work_dir.as_ref().map(|root| root.join(layout.project)), Some(location))
            }
        };
        let directory = directory.ok_or_else(|| {
            Fault::Conflict.error(
                format!("there is no place here for the settings of {}", adapter.title),
                words("run this in a worktree").words(", or with ").option("global").words(" and HOME set"),
            )
        })?;
        Ok(Installation { adapter, layout, directory, project })
    }

    /// The user's settings as they were when a variable such as `CODEX_HOME` named this directory.
    pub fn of_user_in(adapter: &'static Adapter, directory: PathBuf) -> Self {
        Installation { adapter, layout: adapter.layout(), directory, project: None }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Whether a hook or a command of ours is there. A settings file that does not parse counts if it names us.
    pub fn has_traces(&self) -> bool {
        let has = |path: &Path, words| read(path).is_ok_and(|text| text.is_some_and(|text| text.contains(words)));
        let has_hooks =
            || self.presence().map_or_else(|_| has(&self.file(), "git-milestone"), |is| is != HookState::Absent);
        self.layout.files.iter().any(|(name, _)| has(&self.directory.join(name), SIGNATURE)) || has_hooks()
    }

    /// Drops the `info/exclude` lines of files that none of these worktrees has any more.
    pub fn tidy_excludes(&self, worktrees: &[Location]) -> Result<()> {
        let commands = self.layout.files.iter().map(|(name, _)| self.directory.join(name));
        for path in commands.chain([self.file()]) {
            let inside = Path::new(self.layout.project).join(path.strip_prefix(&self.directory)?);
            if !worktrees.iter().flat_map(|worktree| &worktree.work_dir).any(|root| root.join(&inside).exists()) {
                self.exclude(&path, false)?;
            }
        }
        Ok(())
    }

    /// The file with the hooks.
    pub fn file(&self) -> PathBuf {
        self.directory.join(match &self.layout.settings {
            Some(settings) if self.project.is_some() => settings.in_project,
            Some(settings) => settings.for_user,
            None => self.layout.files.first().map_or("", |(name, _)| name),
        })
    }

    /// What [`Installation::install`] would put into an empty [`Installation::file`].
    pub fn preview(&self, worktrees: bool) -> Result<String> {
        match self.layout.settings {
            Some(_) => Ok(self.with_hooks(SettingsFile::parse("")?, worktrees)?.text()),
            None => fill(self.layout.files.first().map_or("", |(_, template)| template)),
        }
    }

    pub fn presence(&self) -> Result<HookState> {
        let (is_there, is_current) = if self.layout.settings.is_some() {
            let ours = self.settings()?.ours();
            (!ours.is_empty(), ours == SettingsFile::parse(&self.preview(self.has_worktrees()?)?)?.ours())
        } else {
            let text = read(&self.file())?.unwrap_or_default();
            (text.contains(SIGNATURE), text == self.preview(false)?)
        };
        Ok(match (is_there, is_current) {
            (false, _) => HookState::Absent,
            (_, false) => HookState::Outdated,
            _ => HookState::Current,
        })
    }

    /// The executable that the hooks call, if it is gone. They do nothing then.
    pub fn missing_executable(&self) -> Option<String> {
        let word = match self.layout.settings {
            Some(_) => self.settings().ok()?.ours().first()?.1.strip_prefix("command -v ")?.to_owned(),
            None => {
                let text = read(&self.file()).ok()??;
                serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PLUGIN_LINE)?.strip_suffix(';'))?)
                    .ok()?
            }
        };
        let path = shell_words::split(&word).ok()?.into_iter().next()?;
        let full = path
            .strip_prefix("~/")
            .map_or(Some(PathBuf::from(&path)), |rest| Some(std::env::home_dir()?.join(rest)))?;
        which::which(full).is_err().then_some(path)
    }

    /// Whether the agent's own worktrees go through `git session-worktree`.
    pub fn has_worktrees(&self) -> Result<bool> {
        Ok(self.layout.settings.is_some()
            && self.settings()?.ours().iter().any(|(event, _)| event.starts_with("Worktree")))
    }

    /// Returns whether anything changed, and the user's own files that are in the way of a command.
    pub fn install(&self, worktrees: bool) -> Result<(bool, Vec<PathBuf>)> {
        let (mut writes, mut in_the_way) = (Vec::new(), Vec::new());
        let had_worktrees = self.has_worktrees()?;
        let is_current = self.presence()? == HookState::Current && (had_worktrees || !worktrees);
        if !is_current && (worktrees || self.layout.settings.is_some()) {
            let settings = self.settings()?;
            settings.remove_ours();
            writes.push((self.file(), self.with_hooks(settings, worktrees || had_worktrees)?.text()));
        }
        for (name, template) in self.layout.files {
            let (path, wanted) = (self.directory.join(name), fill(template)?);
            match read(&path)? {
                Some(found) if found == wanted => {}
                Some(found) if !found.contains(SIGNATURE) => in_the_way.push(path),
                _ => writes.push((path, wanted)),
            }
        }
        if in_the_way.contains(&self.file()) {
            return Err(Fault::Conflict
                .error(format!("{} is not ours", self.file().display()), "rename it, then run the command again"));
        }
        for (path, content) in &writes {
            if !path.exists() {
                self.exclude(path, true)?;
            }
            replace(path, content)?;
        }
        Ok((!writes.is_empty(), in_the_way))
    }

    /// Returns whether there was anything to remove.
    pub fn uninstall(&self) -> Result<bool> {
        let (mut to_delete, mut is_changed) = (Vec::new(), false);
        if self.layout.settings.is_some() && self.presence()? != HookState::Absent {
            let settings = self.settings()?;
            settings.remove_ours();
            is_changed = true;
            match settings.is_bare() && !self.file().is_symlink() {
                true => to_delete.push(self.file()),
                false => replace(&self.file(), &settings.text())?,
            }
        }
        for path in self.layout.files.iter().map(|(name, _)| self.directory.join(name)) {
            to_delete.extend(read(&path)?.is_some_and(|text| text.contains(SIGNATURE)).then_some(path));
        }
        for path in &to_delete {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
            self.exclude(path, false)?;
            let mut parents = path.ancestors().skip(1).take_while(|parent| parent.starts_with(&self.directory));
            // A directory that still holds something stays.
            let _ = parents.try_for_each(fs::remove_dir);
        }
        Ok(is_changed || !to_delete.is_empty())
    }

    fn settings(&self) -> Result<SettingsFile> {
        SettingsFile::parse(&read(&self.file())?.unwrap_or_default()).map_err(|error| self.mistake(&error))
    }

    fn with_hooks(&self, settings: SettingsFile, worktrees: bool) -> Result<SettingsFile> {
        let file = self.layout.settings.as_ref();
        let more = file.and_then(|file| file.worktree_hooks).filter(|_| worktrees);
        if worktrees && more.is_none() {
            return Err(Fault::Invalid.error(
                format!("{} has no hooks for worktrees", self.adapter.title),
                words("leave out ").option("worktrees"),
            ));
        }
        for template in file.map(|file| file.hooks).into_iter().chain(more) {
            settings.add(&serde_json::from_str(&fill(template)?)?).map_err(|error| self.mistake(&error))?;
        }
        Ok(settings)
    }

    fn mistake(&self, error: &anyhow::Error) -> anyhow::Error {
        Fault::Conflict
            .error(format!("cannot edit {}: {error}", self.file().display()), "correct the file; nothing was changed")
    }

    /// Keeps a file that we create out of `git status` and of snapshots: it names this machine's executable.
    fn exclude(&self, path: &Path, is_wanted: bool) -> Result<()> {
        let Some(location) = self.project else { return Ok(()) };
        let file = location.common_dir.join("info/exclude");
        let lines =
            format!("{EXCLUDE_COMMENT}/{}/{}\n", self.layout.project, path.strip_prefix(&self.directory)?.display());
        let Ok(old) = read(&file).map(Option::unwrap_or_default) else { return Ok(()) };
        match (is_wanted, old.contains(&lines)) {
            (true, false) if old.is_empty() || old.ends_with('\n') => replace(&file, &format!("{old}{lines}")),
            (true, false) => replace(&file, &format!("{old}\n{lines}")),
            (false, true) => replace(&file, &old.replace(&lines, "")),
            _ => Ok(()),
        }
    }
}

/// Gives a new worktree the hooks that the project has in another one.
pub fn pass_on_hooks(from: &Repo, to: &Repo) -> Result<()> {
    for adapter in INSTALLABLE {
        let Ok(source) = Installation::new(adapter, Scope::Repository(&from.location)) else { continue };
        let copy = Installation::new(adapter, Scope::Repository(&to.location))?;
        if source.presence().is_ok_and(|state| state != HookState::Absent) && copy.presence()? == HookState::Absent {
            // Our lines in a tracked file would be a change for the session to land.
            if to.git(["--literal-pathspecs", "ls-files", "--"]).arg(copy.file()).output()?.is_empty() {
                copy.install(source.has_worktrees()?)?;
            } else {
                let lead = format!(
                    "{} is tracked, so the session has no hooks; to have them everywhere: ",
                    copy.file().display()
                );
                to.caller
                    .warn(words(lead).command(format!("milestone hooks install --agent {} --global", adapter.name)));
            }
        }
    }
    Ok(())
}

/// The placeholder only ever stands inside a JSON or JavaScript string.
fn fill(template: &str) -> Result<String> {
    let quoted = serde_json::to_string(&executables::shell_word()?)?;
    Ok(template.replace("@EXECUTABLE@", &quoted[1..quoted.len() - 1]))
}

fn read(path: &Path) -> Result<Option<String>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let Some(found) = if_present(path.metadata()).with_context(cannot_read)? else { return Ok(None) };
    let bytes = (found.is_file() && found.len() <= MAX_FILE_SIZE).then(|| fs::read(path)).transpose();
    bytes.with_context(cannot_read)?.and_then(|bytes| String::from_utf8(bytes).ok()).map(Some).ok_or_else(|| {
        Fault::Conflict.error(
            format!("{} is not a UTF-8 file of at most {}", path.display(), size(MAX_FILE_SIZE)),
            "correct or remove it; nothing was changed",
        )
    })
}

/// In one step, through any symlink, and with the old permissions.
fn replace(path: &Path, content: &str) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let permissions = path.metadata().ok().map(|old| old.permissions());
    fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| atomic::write(&path, content.as_bytes(), permissions))
        .with_context(|| format!("cannot write {}", path.display()))
}
