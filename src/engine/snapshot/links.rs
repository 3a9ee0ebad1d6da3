//! A snapshot's children: its submodules and nested repositories. Each has a record on its own timeline, to which
//! the snapshot links.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{SkipReason, Skipped, Snapshot, State};
use crate::base::BytePath;
use crate::engine::id::Position;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub path: BytePath,
    #[serde(flatten)]
    pub record: Position,
    /// The same for two records of equal states.
    pub state: String,
    /// `None` if that is the child's `.git`. One inside the parent's git directory is named from there.
    pub git_dir: Option<BytePath>,
}

impl Link {
    /// The same record, for the repository at the place of `other`.
    pub fn moved_to(&self, other: &Link) -> Link {
        Link { path: other.path.clone(), git_dir: other.git_dir.clone(), ..self.clone() }
    }
}

impl State {
    pub fn digest(&self) -> String {
        let State { files, index, head, operation, children } = self;
        let bytes = postcard::to_stdvec(&(files, index, head, operation, children)).unwrap_or_default();
        format!("{:016x}", xxh3_64(&bytes))
    }
}

impl Snapshot {
    /// A link replaces an earlier one with its path.
    pub fn add_links(&mut self, links: impl IntoIterator<Item = Link>) {
        self.children.splice(0..0, links);
        self.children.sort_by(|a, b| a.path.cmp(&b.path));
        self.children.dedup_by(|later, first| later.path == first.path);
        let hash = |link: &Link| xxh3_64(&[&link.path, link.state.as_bytes()].concat());
        self.state.children = self.children.iter().map(hash).fold(0, u64::wrapping_add);
    }

    pub fn drop_links(&mut self) {
        (self.children, self.state.children) = Default::default();
    }

    pub fn link(&self, path: &[u8]) -> Option<&Link> {
        self.children.binary_search_by(|link| link.path[..].cmp(path)).ok().map(|at| &self.children[at])
    }

    /// The child that a path lies in, or is.
    pub fn link_around(&self, path: &BytePath) -> Option<&Link> {
        path.parents().chain([&path[..]]).find_map(|place| self.link(place))
    }

    /// The directories that the scan found to be repositories of their own.
    pub fn repositories(&self) -> impl Iterator<Item = &BytePath> {
        self.skipped.iter().filter(|skipped| skipped.reason == SkipReason::Repository).map(|skipped| &skipped.path)
    }

    /// What is skipped, and is in no child's record either.
    pub fn not_held(&self) -> Vec<Skipped> {
        let is_linked =
            |skipped: &Skipped| skipped.reason == SkipReason::Repository && self.link_around(&skipped.path).is_some();
        self.skipped.iter().filter(|skipped| !is_linked(skipped)).cloned().collect()
    }
}
