//! What is on disk where a restore wants to write, and that the current snapshot does not hold.
//! A file is added to the safety checkpoint. Anything else stays, and the write is dropped.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use super::files::{BlindSpots, Wanted, is_oversized};
use super::plan::{Departure, FileChange, LeftAlone, Plan};
use super::planner::Planner;
use crate::base::platform::FileStat;
use crate::base::{BytePath, if_present};
use crate::engine::snapshot::{PastIgnores, identify_file, store_file};
use crate::engine::store::Record;
use crate::git::{Folding, Repo, is_one_file};

/// Why a path cannot be written, if it cannot.
type Blocked = Option<String>;

#[derive(Clone)]
enum Parent {
    Directory,
    Repository,
    /// Missing, or to be deleted first: nothing is below it.
    Clear,
    Blocked(String),
}

struct Survey<'a> {
    planner: &'a Planner<'a>,
    target: &'a Record,
    root: &'a Path,
    wanted: Wanted,
    parents: HashMap<BytePath, Parent>,
    /// By what the spellings of a path have in common.
    to_save: HashMap<Vec<u8>, BTreeSet<BytePath>>,
    departures: &'a [Departure],
}

pub fn clear_the_way(planner: &Planner<'_>, target: &Record, wanted: Wanted, plan: &mut Plan) -> Result<()> {
    let repo = planner.repo();
    let is_held = |path: &BytePath| plan.effect.held.binary_search_by(|file| file.path.cmp(path)).is_ok();
    let mut unheld: Vec<(bool, BytePath)> = wanted
        .values()
        .filter(|change| change.before.is_none())
        .map(|change| (change.after.is_some() || is_held(&change.path), change.path.clone()))
        .collect();
    // Deletions first: they decide whether a directory can make way for a file.
    unheld.sort();
    let (departures, parents) = (&plan.effect.departures.clone(), HashMap::new());
    let mut survey =
        Survey { planner, target, root: repo.root()?, wanted, parents, to_save: HashMap::new(), departures };
    let mut written: HashMap<Vec<u8>, BytePath> = HashMap::new();
    let writes = unheld.iter().filter(|(is_write, _)| *is_write && repo.folding() != Folding::None);
    // Of two spellings of one file, git too would leave the last on disk. A directory goes before a file.
    for place in writes.clone().map(|(_, path)| &path[..]).chain(writes.flat_map(|(_, path)| path.parents())) {
        written.insert(repo.folding().key(place).into_owned(), place.into());
    }
    for (is_write, path) in unheld {
        let twin = written.get(&*repo.folding().key(&path)).filter(|twin| is_write && **twin != path);
        // A child's ignored and large files are in none of its own snapshots.
        let may_enter_child = is_held(&path)
            || target.at_risk.absent.contains(&path)
            || repo.find_leaf(target.at_risk.files, &path)?.is_some();
        let blocked = match twin {
            Some(twin) => Some(same_file_as(twin)),
            None => survey.inspect(&path, is_write, may_enter_child)?,
        };
        if let Some(reason) = blocked {
            survey.wanted.remove(&path);
            plan.left_alone.push(LeftAlone::new(&path, reason));
        }
    }
    plan.effect.held.retain(|file| survey.wanted.contains_key(&file.path));
    plan.effect.files = survey.wanted.into_values().filter(|change| change.before != change.after).collect();

    // So that taking this restore back may delete what it creates.
    let is_extra = |path: &BytePath| repo.find_leaf(target.state().files.disk, path).map(|found| found.is_none());
    let mut blind_spots = BlindSpots::new(repo, planner.current());
    let mut coming_rules = PastIgnores::new(repo, &target.snapshot);
    for change in &plan.effect.files {
        if let (None, Some(item)) = (change.before, change.after)
            && (blind_spots.explain(&change.path)?.is_some()
                || is_oversized(planner, item)
                || is_extra(&change.path)?
                || coming_rules.exclude(&change.path)?)
        {
            plan.at_risk.absent.push(change.path.clone());
        }
    }
    plan.at_risk.absent.extend(
        plan.effect
            .held
            .iter()
            .map(|file| file.path.clone())
            .filter(|path| !plan.effect.files.iter().any(|change| change.path == *path)),
    );
    let is_changed = |path: &BytePath| plan.effect.files.binary_search_by(|change| change.path.cmp(path)).is_ok();
    plan.obstacles = survey.to_save.into_values().flatten().filter(is_changed).collect();
    plan.obstacles.sort();
    Ok(())
}

/// Adds the plan's obstacles to what the safety checkpoint will hold.
pub fn save(repo: &Repo, plan: &mut Plan) -> Result<()> {
    let mut saved = Vec::new();
    for path in &plan.obstacles {
        if let Ok(stored) = store_file(repo, &repo.root()?.join(path.as_path()))? {
            plan.at_risk.private.extend(stored.is_private().then(|| path.clone()));
            saved.push((path.clone(), Some(stored.item)));
        } else {
            plan.effect.files.retain(|change| change.path != *path);
            plan.left_alone.push(LeftAlone::new(path, "what is there now cannot be saved"));
        }
    }
    plan.at_risk.files = repo.edit_tree(None, &saved)?;
    Ok(())
}

