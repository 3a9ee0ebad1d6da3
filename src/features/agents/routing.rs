//! Which worktrees an event is recorded in.
//!
//! A prompt and the end of a turn go to every worktree that the conversation has entered, so that prompts have the same
//! numbers in all of them. A tool call goes only to where it works: what changes elsewhere meanwhile is someone else's.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::adapters::INSTALLABLE;
use super::event::{AgentEvent, Moment};
use super::itinerary::Itinerary;
use super::note::WriteScope;
use super::tracker::Tracker;
use crate::base::{BytePath, trace};
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, SessionStore};
use crate::git::{Location, Repo};

/// The agent waits while we do.
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// At its end an agent waits for a hook no longer than a second or so.
const SHORT_LOCK_WAIT: Duration = Duration::from_millis(300);
const MAX_WORKTREES: usize = 16;

/// An event in one worktree.
pub struct Visit {
    pub workspace: Workspace,
    /// The conversation has not been here before.
    pub is_first: bool,
    pub reach: WriteScope,
    /// The files that the tool names and that are in no worktree of the conversation's.
    pub outside: Vec<BytePath>,
}

pub struct Route {
    pub itinerary: Itinerary,
    pub visits: Vec<Visit>,
}

pub fn route(event: &AgentEvent) -> Result<Route> {
    let stored = Itinerary::load(&event.conversation);
    let mut router =
        Router { event, places: stored.worktrees.iter().filter_map(|root| Location::at(root.as_path())).collect() };
    let known = router.places.clone();
    // The call may have changed the directory.
    let began_in = router.with_open_call()?;
    let here = if began_in.is_empty() { router.enter(&event.directory) } else { began_in.first().cloned() };
    let mut working: Vec<Location> = event.roots.iter().filter_map(|root| router.enter(root)).collect();
    let here = here.or_else(|| router.places.first().cloned());
    let mut files: Vec<(Option<Location>, PathBuf)> = Vec::new();
    for file in event.files.iter().flatten().map(|file| event.directory.join(file)) {
        // A tool may write through a symlink, or replace it.
        let link = file.parent().zip(file.file_name()).map(|(directory, name)| resolved(directory).join(name));
        files.extend(link.into_iter().chain([resolved(&file)]).map(|path| (router.place_of_file(&path), path)));
    }
    files.dedup();
    match event.moment {
        Moment::BeforeTool | Moment::AfterTool if event.files.is_some() => {
            working = files.iter().filter_map(|(place, _)| place.clone()).collect()
        }
        Moment::BeforeTool | Moment::AfterTool => {}
        _ => working.clone_from(&router.places),
    }

    let mut visits = Vec::new();
    for place in &router.places {
        let is_here = here.as_ref() == Some(place);
        if !(is_here || working.contains(place) || began_in.contains(place)) {
            continue;
        }
        let named = |wanted: Option<&Location>| {
            files.iter().filter(|(place, _)| place.as_ref() == wanted).map(|(_, path)| path).collect::<Vec<_>>()
        };
        let inside = named(Some(place))
            .into_iter()
            .filter_map(|path| Some(path.strip_prefix(place.work_dir.as_ref()?).ok()?.into()));
        let outside =
            named(None).into_iter().filter(|path| is_here && !path.is_symlink()).map(|path| path.as_path().into());
        visits.push(Visit {
            workspace: router.open(place)?,
            is_first: !known.contains(place),
            reach: if event.files.is_some() { WriteScope::Files(inside.collect()) } else { WriteScope::Everything },
            outside: outside.collect(),
        });
    }
    let mut itinerary = stored.clone();
    itinerary.worktrees =
        router.places.iter().filter_map(|place| place.work_dir.as_deref()).map(BytePath::from).collect();
    if event.moment == Moment::Start || known.first() != router.places.first() {
        itinerary.started_in = event.directory.as_path().into();
    }
    if visits.is_empty() {
        trace!("no checkpoint: {} is in no worktree, or in the home directory's", event.directory.display());
    } else if itinerary != stored
        && let Err(error) = itinerary.save(&event.conversation)
    {
        trace!("the conversation's worktrees are not noted: {error:#}");
    }
    Ok(Route { itinerary, visits })
}

