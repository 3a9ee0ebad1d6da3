//! Whether a repository is protected: by its config, and by trying it.

use anyhow::{Context, Result, ensure};

use super::config_lines::{GuardLine, Next};
use super::install::{Scope, effective_setting, is_installed};
use super::{SWITCH_KEY, SWITCH_VARIABLE, check_owner, is_switched_off};
use crate::base::{Fault, Message, words};
use crate::engine::restore::{HeadChoice, RestoreOptions, rewind};
use crate::engine::workspace::Workspace;
use crate::features::watch;
use crate::git::{Git, Location, Repo};

/// The shell function's snippet sets it.
const SHELL_VARIABLE: &str = "GIT_MILESTONE_SHELL";
const INSTALL: &str = "milestone hooks install";

/// What keeps the guard from working here, each with its remedy.
pub fn gaps(workspace: &Workspace) -> Result<Vec<anyhow::Error>> {
    let (repo, mut gaps) = (&workspace.repo, Vec::new());
    let mut gap = |cause: String, hint: Message| gaps.push(Fault::Conflict.error(cause, hint));
    let here = Scope::Repository(&repo.location);
    match effective_setting(here)? {
        Some(setting) if setting.is_active() => {
            if let Some((cause, hint)) = refusal_to_call(repo)? {
                gap(cause, hint);
            }
        }
        Some(setting) if let Some(line) = setting.guard_line() => {
            gap(
                format!("the guard's executable {} is missing", line.executable),
                words("point it and the other hooks at this one: ").command("milestone self relink"),
            );
        }
        Some(setting) if is_installed(here)? || is_installed(Scope::Global)? => gap(
            format!("core.fsmonitor = {} in {} overrides the guard", setting.value, setting.origin),
            words("keep both with: ").command(INSTALL),
        ),
        _ => gap(
            "the guard is not installed".into(),
            words("").command(INSTALL).words(", with ").option("global").words(" for every repository"),
        ),
    }
    if repo.config_bool(SWITCH_KEY) == Some(false) {
        gap(format!("{SWITCH_KEY} is false in the git config"), format!("git config --unset {SWITCH_KEY}").into());
    }
    if !workspace.settings.guard.enabled {
        gap("the settings have enabled = false under [guard]".into(), "remove that line".into());
    }
    if is_switched_off() {
        gap(format!("{SWITCH_VARIABLE} turns the guard off"), format!("unset {SWITCH_VARIABLE}").into());
    }
    if let Err(error) = check_owner(repo) {
        gap(error.to_string(), "run git as its owner, or set core.sharedRepository".into());
    }
    Ok(gaps)
}

/// Git has rules of its own, which differ by release, for where it calls no fsmonitor. So it is asked,
/// in this worktree, with a stand-in for the guard and an index that does not exist.
fn refusal_to_call(repo: &Repo) -> Result<Option<(String, Message)>> {
    const SIGN: &str = "the-fsmonitor-was-called";
    const ALLOW_REMOTE: &str = "fsmonitor.allowRemote";
    repo.root()?;
    let ask = |options: &[&str]| {
        let git = repo.git_without_index(["-c", &format!("core.fsmonitor=echo {SIGN} >&2; false")]);
        git.args(options).arg("ls-files").outcome().map(|outcome| String::from_utf8_lossy(&outcome.stderr).into_owned())
    };
    let said = ask(&[])?;
    Ok(if said.contains(SIGN) {
        None
    } else if ask(&["-c", &format!("{ALLOW_REMOTE}=true")])?.contains(SIGN) {
        let cause = "git does not call the guard here, because the worktree is on a network or FUSE file system";
        Some((cause.into(), format!("git config {ALLOW_REMOTE} true").into()))
    } else {
        let cause =
            format!("git does not call the guard here: {}", said.lines().next().unwrap_or("it gives no reason"));
        let hint = words("fix what git reports; until then, run ").command("milestone checkpoint");
        Some((cause, hint.words(" before a risky command")))
    })
}

