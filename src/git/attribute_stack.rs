//! The attribute files that apply to a path, in git's order of precedence.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use gix::attrs::Search;
use gix::attrs::search::{MetadataCollection, Outcome};
use gix::glob::pattern::Case;

use super::ATTRIBUTES_FILE;
use crate::base::{BytePath, as_path};

const BUILT_IN: &[u8] = b"[attr]binary -diff -merge -text";

/// The content of the attribute files outside the worktree.
pub struct OuterAttributes {
    pub system: Vec<u8>,
    pub user: Vec<u8>,
    /// `info/attributes`, which overrides all others.
    pub info: Vec<u8>,
}

pub struct AttributeStack {
    names: MetadataCollection,
    /// The built-in, system, user's and top files.
    base: Search,
    by_directory: HashMap<BytePath, Search>,
    info: Search,
    case: Case,
}

impl AttributeStack {
    /// `top` is the content of the file in the worktree's root.
    pub fn new(outer: &OuterAttributes, top: &[u8], case: Case) -> Result<AttributeStack> {
        let (mut names, mut base, mut info) = Default::default();
        for content in [BUILT_IN, &outer.system, &outer.user, top] {
            add(&mut base, b"", content, &mut names)?;
        }
        add(&mut info, b"", &outer.info, &mut names)?;
        Ok(AttributeStack { names, base, by_directory: HashMap::new(), info, case })
    }

    /// Reads the files of the directories above a path, unless they were read before.
    pub fn load(&mut self, path: &BytePath, read: impl Fn(&BytePath) -> Result<Vec<u8>>) -> Result<()> {
        for directory in path.parents() {
            if !self.by_directory.contains_key(directory) {
                let (mut search, content) =
                    (Search::default(), read(&BytePath::from(directory).join(ATTRIBUTES_FILE))?);
                if !content.is_empty() {
                    add(&mut search, directory, &content, &mut self.names)?;
                }
                self.by_directory.insert(directory.into(), search);
            }
        }
        Ok(())
    }

    pub fn select(&self, names: &[&str]) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&self.names, names);
        outcome
    }

    /// Fills in the attributes that `found` selects, for a path that was loaded.
    pub fn look_up(&self, path: &BytePath, found: &mut Outcome) {
        found.initialize(&self.names);
        let nested = path.parents().rev().filter_map(|directory| self.by_directory.get(directory));
        for search in [&self.info].into_iter().chain(nested).chain([&self.base]) {
            if !found.is_done() {
                search.pattern_matching_relative_path(path[..].into(), self.case, Some(false), found);
            }
        }
    }
}

fn add(search: &mut Search, directory: &[u8], content: &[u8], names: &mut MetadataCollection) -> Result<()> {
    let source = Path::new("/").join(as_path(directory)).join(as_path(ATTRIBUTES_FILE));
    let may_define_macros = directory.is_empty();
    Ok(search.add_patterns_buffer(content, source, Some(Path::new("/")), names, may_define_macros)?)
}
