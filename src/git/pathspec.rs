//! Git's pathspecs.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::path_pattern::Pattern;
use super::{Repo, precomposed};
use crate::base::{BytePath, Fault};

/// Pathspecs as they were typed, with the directory that they were typed in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathPatterns {
    pub directory: BytePath,
    pub patterns: Vec<BytePath>,
}

impl PathPatterns {
    /// Patterns relative to the current directory.
    pub fn typed(repo: &Repo, patterns: &[OsString]) -> Result<PathPatterns> {
        if patterns.is_empty() {
            return Ok(PathPatterns::default());
        }
        let here = std::env::current_dir()?;
        Ok(PathPatterns {
            directory: here.strip_prefix(repo.root()?).map(BytePath::from).unwrap_or_default(),
            patterns: patterns.iter().map(|pattern| pattern.as_bytes().into()).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }
}

/// The default matches every path.
#[derive(Clone, Default)]
pub struct Pathspec {
    patterns: Arc<[Pattern]>,
    /// Where the paths that it is asked about start from.
    start: BytePath,
}

impl Pathspec {
    pub fn all() -> Pathspec {
        Pathspec::default()
    }

    pub fn new(repo: &Repo, typed: &PathPatterns) -> Result<Pathspec> {
        let parse = |text: &BytePath| {
            let [pattern, directory] = [text, &typed.directory]
                .map(|text| if repo.precomposes() { precomposed(text) } else { text[..].into() });
            Pattern::parse(&pattern, &directory, repo.root()?, repo.folding()).map_err(|why| {
                Fault::Invalid.error(
                    format!("cannot use the path {text}: {why}"),
                    "give a path or a pathspec inside this worktree",
                )
            })
        };
        let patterns = typed.patterns.iter().map(parse).collect::<Result<_>>()?;
        Ok(Pathspec { patterns, start: BytePath::default() })
    }

    /// The same for the paths of a repository in this directory. `None` if it matches none of them.
    pub fn inside(&self, directory: &[u8]) -> Option<Pathspec> {
        let whole = self.whole_path(directory);
        let has_exception = self.patterns.iter().any(|pattern| pattern.excludes() && pattern.may_match_below(&whole));
        if self.matches_directory(directory) && !has_exception {
            return Some(Pathspec::all());
        }
        let start = BytePath::from(&whole[..]);
        self.may_match_below(directory).then(|| Pathspec { patterns: Arc::clone(&self.patterns), start })
    }

    /// Whether no pattern was given.
    pub fn is_all(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let path = self.whole_path(path);
        self.selects(|pattern| pattern.matches(&path))
    }

    /// For a directory that is handled as a whole, such as a submodule. `name/` matches it too.
    pub fn matches_directory(&self, path: &[u8]) -> bool {
        let path = self.whole_path(path);
        self.selects(|pattern| pattern.matches(&path) || pattern.names_directory(&path))
    }

    pub fn may_match_below(&self, directory: &[u8]) -> bool {
        let directory = self.whole_path(directory);
        self.includes(|pattern| pattern.may_match_below(&directory))
    }

    fn whole_path<'p>(&self, path: &'p [u8]) -> Cow<'p, [u8]> {
        if self.start.is_empty() { path.into() } else { self.start.join(path).0.into() }
    }

    fn selects(&self, is_match: impl Fn(&Pattern) -> bool) -> bool {
        self.includes(&is_match) && !self.patterns.iter().any(|pattern| pattern.excludes() && is_match(pattern))
    }

    /// As in `git restore`, exclusions alone start from the whole worktree.
    fn includes(&self, is_match: impl Fn(&Pattern) -> bool) -> bool {
        let mut inclusions = self.patterns.iter().filter(|pattern| !pattern.excludes()).peekable();
        inclusions.peek().is_none() || inclusions.any(is_match)
    }
}