/// The session that a conversation's events in this worktree belong to, if there is one yet.
pub fn session_of(repo: &Repo, conversation: &str) -> Result<Option<Session>> {
    let store = SessionStore::new(repo);
    store.of_worktree(&repo.location)?.map_or_else(|| store.of_conversation(conversation), |own| Ok(Some(own)))
}

struct Router<'a> {
    event: &'a AgentEvent,
    places: Vec<Location>,
}

impl Router<'_> {
    fn open(&self, place: &Location) -> Result<Workspace> {
        let mut workspace = Workspace::open(place.clone())?;
        workspace.repo.lock_wait = if self.event.is_hurried { SHORT_LOCK_WAIT } else { LOCK_WAIT };
        Ok(workspace)
    }

    /// For the end of a call, the worktrees in which it began. Empty if that makes no difference.
    fn with_open_call(&self) -> Result<Vec<Location>> {
        let is_plain =
            || self.places.len() == 1 && worktree_around(&self.event.directory).as_ref() == self.places.first();
        let mut found = Vec::new();
        for place in self.places.iter().filter(|_| self.event.moment == Moment::AfterTool && !is_plain()) {
            let repo = Repo::open(place.clone())?;
            let Some(session) = session_of(&repo, &self.event.conversation)? else { continue };
            found.extend(Tracker::load(&repo, &session.id)?.position_of(self.event).map(|_| place.clone()));
        }
        Ok(found)
    }

    /// The worktree whose snapshots cover a directory. It is one of the conversation's from now on.
    fn enter(&mut self, directory: &Path) -> Option<Location> {
        let found = worktree_around(directory)?;
        if let Some(place) = self.places.iter().find(|place| **place == found || self.has_child(place, &found)) {
            return Some(place.clone());
        }
        // Another agent's ids need not be unique beyond one repository.
        let has_unique_ids = INSTALLABLE.iter().any(|adapter| adapter.name == self.event.agent);
        self.places.retain(|place| has_unique_ids || place.common_dir == found.common_dir);
        if self.places.len() >= MAX_WORKTREES {
            self.places.remove(1);
        }
        self.places.push(found.clone());
        Some(found)
    }

    fn has_child(&self, parent: &Location, found: &Location) -> bool {
        let is_linked = || {
            let path = BytePath::from(found.work_dir.as_ref()?.strip_prefix(parent.work_dir.as_ref()?).ok()?);
            let workspace = self.open(parent).ok()?;
            let mut entries = workspace.timelines().ok()?.own_entries().ok()?.flatten();
            let newest = entries.find(|entry| entry.kind.is_agents())?.load(&workspace.repo).ok()?;
            newest.snapshot.link_around(&path).map(drop)
        };
        is_linked().is_some()
    }

    /// `None` for a file that no snapshot of the conversation's can hold.
    fn place_of_file(&mut self, file: &Path) -> Option<Location> {
        let directory = file.ancestors().skip(1).find(|directory| directory.is_dir())?;
        let is_sibling = |found: Location| self.places.iter().any(|place| place.common_dir == found.common_dir);
        let place = match worktree_around(directory).is_some_and(is_sibling) {
            true => self.enter(directory),
            false => {
                let around = self
                    .places
                    .iter()
                    .filter(|place| place.work_dir.as_ref().is_some_and(|root| file.starts_with(root)));
                around.max_by_key(|place| place.work_dir.clone()).cloned()
            }
        }?;
        let inside = file.strip_prefix(place.work_dir.as_ref()?).ok()?;
        (!inside.iter().any(|name| name == ".git") && !file.starts_with(&place.common_dir)).then_some(place)
    }
}

/// `None` outside one, and in a home directory that is kept in git.
fn worktree_around(directory: &Path) -> Option<Location> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    Location::discover(directory).ok().filter(|location| location.work_dir.is_some() && location.work_dir != home)
}

/// Follows symlinks as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::ParentDir)) => resolved(parent).parent().unwrap_or(parent).to_owned(),
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    })
}
