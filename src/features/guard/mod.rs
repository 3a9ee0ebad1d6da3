//! The guard: a checkpoint before git destroys anything.
//!
//! Git has no hook before a reset. But it asks the program in `core.fsmonitor` what changed whenever
//! it reads the index, and that is before it touches any file. The guard is that program.

mod calling_git;
mod checkpoint;
mod children;
pub mod command;
mod config_lines;
mod effect;
mod files_at_risk;
mod in_passing;
mod install;
mod lost_work;
mod pre_hook;
mod protection;
mod refusal;
mod reply;
mod series;
mod threat;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

pub use crate::engine::guard_state::{Failure, dismiss_failure, last_failure};
pub use checkpoint::Saved;
pub use in_passing::take_background_checkpoint;
pub use install::{
    ConfigFile, Scope, Setting, effective_setting, install, is_installed, lines_to_install, uninstall,
    use_untracked_cache,
};
pub use protection::{gaps, not_covered, prove, split_index_hazard};
pub use reply::Asker;

use crate::base::platform::processes::is_owned_by_us;
use crate::base::{BytePath, as_path, trace};
use crate::engine::guard_state::GuardState;
use crate::engine::workspace::{SWITCH_KEY, Workspace};
use crate::git::{Location, Repo, nul_separated};
use calling_git::CallingGit;
use checkpoint::GuardedCommand;
use command::GitCommand;
use series::Series;

pub const SWITCH_VARIABLE: &str = "GIT_MILESTONE_GUARD";
/// The longest that git is kept waiting for one of our locks.
const LOCK_WAIT: Duration = Duration::from_secs(3);

/// What the user is told.
pub enum GuardNotice {
    Saved {
        saved: Box<Saved>,
        /// The worktree, as seen from where the command was typed. Empty if the user is in it.
        place: PathBuf,
        /// The worktree itself is about to go.
        is_removed: bool,
        hold_days: u32,
    },
    Failed(anyhow::Error),
    /// The checkpoint was taken all the same.
    Problem(anyhow::Error),
    SettingsMistake(anyhow::Error),
    Stopped {
        label: String,
        reason: String,
    },
}

/// Does all that is due when git asks its fsmonitor, short of answering. `token` is the one that git sent.
pub fn before_git(token: &[u8], tell: &mut dyn FnMut(GuardNotice)) -> Asker {
    let caller = CallingGit::find();
    let command = caller.asking().command.clone();
    let mut series = Series::of(&command, token).filter(|_| caller.is_direct());
    if is_switched_off() {
        trace!("no checkpoint: {SWITCH_VARIABLE} turns the guard off");
        series = None;
    } else if series.as_ref().is_some_and(Series::is_covered) {
        trace!("no checkpoint: an earlier command of this loop has one");
    } else if !guard_command(&caller, series.as_ref(), tell) {
        series = None;
    }
    Asker { command, series }
}

/// True if it took a checkpoint that can stand for a [`Series`].
fn guard_command(caller: &CallingGit, series: Option<&Series>, tell: &mut dyn FnMut(GuardNotice)) -> bool {
    let Some(location) = caller.location() else {
        trace!("no checkpoint: no repository was found");
        return false;
    };
    if caller.acting().command.is_harmless() {
        in_passing::record(caller, location).unwrap_or_else(|error| trace!("no checkpoint: {error:#}"));
        return false;
    }
    let (typed, command, identity) = (caller.typed(), &caller.acting().command, caller.acting().process.identity());
    if let Some(reason) = reason_to_skip(caller, &location, &identity) {
        trace!("no checkpoint: {reason}");
        return false;
    }
    let label =
        if typed.command.subcommand.is_empty() { "an unknown git command".to_owned() } else { typed.command.label() };
    let (label, prefix) = (label + series.map_or("", Series::note), prefix());
    let mut run = Run::new(tell);
    // A child can work in another worktree than its parent, such as a submodule.
    let is_elsewhere = !caller.is_direct() && typed.process.directory() != location.work_dir;
    let place = if is_elsewhere { location.work_dir.clone().unwrap_or_default() } else { typed.command.directory() };
    let request = GuardedCommand {
        label: &label,
        command,
        prefix,
        reach: None,
        git: Some(typed.process),
        identity: Some(&identity),
    };
    let workspace = run.protect(location, &request, &place);

    let hook =
        || workspace.filter(|_| caller.is_direct()).and_then(|workspace| pre_hook::objection(&workspace.repo, command));
    // Stopping a command inside a submodule would leave its superproject half done.
    let may_stop = !is_elsewhere || command.subcommand == "worktree";
    if let Some(reason) = run.objection().filter(|_| may_stop).or_else(hook) {
        (run.tell)(GuardNotice::Stopped { label, reason });
        caller.stop();
    }
    run.covers_series
}

