//! One worktree's checkpoint before one command, with all that the command has at risk.

use anyhow::Result;

use super::children::{self, Reach};
use super::command::GitCommand;
use super::files_at_risk::Survey;
use super::threat::{self, Loss, Threat};
use crate::base::platform::processes::Process;
use crate::base::{BytePath, count, trace};
use crate::engine::children::without;
use crate::engine::snapshot::{Scanned, SkipReason, Skipped, Snapshot};
use crate::engine::spare::{self, Observer, Selection};
use crate::engine::store::{AtRisk, FOR_PARENT, HeldFile, Kind, Record, RecordMeta, RefAt, keep_commits};
use crate::engine::workspace::Workspace;
use crate::git::{Head, Layer, Oid, RefMove, Repo};

/// What was saved, for the line that the user sees.
#[derive(Debug, Default)]
pub struct Saved {
    pub record: Record,
    /// Changed, untracked and ignored files that were about to go.
    pub files: usize,
    pub stash_entries: usize,
    /// Branches whose own commits were about to go with them.
    pub branches: Vec<BytePath>,
    /// Nested repositories that were about to go with their `.git`.
    pub repositories: Vec<BytePath>,
    pub held: Vec<HeldFile>,
    pub not_saved: Vec<Skipped>,
    /// What went wrong without stopping the checkpoint.
    pub problems: Vec<anyhow::Error>,
    /// Why children have no checkpoint.
    pub(super) failures: Vec<anyhow::Error>,
    /// Whether git's own checks keep the same command, unforced, from destroying any file here.
    pub(super) covers_series: bool,
}

pub struct GuardedCommand<'a> {
    pub label: &'a str,
    pub command: &'a GitCommand,
    /// The directory that the command's paths are relative to.
    pub prefix: BytePath,
    /// For a child, what the command in its parent does to it.
    pub reach: Option<Reach>,
    /// The process of the user's command. Under the shell function it has not started yet.
    pub git: Option<Process>,
    /// Of the command, which asks again and again.
    pub identity: Option<&'a str>,
}

