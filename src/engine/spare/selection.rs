//! Which files get a spare copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::crowded::{Crowded, Evidence};
use super::listing::{Budget, Lister, Listing, by_likely_value};
use crate::base::platform::FileStat;
use crate::base::settings::Settings;
use crate::base::{BytePath, as_path};
use crate::engine::snapshot::{Scanned, SkipReason, Skipped};
use crate::engine::store::disk::low_disk;
use crate::git::Repo;

/// Listing and copying each get this long for the files that nothing threatens in particular.
const TIME_BUDGET: Duration = Duration::from_millis(50);
/// This many files are kept however slow the machine is.
const ALWAYS_IN_TIME: usize = 1000;
/// A larger file gets a reflink or a hard link instead of a copy, and costs the budget no bytes.
pub(super) const LARGEST_COPY: u64 = 256 << 10;
/// Links are made anew for each command, and backup programs take a new link for a change.
const MAX_LINKS_IN_A_DIRECTORY: usize = 200;
/// An untracked directory that is too large to copy is held by link, up to this many entries.
const MAX_LINKED_ENTRIES: usize = 50_000;
/// In a home directory, how far back the history is searched for paths that git might write.
const COMMITS_SEARCHED: usize = 2000;
/// Our copies must not take the room that git needs.
const BYTES_ON_A_LOW_DISK: u64 = 1 << 20;
/// Programs put this into a directory that they can make again, so that backups pass over it.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// The places that a command's arguments say it will destroy. They come first, and are named if they
/// do not fit.
#[derive(Default)]
pub struct Forecast {
    pub ignored: Vec<BytePath>,
    /// Not ignored, but skipped by the snapshot.
    pub untracked: Vec<BytePath>,
    /// Where it will write a file, and there is none yet.
    pub new_files: Vec<BytePath>,
}

/// What git would have to remove in order to write a file.
pub struct Obstacle {
    pub path: BytePath,
    is_dir: bool,
}

impl Obstacle {
    pub fn is_file_at(&self, path: &BytePath) -> bool {
        !self.is_dir && self.path == *path
    }
}

pub fn obstacle_to(root: &Path, file: &BytePath) -> Option<Obstacle> {
    let on_disk = |path: &[u8]| {
        Some(Obstacle { is_dir: FileStat::of_path(&root.join(as_path(path))).ok()?.is_dir(), path: path.into() })
    };
    file.parents().chain([&file[..]]).map_while(on_disk).find(|found| !found.is_dir || found.path == *file)
}

pub(super) struct Chosen {
    pub stat: FileStat,
    /// It stays outside the object store even if it is destroyed.
    pub is_held: bool,
}

/// A file, or all that is in a directory.
pub(super) struct Group {
    pub path: BytePath,
    pub is_forecast: bool,
    pub files: Vec<(BytePath, Chosen)>,
}

pub struct Selection {
    /// The most important first.
    pub(super) groups: Vec<Group>,
    /// What has no spare copy, and whether it is in the forecast.
    pub(super) left_out: BTreeMap<Skipped, bool>,
    /// Paths without a file, in places of which the snapshot knows nothing. If git puts one there, a
    /// rewind could not otherwise tell that it is new.
    pub(super) vacant: Vec<BytePath>,
    earlier: Crowded,
    crowded: Crowded,
}

/// The time and the count at which the less important files are left out.
pub(super) struct Deadline {
    began: Instant,
    pub files: usize,
}

impl Deadline {
    pub fn from_now() -> Deadline {
        Deadline { began: Instant::now(), files: 0 }
    }

    pub fn has_passed(&self) -> bool {
        self.files >= ALWAYS_IN_TIME && self.began.elapsed() > TIME_BUDGET
    }
}