fn same_file_as(twin: &BytePath) -> String {
    format!("on this file system it is the same file as {twin}")
}

impl Survey<'_> {
    fn inspect(&mut self, path: &BytePath, is_write: bool, may_enter_child: bool) -> Result<Blocked> {
        if self.departures.iter().any(|departure| path.is_within(&departure.path)) {
            return Ok(None);
        }
        for parent in path.parents().map(BytePath::from) {
            match self.parent(&parent, is_write)? {
                Parent::Directory => {}
                Parent::Repository if may_enter_child && self.planner.current().link(&parent).is_some() => {}
                Parent::Repository => return Ok(Some(format!("{parent} is a repository of its own"))),
                Parent::Clear => return Ok(None),
                Parent::Blocked(reason) => return Ok(Some(reason)),
            }
        }
        match if_present(FileStat::of_path(&self.root.join(path.as_path()))) {
            Ok(None) => Ok(None),
            Ok(Some(found)) if found.is_dir() && !is_write => Ok(None),
            Ok(Some(found)) if found.is_dir() => {
                Ok(self.survivor_in(path).map(|file| format!("a directory is in its place, with {file} in it")))
            }
            _ => self.make_way(path, is_write),
        }
    }

    /// For the file at `path`, which the plan or the current snapshot may know in another spelling.
    fn make_way(&mut self, path: &BytePath, is_write: bool) -> Result<Blocked> {
        let known = self.known_spelling(path)?;
        if known == *path {
            return Ok(self.note_obstacle(path));
        }
        let (repo, wanted_files) = (self.planner.repo(), self.target.state().files.disk);
        if self.is_deleted(&known) {
            return Ok(None);
        } else if repo.find_leaf(wanted_files, &known)?.is_some() {
            match is_write {
                false => return Ok(None),
                true if repo.find_leaf(wanted_files, path)?.is_some() => return Ok(Some(same_file_as(&known))),
                true => _ = self.wanted.remove(&known),
            }
        }
        Ok(self.note_obstacle(&known))
    }

    fn known_spelling(&self, path: &BytePath) -> Result<BytePath> {
        let repo = self.planner.repo();
        let (noted, root) = (self.to_save.get(&*repo.folding().key(path)), BytePath::from(self.root));
        match noted
            .into_iter()
            .flatten()
            .find(|noted| is_one_file(rustix::fs::CWD, [&root.join(noted), &root.join(path)]))
        {
            Some(noted) => Ok(noted.clone()),
            None => match self.planner.held_spelling(path)? {
                held if repo.find_leaf(self.planner.current().state.files.disk, &held)?.is_some() => Ok(held),
                _ => Ok(BytePath::from(path.split_name().0).join(repo.spelling_on_disk(path).split_name().1)),
            },
        }
    }

    fn parent(&mut self, path: &BytePath, is_write: bool) -> Result<Parent> {
        if let Some(known) = self.parents.get(path) {
            return Ok(known.clone());
        }
        let is_repository = || {
            self.planner.current().repositories().any(|other| self.planner.repo().folding().equates(other, path))
                && self
                    .departures
                    .iter()
                    .all(|departure| !self.planner.repo().folding().equates(&departure.child(), path))
        };
        let parent = match if_present(FileStat::of_path(&self.root.join(path.as_path()))) {
            Ok(None) => Parent::Clear,
            Ok(Some(found)) if found.is_dir() && is_repository() => Parent::Repository,
            Ok(Some(found)) if found.is_dir() => Parent::Directory,
            _ if !is_write => return Ok(Parent::Clear),
            _ => match self.known_spelling(path)? {
                known if self.is_deleted(&known) || self.note_obstacle(&known).is_none() => Parent::Clear,
                _ => Parent::Blocked(format!("{path} is in the way and cannot be saved")),
            },
        };
        self.parents.insert(path.clone(), parent.clone());
        Ok(parent)
    }

    /// Notes the file at `path` for the safety checkpoint, to be replaced or deleted.
    fn note_obstacle(&mut self, path: &BytePath) -> Blocked {
        let item = match identify_file(self.planner.repo(), &self.root.join(path.as_path())) {
            Ok(item) => item,
            Err(error) => return Some(format!("what is there now cannot be saved: {error}")),
        };
        self.wanted.entry(path.clone()).or_insert_with(|| FileChange::new(path.clone(), None, None)).before =
            Some(item);
        self.to_save.entry(self.planner.repo().folding().key(path).into_owned()).or_default().insert(path.clone());
        None
    }

    fn is_deleted(&self, path: &BytePath) -> bool {
        self.wanted.get(path).is_some_and(|change| change.before.is_some() && change.after.is_none())
    }

    /// Anything in a directory that the restore does not delete.
    fn survivor_in(&self, directory: &BytePath) -> Option<BytePath> {
        let Ok(entries) = std::fs::read_dir(self.root.join(directory.as_path())) else {
            return Some(directory.clone());
        };
        entries.flatten().find_map(|entry| {
            let path = directory.join(entry.file_name().as_encoded_bytes());
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => self.survivor_in(&path),
                false => (!self.known_spelling(&path).is_ok_and(|known| self.is_deleted(&known))).then_some(path),
            }
        })
    }
}
