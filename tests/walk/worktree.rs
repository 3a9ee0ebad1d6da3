//! Looking at one worktree with stock git, without calling the guard. A content is known by its blob id.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gix::hash::Kind as Hash;

use crate::support::{Cmd, Repo, Sandbox};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub blob: String,
    pub mode: &'static str,
    pub size: usize,
    /// The start of the content, for messages.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    pub path: PathBuf,
    /// The path as git has it.
    pub spelling: PathBuf,
    pub stage: String,
    pub blob: String,
}

/// Where the file system ignores letter case, every path is in lower case.
#[derive(Clone, Default)]
pub struct View {
    pub files: BTreeMap<PathBuf, File>,
    pub ignored: BTreeSet<PathBuf>,
    pub index: BTreeSet<IndexEntry>,
    /// The paths that a sparse checkout leaves out.
    pub sparse: BTreeSet<PathBuf>,
    /// HEAD's commit and its branch.
    pub head: Vec<String>,
    /// The commit of each branch.
    pub tips: Vec<String>,
}

impl View {
    pub fn tracks(&self, path: &Path) -> bool {
        self.index.iter().any(|entry| entry.path == path)
    }
}

pub struct Worktree {
    /// Relative to the sandbox.
    pub directory: &'static str,
    repo: Repo,
    /// What lies in the root and is not this worktree's content, such as a git directory or a submodule.
    foreign: &'static [&'static str],
    hash: Hash,
    folds: bool,
}

