//! The submodules and nested repositories that a command reaches. Git tells only their parent's guard about it.

use anyhow::Result;

use super::checkpoint::{self, GuardedCommand, Saved};
use super::command::GitCommand;
use super::threat::{Loss, Threat};
use crate::base::BytePath;
use crate::engine::children::{copy, repositories_in};
use crate::engine::guard_state::GuardState;
use crate::engine::snapshot::{Link, SkipReason, Skipped, Snapshot};
use crate::engine::spare::Forecast;
use crate::engine::store::HeldFile;
use crate::engine::workspace::Workspace;
use crate::git::{Layer, Mode, Oid, PathPatterns, Pathspec, Repo};

/// How far into an ignored directory that is about to go a repository is looked for.
const SEARCH_DEPTH: usize = 2;
/// A directory with more entries is not searched.
const CROWD: usize = 200;

/// What a command does to a child.
#[derive(Clone, Copy)]
pub struct Reach {
    pub loss: Loss,
    /// The commit that it is likely to check out there.
    pub incoming: Option<Oid>,
}

const DELETION: Reach = Reach { loss: Loss::Everything, incoming: None };

pub fn reached(
    repo: &Repo,
    request: &GuardedCommand<'_>,
    threat: &Threat,
    snapshot: &Snapshot,
    forecast: &Forecast,
) -> Result<Vec<(BytePath, Reach)>> {
    // A worktree's submodules go with their git directories, so their files are held one by one.
    if request.command.subcommand == "worktree" {
        return Ok(Vec::new());
    }
    let root = repo.root()?;
    let ignored = forecast.ignored.iter().flat_map(|path| repositories_in(root, path, SEARCH_DEPTH, CROWD));
    let mut found: Vec<_> = ignored.map(|path| (path, DELETION)).collect();
    let passed_on = request.reach.map(|reach| (reach.loss, Pathspec::all()));
    let reach = passed_on.or_else(|| reach(repo, request.command, &request.prefix));
    for path in snapshot.repositories() {
        let entry = repo.find_leaf(snapshot.state.index.get(Layer::Staged), path)?;
        match &reach {
            _ if forecast.untracked.binary_search(path).is_ok() => found.push((path.clone(), DELETION)),
            Some((loss, paths))
                if entry.is_some_and(|item| item.mode == Mode::Gitlink) && paths.matches_directory(path) =>
            {
                let tree = threat.incoming.first().and_then(|commit| repo.tree_of(Some(*commit)).ok());
                let named = tree.map_or(Ok(entry), |tree| repo.find_leaf(tree, path))?;
                let checks_out = *loss != Loss::Everything && request.command.subcommand != "mv";
                found.push((
                    path.clone(),
                    Reach { loss: *loss, incoming: named.filter(|_| checks_out).map(|item| item.oid) },
                ))
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Takes a child's checkpoint for its parent's command, and adds what that saved to the parent's. `None` for a
/// repository that is no part of the parent's snapshots.
pub fn protect(
    parent: &Workspace,
    (path, Reach { loss, incoming }): &(BytePath, Reach),
    request: &GuardedCommand<'_>,
    saved: &mut Saved,
) -> Result<Option<Link>> {
    let Ok(child) = parent.child(path) else { return Ok(None) };
    request.identity.iter().for_each(|identity| GuardState::note_seen(&child.repo, identity));
    let reach = Reach { loss: *loss, incoming: incoming.filter(|commit| child.repo.commit(*commit).is_ok()) };
    let request = GuardedCommand { prefix: BytePath::default(), reach: Some(reach), ..*request };
    let Some(inner) = checkpoint::take(&child, &request)? else { return Ok(None) };
    let link = parent.link_to(path, &child, &inner.record)?;
    if *loss == Loss::Everything && !copy::is_safe(&parent.repo, &link) {
        saved.not_saved.push(Skipped { path: path.join(b".git"), reason: SkipReason::OverBudget });
        return Ok(None);
    }
    saved.files += inner.files;
    saved.repositories.extend((*loss == Loss::Everything && link.git_dir.is_none()).then(|| path.clone()));
    saved.repositories.extend(inner.repositories.iter().map(|inner| path.join(inner)));
    saved.held.extend(inner.held.into_iter().map(|file| HeldFile { path: path.join(&file.path), ..file }));
    saved.not_saved.extend(inner.not_saved.iter().map(|skipped| skipped.below(path)));
    saved.problems.extend(inner.problems);
    saved.failures.extend(inner.failures);
    Ok(Some(link))
}

/// What the command does inside submodules, and the pathspecs that say which.
fn reach(repo: &Repo, command: &GitCommand, prefix: &BytePath) -> Option<(Loss, Pathspec)> {
    let arguments = command.sorted_arguments();
    let is_forced = arguments.has(&["-f", "--force", "--hard", "--discard-changes", "--reset"]);
    let named = |skip: usize| {
        let paths = arguments.operands.iter().skip(skip).chain(arguments.paths.iter().flatten());
        let patterns = paths
            .map(|path| BytePath::from(path.as_encoded_bytes().strip_suffix(b"/").unwrap_or(path.as_encoded_bytes())))
            .collect();
        Pathspec::new(repo, &PathPatterns { directory: prefix.clone(), patterns }).unwrap_or_default()
    };
    let recurses = || {
        !arguments.has(&["--no-recurse-submodules"])
            && (arguments.has(&["--recurse-submodules"]) || repo.config_bool("submodule.recurse") == Some(true))
    };
    match (command.subcommand.as_str(), arguments.action()) {
        ("submodule--helper", "deinit") => Some((Loss::Everything, named(1))),
        ("submodule--helper", "update") => Some((if is_forced { Loss::Edits } else { Loss::Nothing }, named(1))),
        ("mv", _) => Some((Loss::Nothing, named(0))),
        ("rm", _) if !arguments.has(&["--cached"]) => Some((Loss::Everything, named(0))),
        ("restore", _) if recurses() => Some((Loss::Edits, named(0))),
        ("reset" | "checkout" | "switch" | "read-tree", _) if recurses() => {
            Some((if is_forced || arguments.paths.is_some() { Loss::Edits } else { Loss::Nothing }, Pathspec::all()))
        }
        _ => None,
    }
}
