//! What the stat cache remembers about one directory.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::Files;
use crate::base::platform::{COARSEST_TICK, FileStat};
use crate::git::{IndexState, Mode, Oid};

/// A hash of everything in `stat` that an edit changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp([u8; 8]);

impl Stamp {
    /// Matches nothing.
    pub const UNSETTLED: Stamp = Stamp([0; 8]);

    /// A file last changed in the clock tick in which the scan `started` could change again and
    /// keep its times, so it gets no stamp.
    pub fn of(stat: &FileStat, started: i64) -> Stamp {
        let recently = started - stat.tick();
        if stat.changed >= recently || (recently..started + COARSEST_TICK).contains(&stat.modified) {
            return Stamp::UNSETTLED;
        }
        let fields = [stat.inode, stat.size, stat.modified as u64, stat.changed as u64, u64::from(stat.mode)];
        Stamp(xxh3_64(fields.map(u64::to_le_bytes).as_flattened()).to_le_bytes())
    }

    pub fn matches(self, other: Stamp) -> bool {
        self == other && self != Stamp::UNSETTLED
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node<'a> {
    /// First, so that it can be read without the entries.
    pub outline: Outline,
    /// While the directory keeps this stamp, it has the same names in it.
    pub stamp: Stamp,
    /// Untracked names are missing from the entries.
    pub is_partial: bool,
    pub ignore: RuleFile,
    pub attributes: RuleFile,
    /// Sorted by name.
    #[serde(borrow)]
    pub entries: Vec<Entry<'a>>,
}

impl Node<'_> {
    /// Whether this is a bare repository, or the git directory of a repository beside it. Restoring an
    /// earlier state of one would delete commits.
    pub fn is_git_directory(&self) -> bool {
        let is_dir = |name: &[u8]| {
            let at = self.entries.binary_search_by(|entry| entry.name.as_ref().cmp(name)).ok()?;
            Some(matches!(self.entries[at].kind, Kind::Directory { .. } | Kind::Ignored { is_dir: true }))
        };
        [&b"HEAD"[..], b"objects", b"refs"].map(is_dir) == [Some(false), Some(true), Some(true)]
    }
}

/// Enough of a directory to reuse it, with everything below, without a visit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub index: IndexState,
    /// A hash of the ignore rules and attributes that come from above.
    pub inherited_rules: u64,
    pub files: Files,
    pub below: Below,
}

/// Totals over a directory's entries, at any depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Below {
    /// The size of the subdirectories' blocks.
    pub bytes: u64,
    pub untracked: usize,
    pub has_ignored: bool,
    /// Something was skipped or left unconverted, or can change unseen, like a submodule's HEAD.
    pub needs_visit: bool,
}

impl Below {
    /// Of a directory's own entries.
    pub fn of(node: &Node<'_>) -> Below {
        let needs_visit = |entry: &Entry<'_>| match entry.kind {
            Kind::File { content, .. } => content.is_none_or(|content| content.form.is_unconverted()),
            Kind::Directory { holds, .. } => !matches!(holds, DirectoryContent::Block(_)),
            Kind::Ignored { .. } | Kind::Shadowed => false,
            Kind::Refused => true,
        };
        Below {
            bytes: 0,
            untracked: node.entries.iter().filter(|entry| entry.is_untracked()).count(),
            has_ignored: node.entries.iter().any(|entry| matches!(entry.kind, Kind::Ignored { .. })),
            needs_visit: node.is_partial || node.entries.iter().any(needs_visit),
        }
    }

    pub fn plus(self, other: Below) -> Below {
        Below {
            bytes: self.bytes + other.bytes,
            untracked: self.untracked + other.untracked,
            has_ignored: self.has_ignored || other.has_ignored,
            needs_visit: self.needs_visit || other.needs_visit,
        }
    }
}

/// A directory's `.gitignore` or `.gitattributes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    /// Its stamp and the hash of its content, if it exists.
    pub own: Option<(Stamp, u64)>,
    /// A hash of all such rules that apply here, the inherited ones too.
    pub in_effect: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry<'a> {
    #[serde(borrow, serialize_with = "as_bytes")]
    pub name: Cow<'a, [u8]>,
    pub is_tracked: bool,
    /// Ignored, and held all the same because its database is. See [`super::companions`].
    pub is_companion: bool,
    /// The index has it in another spelling too. See [`super::respelling`].
    pub has_twin: bool,
    pub kind: Kind,
}

impl Entry<'_> {
    /// Neither tracked nor ignored.
    pub fn is_untracked(&self) -> bool {
        !self.is_tracked && !matches!(self.kind, Kind::Ignored { .. })
    }
}

fn as_bytes<S: Serializer>(name: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(name)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Without content it is still to be read, or was skipped.
    File { stamp: Stamp, mode: Mode, content: Option<Content>, is_private: bool },
    /// An ignored directory is entered only because it has tracked files in it.
    Directory { is_ignored: bool, holds: DirectoryContent },
    /// Not read, and not entered if it is a directory.
    Ignored { is_dir: bool },
    /// There, but git would refuse it, or it cannot be looked at.
    Refused,
    /// Tracked, and the same file on disk as its twin, which holds the content.
    Shadowed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DirectoryContent {
    NotCovered,
    /// The offset of the directory's block in the cache.
    Block(u64),
    /// A submodule or nested repository, and its HEAD.
    Repository(Option<Oid>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub raw: Oid,
    pub form: Form,
}

/// How a file's bytes relate to what `git add` would store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    Same,
    Converted(Oid),
    /// Only an external filter could tell.
    NeedsFilter,
    /// Too large to convert in memory.
    NeedsConversion,
    /// `raw` is what git stores, from which the file's filter gives the bytes back.
    Stored,
}

impl Form {
    pub fn is_unconverted(self) -> bool {
        matches!(self, Form::NeedsFilter | Form::NeedsConversion)
    }
}
