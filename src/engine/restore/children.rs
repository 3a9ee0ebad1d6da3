//! The part of a plan that is about submodules and nested repositories.

use anyhow::{Context, Result};

use super::files::check_path;
use super::plan::{Arrival, ChildPlan, Departure, FileChange, LeftAlone, Plan};
use super::refs::{RefPlan, RefPlanner};
use super::{HeadChoice, Planner, Step, finish_interrupted, rewind};
use crate::base::files::{files_in, is_directory};
use crate::base::platform::FileStat;
use crate::base::{BytePath, Problem};
use crate::engine::children::{self, moving};
use crate::engine::snapshot::Link;
use crate::engine::store::{AtRisk, Kind, Record, RefAt};
use crate::engine::workspace::Workspace;
use crate::git::{Head, Layer, Mode, PathPatterns, Pathspec, RefMove};

impl Planner<'_> {
    /// Adds what it takes to make each child as the target's link has it.
    pub(super) fn plan_children(&self, target: &Record, passed: &[&Record], plan: &mut Plan) -> Result<()> {
        let (repo, now) = (self.repo(), self.current());
        // A target that was merged from today's snapshot leaves its children to whoever made it.
        let is_stored = target.position.is_some();
        let is_meant = |path: &BytePath| self.paths.inside(path).is_some_and(|paths| paths.is_all());
        for path in &target.at_risk.no_repository {
            self.plan_departure(target, path, is_meant, plan)?;
        }
        for link in target.snapshot.children.iter().filter(|link| self.paths.inside(&link.path).is_some()) {
            let path = &link.path;
            check_path(path, Mode::Tree)?;
            let with_at_risk = target.at_risk.children.contains(path);
            let is_leaving = plan.effect.departures.iter().any(|departure| departure.child() == *path);
            if is_leaving && now.link(path).is_some_and(|current| current.record.timeline == link.record.timeline) {
                continue;
            }
            if is_leaving || children::location_at(repo, path).is_none() {
                self.plan_arrival(target, link, is_meant(path), plan)?;
            } else if with_at_risk
                || (is_stored && passed.iter().any(|record| record.at_risk.children.contains(path)))
                || now.link(path).is_none_or(|current| current.state != link.state)
            {
                let is_submodule = is_submodule(self.locked.workspace, target, path)?;
                self.plan_child(path, plan, |child| {
                    let Some(record) = child.linked_record(link, with_at_risk)? else { return Ok(None) };
                    Ok(Some((child.plan_as_child(&record, is_submodule)?, record)))
                })?;
            }
        }
        Ok(())
    }

    fn plan_departure(
        &self,
        target: &Record,
        path: &BytePath,
        is_meant: impl Fn(&BytePath) -> bool,
        plan: &mut Plan,
    ) -> Result<()> {
        let departure = Departure { path: path.clone(), name: String::new() };
        let child = departure.child();
        check_path(&child, Mode::Tree)?;
        let is_planned = plan.effect.departures.iter().any(|other| other.child() == child);
        if !is_planned && is_meant(&child) && children::location_at(self.repo(), &child).is_some() {
            match self.locked.workspace.child(&child) {
                Ok(_) => {
                    let keeps_directory = is_submodule(self.locked.workspace, target, path)?
                        && self.repo().find_leaf(target.state().files.disk, path)?.is_some();
                    plan.effect.directories.extend(keeps_directory.then(|| path.clone()));
                    plan.effect.departures.push(departure)
                }
                Err(error) => plan.left_alone.push(LeftAlone::new(&child, format!("{error:#}"))),
            }
        }
        Ok(())
    }

    fn plan_arrival(&self, target: &Record, link: &Link, is_meant: bool, plan: &mut Plan) -> Result<()> {
        let (repo, path, timelines) = (self.repo(), &link.path, self.locked.workspace.timelines()?);
        let own = timelines.own()?;
        let is_anothers = target.position.is_some_and(|at| Some(at.timeline) != own && timelines.is_live(at.timeline));
        // It may only have been renamed.
        let mut others = self.current().children.iter().filter(|other| target.snapshot.link(&other.path).is_none());
        let renamed = others.find(|other| other.record.timeline == link.record.timeline);
        let is_stored = renamed.is_some() || children::find(repo, link).is_some();
        let file_in = |tree| {
            let found = repo.find_spellings(tree, path).into_iter().flatten();
            found.map(|(_, item)| item).find(|item| !matches!(item.mode, Mode::Gitlink | Mode::Tree))
        };
        let is_file_to_go = || {
            (file_in(self.current().state.files.disk).is_some() || target.at_risk.absent.contains(path))
                && file_in(target.state().files.disk).is_none()
        };
        let refusal = match () {
            _ if !is_meant => "the repository is gone, and comes back only whole",
            _ if is_anothers => "its snapshot is of another worktree",
            _ if !is_stored => "the repository is gone, and no copy of it is kept",
            _ if !moving::has_room(repo.root()?, path) && !is_file_to_go() => {
                "something else is in the repository's place"
            }
            _ => {
                renamed.map_or(Ok(()), |other| self.plan_departure(target, &other.path, |_| true, plan))?;
                let with_at_risk = target.at_risk.children.contains(path);
                let head = self.children_heads.unwrap_or_default();
                let is_vacated = plan.effect.departures.iter().any(|departure| departure.path == *path);
                let root = repo.root()?.join(path.as_path());
                let has_files =
                    !is_vacated && is_directory(&root) && files_in(root).any(|file| !file.ends_with(".git"));
                // Nothing could bring back the files that the safety checkpoint does not hold.
                let are_held =
                    repo.find(self.current().state.files.disk, path)?.is_some_and(|item| item.mode == Mode::Tree);
                let keeps_after = (has_files && !are_held).then_some(0);
                plan.effect.arrivals.push(Arrival { link: link.clone(), with_at_risk, head, keeps_after });
                plan.at_risk.no_repository.push(if has_files { path.join(b".git") } else { path.clone() });
                return Ok(());
            }
        };
        plan.left_alone.push(LeftAlone::new(path, refusal));
        Ok(())
    }

    /// Gives a merged target the children that the step after `source` removed. Returns the others that it reached.
    pub(super) fn add_lost_children<'r>(&self, target: &mut Record, source: &'r Record) -> Vec<&'r Link> {
        let mut links: Vec<_> = source.at_risk.children.iter().filter_map(|path| source.snapshot.link(path)).collect();
        let is_lost = |link: &mut &Link| {
            children::location_at(self.repo(), &link.path).is_none()
                || target.at_risk.no_repository.contains(&link.path)
        };
        let mut lost: Vec<Link> = links.extract_if(.., is_lost).cloned().collect();
        target.at_risk.children.extend(lost.iter().map(|link| link.path.clone()));
        for link in &mut lost {
            let is_renamed = |other: &mut Link| {
                source.snapshot.link(&other.path).is_none() && link.record.timeline == other.record.timeline
            };
            let renamed = target.snapshot.children.extract_if(.., is_renamed).last();
            // `git mv` changes nothing in a child, so what differs there is later work.
            if let Some(today) = renamed.filter(|_| source.meta.kind == Kind::Guard) {
                target.at_risk.children.retain(|path| *path != link.path);
                *link = today.moved_to(link);
            }
        }
        target.snapshot.add_links(lost);
        links
    }

    /// Adds the plan that `make` makes in a child that is there now, with its target. `make` gives `None` if the
    /// child lacks the records that it needs.
    pub fn plan_child(
        &self,
        path: &BytePath,
        plan: &mut Plan,
        make: impl FnOnce(&Planner<'_>) -> Result<Option<(Plan, Record)>>,
    ) -> Result<()> {
        let Some(paths) = self.paths.inside(path) else { return Ok(()) };
        let mut leave_alone = |reason: String| {
            plan.left_alone.push(LeftAlone::new(path, reason));
            Ok(())
        };
        let workspace = match self.locked.workspace.child(path) {
            Ok(workspace) => workspace,
            Err(error) => return leave_alone(format!("{error:#}")),
        };
        let plan_there = || {
            finish_interrupted(&workspace)?;
            let child = Planner::of_child(&workspace, paths, self.children_heads)?;
            let Some((mut inner, target)) = make(&child)? else { return Ok(None) };
            child.secure_commits(&target, &mut inner)?;
            if !inner.effect.is_empty() && !workspace.repo.is_read_only() {
                workspace.repo.flush()?;
            }
            Ok(Some(ChildPlan { path: path.clone(), target, plan: inner, basis: child.basis() }))
        };
        let Some(mut child) = plan_there().map_err(|error| in_child(path, error))? else {
            return leave_alone("its snapshot has expired, or was of another repository".to_owned());
        };
        if child.plan.is_files_only && !child.plan.effect.is_empty() {
            plan.left_alone
                .push(LeftAlone::new(&path.join(b"HEAD"), "it has moved since, so only files are restored there"));
        }
        plan.left_alone.extend(child.plan.left_alone.drain(..).map(|left| left.below(path)));
        plan.conflicts.extend(child.plan.conflicts.drain(..).map(|file| path.join(&file)));
        if !child.plan.effect.is_empty() {
            plan.children.push(child);
            plan.take_childrens_effects();
        }
        Ok(())
    }

    pub(super) fn of_child(workspace: &Workspace, paths: Pathspec, heads: Option<HeadChoice>) -> Result<Planner<'_>> {
        let planner = Planner::with(workspace.lock_for_reading()?, &PathPatterns::default())?;
        Ok(Planner { paths, children_heads: heads, ..planner })
    }

    /// This child's record that a link names. What it holds at risk is another step's, unless `with_at_risk`.
    pub fn linked_record(&self, link: &Link, with_at_risk: bool) -> Result<Option<Record>> {
        let record = self.locked.workspace.timelines()?.record(link.record)?;
        Ok(record.map(|record| if with_at_risk { record } else { Record { at_risk: AtRisk::default(), ..record } }))
    }

    /// Returns this child to one of its records.
    fn plan_as_child(&self, target: &Record, is_submodule: bool) -> Result<Plan> {
        let (repo, head) = (self.repo(), &self.current().state.head);
        let (refs, choice) = (RefPlanner::new(repo, head), self.children_heads.filter(|_| self.paths.is_all()));
        let passed = match choice {
            Some(HeadChoice::WithSteps) => rewind::passed_since(self, target, None)?,
            _ => Vec::new(),
        };
        let mut moves = rewind::plan_refs(self, &refs, choice.unwrap_or_default(), target, &passed, None)?;
        if choice.is_some() && target.meta.kind == Kind::Safety && target.at_risk.stash.is_some() {
            // The entries that a rewind has brought back go again with its redo.
            let reversed = self.own_action(target)?.map(|action| refs.reversing(&action, false)).transpose()?;
            moves.changes.stash = reversed.and_then(|reversed| reversed.changes.stash).or(moves.changes.stash);
        }
        let then = &target.state().head;
        if is_submodule && choice.is_some() && then.commit.is_some() && moves.head != *then {
            // As git does, detach it rather than move a branch.
            let branch = then.branch.clone().filter(|branch| repo.refs.get(branch).is_ok_and(|tip| tip == then.commit));
            let mut wish = Record::default();
            wish.snapshot.state.head = Head { branch, commit: then.commit };
            let RefPlan { changes, head, .. } = refs.forcing(&wish)?;
            if moves.head.commit != then.commit || wish.state().head == *then {
                (moves.changes.switch, moves.head) = (changes.switch, head);
            }
        }
        self.plan(target, &rewind::with_lost_files(&passed), moves)
    }
}

