//! Records around the commands that destroy nothing: before a commit, before `git add` replaces staged
//! content, before `git gc` takes a deleted branch's commits, and now and then when git reads the worktree.
//! They print nothing, and never stop git.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::calling_git::CallingGit;
use super::command::GitCommand;
use super::{LOCK_WAIT, check_owner, is_on_in, is_on_private_index, prefix};
use crate::base::platform::{FileStat, start_in_background};
use crate::base::trace;
use crate::engine::guard_state::GuardState;
use crate::engine::snapshot::{RefTable, identify_file};
use crate::engine::store::{AtRisk, Kind, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::watch;
use crate::git::{Layer, Location, PathPatterns, Pathspec, own_command};

const READING: [&str; 8] = ["status", "diff", "diff-files", "diff-index", "ls-files", "describe", "blame", "grep"];
const BACKGROUND_PAUSE: Duration = Duration::from_secs(60);
/// A younger repository may be a test suite's, which expects nobody else to write in it.
const SETTLED_AFTER: Duration = Duration::from_secs(60 * 60);

pub fn record(caller: &CallingGit, location: Location) -> Result<()> {
    let command = &caller.acting().command;
    if caller.asking().command.arguments.iter().any(|word| word == "--indexed-objects") {
        return open(location)?.map_or(Ok(()), |workspace| before_repacking(&workspace));
    }
    let kind = match command.subcommand.as_str() {
        "commit" => Kind::Commit,
        "add" | "stage" => Kind::Add,
        other => {
            trace!("no checkpoint: the command destroys nothing");
            return if READING.contains(&other) { start_if_due(location) } else { Ok(()) };
        }
    };
    let identity = caller.acting().process.identity();
    let is_dry_run =
        command.sorted_arguments().has(if kind == Kind::Add { &["-n", "--dry-run"] } else { &["--dry-run"] });
    if is_dry_run || is_on_private_index(command, &location) || GuardState::read(&location).has_seen(&identity) {
        return Ok(());
    }
    let Some(workspace) = open(location)? else { return Ok(()) };
    let meta = if kind == Kind::Commit || replaces_staged_content(&workspace, command)? {
        RecordMeta::now(kind, command.label())
    } else if leaves_result_open(&workspace)? {
        RecordMeta::before_git_add()
    } else {
        trace!("no checkpoint: nothing that is only in the index gets replaced");
        return Ok(());
    };
    GuardState::note_seen(&workspace.repo, &identity);
    let locked = workspace.lock_if_possible()?;
    let scanned = locked.scan(workspace.automatic_limits())?;
    locked.record_or_reuse(scanned, meta.clone(), AtRisk::default(), meta.kind != Kind::Background).map(drop)
}

fn open(location: Location) -> Result<Option<Workspace>> {
    let mut workspace = Workspace::open(location)?;
    check_owner(&workspace.repo)?;
    workspace.repo.lock_wait = LOCK_WAIT;
    Ok(is_on_in(&workspace).then_some(workspace))
}

/// Whether a file that `git add` names differs from its staged version, and that version from HEAD's.
fn replaces_staged_content(workspace: &Workspace, command: &GitCommand) -> Result<bool> {
    let (repo, arguments) = (&workspace.repo, command.sorted_arguments());
    let typed = arguments.operands.iter().chain(arguments.paths.iter().flatten());
    let patterns = typed.map(|path| path.as_encoded_bytes().into()).collect();
    let paths = Pathspec::new(repo, &PathPatterns { directory: prefix(), patterns }).unwrap_or_default();
    let (index, committed) = (repo.read_index()?, repo.tree_of(repo.refs.head()?.commit)?);
    let staged = index.to_trees(repo, committed)?.get(Layer::Staged);
    for change in repo.diff_trees(committed, staged, &paths)? {
        let (Some(item), file) = (change.after, repo.root()?.join(change.path.as_path())) else { continue };
        let stat = FileStat::of_path(&file).ok();
        let is_vouched = stat
            .is_some_and(|stat| stat.is_dir() || index.vouches_for(&change.path, &stat, stat.tick().max(1)).is_some());
        if !is_vouched && !identify_file(repo, &file).is_ok_and(|found| found.oid == item.oid) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An undo takes the next record's index for the one that a command left, so `git add` must not come between them.
fn leaves_result_open(workspace: &Workspace) -> Result<bool> {
    let mut in_passing = Vec::new();
    for entry in workspace.timelines()?.own_entries()?.flatten() {
        match entry.kind {
            // An undo passes over these, since they may be from the middle of the command.
            Kind::Watch => {}
            Kind::Background => in_passing.push(entry),
            kind if kind.starts_action() && kind != Kind::Commit => {
                let mut records = in_passing.iter().rev().flat_map(|entry| entry.load(&workspace.repo));
                return Ok(!records.any(|record| record.meta.is_before_git_add()));
            }
            _ => break,
        }
    }
    Ok(false)
}

/// Keeps the commits whose ref went since the newest record.
fn before_repacking(workspace: &Workspace) -> Result<()> {
    let (repo, timelines) = (&workspace.repo, workspace.timelines()?);
    let Some(newest) = timelines.newest()? else { return Ok(()) };
    let refs = RefTable::capture(repo, &RefTable::default(), 0)?;
    let mut probe = crate::engine::store::Record::default();
    (probe.snapshot.refs, probe.snapshot.state.head) = (refs, repo.refs.head()?);
    crate::engine::store::keep_dropped_tips(repo, &newest, &mut probe)?;
    if probe.at_risk.commits.is_none() {
        return Ok(());
    }
    let locked = workspace.lock_if_possible()?;
    let at_risk = AtRisk { commits: probe.at_risk.commits, ..AtRisk::default() };
    locked.record(
        locked.scan(workspace.automatic_limits())?,
        RecordMeta::now(Kind::Background, "before git gc"),
        at_risk,
    )?;
    // Git has listed what it keeps already, and deletes the old packs next. It leaves a new one alone.
    let revisions = format!("{}\n^{}\n", repo.tree_oid(workspace.timelines()?.root()), repo.tree_oid(timelines.root()));
    let pack = repo.location.common_dir.join("objects/pack/pack");
    repo.git_without_index(["pack-objects", "--revs", "--local", "--quiet"]).arg(pack).input(revisions).run()
}

/// Usually this costs one or two `stat` calls.
fn start_if_due(location: Location) -> Result<()> {
    let stamp = location.worktree_state_dir().join("background.stamp");
    let is_settled = |directory: &Path| age(&directory.join("timeline")).is_some_and(|age| age > SETTLED_AFTER);
    if age(&stamp).is_some_and(|age| age < BACKGROUND_PAUSE)
        || !(is_settled(&location.shared_state_dir()) || is_settled(&location.worktree_state_dir()))
    {
        return Ok(());
    }
    let Some(workspace) = open(location)?.filter(|workspace| workspace.settings.checkpoint.background) else {
        return Ok(());
    };
    let repo = &workspace.repo;
    repo.scratch()?.replace(&stamp, b"", false)?;
    match time_of_fresh_record(&workspace)? {
        Some(time) => File::open(&stamp)?.set_modified(time)?,
        None if watch::is_running(&repo.location) => {}
        None => {
            trace!("starting a checkpoint in the background");
            start_in_background(own_command(&repo.location, ["checkpoint", "--background"])?)?;
        }
    }
    Ok(())
}

/// A time from a clock that ran ahead counts as old.
fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_else(|ahead| ahead.duration()))
}

fn time_of_fresh_record(workspace: &Workspace) -> Result<Option<SystemTime>> {
    let newest = workspace.timelines()?.own_entries()?.next().transpose()?;
    let time = newest.map(|entry| SystemTime::UNIX_EPOCH + Duration::from_secs(entry.time.max(0) as u64));
    Ok(time.filter(|time| time.elapsed().is_ok_and(|age| age < BACKGROUND_PAUSE)))
}

/// What [`start_if_due`] starts.
pub fn take_background_checkpoint(workspace: &Workspace) -> Result<()> {
    // A fresh record may be that of a command which is still running, and half its work must not be recorded.
    watch::checkpoint_giving_way(workspace, Kind::Background, false, || Ok(time_of_fresh_record(workspace)?.is_none()))
        .map(drop)
}