/// `None` for a command that works only on submodules, if it reaches none.
pub fn take(workspace: &Workspace, request: &GuardedCommand<'_>) -> Result<Option<Saved>> {
    let (repo, locked) = (&workspace.repo, workspace.lock_if_possible()?);
    // Don't trust the watcher just before a loss: it can miss a write through a hard link or a memory map.
    let limits = workspace.automatic_limits().thorough();
    let mut scanned = locked.scan_own_files(limits)?;
    let head = scanned.snapshot.state.head.clone();
    let threat = match request.reach {
        // A submodule's HEAD is detached as a rule, and may be all that keeps its commits.
        Some(Reach { loss, incoming }) => {
            Threat { loss, incoming: incoming.into_iter().collect(), drops_commits: true, ..Threat::default() }
        }
        None => threat::of(repo, &head, request.command)?,
    };
    let foresee =
        |scanned: &Scanned| Survey { repo, scanned, threat: &threat, prefix: &request.prefix }.foresee(request.command);
    let (changed_files, mut forecast) = match foresee(&scanned) {
        Ok(foreseen) => foreseen,
        Err(_) => {
            // A tree that the stat cache names may be lost. Without a forecast, all is still saved.
            scanned = locked.scan_afresh(limits)?;
            foresee(&scanned).unwrap_or_default()
        }
    };
    let survey = Survey { repo, scanned: &scanned, threat: &threat, prefix: &request.prefix };
    let has_news = changed_files + forecast.ignored.len() + forecast.untracked.len() > 0;
    // Unless it is forced, git refuses to overwrite a file that is not ignored.
    let is_refused = threat.loss == Loss::Nothing && !forecast.untracked.is_empty();
    let is_pointless = has_news && (is_refused || survey.comes_to_nothing(request.command).unwrap_or(false));
    let covers_series = !request.command.may_write_files() || !hides_work_from_git(&scanned.snapshot);
    let mut saved = Saved { files: changed_files, covers_series, ..Saved::default() };
    let mut at_risk = refs_at_risk(repo, &head, &threat, &mut saved)?;
    // A rebased branch lives on, and so does a popped stash entry.
    if request.command.subcommand != "branch" {
        saved.branches.clear();
    }
    if matches!(request.command.sorted_arguments().action(), "pop" | "branch") {
        saved.stash_entries = 0;
    }

    let reached = children::reached(repo, request, &threat, &scanned.snapshot, &forecast)?;
    if reached.is_empty() && request.reach.is_none() && request.command.subcommand == "submodule--helper" {
        return Ok(None);
    }
    for child in &reached {
        match children::protect(workspace, child, request, &mut saved) {
            Ok(link) => scanned.snapshot.add_links(link),
            Err(error) => saved.failures.push(error.context(format!("in {}", child.0))),
        }
    }
    at_risk.children = scanned.snapshot.children.iter().map(|link| link.path.clone()).collect();
    if !at_risk.children.is_empty() {
        let (root, children) = (repo.root()?, &at_risk.children);
        for places in [&mut forecast.ignored, &mut forecast.untracked] {
            let left = without(root, places.drain(..).map(|path| (path, true)).collect(), children);
            places.extend(left.into_iter().map(|(path, _)| path));
            places.sort();
        }
        scanned.ignored = without(root, std::mem::take(&mut scanned.ignored), children);
    }
    locked.link_children(&mut scanned, limits, &[]);

    let git = request.git.filter(|_| request.reach.is_some() || request.command.may_write_files());
    let selection = Selection::make(repo, &workspace.settings, &scanned, &forecast, git.is_none())?;
    let observer = git.filter(|_| !selection.is_empty()).map(|git| Observer::start(repo, git));
    if git.is_some() && !scanned.ignored.is_empty() {
        scanned.snapshot.note_ignored_paths(repo, selection.ignored_paths())?;
    }
    scanned.snapshot.add_skipped(selection.forecast_losses().cloned());

    let effect = Some(super::effect::of(repo, request.command, &threat, &request.prefix));
    let details = request.reach.map(|_| (FOR_PARENT.to_owned(), String::new())).into_iter().collect();
    let (meta, started) =
        (RecordMeta { effect, details, ..RecordMeta::now(Kind::Guard, request.label) }, scanned.started);
    // The id that the user is given must be that of the record that will get these files.
    let taken = locked.record_or_reuse(scanned, meta.clone(), at_risk, !selection.has_forecast_files())?;
    let mut large_and_kept = Vec::new();
    if git.is_some() || !selection.is_empty() {
        match spare::keep(repo, selection, &taken.record, taken.is_new, meta, observer, started) {
            Ok(kept) => {
                large_and_kept = kept.large;
                saved.files += kept.forecast_files;
                saved.held.extend(kept.held);
                let is_in_child = |skipped: &Skipped| {
                    skipped.reason == SkipReason::Repository
                        && taken.record.at_risk.children.iter().any(|child| skipped.path.is_within(child))
                };
                saved.not_saved.extend(kept.not_kept.into_iter().filter(|skipped| !is_in_child(skipped)));
            }
            Err(error) => saved.problems.push(error.context("ignored and large files were not saved")),
        }
    }
    if is_pointless && request.reach.is_none() {
        (saved.files, saved.held) = (0, Vec::new());
    }
    // A skipped file that is not at risk is named only once.
    let is_news = |skipped: &Skipped| {
        !matches!(skipped.reason, SkipReason::Repository | SkipReason::Untracked)
            && large_and_kept.binary_search(&skipped.path).is_err()
            && forecast.untracked.binary_search(&skipped.path).is_err()
    };
    saved.not_saved.extend(taken.newly_skipped.into_iter().filter(is_news));
    saved.not_saved.sort();
    saved.not_saved.dedup();
    saved.problems.extend(taken.damage);
    trace!("at risk: {} saved, {} not saved", count(saved.files, "file"), saved.not_saved.len());
    Ok(Some(Saved { record: taken.record, ..saved }))
}

/// Git overlooks the edits to a flagged or conflicted file, and the ignored files in a submodule.
fn hides_work_from_git(snapshot: &Snapshot) -> bool {
    Layer::ALL.into_iter().any(|layer| layer != Layer::Staged && snapshot.state.index.get(layer).is_some())
        || snapshot.skipped.iter().any(|skipped| skipped.reason == SkipReason::Repository)
}

fn refs_at_risk(repo: &Repo, head: &Head, threat: &Threat, saved: &mut Saved) -> Result<AtRisk> {
    let mut at_risk = AtRisk::default();
    for name in &threat.refs {
        // A word that is no ref name makes git fail, and nothing is lost.
        if let Ok(Some(commit)) = repo.refs.get(name) {
            at_risk.refs.push(RefAt { name: name.clone(), commit: Some(commit) });
        }
    }
    if let Some(to) = threat.destination {
        at_risk.moves.push(RefMove {
            name: head.branch.clone().unwrap_or_else(|| "HEAD".into()),
            from: head.commit,
            to: Some(to),
        });
    }
    let mut tips: Vec<Oid> = Vec::new();
    if threat.drops_commits {
        tips.extend(
            at_risk.refs.iter().filter_map(|at| at.commit).chain(head.commit.filter(|_| head.branch.is_none())),
        );
    }
    if let Some(going) = &threat.stash {
        let stash = repo.refs.stash()?;
        let dropped = stash.iter().rev().enumerate().filter(|(age, _)| going.is_empty() || going.contains(age));
        tips.extend(dropped.map(|(_, entry)| entry.commit).inspect(|_| saved.stash_entries += 1));
        at_risk.stash = (saved.stash_entries > 0).then_some(stash);
    }
    at_risk.commits = keep_commits(repo, &tips, &threat.kept, &threat.refs)?;
    if at_risk.commits.is_some() {
        saved.branches = at_risk.refs.iter().map(|at| at.name.short_ref()).collect();
    }
    Ok(at_risk)
}
