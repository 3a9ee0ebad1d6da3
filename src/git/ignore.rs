//! Ignore rules, from the disk or from a snapshot.

use std::path::{Path, PathBuf};

use gix::glob::pattern::Case;

use super::{Repo, rule_files};
use crate::base::as_path;
use crate::base::files::config_home;

/// The patterns of one ignore file.
pub struct IgnoreList {
    search: gix::ignore::Search,
    case: Case,
}

impl IgnoreList {
    /// `Some(true)` if a pattern excludes the path, `Some(false)` if one takes it back in.
    pub fn verdict(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        let found = self.search.pattern_matching_relative_path(path.into(), Some(is_dir), self.case)?;
        Some(!found.pattern.is_negative())
    }
}

impl Repo {
    /// Parses the content of an ignore file that stands in `directory`.
    pub fn ignore_list(&self, directory: &[u8], content: &[u8]) -> IgnoreList {
        let mut search = gix::ignore::Search::default();
        let source = Path::new("/").join(as_path(directory)).join(".gitignore");
        // Git drops a carriage return from the last line even if no newline follows.
        let content = [content, b"\n"].concat();
        // Only a source outside the root fails, and this one is built from it.
        let _ = search.add_patterns_buffer(&content, source, Some(Path::new("/")), Default::default());
        IgnoreList { search, case: self.case() }
    }

    /// `core.excludesFile` followed by `info/exclude`, so that a later line wins as in one file.
    pub fn global_ignores(&self) -> Vec<u8> {
        let user_file = self.users_rule_file("core.excludesFile", "git/ignore");
        let files = user_file.into_iter().chain([self.location.common_dir.join("info/exclude")]);
        let mut content = Vec::new();
        for bytes in files.filter_map(|path| rule_files::read_outer(&path)) {
            content.extend_from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
            content.push(b'\n');
        }
        content
    }

    /// The file that `key` names, or else the usual one below the user's config directory.
    pub(super) fn users_rule_file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        let path = self.config_path(key).or_else(|| Some(config_home()?.join(usual)))?;
        Some(self.location.directory_to_run_in().join(path))
    }

    pub(super) fn case(&self) -> Case {
        if self.config_bool("core.ignoreCase") == Some(true) { Case::Fold } else { Case::Sensitive }
    }
}
