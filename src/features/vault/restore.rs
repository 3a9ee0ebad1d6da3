//! Bringing a repository back: which backup, to where, and whether anything is in the way.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::{DateTime, Local};

use super::catalogue::{Backup, Presence, Series};
use super::download::Download;
use super::manifest::{MANIFEST, Manifest, NotSaved, SavedWorktree, UNFINISHED};
use super::rebuild::{RebuiltWorktree, mark_for_filling, rebuild};
use crate::base::files::{self, exists, files_in, resolve};
use crate::base::{Fault, if_present, words};
use crate::engine::backups::{Enrolment, Vaults};

/// The git directory's name until all of it is there.
const PARTIAL: &str = ".git-restoring";

pub struct RestoreRequest {
    /// The newest backup from up to this time.
    pub at: Option<DateTime<Local>>,
    /// Absolute.
    pub to: Option<PathBuf>,
    /// The caller's directory.
    pub here: PathBuf,
    /// Those that chose the vault and the backup, for a hint that repeats the command. Each starts with a space.
    pub typed_options: String,
}

pub struct Restored {
    pub series: Series,
    pub backup: Backup,
    pub root: PathBuf,
    /// The main one comes first.
    pub worktrees: Vec<RebuiltWorktree>,
    pub not_saved: Vec<NotSaved>,
    /// Whether its backups go on.
    pub is_on: bool,
}

/// `chosen` are the series of one repository.
pub fn restore(chosen: &[Series], request: &RestoreRequest) -> Result<Restored> {
    let all = || chosen.iter().flat_map(|series| series.backups.iter().map(move |backup| (series, backup)));
    let in_time = all().filter(|(_, backup)| request.at.is_none_or(|at| backup.time <= at));
    let (series, backup) = in_time.max_by_key(|(_, backup)| backup.time).ok_or_else(|| {
        let id = chosen.first().map(Series::short_id).unwrap_or_default();
        let hint = words("see them with: ").command(format!("milestone vault list {id}"));
        Fault::NotFound.error("the repository has no backup from that early", hint)
    })?;
    let (vault, caller) = (&series.vault, &series.vault.connection.caller);
    let _shared = vault.lock(false)?;
    let download = Download::begin(vault, backup)?;
    let mut manifest = download.manifest()?;
    let root = resolve(&request.to.clone().unwrap_or_else(|| usual_place(chosen, series, &manifest, &request.here)));
    let git_dir = if manifest.main().is_some() { root.join(".git") } else { root.clone() };

    let is_ours = Enrolment::of(&git_dir).is_ok_and(|found| found.is_some_and(|found| found.id == series.id));
    match if_present(fs::read(git_dir.join(UNFINISHED).join(MANIFEST)))?.filter(|_| is_ours) {
        Some(interrupted) => manifest = Manifest::parse(&interrupted)?,
        None => {
            let needs_files = check_room(&root, &manifest, series, request)?;
            fetch(&download, &root, &git_dir, manifest.main().filter(|_| needs_files))?;
        }
    }
    let (repo, worktrees) = rebuild(&manifest, &root, &git_dir, caller).map_err(|error| {
        let cause = format!("the repository is back in {}, but not all of its files: {error:#}", root.display());
        Fault::Failed.error(cause, "fix that, and run the same command again")
    })?;
    let is_earlier = all().any(|(_, other)| other.time > backup.time);
    let is_beside = root != series.root
        && (is_earlier || chosen.iter().any(|one| one.presence() == Presence::Here && one.root != root));
    Enrolment::change(&repo, |enrolment| {
        // The same vault may have another address on this machine.
        enrolment.vault = enrolment.vault.take().map(|_| vault.known.name());
        // Its backups must never pass for the newest of the original's.
        if is_beside {
            enrolment.id.clear();
        }
    })?;
    let is_on = crate::engine::backups::coverage(&Vaults::load()?, &git_dir)?.vault().is_some();
    Ok(Restored {
        series: series.clone(),
        backup: backup.clone(),
        root,
        worktrees,
        not_saved: manifest.not_saved,
        is_on,
    })
}

/// Where it was on this machine. If it never was, then where it was on the other one, if that folder is here too.
fn usual_place(chosen: &[Series], series: &Series, manifest: &Manifest, here: &Path) -> PathBuf {
    let original = manifest.root.as_path();
    let local = chosen.iter().filter(|one| one.presence() != Presence::Elsewhere).max_by_key(|one| one.backups[0].time);
    match local {
        _ if series.presence() != Presence::Elsewhere => original.to_owned(),
        Some(local) => local.root.clone(),
        None if original.parent().is_some_and(Path::is_dir) => original.to_owned(),
        None => here.join(original.file_name().unwrap_or("repository".as_ref())),
    }
}

/// Returns whether the worktree's files are to be restored too.
fn check_room(root: &Path, manifest: &Manifest, series: &Series, request: &RestoreRequest) -> Result<bool> {
    let entries: Vec<_> = files_in(root).filter(|file| !file.ends_with(PARTIAL)).collect();
    let names = manifest.main().map_or(&[][..], |main| &main.names);
    let known = names.iter().filter(|name| exists(&root.join(name.as_path()))).count();
    let is_hidden = |file: &PathBuf| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let cause = match () {
        _ if !exists(root) || (entries.is_empty() && root.read_dir().is_ok()) => return Ok(true),
        _ if exists(&root.join(".git")) || exists(&root.join("HEAD")) => "has a repository already",
        // That is what `rm -rf * .git` leaves.
        _ if known > 0 && entries.iter().all(is_hidden) => return Ok(true),
        _ if known * 2 > names.len() => return Ok(false),
        _ => "is in the way, and does not look like this repository's worktree",
    };
    let mut free =
        (1..).map(|number| format!("{}-restored-{number}", root.display()).replace("-restored-1", "-restored"));
    let free = free.find(|path| !exists(Path::new(path))).unwrap_or_default();
    let command = format!(
        "milestone vault restore {}{} --to {}",
        series.short_id(),
        request.typed_options,
        shell_words::quote(&free)
    );
    Err(Fault::Conflict.error(
        format!("{} {cause}", root.display()),
        words("nothing was changed; to restore beside it: ").command(command),
    ))
}

/// The git directory appears whole or not at all, and says whether its worktree is `to_fill`.
fn fetch(download: &Download<'_>, root: &Path, git_dir: &Path, to_fill: Option<&SavedWorktree>) -> Result<()> {
    let is_new = !exists(root);
    let partial = if git_dir == root { root.with_added_extension(&PARTIAL[1..]) } else { root.join(PARTIAL) };
    files::remove(&partial)?;
    let rename = |()| fs::rename(&partial, git_dir).with_context(|| format!("cannot create {}", git_dir.display()));
    let mark = |()| to_fill.map_or(Ok(()), |worktree| mark_for_filling(&partial, worktree));
    download.write_to(&partial).and_then(mark).and_then(rename).inspect_err(|_| {
        let _ = files::remove(&partial);
        let _ = is_new.then(|| fs::remove_dir(root));
    })
}
