//! A running count of the room that our objects take, so that nobody has to measure it twice.
//!
//! The file's first line has a measurement, and a hash of the names of git's own packs at the time. Each further
//! line has the bytes that one write has added since.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::Repo;
use crate::base::files::files_in;

/// Past this many writes, measure again.
const MAX_WRITES: usize = 10_000;

impl Repo {
    /// The count, if git has not repacked since it began. Otherwise what `measure` finds, which begins a new one.
    pub fn counted_room(&self, measure: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let (content, packs) = (fs::read_to_string(self.usage_path()).unwrap_or_default(), self.packs_mark());
        let numbers = content.strip_prefix(&packs).filter(|numbers| numbers.lines().count() <= MAX_WRITES);
        if let Some(total) = numbers.and_then(|numbers| numbers.lines().map(|line| line.parse::<u64>().ok()).sum()) {
            return Ok(total);
        }
        let room = measure()?;
        if room > 0 {
            // A read-only repository goes without the count.
            let line = format!("{packs}{room}\n");
            let _ = self.scratch().and_then(|scratch| scratch.replace(&self.usage_path(), line.as_bytes(), false));
        }
        Ok(room)
    }

    /// For whoever deletes or repacks.
    pub fn drop_count_of_room(&self) {
        let _ = fs::remove_file(self.usage_path());
    }

    pub(super) fn count_stored(&self, bytes: u64) {
        if let Ok(mut file) = File::options().append(true).open(self.usage_path()) {
            let _ = file.write_all(format!("{bytes}\n").as_bytes());
        }
    }

    fn packs_mark(&self) -> String {
        let new: Vec<_> = self.new_packs().map(|pack| pack.file("pack")).collect();
        let packs =
            files_in(self.pack_directory()).filter(|path| path.extension().is_some_and(|ending| ending == "pack"));
        let hashes = packs.filter(|path| !new.contains(path)).map(|path| xxh3_64(path.as_os_str().as_encoded_bytes()));
        format!("1 {:016x} ", hashes.fold(0, u64::wrapping_add))
    }

    fn usage_path(&self) -> PathBuf {
        self.location.shared_state_dir().join("usage")
    }
}