impl Worktree {
    pub fn new(sandbox: &Sandbox, directory: &'static str, foreign: &'static [&'static str], hash: Hash) -> Self {
        Self { directory, repo: sandbox.dir(directory), foreign, hash, folds: sandbox.folds() }
    }

    pub fn is_home(&self) -> bool {
        self.repo.root == self.repo.sandbox.home()
    }

    pub fn stop_watcher(&self) {
        self.repo.milestone(&["watch", "stop"]).run();
    }

    fn peek(&self, arguments: &[&str]) -> Cmd {
        let location: &[&str] = if self.is_home() { &["--git-dir=.dotfiles", "--work-tree=."] } else { &[] };
        self.repo.peek(location).args(arguments)
    }

    fn key(&self, path: &Path) -> PathBuf {
        if self.folds { path.as_os_str().to_ascii_lowercase().into() } else { path.into() }
    }

    pub fn view(&self) -> View {
        let mut view = View::default();
        self.read_directory(Path::new(""), &mut view.files);
        let ignored = self.peek(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).ok().bytes;
        view.ignored = ignored.split(|&byte| byte == 0).map(|path| self.key(&path_of(path))).collect();
        for ([tag, mode, blob, stage], spelling) in listing(self.peek(&["ls-files", "-zt", "--stage"])) {
            let path = self.key(&spelling);
            view.sparse.extend((tag == "S").then(|| path.clone()));
            if mode != "160000" {
                view.index.insert(IndexEntry { path, spelling, stage, blob });
            }
        }
        view.tips = self.peek(&["rev-parse", "--branches", "HEAD", "--symbolic-full-name", "HEAD"]).lines();
        view.head = view.tips.split_off(view.tips.len() - 2);
        view
    }

    fn read_directory(&self, directory: &Path, files: &mut BTreeMap<PathBuf, File>) {
        for entry in fs::read_dir(self.repo.path(directory)).unwrap().map(Result::unwrap) {
            let path = directory.join(entry.file_name());
            if path.ends_with(".git") || self.foreign.iter().any(|name| path == Path::new(name)) {
                continue;
            }
            match entry.file_type().unwrap().is_dir() {
                true => self.read_directory(&path, files),
                false => drop(files.insert(self.key(&path), self.read_file(&entry.path()))),
            }
        }
    }

    fn read_file(&self, path: &Path) -> File {
        let (mode, bytes) = match fs::read_link(path) {
            Ok(target) => ("symlink", target.as_os_str().as_bytes().to_vec()),
            Err(_) => {
                let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
                (if is_executable { "executable" } else { "file" }, fs::read(path).unwrap())
            }
        };
        let blob = gix::objs::compute_hash(self.hash, gix::objs::Kind::Blob, &bytes).unwrap().to_string();
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(40)]).trim_end().into();
        File { blob, mode, size: bytes.len(), text }
    }

    /// Every object that a branch, HEAD or a stash entry reaches.
    pub fn committed(&self) -> BTreeSet<String> {
        let stash = self.peek(&["rev-list", "--walk-reflogs", "refs/stash", "--"]).run().stdout;
        // A `git stash` that fails leaves its commits behind.
        let lost = self.peek(&["fsck", "--connectivity-only"]).run().stdout;
        let lost = lost.lines().filter_map(|line| line.strip_prefix("dangling commit "));
        let list = self.peek(&["rev-list", "--objects", "--no-object-names", "--branches", "HEAD", "--stdin"]);
        list.stdin(lost.fold(stash, |tips, commit| tips + commit + "\n")).lines().into_iter().collect()
    }

    pub fn paths_in(&self, commit: &str) -> Vec<PathBuf> {
        listing::<3>(self.peek(&["ls-tree", "-rz", commit])).into_iter().map(|(_, path)| self.key(&path)).collect()
    }

    /// Those of these objects that are in the object store.
    pub fn stored<'a>(&self, objects: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
        let request: String = objects.map(|id| format!("{id}\n")).collect();
        let answers = self.peek(&["cat-file", "--batch-check=%(objectname)"]).stdin(request).lines();
        answers.into_iter().filter(|line| !line.ends_with("missing")).collect()
    }

    /// Each path and content that some record holds, read as docs/format.md describes.
    pub fn recorded(&self) -> BTreeSet<(PathBuf, String)> {
        let (mut found, mut metadata) = (BTreeSet::new(), String::new());
        for ([_, _, blob], path) in listing(self.peek(&["ls-tree", "-rz", "refs/milestones-timeline"])) {
            let mut inside_record = path.iter().skip(4);
            match inside_record.next().and_then(OsStr::to_str) {
                Some("meta.toml") => metadata += &format!("{blob}\n"),
                Some("files" | "disk" | "extra" | "index" | "index-base" | "index-ours" | "index-theirs") => {
                    found.insert((self.key(&inside_record.collect::<PathBuf>()), blob));
                }
                _ => {}
            }
        }
        let held = self.peek(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).text() + "/milestones/held";
        let texts = self.peek(&["cat-file", "--batch=%(objecttype) starts"]).stdin(metadata).text();
        for text in texts.split("blob starts\n") {
            let meta: toml::Table = text.parse().unwrap();
            let files = meta.get("stakes").and_then(|stakes| stakes.get("held")?.as_array());
            for file in files.into_iter().flatten() {
                let [path, name] = ["path", "name"].map(|key| file[key].as_str().unwrap());
                let path: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
                let kept = Path::new(&held).join(name);
                found.extend(kept.exists().then(|| (self.key(&path_of(&path)), self.read_file(&kept).blob)));
            }
        }
        found
    }

    pub fn assert_sound(&self) {
        let fsck = || self.peek(&["fsck", "--strict", "--no-dangling"]).run();
        // Fsck takes an object that the watcher writes meanwhile for a missing one. Damage stays.
        let is_sound = (0..3).map(|_| fsck()).any(|output| output.status.success() && output.both().is_empty());
        assert!(is_sound, "git fsck complains in {}\n{}", self.directory, fsck());
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Parses the `-z` output of `ls-tree` or `ls-files --stage`: some fields, a tab and a path.
fn listing<const FIELDS: usize>(command: Cmd) -> Vec<([String; FIELDS], PathBuf)> {
    let parse = |line: &[u8]| {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        let fields: Vec<String> = String::from_utf8_lossy(&line[..tab]).split(' ').map(String::from).collect();
        Some((fields.try_into().unwrap(), path_of(&line[tab + 1..])))
    };
    command.ok().bytes.split(|&byte| byte == 0).filter_map(parse).collect()
}