impl Selection {
    /// With `is_forecast_only`, nothing else is looked at.
    pub fn make(
        repo: &Repo,
        settings: &Settings,
        scanned: &Scanned,
        forecast: &Forecast,
        is_forecast_only: bool,
    ) -> Result<Self> {
        let budget = Budget::for_one_directory(settings);
        let largest_stored = settings.checkpoint.max_file_size;
        let is_large_file =
            |skipped: &&Skipped| matches!(skipped.reason, SkipReason::TooLarge | SkipReason::OverBudget);
        let large = scanned.snapshot.skipped.iter().filter(is_large_file).map(|skipped| &skipped.path);
        let ignored = by_likely_value(&scanned.ignored);
        let earlier = if ignored.is_empty() { Crowded::default() } else { Crowded::read(repo) };
        let mut selector = Selector {
            lister: Lister::new(repo, LARGEST_COPY.min(largest_stored))?,
            largest_stored,
            root: repo.root()?,
            budget,
            left: budget.for_all_directories(largest_stored),
            seen: BTreeSet::new(),
            selection: Selection {
                groups: Vec::new(),
                left_out: BTreeMap::new(),
                vacant: Vec::new(),
                crowded: earlier.successor(budget),
                earlier,
            },
        };
        selector.add_forecast(forecast);
        if is_forecast_only {
            return Ok(selector.selection);
        }
        large.for_each(|path| selector.add_by_link(path, false));
        if !ignored.is_empty() && low_disk(repo, &settings.retention).is_some() {
            selector.left.bytes = selector.left.bytes.min(BYTES_ON_A_LOW_DISK);
        }
        let mut deadline = Deadline::from_now();
        for path in ignored.into_iter().filter(|path| forecast.ignored.binary_search(path).is_err()) {
            match deadline.has_passed() {
                true => selector.leave_out(path, SkipReason::OverBudget, false),
                false => deadline.files += selector.add_unthreatened(path),
            }
        }
        let mut new_files = forecast.new_files.clone();
        if scanned.snapshot.skipped.contains(&Skipped { path: BytePath::default(), reason: SkipReason::Untracked }) {
            // Nobody can list a home directory, but git can write only the paths that its commits have.
            for path in repo.paths_in_history(COMMITS_SEARCHED).unwrap_or_default() {
                let obstacle = obstacle_to(selector.root, &path);
                new_files.extend(obstacle.as_ref().is_none_or(|found| !found.is_file_at(&path)).then_some(path));
                let is_unseen = |path: &BytePath| {
                    repo.find(scanned.snapshot.state.files.disk, path).is_ok_and(|held| held.is_none())
                };
                obstacle
                    .filter(|found| is_unseen(&found.path))
                    .inspect(|found| _ = selector.add_unthreatened(&found.path));
            }
        }
        selector.selection.note_vacant(new_files, scanned);
        Ok(selector.selection)
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.vacant.is_empty()
    }

    fn note_vacant(&mut self, mut paths: Vec<BytePath>, scanned: &Scanned) {
        let skipped = scanned.snapshot.skipped.iter().filter(|skipped| skipped.reason != SkipReason::Repository);
        let unseen: BTreeSet<&[u8]> = skipped.chain(self.left_out.keys()).map(|skipped| &skipped.path[..]).collect();
        paths.retain(|path| path.parents().chain([&b""[..]]).any(|parent| unseen.contains(parent)));
        paths.sort();
        paths.dedup();
        self.vacant = paths;
    }

    pub fn has_forecast_files(&self) -> bool {
        self.groups.iter().any(|group| group.is_forecast)
    }

    /// Every file that was found, and every place that was not looked into, which may be a file or a directory.
    pub fn ignored_paths(&self) -> impl Iterator<Item = (&BytePath, bool)> {
        let files = self.groups.iter().flat_map(|group| &group.files).map(|(path, _)| (path, false));
        files.chain(self.left_out.keys().flat_map(|skipped| [(&skipped.path, false), (&skipped.path, true)]))
    }

    /// What is in the forecast and has no spare copy.
    pub fn forecast_losses(&self) -> impl Iterator<Item = &Skipped> {
        self.left_out.iter().filter(|(_, is_forecast)| **is_forecast).map(|(skipped, _)| skipped)
    }

    /// The rest of what has no spare copy, unless it was named before an earlier command.
    pub(super) fn newly_unprotected(mut self, repo: &Repo, already_named: &[Skipped]) -> Vec<Skipped> {
        let is_named = |path: &BytePath| already_named.binary_search_by(|other| other.path.cmp(path)).is_ok();
        let rest = self.left_out.into_iter().filter(|(_, is_forecast)| !is_forecast).map(|(skipped, _)| skipped);
        let rest = rest.filter(|skipped| skipped.reason != SkipReason::Repository && !is_named(&skipped.path));
        let news = rest.filter(|skipped| self.crowded.is_news(&skipped.path)).collect();
        self.crowded.save_in_place_of(&self.earlier, repo);
        news
    }
}

struct Selector<'w> {
    lister: Lister<'w>,
    root: &'w Path,
    largest_stored: u64,
    budget: Budget,
    /// What remains for all directories together.
    left: Budget,
    seen: BTreeSet<BytePath>,
    selection: Selection,
}