fn reason_to_skip(caller: &CallingGit, location: &Location, identity: &str) -> Option<&'static str> {
    let state = GuardState::read(location);
    Some(match () {
        _ if state.has_seen(identity) => "this command has had its turn already",
        _ if caller.submodule_commands().any(|call| state.has_seen(&call.process.identity())) => {
            "the superproject's checkpoint covers this submodule"
        }
        _ if caller.leaves_the_work_to_a_child() => "a git that this one starts will ask again",
        _ if caller.is_git_crypt_on_clean_files() => "git-crypt has checked that no file has an edit",
        _ if is_on_private_index(&caller.acting().command, location) => "the command works on an index of its own",
        _ if is_still_empty(location) => "the worktree has no files yet",
        _ => return None,
    })
}

/// For the shell function: the commands that git runs without asking its fsmonitor. False to stop.
pub fn before_unannounced(words: &[OsString], tell: &mut dyn FnMut(GuardNotice)) -> bool {
    let command = GitCommand::parse(words);
    let arguments = command.sorted_arguments();
    let is_unannounced = match command.subcommand.as_str() {
        "branch" => true,
        "stash" => matches!(arguments.action(), "drop" | "clear"),
        "worktree" => arguments.has(&["-f", "--force"]),
        "apply" => arguments.has(&["-R", "--reverse"]) && !arguments.has(&["--index", "--cached", "-3", "--3way"]),
        _ => false,
    };
    let Some(location) =
        (is_unannounced && !command.is_harmless() && !is_switched_off()).then(|| locate(&command)).flatten()
    else {
        trace!("no checkpoint from the shell function: the command is harmless, or git will call the guard");
        return true;
    };
    let label = command.label();
    let mut run = Run::new(tell);
    run.protect(
        location,
        &GuardedCommand {
            label: &label,
            command: &command,
            prefix: BytePath::default(),
            reach: None,
            git: None,
            identity: None,
        },
        &command.directory(),
    );
    run.objection().map(|reason| (run.tell)(GuardNotice::Stopped { label, reason })).is_none()
}

/// The guard's work for one command.
struct Run<'a> {
    tell: &'a mut dyn FnMut(GuardNotice),
    has_failed: bool,
    requires_checkpoint: bool,
    covers_series: bool,
}

impl<'a> Run<'a> {
    fn new(tell: &'a mut dyn FnMut(GuardNotice)) -> Self {
        Run { tell, has_failed: false, requires_checkpoint: false, covers_series: false }
    }

    /// Returns the worktree, if the guard is on in it.
    fn protect(&mut self, location: Location, request: &GuardedCommand<'_>, place: &Path) -> Option<Workspace> {
        let mut workspace = Workspace::open(location).map_err(|error| self.fail(error)).ok()?;
        if !is_on_in(&workspace) {
            trace!("no checkpoint: {SWITCH_KEY} or guard.enabled in the settings turns the guard off");
            return None;
        }
        workspace.repo.lock_wait = LOCK_WAIT;
        self.requires_checkpoint |= workspace.settings.guard.require_checkpoint;
        if let Err(error) = check_owner(&workspace.repo) {
            self.fail(error);
            return None;
        }
        // Note the command before the checkpoint, so that a failure too is reported only once.
        request.identity.iter().for_each(|identity| GuardState::note_seen(&workspace.repo, identity));
        workspace
            .settings_mistake
            .take()
            .into_iter()
            .for_each(|mistake| (self.tell)(GuardNotice::SettingsMistake(mistake)));
        if let Err(error) = self.checkpoint(&workspace, request, place) {
            GuardState::note_failure(&workspace.repo, request.label, &format!("{error:#}"));
            self.fail(error);
        }
        crate::features::watch::start_if_wanted(&workspace);
        Some(workspace)
    }

