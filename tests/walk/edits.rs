//! What a person does to the files between two commands. Each content is written only once.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fastrand::Rng;

use super::shell::quote;

pub const MAX_FILE_SIZE: usize = 1024;
pub const MAX_DIRECTORY_SIZE: usize = 8192;
/// The one ignored directory that is over the budget.
pub const BULKY_DIRECTORY: &str = "node_modules";

/// Versions of `.gitignore`. The first is the committed one.
pub const RULES: &[&str] = &[
    ".env *.log build/ cache/ node_modules/",
    ".env *.log !keep.log build/* !build/out.js cache/ node_modules/",
    "/.env *.log *.txt build/ node_modules/",
    "build/ cache/ node_modules/ docs/",
];

/// Ignored, and tracked in some commits. There `cache` is a file and `old.log` a directory.
pub const CONTESTED: &[&[u8]] =
    &[b".env", b"src/app.log", b"build/out.js", b"docs/data.log", b"src/two\nlines.log", b"cache", b"old.log/kept"];

pub const ODD_NAMES: &[&[u8]] = &[b"with space.txt", b"-dash.txt", b"src/[a]*.txt", b"docs/caf\xe9.txt"];

/// In the way of the contested paths.
const COLLIDING: &[&[u8]] =
    &[b".env", b"src/app.log", b"build/out.js", b"docs/data.log", b"src/two\nlines.log", b"cache/entry", b"old.log"];

/// Ignored, and in no commit.
const IGNORED: &[&[u8]] =
    &[b"keep.log", b"-v.log", b"src/deep/a b.log", b"src/*.log", b"docs/.env", b"build/deep/x.o", b"build/y.o"];

const TRACKED: &[&[u8]] = &[b"a.txt", b"b.txt", b"config", b"src/c.txt", b"src/deep/d.txt", b"docs/e.txt"];
const UNTRACKED: &[&[u8]] = &[b"new.txt", b"later.txt", b"notes/new\nline.md", b"src/new.tmp", b"src/?.md"];

/// Each is a directory where a commit has a file, or the reverse.
const SWAPPED: &[&[u8]] =
    &[b"config/.env", b"config/main", b"b.txt/x.log", b".env/inside", b"src/deep", b"docs", b"build"];

pub fn word(path: &[u8]) -> String {
    quote(Path::new(OsStr::from_bytes(path)))
}

/// The file systems that ignore letter case refuse a name that is not UTF-8.
pub fn storable(path: &[u8], folds: bool) -> Vec<u8> {
    if folds { String::from_utf8_lossy(path).into_owned().into_bytes() } else { path.to_vec() }
}

pub struct Editor {
    rng: Rng,
    /// Whether the file system ignores letter case.
    folds: bool,
    texts: usize,
}

impl Editor {
    pub fn new(rng: Rng, folds: bool) -> Self {
        Self { rng, folds, texts: 0 }
    }

    /// Edits that leave tracked files alone, since many commands refuse to run otherwise.
    pub fn tidy(&mut self) -> Vec<String> {
        let mut edits = Vec::new();
        for path in COLLIDING {
            if self.rng.u8(..5) < 2 {
                let top = path.strip_suffix(b"/entry").unwrap_or(path);
                edits.push(format!("[ -n \"$(git ls-files {})\" ] || {}", word(top), self.put(path, 3)));
            }
        }
        for _ in 0..if self.folds { 2 } else { 0 } {
            let path = self.pick(&[TRACKED, UNTRACKED, COLLIDING, SWAPPED, &[b"src", b"docs"]]);
            edits.push(format!("respell {} {}", word(path), self.any_spelling(path)));
        }
        let path = self.pick(&[IGNORED]);
        edits.push(self.put(path, 4));
        if self.rng.u8(..12) == 0 {
            let (text, size) = (self.text(), MAX_DIRECTORY_SIZE / 9);
            edits.push(format!("for n in 0 1 2 3 4 5 6 7 8 9; do put {BULKY_DIRECTORY}/$n.js {text}-$n {size}; done"));
        }
        edits
    }

    /// Edits of every kind. Rules change first, so that a new file is ignored either always or never.
    pub fn messy(&mut self) -> Vec<String> {
        let mut edits = Vec::new();
        let (text, rules) = (self.text(), RULES[self.rng.usize(..RULES.len())]);
        match self.rng.u8(..16) {
            0 | 1 => edits.push(format!("rules .gitignore '{rules} #{text}'")),
            2 => edits.push(format!("rules src/.gitignore '*.tmp !app.log #{text}'")),
            3 => edits.push("echo '*.md' >>\"$(git rev-parse --git-path info/exclude)\"".into()),
            _ => {}
        }
        edits.extend(self.tidy());
        edits.extend((0..self.rng.u8(2..6)).map(|_| self.any_edit()));
        edits
    }

    /// A path for a command to work on.
    pub fn path(&mut self) -> String {
        word(&storable(self.pick(&[TRACKED, TRACKED, ODD_NAMES]), self.folds))
    }

    pub fn colliding_path(&mut self) -> String {
        word(self.pick(&[COLLIDING]))
    }

    fn any_edit(&mut self) -> String {
        let path = self.pick(&[TRACKED, TRACKED, ODD_NAMES, UNTRACKED, COLLIDING]);
        let name = word(&storable(path, self.folds));
        let add = format!("git --literal-pathspecs add -f --sparse -- {name}");
        match self.rng.u8(..16) {
            0..=5 => self.put(path, 5),
            6 => format!("{}; {add}", self.put(path, 5)),
            7..=9 => format!("{}; {add}; {}", self.put(path, 5), self.put(path, 5)),
            10 => format!("{}; {add}; rm ./{name}", self.put(path, 5)),
            11 => format!("rm -rf ./{name}"),
            12 => format!("link {name} {}", self.text()),
            13 => format!("{}; chmod +x ./{name}", self.put(path, 5)),
            _ => match self.pick(&[SWAPPED]) {
                b"build" if self.rng.bool() => "link build src".into(),
                path => self.put(path, 5),
            },
        }
    }

    /// One write in `odds` is oversized.
    fn put(&mut self, path: &[u8], odds: u8) -> String {
        let padding = if self.rng.u8(..odds) == 0 { format!(" {MAX_FILE_SIZE}") } else { String::new() };
        format!("put {} {}{padding}", self.any_spelling(path), self.text())
    }

    fn any_spelling(&mut self, path: &[u8]) -> String {
        let path = storable(path, self.folds);
        word(&if self.folds && self.rng.bool() { path.to_ascii_uppercase() } else { path })
    }

    fn pick(&mut self, lists: &[&[&'static [u8]]]) -> &'static [u8] {
        let list = lists[self.rng.usize(..lists.len())];
        list[self.rng.usize(..list.len())]
    }

    fn text(&mut self) -> String {
        self.texts += 1;
        format!("text{}", self.texts)
    }
}