impl Selector<'_> {
    fn add_forecast(&mut self, forecast: &Forecast) {
        let places = forecast.ignored.iter().map(|path| (path, true));
        let places = places.chain(forecast.untracked.iter().map(|path| (path, false)));
        let mut listed: Vec<_> =
            places.map(|(path, is_ignored)| (path, is_ignored, self.lister.list(path, self.budget))).collect();
        listed.sort_by_key(|(path, _, listing)| listing.rank(path));
        for (path, is_ignored, listing) in listed {
            let size: u64 = listing.files.iter().map(|(_, stat)| stat.size).sum();
            let is_large_cache = || size > self.budget.bytes && self.is_cache(path);
            if listing.fits && !is_large_cache() && self.left.spend(&listing) {
                self.add(path, listing, true, false);
            } else if is_ignored {
                self.leave_out(path, SkipReason::OverBudget, true);
            } else {
                self.add_by_link(path, true);
            }
        }
    }

    fn add_by_link(&mut self, path: &BytePath, is_forecast: bool) {
        match self.lister.list(path, Budget { entries: MAX_LINKED_ENTRIES, bytes: u64::MAX }) {
            listing if listing.fits => self.add(path, listing, is_forecast, true),
            _ => self.leave_out(path, SkipReason::OverBudget, is_forecast),
        }
    }

    /// Returns how many files it had to look at.
    fn add_unthreatened(&mut self, path: &BytePath) -> usize {
        let Ok(found) = FileStat::of_path(&self.root.join(path.as_path())) else { return 0 };
        let known = self.selection.earlier.evidence_for(self.root, path, &found, self.budget);
        if known.is_some() || (found.is_dir() && self.is_cache(path)) {
            known.into_iter().for_each(|evidence| self.selection.crowded.add(path.clone(), evidence));
            self.leave_out(path, SkipReason::OverBudget, false);
            return 0;
        }
        let listing = self.lister.list_found(path, found, self.budget);
        let links = listing.files.iter().filter(|(_, stat)| !self.lister.is_stored(stat)).count();
        if !listing.fits || links > MAX_LINKS_IN_A_DIRECTORY {
            // The next command will not have to count it, so it costs the other directories nothing.
            self.selection.crowded.add(path.clone(), Evidence::of(&found, &listing));
            self.leave_out(path, SkipReason::OverBudget, false);
            return 0;
        }
        let count = listing.files.len();
        match self.left.spend(&listing) {
            true => self.add(path, listing, false, false),
            false => self.leave_out(path, SkipReason::OverBudget, false),
        }
        count
    }

    fn add(&mut self, path: &BytePath, listing: Listing, is_forecast: bool, is_all_held: bool) {
        // Linked files that are destroyed enter the object store only if there is room for them all.
        let sizes = listing.files.iter().map(|(_, stat)| stat.size);
        let linked = sizes.filter(|size| (LARGEST_COPY + 1..=self.largest_stored).contains(size));
        let linked = Listing { bytes: linked.sum(), ..Listing::default() };
        let is_in_budget = listing.files.len() == 1 || listing.bytes + linked.bytes <= self.budget.bytes;
        let has_room = !is_all_held && is_in_budget && self.left.spend(&linked);
        let largest = if has_room { self.largest_stored } else { LARGEST_COPY.min(self.largest_stored) };
        for skipped in listing.passed_over {
            self.leave_out(&skipped.path, skipped.reason, is_forecast);
        }
        let unseen = listing.files.into_iter().filter(|(path, _)| self.seen.insert(path.clone()));
        let is_held = |stat: &FileStat| !stat.is_symlink() && (is_all_held || stat.size > largest);
        let files: Vec<_> = unseen.map(|(path, stat)| (path, Chosen { is_held: is_held(&stat), stat })).collect();
        if !files.is_empty() {
            self.selection.groups.push(Group { path: path.clone(), is_forecast, files });
        }
    }

    /// Whether a program can make a directory again.
    fn is_cache(&self, path: &BytePath) -> bool {
        path.split_name().1 == b"node_modules" || self.root.join(path.as_path()).join(CACHE_TAG).is_file()
    }

    fn leave_out(&mut self, path: &BytePath, reason: SkipReason, is_forecast: bool) {
        *self.selection.left_out.entry(Skipped { path: path.clone(), reason }).or_default() |= is_forecast;
    }
}
