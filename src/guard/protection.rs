//! Whether a repository is protected: by its config, and by trying it.

use anyhow::{Result, ensure};

use super::config_lines::{GuardLine, Next};
use super::install::{Scope, effective_setting, is_installed};
use super::{SWITCH_KEY, SWITCH_VARIABLE, check_owner, is_switched_off};
use crate::repo::{Git, Location};
use crate::restore::{HeadChoice, Options, rewind};
use crate::workspace::Workspace;

const INSTALL: &str = "git milestone hooks install";

/// Something that keeps the guard from working, and what to do about it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Gap {
    pub cause: String,
    pub hint: String,
}

/// Empty if the config says that the guard runs here.
pub fn gaps(workspace: &Workspace) -> Result<Vec<Gap>> {
    let (repo, mut gaps) = (&workspace.repo, Vec::new());
    let mut gap = |cause: String, hint: String| gaps.push(Gap { cause, hint });
    let here = Scope::Repository(&repo.location);
    match effective_setting(here)? {
        Some(setting) if setting.is_active() => {}
        Some(setting) if let Some(line) = setting.guard_line() => {
            gap(
                format!("the guard's executable {} is missing", line.executable),
                format!("point {} at this one: {INSTALL} [--global]", setting.origin),
            );
        }
        Some(setting) if is_installed(here)? || is_installed(Scope::Global)? => gap(
            format!("core.fsmonitor = {} in {} overrides the guard", setting.value, setting.origin),
            format!("keep both with: {INSTALL}"),
        ),
        _ => gap("the guard is not installed".into(), format!("{INSTALL}, with --global for every repository")),
    }
    if repo.config_bool(SWITCH_KEY) == Some(false) {
        gap(format!("{SWITCH_KEY} is false in the git config"), format!("git config --unset {SWITCH_KEY}"));
    }
    if !workspace.settings.guard.enabled {
        gap("the settings have enabled = false under [guard]".into(), "remove that line".into());
    }
    if is_switched_off() {
        gap(format!("{SWITCH_VARIABLE} turns the guard off"), format!("unset {SWITCH_VARIABLE}"));
    }
    if let Err(error) = check_owner(repo) {
        gap(error.to_string(), "run git as its owner, or set core.sharedRepository".into());
    }
    if crate::platform::is_on_network(repo.root()?) && repo.config_bool("fsmonitor.allowRemote") != Some(true) {
        gap(
            "the worktree is on a network file system, where git may not call the guard".into(),
            "git config fsmonitor.allowRemote true".into(),
        );
    }
    Ok(gaps)
}

/// Destroys an edit with `git reset --hard` in a scratch repository, under the guard that this
/// repository is configured with, and gets it back.
pub fn prove(location: &Location) -> Result<()> {
    const EDIT: &str = "uncommitted\n";
    let line = effective_setting(Scope::Repository(location))?.and_then(|setting| setting.guard_line());
    // Another monitor would start a daemon for the scratch repository.
    let guard = line.map(|line| GuardLine { next: Next::Nothing, ..line }.value()).unwrap_or_default();
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().canonicalize()?;
    let file = root.join("file");
    Git::plumbing(&root).args(["init", "--quiet", "--template="]).run()?;
    std::fs::write(&file, "")?;
    Git::plumbing(&root).args(["add", "--force", "file"]).run()?;
    std::fs::write(&file, EDIT)?;
    Git::plumbing(&root).args(["-c", &format!("core.fsmonitor={guard}"), "reset", "--hard"]).run()?;
    ensure!(!file.exists(), "git reset --hard did not do what it should");

    let (workspace, _) = Workspace::open_despite_mistakes(Location::discover(&root)?)?;
    ensure!(workspace.timelines()?.newest()?.is_some(), "git reset --hard ran, and the guard took no checkpoint");
    rewind(&workspace, 1, &Options { head: HeadChoice::WithSteps, ..Options::default() })?;
    ensure!(std::fs::read_to_string(&file)? == EDIT, "the rewind did not bring the edit back");
    Ok(())
}