/// Git before 2.41 can corrupt a split index whenever an fsmonitor is configured, whatever that answers.
pub fn split_index_hazard(scope: Scope<'_>) -> Result<Option<anyhow::Error>> {
    const FIXED_IN: [u32; 2] = [2, 41];
    let has_shared_index = || {
        let git = scope.git().args(["-c", "core.fsmonitor=false", "rev-parse", "--shared-index-path"]);
        matches!(scope, Scope::Repository(_)) && git.text().is_ok_and(|path| !path.is_empty())
    };
    if !scope.config_bool("core.splitIndex")?.unwrap_or_else(has_shared_index) {
        return Ok(None);
    }
    let version = scope.git().arg("version").text()?;
    let numbers: Vec<u32> = version.split([' ', '.']).filter_map(|word| word.parse().ok()).take(2).collect();
    let is_guarded = effective_setting(scope)?.is_some_and(|setting| setting.is_guard());
    let global = if matches!(scope, Scope::Global) { " --global" } else { "" };
    Ok((is_guarded && numbers[..] < FIXED_IN[..]).then(|| {
        Fault::Conflict.error(
            format!("{version} can corrupt a split index while the guard or any other fsmonitor is configured"),
            format!("upgrade to git 2.41, or turn the split index off: git config{global} core.splitIndex false"),
        )
    }))
}

/// Destroys an edit with `git reset --hard` in a scratch repository, under the guard that this
/// repository is configured with and on the file system that its checkpoints go to, and gets it back.
pub fn prove(location: &Location) -> Result<()> {
    const EDIT: &str = "uncommitted\n";
    let line = effective_setting(Scope::Repository(location))?.and_then(|setting| setting.guard_line());
    // Another monitor would start a daemon for the scratch repository.
    let guard = line.map(|line| GuardLine { next: Next::Nothing, ..line }.value()).unwrap_or_default();
    let scratch = tempfile::TempDir::with_prefix_in("milestone-doctor-", &location.git_dir)
        .with_context(|| format!("cannot write to {}", location.git_dir.display()))?;
    let root = scratch.path().canonicalize()?;
    let file = root.join("file");
    Git::plumbing(&root).args(["init", "--quiet", "--template="]).run()?;
    std::fs::write(&file, "")?;
    Git::plumbing(&root).args(["add", "--force", "file"]).run()?;
    std::fs::write(&file, EDIT)?;
    // Whether git calls it in the real worktree is a question for `gaps`.
    let guarded = ["-c", &format!("core.fsmonitor={guard}"), "-c", "fsmonitor.allowRemote=true"];
    Git::plumbing(&root).args(guarded).args(["reset", "--hard"]).run()?;
    ensure!(!file.exists(), "git reset --hard did not do what it should");

    // Named outright, or an inherited `GIT_WORK_TREE` would aim the rewind at the user's own files.
    let scratch_location = Location::at(&root).context("git init made no repository")?.with_work_dir(root);
    let workspace = Workspace::open(scratch_location)?;
    ensure!(workspace.timelines()?.newest()?.is_some(), "git reset --hard ran, and the guard took no checkpoint");
    rewind(&workspace, 1, &RestoreOptions { head: HeadChoice::WithSteps, ..RestoreOptions::default() })?;
    ensure!(std::fs::read_to_string(&file)? == EDIT, "the rewind did not bring the edit back");
    Ok(())
}

/// What can still be lost here while the guard works, each with what would cover it.
pub fn not_covered(workspace: &Workspace) -> Vec<(&'static str, Message)> {
    let mut found = Vec::new();
    if std::env::var_os(SHELL_VARIABLE).is_none() {
        let what = "git worktree remove --force, git apply -R, and a branch or stash entry made and deleted between two checkpoints";
        found.push((what, words("the shell function covers these: ").command("milestone shell-init --help")));
    }
    let newest = workspace.timelines().ok().and_then(|timelines| timelines.newest().ok()?);
    if newest.is_none_or(|record| record.snapshot.refs.tree.is_none()) {
        let what = "deleting or moving a branch, tag or stash entry, until a checkpoint has seen them";
        found.push((what, words("take one with: ").command("milestone checkpoint")));
    }
    if !watch::is_running(&workspace.repo.location) {
        let what = match workspace.settings.checkpoint.background {
            true => {
                "edits that another program destroys within a minute, before git next looks at the worktree, or in the first hour here"
            }
            false => "edits that another program destroys before the next checkpoint",
        };
        found.push((what, words("the watcher covers these: ").command("milestone watch")));
    }
    found
}