    fn checkpoint(&mut self, workspace: &Workspace, request: &GuardedCommand<'_>, place: &Path) -> Result<()> {
        let (settings, Some(mut saved)) = (&workspace.settings.guard, checkpoint::take(workspace, request)?) else {
            return Ok(());
        };
        self.covers_series = saved.covers_series;
        saved.problems.drain(..).for_each(|problem| (self.tell)(GuardNotice::Problem(problem)));
        saved.failures.drain(..).for_each(|failure| self.fail(failure));
        if !settings.quiet {
            let (place, is_removed) = (place.to_owned(), request.command.subcommand == "worktree");
            (self.tell)(GuardNotice::Saved {
                saved: Box::new(saved),
                place,
                is_removed,
                hold_days: settings.hold_days,
            });
        }
        Ok(())
    }

    fn fail(&mut self, error: anyhow::Error) {
        self.has_failed = true;
        (self.tell)(GuardNotice::Failed(error));
    }

    fn objection(&self) -> Option<String> {
        (self.has_failed && self.requires_checkpoint)
            .then(|| format!("require_checkpoint is set; {SWITCH_VARIABLE}=0 lets one command through"))
    }
}

/// The directory that the command's paths are relative to.
fn prefix() -> BytePath {
    let prefix = std::env::var_os("GIT_PREFIX").unwrap_or_default();
    Path::new(&prefix).components().as_path().into()
}

fn is_on_in(workspace: &Workspace) -> bool {
    workspace.repo.config_bool(SWITCH_KEY) != Some(false) && workspace.settings.guard.enabled
}

fn is_switched_off() -> bool {
    std::env::var(SWITCH_VARIABLE)
        .is_ok_and(|value| ["0", "false", "no", "off"].contains(&value.to_lowercase().as_str()))
}

/// Under `sudo`, our files would be root's, and the owner's next checkpoint or `git gc` would fail.
fn check_owner(repo: &Repo) -> Result<()> {
    ensure!(repo.is_shared() || is_owned_by_us(&repo.location.common_dir), "the repository belongs to another user");
    Ok(())
}

/// Tools build trees in an index of their own, which holds nothing of the user's.
fn is_on_private_index(command: &GitCommand, location: &Location) -> bool {
    let is_private = std::env::var_os("GIT_INDEX_FILE")
        .is_some_and(|index| Path::new(&index).canonicalize().ok() != Some(location.git_dir.join("index")));
    is_private
        && match command.subcommand.as_str() {
            "read-tree" => !command.sorted_arguments().has(&["-u"]),
            "apply" | "rm" => command.sorted_arguments().has(&["--cached"]),
            other => matches!(other, "update-index" | "add" | "stage" | "commit"),
        }
}

/// A worktree that is being checked out for the first time.
fn is_still_empty(location: &Location) -> bool {
    let only_git = |root: &PathBuf| {
        std::fs::read_dir(root).is_ok_and(|entries| entries.flatten().all(|entry| entry.file_name() == ".git"))
    };
    !location.git_dir.join("index").exists() && location.work_dir.as_ref().is_some_and(only_git)
}

/// The worktree that a command is going to work on.
fn locate(command: &GitCommand) -> Option<Location> {
    std::env::set_current_dir(Path::new(".").join(command.directory())).ok()?;
    let mut location = match command.global("--git-dir") {
        Some(git_dir) => Location::of_git_dir(Path::new(git_dir), std::env::current_dir().ok())?,
        None => Location::from_environment().ok()?,
    };
    if let Some(root) = command.global("--work-tree") {
        location = location.with_work_dir(Path::new(root).canonicalize().ok()?);
    }
    let repo = Repo::open(location).ok()?;
    if command.subcommand != "worktree" {
        return repo.root().is_ok().then_some(repo.location);
    }
    // Git accepts a path, or the last components of one.
    let arguments = command.sorted_arguments();
    let named = Path::new(arguments.operands.iter().skip(1).chain(arguments.paths.iter().flatten()).next()?);
    let listed = repo.git(["worktree", "list", "--porcelain", "-z"]).output().ok()?;
    let roots: Vec<&Path> =
        nul_separated(&listed).filter_map(|field| field.strip_prefix(b"worktree ")).map(as_path).collect();
    let by_ending: Vec<&Path> = roots.iter().copied().filter(|root| root.ends_with(named)).collect();
    let root = if let [root] = by_ending[..] { root.to_owned() } else { named.canonicalize().ok()? };
    Location::at(&root).filter(|found| found.is_linked_worktree() && found.common_dir == repo.location.common_dir)
}
