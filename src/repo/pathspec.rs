//! Git's pathspecs.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::error::Fault;
use crate::text::Text;

/// Pathspecs as they were typed, with the directory that they were typed in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathPatterns {
    pub directory: Text,
    pub patterns: Vec<Text>,
}

impl PathPatterns {
    /// Patterns relative to the current directory.
    pub fn typed(repo: &Repo, patterns: &[OsString]) -> Result<PathPatterns> {
        if patterns.is_empty() {
            return Ok(PathPatterns::default());
        }
        let here = std::env::current_dir()?;
        Ok(PathPatterns {
            directory: here.strip_prefix(repo.root()?).map(Text::from).unwrap_or_default(),
            patterns: patterns.iter().map(|pattern| pattern.as_bytes().into()).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }
}

/// The default matches every path.
#[derive(Default)]
pub struct Pathspec(Option<RefCell<gix::pathspec::Search>>);

impl Pathspec {
    pub fn all() -> Pathspec {
        Pathspec(None)
    }

    pub fn new(repo: &Repo, typed: &PathPatterns) -> Result<Pathspec> {
        if typed.is_empty() {
            return Ok(Pathspec::all());
        }
        let refuse = |why: &dyn std::fmt::Display| {
            Fault::Request.problem(
                format!("cannot use the path {}: {why}", crate::text::some_of(&typed.patterns)),
                "give paths inside this worktree, relative to the current directory",
            )
        };
        let defaults = repo.gix().pathspec_defaults_inherit_ignore_case(false)?;
        let mut patterns = Vec::new();
        for text in &typed.patterns {
            let pattern = gix::pathspec::parse(text, defaults).map_err(|error| refuse(&error))?;
            if !pattern.attributes.is_empty() {
                return Err(refuse(&"the attr magic is not supported"));
            }
            patterns.push(pattern);
        }
        let search = gix::pathspec::Search::from_specs(patterns, Some(typed.directory.as_path()), repo.root()?)
            .map_err(|error| refuse(&error))?;
        Ok(Pathspec(Some(RefCell::new(search))))
    }

    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|search| {
            let mut search = search.borrow_mut();
            let found = search.pattern_matching_relative_path(path.into(), Some(false), &mut |_, _, _, _| false);
            found.is_some_and(|found| !found.is_excluded())
        })
    }

    pub fn may_match_below(&self, directory: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|search| search.borrow().can_match_relative_path(directory.into(), Some(true)))
    }
}
