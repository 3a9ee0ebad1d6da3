//! `include` and `includeIf`. The conditions that every supported git knows are decided here, so that
//! they cost no process. `None` means that git has to decide.

use std::path::Path;

use gix::bstr::ByteSlice;
use gix::glob::wildmatch::Mode;

use super::sources::{Source, read_file};
use super::{Entry, expand_path};
use crate::base::BytePath;
use crate::git::Location;

/// Git gives up at this depth, and says why.
const MAX_DEPTH: usize = 10;

pub struct Includes<'a> {
    location: Option<&'a Location>,
    remote_urls: Vec<BytePath>,
    has_url_condition: bool,
    entries: Vec<Entry>,
}

impl Includes<'_> {
    /// All entries, with those of each included file after the line that includes it.
    pub fn expand_all(location: Option<&Location>, sources: &[Source]) -> Option<Vec<Entry>> {
        let pass = |remote_urls| {
            let mut includes = Includes { location, remote_urls, has_url_condition: false, entries: Vec::new() };
            for (file, entries) in sources {
                includes.expand(file.as_deref(), entries.clone(), 0)?;
            }
            Some(includes)
        };
        let first = pass(Vec::new())?;
        if !first.has_url_condition {
            return Some(first.entries);
        }
        // Such a condition also sees the remotes that are set after it.
        let is_url = |entry: &Entry| entry.name_and_field("remote").is_some_and(|(_, field)| field == b"url");
        Some(pass(first.entries.into_iter().filter(is_url).filter_map(|entry| entry.value).collect())?.entries)
    }

    fn expand(&mut self, file: Option<&Path>, entries: Vec<Entry>, depth: usize) -> Option<()> {
        for entry in entries {
            let is_included = match entry.name_and_field("includeif") {
                Some((condition, b"path")) => self.holds(condition)?,
                _ => &*entry.key == b"include.path",
            };
            if !is_included {
                self.entries.push(entry);
                continue;
            }
            let path = expand_path(entry.value.as_ref()?).filter(|_| depth < MAX_DEPTH)?;
            let path = if path.is_absolute() { path } else { file?.parent()?.join(path) };
            let mut included = read_file(&path)?;
            included.iter_mut().for_each(|inner| inner.is_local = entry.is_local);
            self.entries.push(entry);
            self.expand(Some(&path), included, depth + 1)?;
        }
        Some(())
    }

    fn holds(&mut self, condition: &[u8]) -> Option<bool> {
        if let Some(pattern) = condition.strip_prefix(b"hasconfig:remote.*.url:") {
            self.has_url_condition = true;
            return Some(self.remote_urls.iter().any(|url| is_match(pattern, url, Mode::empty())));
        }
        let Some(location) = self.location else { return Some(false) };
        match condition.split_once_str(":")? {
            (b"gitdir", pattern) => is_git_dir(location, pattern, Mode::empty()),
            (b"gitdir/i", pattern) => is_git_dir(location, pattern, Mode::IGNORE_CASE),
            (b"onbranch", pattern) => is_on_branch(location, pattern),
            _ => None,
        }
    }
}

fn is_git_dir(location: &Location, pattern: &[u8], mode: Mode) -> Option<bool> {
    let pattern = match pattern {
        [b'/', ..] => pattern.to_vec(),
        [b'~', b'/', ..] => [&BytePath::from(&*expand_path(b"~")?.canonicalize().ok()?), &pattern[1..]].concat(),
        [b'~' | b'%', ..] | [b'.', b'/', ..] => return None,
        _ => [b"**/", pattern].concat(),
    };
    let pattern = with_everything_below(&pattern);
    let spellings = [&*location.git_dir, &location.git_dir_as_typed()].map(BytePath::from);
    Some(spellings.iter().any(|git_dir| is_match(&pattern, git_dir, mode)))
}

fn is_on_branch(location: &Location, pattern: &[u8]) -> Option<bool> {
    let head = std::fs::read(location.git_dir.join("HEAD")).ok()?;
    let Some(target) = head.trim_ascii_end().strip_prefix(b"ref: ") else {
        return crate::git::Oid::parse(head.trim_ascii_end())
            .filter(|_| !location.git_dir.join("HEAD").is_symlink())
            .map(|_| false);
    };
    // Where refs are not files, HEAD names this branch as a placeholder.
    let branch = target.strip_prefix(b"refs/heads/").filter(|branch| *branch != b".invalid")?;
    let stored = std::fs::read(location.common_dir.join(crate::base::as_path(target))).unwrap_or_default();
    let is_alias = stored.starts_with(b"ref:");
    (!is_alias).then(|| is_match(&with_everything_below(pattern), branch, Mode::empty()))
}

fn with_everything_below(pattern: &[u8]) -> Vec<u8> {
    [pattern, if pattern.ends_with(b"/") { b"**" } else { b"" }].concat()
}

fn is_match(pattern: &[u8], text: &[u8], mode: Mode) -> bool {
    gix::glob::wildmatch(pattern.into(), text.into(), mode | Mode::NO_MATCH_SLASH_LITERAL)
}
