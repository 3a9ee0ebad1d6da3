//! Finding a name for a milestone among those of another repository.

use std::collections::{HashMap, HashSet};

use super::{Transfer, TransferStatus};
use crate::engine::milestone::{Milestone, slug};
use crate::git::{Folding, Oid};

/// The names in use on the receiving side.
#[derive(Default)]
pub struct Names {
    /// Up to any slash, and the same for all spellings: where refs are files, such names would collide.
    taken: HashSet<Vec<u8>>,
    by_commit: HashMap<Oid, Vec<String>>,
}

impl Names {
    pub fn of(milestones: &[Milestone]) -> Names {
        let mut names = Names::default();
        for milestone in milestones {
            names.add(&milestone.name, milestone.commit);
        }
        names
    }

    pub fn has(&self, commit: Oid) -> bool {
        self.by_commit.contains_key(&commit)
    }

    /// Gives a milestone its name on this side. `is_usable` can rule out more names.
    pub fn place(&mut self, source: &Milestone, is_usable: impl Fn(&str) -> bool) -> Transfer {
        if let Some(names) = self.by_commit.get(&source.commit) {
            let name = names.iter().find(|name| **name == source.name).unwrap_or(&names[0]);
            return Transfer::placed(source, name, TransferStatus::Unchanged);
        }
        let stem = slug(&source.name).unwrap_or_else(|| "milestone".to_owned());
        let marked = format!("{stem}-{}", source.commit.short());
        let (mut name, mut attempt) = (stem, 0);
        while self.taken.contains(&file_name(&name)) || !is_usable(&name) {
            attempt += 1;
            name = if attempt == 1 { marked.clone() } else { format!("{marked}-{attempt}") };
        }
        self.add(&name, source.commit);
        Transfer::placed(source, &name, TransferStatus::New)
    }

    fn add(&mut self, name: &str, commit: Oid) {
        self.taken.insert(file_name(name));
        self.by_commit.entry(commit).or_default().push(name.to_owned());
    }
}

fn file_name(name: &str) -> Vec<u8> {
    Folding::CaseAndForm.key(name.split('/').next().unwrap_or(name).as_bytes()).into_owned()
}
