//! Everything that a user can see of a worktree, read without changing any of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug, Write};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Repo;

const OPERATION_FILES: [&str; 9] = [
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// The bit of an index entry's flags that `git add -N` sets.
const INTENT_TO_ADD: u32 = 1 << 29;

#[derive(Clone, PartialEq, Eq)]
pub enum Entry {
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    Symlink(PathBuf),
    /// The `.git` of a nested repository or submodule.
    Repository,
    /// A pipe, socket or device.
    Special,
}

impl Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File { bytes, executable } => {
                let start = bytes[..bytes.len().min(200)].escape_ascii();
                let mode = if *executable { ", executable" } else { "" };
                write!(f, "\"{start}\" ({} bytes{mode})", bytes.len())
            }
            Self::Symlink(target) => write!(f, "link to {target:?}"),
            Self::Repository => f.write_str("repository"),
            Self::Special => f.write_str("special file"),
        }
    }
}

pub type Files = BTreeMap<PathBuf, Entry>;

/// Every file under `root`, ignored ones too, but not its `.git` or empty directories.
pub fn files_under(root: &Path) -> Files {
    let mut files = Files::new();
    for child in fs::read_dir(root).unwrap() {
        let name = child.unwrap().file_name();
        if name != ".git" {
            collect(root, name.into(), &mut files);
        }
    }
    files
}

fn collect(root: &Path, relative: PathBuf, files: &mut Files) {
    let path = root.join(&relative);
    let Ok(metadata) = path.symlink_metadata() else {
        return;
    };
    let entry = if relative.ends_with(".git") {
        Entry::Repository
    } else if metadata.is_dir() {
        for child in fs::read_dir(path).unwrap() {
            collect(root, relative.join(child.unwrap().file_name()), files);
        }
        return;
    } else if metadata.is_symlink() {
        Entry::Symlink(fs::read_link(path).unwrap())
    } else if metadata.is_file() {
        Entry::File { bytes: fs::read(path).unwrap(), executable: metadata.permissions().mode() & 0o100 != 0 }
    } else {
        Entry::Special
    };
    files.insert(relative, entry);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub files: Files,
    /// The lines of `git ls-files -s -v`, with intent-to-add marked.
    pub index: BTreeSet<String>,
    /// Empty before the first commit.
    pub head: String,
    /// Empty when HEAD is detached.
    pub branch: String,
    /// Branches, tags and the stash.
    pub refs: BTreeSet<String>,
    /// The files of a merge, rebase, cherry-pick or revert in progress.
    pub operation: Files,
}

impl State {
    /// One line for each way in which `actual` is not this state.
    pub fn differences(&self, actual: &Self) -> String {
        let mut report = String::new();
        for (expected, actual) in [(&self.files, &actual.files), (&self.operation, &actual.operation)] {
            for path in expected.keys().chain(actual.keys()).collect::<BTreeSet<_>>() {
                let (expected, actual) = (expected.get(path), actual.get(path));
                if expected != actual {
                    writeln!(report, "{path:?}: expected {expected:?}, found {actual:?}").unwrap();
                }
            }
        }
        for (what, expected, actual) in [("index", &self.index, &actual.index), ("refs", &self.refs, &actual.refs)] {
            for line in expected.symmetric_difference(actual) {
                let how = if expected.contains(line) { "missing" } else { "unexpected" };
                writeln!(report, "{what}: {how} {line}").unwrap();
            }
        }
        for (expected, actual) in [(&self.head, &actual.head), (&self.branch, &actual.branch)] {
            if expected != actual {
                writeln!(report, "HEAD: expected {expected:?}, found {actual:?}").unwrap();
            }
        }
        report
    }
}

impl Repo {
    pub fn files(&self) -> Files {
        files_under(&self.root)
    }

    #[track_caller]
    pub fn state(&self) -> State {
        // Without a commit, the second line is missing and git fails.
        let located = self.peek(&["rev-parse", "--absolute-git-dir", "-q", "--verify", "HEAD"]).run();
        let mut lines = located.stdout.lines();
        let git_dir = Path::new(lines.next().expect("not a repository"));
        let mut operation = Files::new();
        for name in OPERATION_FILES {
            collect(git_dir, name.into(), &mut operation);
        }
        let refs = self.peek(&["for-each-ref", "refs/heads", "refs/tags", "refs/stash"]);
        State {
            files: self.files(),
            index: self.index_entries(),
            head: lines.next().unwrap_or_default().into(),
            branch: self.peek(&["symbolic-ref", "-q", "HEAD"]).run().stdout.trim().into(),
            refs: refs.lines().into_iter().collect(),
            operation,
        }
    }

    #[track_caller]
    fn index_entries(&self) -> BTreeSet<String> {
        let mut entries: Vec<String> = Vec::new();
        for line in self.peek(&["ls-files", "-s", "-v", "--debug"]).lines() {
            if !line.starts_with(' ') {
                entries.push(line);
            } else if let Some((_, flags)) = line.split_once("flags: ")
                && u32::from_str_radix(flags, 16).unwrap() & INTENT_TO_ADD != 0
            {
                entries.last_mut().unwrap().push_str(" (intent to add)");
            }
        }
        entries.into_iter().collect()
    }

    /// The index file itself, if there is one.
    pub fn index_bytes(&self) -> Option<Vec<u8>> {
        fs::read(self.git_dir().join("index")).ok()
    }

    #[track_caller]
    pub fn assert_state(&self, expected: &State) {
        let differences = expected.differences(&self.state());
        assert!(differences.is_empty(), "wrong state:\n{differences}");
    }

    /// Compares the files on disk and nothing else.
    #[track_caller]
    pub fn assert_files(&self, expected: &State) {
        let actual = State { files: self.files(), ..expected.clone() };
        let differences = expected.differences(&actual);
        assert!(differences.is_empty(), "wrong files:\n{differences}");
    }

    /// Runs `action` and checks that it changed nothing visible, down to the index's bytes.
    #[track_caller]
    pub fn unchanged_by<T>(&self, action: impl FnOnce() -> T) -> T {
        let (state, index) = (self.state(), self.index_bytes());
        let result = action();
        self.assert_state(&state);
        assert!(index == self.index_bytes(), "the index file was rewritten");
        result
    }
}
