//! Listing files that a snapshot leaves out, within a budget, and saving the small ones.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::base::settings::Settings;
use crate::engine::snapshot::{SkipReason, Skipped, store_file};
use crate::engine::store::AtRisk;
use crate::git::{Mode, OwnDirectories, Repo, passes_fsck};

/// All ignored files together get this many times the budget of one directory.
const OVERALL_FACTOR: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Files and directories. Each takes time, however small it is.
    pub entries: usize,
    pub bytes: u64,
}

impl Budget {
    pub fn for_one_directory(settings: &Settings) -> Budget {
        Budget { entries: settings.guard.ignored_max_files.max(1), bytes: settings.guard.ignored_max_size }
    }

    pub fn for_all_directories(self, largest_file: u64) -> Budget {
        Budget {
            entries: self.entries.saturating_mul(OVERALL_FACTOR),
            bytes: self.bytes.saturating_mul(OVERALL_FACTOR as u64).max(largest_file),
        }
    }

    /// False, with nothing spent, if too little is left.
    pub fn spend(&mut self, listing: &Listing) -> bool {
        let left = self.entries.checked_sub(listing.files.len()).zip(self.bytes.checked_sub(listing.bytes));
        left.map(|(entries, bytes)| *self = Budget { entries, bytes }).is_some()
    }
}

/// The files at or below one path.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(BytePath, FileStat)>,
    /// The size of those that would be stored.
    pub bytes: u64,
    /// Repositories, and directories that cannot be read.
    pub passed_over: Vec<Skipped>,
    /// If not, the listing stopped at the budget.
    pub fits: bool,
}

impl Listing {
    /// What people write by hand, such as `.env`, is small and often hidden, and sorts first.
    pub fn rank(&self, path: &BytePath) -> (bool, bool, u64) {
        (self.files.len() > 1, !is_hidden(path), self.bytes)
    }
}

/// The ignored paths of a scan, with those first that people are likely to have written by hand.
pub fn by_likely_value(ignored: &[(BytePath, bool)]) -> Vec<&BytePath> {
    // Many files with the same ending, such as `.o`, are taken for build output.
    const MANY: usize = 50;
    let mut counts = HashMap::<_, usize>::new();
    for (path, _) in ignored {
        *counts.entry(path.as_path().extension()).or_default() += 1;
    }
    let mut sorted: Vec<_> = ignored.iter().collect();
    sorted.sort_by_cached_key(|(path, is_dir)| {
        let is_one_of_many = path.as_path().extension().is_some_and(|ending| counts[&Some(ending)] > MANY);
        (is_one_of_many, path.parents().count(), *is_dir, !is_hidden(path))
    });
    sorted.into_iter().map(|(path, _)| path).collect()
}

fn is_hidden(path: &BytePath) -> bool {
    path.split_name().1.starts_with(b".")
}

pub struct Lister<'w> {
    root: &'w Path,
    own_directories: OwnDirectories,
    /// A larger file is not stored, and costs the budget no bytes.
    largest_stored: u64,
}

impl<'w> Lister<'w> {
    pub fn new(repo: &'w Repo, largest_stored: u64) -> Result<Self> {
        Ok(Lister { root: repo.root()?, own_directories: repo.own_directories(), largest_stored })
    }

    pub fn is_stored(&self, stat: &FileStat) -> bool {
        stat.is_symlink() || stat.size <= self.largest_stored
    }

    /// A single file always fits.
    pub fn list(&self, path: &BytePath, budget: Budget) -> Listing {
        match FileStat::of_path(&self.root.join(path.as_path())) {
            Ok(found) => self.list_found(path, found, budget),
            Err(_) => Listing { fits: true, ..Listing::default() },
        }
    }

    /// Like [`Lister::list`], for a path that has been looked at.
    pub fn list_found(&self, top: &BytePath, found: FileStat, budget: Budget) -> Listing {
        let (mut listing, mut directories, mut entries) = (Listing::default(), Vec::new(), 0);
        self.note(top.clone(), found, &mut listing, &mut directories);
        while let Some(directory) = directories.pop() {
            let Ok(names) = std::fs::read_dir(self.root.join(directory.as_path())) else {
                listing.passed_over.push(Skipped { path: directory, reason: SkipReason::Unreadable });
                continue;
            };
            for entry in names.flatten() {
                let Ok(stat) = entry.metadata() else { continue };
                let path = directory.join(entry.file_name().as_encoded_bytes());
                self.note(path, (&stat).into(), &mut listing, &mut directories);
                entries += 1;
                if entries > budget.entries || listing.bytes > budget.bytes {
                    return listing;
                }
            }
        }
        Listing { fits: true, ..listing }
    }

    fn note(&self, path: BytePath, stat: FileStat, listing: &mut Listing, directories: &mut Vec<BytePath>) {
        let mode = Mode::of_file(stat.mode);
        let is_refused = !path.is_empty() && !passes_fsck(path.split_name().1, mode.unwrap_or(Mode::Tree));
        if is_refused || self.own_directories.include(&stat) {
            // A worktree's own `.git` goes with it, and holds no work.
            let is_ours = &*path == b".git";
            let is_repository = !is_refused || path.split_name().1 == b".git";
            let reason = if is_repository { SkipReason::Repository } else { SkipReason::UnsafeName };
            listing.passed_over.extend((!is_ours).then_some(Skipped { path, reason }));
        } else if stat.is_dir() {
            directories.push(path);
        } else if mode.is_some() {
            listing.bytes += if self.is_stored(&stat) { stat.size } else { 0 };
            listing.files.push((path, stat));
        }
    }
}

/// Adds the files up to `largest` in these places to `at_risk`, and returns what it left out.
pub fn save_small_files(
    repo: &Repo,
    settings: &Settings,
    paths: &[BytePath],
    largest: u64,
    at_risk: &mut AtRisk,
) -> Result<Vec<Skipped>> {
    let lister = Lister::new(repo, largest)?;
    let budget = Budget::for_one_directory(settings);
    let mut listed: Vec<_> = paths.iter().map(|path| (path, lister.list(path, budget))).collect();
    listed.sort_by_key(|(path, listing)| listing.rank(path));
    let (mut left, mut edits, mut skipped) = (budget.for_all_directories(largest), Vec::new(), Vec::new());
    for (path, listing) in listed {
        if !listing.fits || !left.spend(&listing) {
            skipped.push(Skipped { path: path.clone(), reason: SkipReason::OverBudget });
            continue;
        }
        skipped.extend(listing.passed_over);
        for (path, stat) in listing.files {
            if !lister.is_stored(&stat) {
                skipped.push(Skipped { path, reason: SkipReason::TooLarge });
            } else if let Ok(stored) = store_file(repo, &repo.root()?.join(path.as_path()))? {
                at_risk.private.extend(stored.is_private().then(|| path.clone()));
                edits.push((path, Some(stored.item)));
            } else {
                skipped.push(Skipped { path, reason: SkipReason::Unreadable });
            }
        }
    }
    at_risk.files = repo.edit_tree(at_risk.files, &edits)?;
    at_risk.private.sort();
    skipped.sort();
    Ok(skipped)
}