/// Puts a child back, and restores it as a step of its own. Returns what it left alone, and what failed.
pub(super) fn arrive(parent: &Workspace, arrival: &Arrival, action: &str) -> Result<[Vec<LeftAlone>; 2]> {
    let (Arrival { link, with_at_risk, head, keeps_after }, repo) = (arrival, &parent.repo);
    moving::put_back(repo, link)?;
    moving::reconnect_submodules(repo, link)?;
    let is_submodule = link.git_dir.as_ref().is_some_and(|git_dir| git_dir.as_path().is_relative());
    if is_submodule {
        // `git submodule deinit` takes it out of the config. This fails if `.gitmodules` does not have it.
        let _ = repo.git(["--literal-pathspecs", "submodule", "--quiet", "init", "--"]).arg(&link.path).run();
    }
    let workspace = parent.child(&link.path)?;
    let child = Planner::of_child(&workspace, Pathspec::all(), Some(*head))?;
    let mut target = child.linked_record(link, *with_at_risk)?.context("its snapshot has expired")?;
    if *head == HeadChoice::Force {
        add_refs_lost_since(&child, &mut target)?;
    }
    let mut plan = child.plan_as_child(&target, is_submodule)?;
    if let Some(time) = keeps_after {
        let root = workspace.repo.root()?;
        let is_later = |change: &mut FileChange| {
            FileStat::of_path(&root.join(change.path.as_path()))
                .is_ok_and(|found| !found.is_dir() && found.modified > *time)
        };
        for FileChange { path, .. } in plan.effect.files.extract_if(.., is_later) {
            plan.effect.held.retain(|file| file.path != path);
            plan.left_alone.push(LeftAlone::new(&path, "it was written after the repository went"));
        }
    }
    let outcome =
        child.execute_what_can_be(target, plan, Step { action: action.to_owned(), dry_run: false, landing: None })?;
    Ok([outcome.plan.left_alone, outcome.failed]
        .map(|all| all.into_iter().map(|left| left.below(&link.path)).collect()))
}

