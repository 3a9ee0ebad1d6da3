//! Which paths changed, and when each last did.

use std::collections::HashMap;

use crate::base::BytePath;
use crate::engine::snapshot::watcher::{Change, Extent, Token};

/// Past this much memory, looking at everything is about as quick as looking at the list.
const MAX_BYTES: usize = 8 << 20;
const BYTES_PER_ENTRY: usize = 96;

pub struct Journal {
    now: Token,
    /// Earlier tokens cannot be answered.
    remembers_from: u64,
    paths: HashMap<BytePath, (u64, Extent)>,
    bytes: usize,
}

impl Journal {
    pub fn new() -> Journal {
        let now = Token { instance: uuid::Uuid::new_v4().as_u64_pair().0, sequence: 0 };
        Journal { now, remembers_from: 0, paths: HashMap::new(), bytes: 0 }
    }

    /// It stays the same while nothing changes.
    pub fn now(&self) -> Token {
        self.now
    }

    pub fn note(&mut self, path: BytePath, extent: Extent) {
        if path.is_empty() || self.bytes > MAX_BYTES {
            return self.forget();
        }
        self.now.sequence += 1;
        let size = path.len() + BYTES_PER_ENTRY;
        let (sequence, widest) = self.paths.entry(path).or_insert_with(|| {
            self.bytes += size;
            (0, extent)
        });
        (*sequence, *widest) = (self.now.sequence, extent.max(*widest));
    }

    /// Makes every token so far mean "check everything".
    pub fn forget(&mut self) {
        self.now.sequence += 1;
        (self.remembers_from, self.paths, self.bytes) = (self.now.sequence, HashMap::new(), 0);
    }

    pub fn since(&self, token: Token) -> Option<Vec<Change>> {
        let is_known =
            token.instance == self.now.instance && (self.remembers_from..=self.now.sequence).contains(&token.sequence);
        let later = self.paths.iter().filter(|(_, (sequence, _))| *sequence > token.sequence);
        is_known.then(|| later.map(|(path, &(_, extent))| Change { path: path.clone(), extent }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_became_a_file_still_stands_for_what_was_in_it() {
        let mut journal = Journal::new();
        journal.note("earlier".into(), Extent::File);
        let token = journal.now();
        journal.note("a".into(), Extent::Directory);
        journal.note("a".into(), Extent::File);
        assert_eq!(journal.since(token), Some(vec![Change { path: "a".into(), extent: Extent::Directory }]));
        assert_eq!(journal.since(journal.now()), Some(Vec::new()));
    }

    #[test]
    fn foreign_future_and_forgotten_tokens_get_no_list() {
        let mut journal = Journal::new();
        let first = journal.now();
        assert_eq!(journal.since(Journal::new().now()), None);
        assert_eq!(journal.since(Token { sequence: 1, ..first }), None);
        for number in 0..MAX_BYTES / BYTES_PER_ENTRY {
            journal.note(number.to_string().into(), Extent::File);
        }
        assert_eq!(journal.since(first), None);
        assert!(journal.bytes < MAX_BYTES / 2);
    }
}
