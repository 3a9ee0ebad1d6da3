//! One worktree's checkpoint before one command, with all that the command has at stake.

use anyhow::Result;

use super::command::GitCommand;
use super::doomed::Survey;
use super::threat::{self, Loss, Threat};
use crate::repo::{Head, Oid, Pathspec, RefMove, Repo};
use crate::snapshot::{SkipReason, Skipped};
use crate::stakes::{Treatment, save_files};
use crate::text::Text;
use crate::timeline::{About, HeldFile, Kind, RefAt, Stakes, keep_commits};
use crate::workspace::Workspace;

/// What was saved, for the line that the user sees.
#[derive(Debug, Default)]
pub struct Saved {
    pub id: String,
    /// Changed, untracked and ignored files that were about to go.
    pub files: usize,
    pub stash_entries: usize,
    /// Branches whose own commits were about to go with them.
    pub branches: Vec<Text>,
    pub held: Vec<HeldFile>,
    pub not_saved: Vec<Skipped>,
}

pub struct Request<'a> {
    pub label: &'a str,
    pub command: &'a GitCommand,
    /// The directory that the command's paths are relative to.
    pub prefix: Text,
    /// For a submodule, what the command in its superproject does to it.
    pub loss: Option<Loss>,
}

pub fn take(workspace: &Workspace, request: &Request<'_>) -> Result<Saved> {
    let repo = &workspace.repo;
    let locked = workspace.lock()?;
    // The last look before a loss: a watcher can miss a write through a hard link or a memory map.
    let mut scanned = locked.scan(workspace.automatic_limits().thorough())?;
    let head = scanned.snapshot.state.head.clone();
    let threat = match request.loss {
        Some(loss) => Threat { loss, ..Threat::default() },
        None => threat::of(repo, &head, request.command)?,
    };
    let survey = Survey { repo, scanned: &scanned, threat: &threat, prefix: &request.prefix };
    let arguments = request.command.sorted_arguments();
    let is_ignored_only = threat.loss == Loss::Cleaned && arguments.has(&["-X"]);
    let changed = if is_ignored_only { Default::default() } else { survey.changed()? };
    let mut saved = Saved { files: changed.len(), ..Saved::default() };

    let mut stakes = refs_at_stake(repo, &head, &threat, &mut saved)?;
    // A rebased branch lives on, and so does a popped stash entry.
    if request.command.subcommand != "branch" {
        saved.branches.clear();
    }
    if matches!(arguments.action(), "pop" | "branch") {
        saved.stash_entries = 0;
    }
    let (ignored, untracked) = survey.unheld(request.command)?;
    saved.not_saved = save_files(workspace, &ignored, Treatment::Doomed, &mut stakes)?;
    saved.not_saved.extend(save_files(workspace, &untracked, Treatment::DoomedUntracked, &mut stakes)?);
    saved.files += repo.leaves(stakes.files, &Pathspec::all())?.len() + stakes.held.len();
    saved.held.clone_from(&stakes.held);
    let skipped = &mut scanned.snapshot.skipped;
    skipped.extend(saved.not_saved.iter().cloned());
    skipped.sort();
    skipped.dedup();

    let taken = locked.record_unless_held(scanned, About::now(Kind::Guard, request.label), stakes)?;
    // What is in no danger is named once, and a submodule never: it has its own checkpoints.
    let is_news = |skipped: &Skipped| {
        !matches!(skipped.reason, SkipReason::Repository | SkipReason::Untracked)
            && untracked.binary_search(&skipped.path).is_err()
    };
    saved.not_saved.extend(taken.newly_skipped.into_iter().filter(is_news));
    saved.not_saved.sort();
    saved.not_saved.dedup();
    Ok(Saved { id: taken.record.short_id().to_owned(), ..saved })
}

fn refs_at_stake(repo: &Repo, head: &Head, threat: &Threat, saved: &mut Saved) -> Result<Stakes> {
    let mut stakes = Stakes::default();
    for name in &threat.refs {
        // A word that is no ref name makes git fail, and nothing is lost.
        if let Ok(Some(commit)) = repo.refs.get(name) {
            stakes.refs.push(RefAt { name: name.clone(), commit: Some(commit) });
        }
    }
    if let Some(to) = threat.destination {
        stakes.moves.push(RefMove {
            name: head.branch.clone().unwrap_or_else(|| "HEAD".into()),
            from: head.commit,
            to: Some(to),
        });
    }
    let mut tips: Vec<Oid> = Vec::new();
    if threat.drops_commits {
        tips.extend(stakes.refs.iter().filter_map(|at| at.commit).chain(head.commit.filter(|_| head.branch.is_none())));
    }
    if let Some(going) = &threat.stash {
        let stash = repo.refs.stash()?;
        let dropped = stash.iter().rev().enumerate().filter(|(age, _)| going.is_empty() || going.contains(age));
        tips.extend(dropped.map(|(_, entry)| entry.commit).inspect(|_| saved.stash_entries += 1));
        stakes.stash = (saved.stash_entries > 0).then_some(stash);
    }
    stakes.commits = keep_commits(repo, &tips, &threat.kept, &threat.refs)?;
    if stakes.commits.is_some() {
        saved.branches = stakes.refs.iter().map(|at| at.name.short_ref()).collect();
    }
    Ok(stakes)
}