/// The branches, tags and stash entries that were deleted in a child before it went itself.
fn add_refs_lost_since(child: &Planner<'_>, target: &mut Record) -> Result<()> {
    let (repo, then) = (child.repo(), &target.snapshot.refs);
    let is_lost = |moved: &RefMove| moved.to.is_none() && moved.from.is_some_and(|commit| repo.has(commit));
    let lost = then.changes(repo, &child.current().refs)?.into_iter().filter(is_lost);
    target.at_risk.refs.extend(lost.map(|moved| RefAt { name: moved.name, commit: moved.from }));
    target.at_risk.stash = Some(then.stash(repo)?.into_iter().filter(|entry| repo.has(entry.commit)).collect());
    Ok(())
}

fn is_submodule(parent: &Workspace, record: &Record, path: &BytePath) -> Result<bool> {
    let entry = parent.repo.find_leaf(record.state().index.get(Layer::Staged), path)?;
    Ok(entry.is_some_and(|item| item.mode == Mode::Gitlink))
}

/// Says in which repository an error is.
pub fn in_child(path: &BytePath, mut error: anyhow::Error) -> anyhow::Error {
    match error.downcast_mut::<Problem>() {
        Some(problem) => {
            problem.cause = format!("in {path}: {}", problem.cause);
            error
        }
        None => error.context(format!("in {path}")),
    }
}
