//! What a command destroyed, and what the product owes for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::edits::MAX_FILE_SIZE;
use super::tally::Kind;
use super::worktree::{File, View, Worktree};

/// A content that is no longer on disk, in the index or in a commit.
pub struct Loss {
    pub path: PathBuf,
    pub blob: String,
    pub kind: Kind,
    pub text: String,
}

pub fn losses(worktree: &Worktree, before: &View, after: &View) -> Vec<Loss> {
    let mut losses = Vec::new();
    for (path, file) in &before.files {
        let kind = match before.tracks(path) {
            true => Kind::Tracked,
            false if file.size > MAX_FILE_SIZE => Kind::Oversized,
            false if before.ignored.contains(path) => Kind::Ignored,
            false => Kind::Untracked,
        };
        losses.push(Loss { path: path.clone(), blob: file.blob.clone(), kind, text: file.text.clone() });
    }
    for entry in &before.index {
        if before.files.get(&entry.path).is_none_or(|file| file.blob != entry.blob) {
            let text = format!("{} at stage {}", entry.blob, entry.stage);
            losses.push(Loss { path: entry.path.clone(), blob: entry.blob.clone(), kind: Kind::Staged, text });
        }
    }
    let on_disk = after.files.values().map(|file| &file.blob);
    let present: BTreeSet<_> = on_disk.chain(after.index.iter().map(|entry| &entry.blob)).collect();
    losses.retain(|loss| !present.contains(&loss.blob));
    if !losses.is_empty() {
        let committed = worktree.committed();
        losses.retain(|loss| !committed.contains(&loss.blob));
    }
    losses
}

/// Whether a line about what was not saved names this path, or a directory above it.
pub fn is_named(stderr: &str, path: &Path) -> bool {
    let lines = stderr.lines().filter(|line| line.trim_start_matches("milestone:").trim().starts_with("not saved"));
    let mut words = lines.flat_map(|line| line.split(' ')).map(|word| word.trim_end_matches([',', ';', ':', '.']));
    words.any(|word| !word.is_empty() && path.starts_with(word.to_ascii_lowercase()))
}

/// Whether a restore from one state to another may leave this path as it is in `actual`.
pub fn is_left_alone(path: &Path, from: &View, to: &View, actual: &View) -> bool {
    // It never deletes an untracked file that is ignored or over the size limit: any program may have made it.
    let is_spared = from.ignored.contains(path)
        || actual.ignored.contains(path)
        || from.files.get(path).is_some_and(|file| file.size > MAX_FILE_SIZE);
    // The patterns of a sparse checkout are no part of a snapshot, so an unedited file may be there or not.
    let is_unedited = |view: &View| {
        let is_staged = |file: &File| view.index.iter().any(|entry| entry.path == path && entry.blob == file.blob);
        view.files.get(path).is_none_or(is_staged)
    };
    let is_sparse = from.sparse.contains(path) || to.sparse.contains(path);
    // A large one keeps its directory, too.
    let is_blocked = |(inner, file): (&PathBuf, &File)| {
        inner != path && inner.starts_with(path) && file.size > MAX_FILE_SIZE && !from.tracks(inner)
    };
    (is_spared && !from.tracks(path) && !to.files.contains_key(path))
        || from.files.iter().any(is_blocked)
        || (is_sparse && is_unedited(actual) && is_unedited(to))
}

/// One line for each way in which `actual` is not `expected`, other than at the excused paths.
pub fn differences(expected: &View, actual: &View, is_excused: impl Fn(&Path) -> bool) -> String {
    let mut report = String::new();
    let describe = |file: Option<&File>| match file {
        Some(File { mode, text, size, .. }) => format!("{mode} {text:?} of {size} bytes"),
        None => "nothing".into(),
    };
    for path in expected.files.keys().chain(actual.files.keys()).collect::<BTreeSet<_>>() {
        let (expected, actual) = (expected.files.get(path), actual.files.get(path));
        if expected != actual && !is_excused(path) {
            writeln!(report, "{path:?}: expected {}, found {}", describe(expected), describe(actual)).unwrap();
        }
    }
    for entry in expected.index.symmetric_difference(&actual.index) {
        let how = if expected.index.contains(entry) { "lacks" } else { "has an unexpected" };
        writeln!(report, "the index {how} {:?} at stage {}", entry.spelling, entry.stage).unwrap();
    }
    if expected.head != actual.head {
        writeln!(report, "HEAD: expected {:?}, found {:?}", expected.head, actual.head).unwrap();
    }
    report
}

/// The files that have been ignored and in place ever since they were written.
#[derive(Default)]
pub struct Secrets {
    blobs: BTreeMap<PathBuf, String>,
    seen: BTreeSet<String>,
}

impl Secrets {
    /// Must see every state of the worktree in which a checkpoint can be taken.
    pub fn follow(&mut self, view: &View) {
        for (path, file) in &view.files {
            // Git's own files, such as an older commit's, do not start like the edits' texts.
            if self.seen.insert(file.blob.clone()) && file.text.starts_with("text") {
                self.blobs.insert(path.clone(), file.blob.clone());
            }
        }
        self.blobs.retain(|path, blob| {
            view.ignored.contains(path) && view.files.get(path).is_some_and(|file| file.blob == *blob)
        });
    }

    /// Takes note of contents that git itself has stored.
    pub fn forget(&mut self, blobs: &BTreeSet<String>) {
        self.seen.extend(blobs.iter().cloned());
        self.blobs.retain(|_, blob| !blobs.contains(blob));
    }

    pub fn assert_kept_out(&mut self, worktree: &Worktree) {
        let stored = worktree.stored(self.blobs.values());
        if !stored.is_empty() {
            self.forget(&worktree.committed());
            let leaked: Vec<_> = self.blobs.iter().filter(|(_, blob)| stored.contains(*blob)).collect();
            assert!(leaked.is_empty(), "ignored files that nothing destroyed are in the object store: {leaked:?}");
        }
    }
}
