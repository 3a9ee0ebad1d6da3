//! One pattern of a pathspec. gix reads several kinds differently from git, `.` among them.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::ByteSlice;
use gix::glob::wildmatch::Mode;

use super::Folding;
use super::config::is_variable_true;
use crate::base::{BytePath, as_path};

/// The signs that git reserves for the short form of magic, as in `:!name`.
const MAGIC_SIGNS: &[u8] = b"!\"#%&',-/;<=>@^_`~";

pub struct Pattern {
    magic: Magic,
    /// From the worktree's root.
    text: Vec<u8>,
    /// How much of `text` is the directory that it was typed in. That part must match exactly.
    directory_length: usize,
    /// How much of `text` comes before the first wildcard.
    literal_length: usize,
    folding: Folding,
}

#[derive(Default)]
struct Magic {
    top: bool,
    literal: bool,
    glob: bool,
    icase: bool,
    exclude: bool,
    /// Git hands patterns to its children with the directory in front, and says how long that is.
    prefix: Option<usize>,
}

impl Pattern {
    pub fn parse(typed: &[u8], directory: &[u8], root: &Path, folding: Folding) -> Result<Pattern> {
        ensure!(!typed.is_empty(), "it is empty");
        let (magic, rest) = Magic::parse(typed)?;
        let (text, directory_length) = match magic.prefix.or(magic.top.then_some(0)) {
            Some(length) => Some((rest.to_vec(), length.min(rest.len()))),
            None if rest.starts_with(b"/") => below_root(rest, root).map(|text| (text, 0)),
            None => resolve(directory, rest),
        }
        .context("it is outside the worktree")?;
        let wildcard = text[directory_length..].find_byteset(br"*?[\").filter(|_| !magic.literal);
        let literal_length = wildcard.map_or(text.len(), |at| directory_length + at);
        Ok(Pattern { magic, text, directory_length, literal_length, folding })
    }

    pub fn excludes(&self) -> bool {
        self.magic.exclude
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let (text, literal, path) = (&self.text, self.literal_length, &*self.in_own_spelling(path));
        // Even a pattern with wildcards matches the file or directory that is spelled like it.
        let ends_at_name =
            text.last().is_none_or(|&last| last == b'/') || path.get(text.len()).is_none_or(|&next| next == b'/');
        if ends_at_name && self.agrees_up_to(text.len(), path) {
            return true;
        }
        let mut mode = Mode::empty();
        mode.set(Mode::NO_MATCH_SLASH_LITERAL, self.magic.glob);
        mode.set(Mode::IGNORE_CASE, self.magic.icase);
        literal < text.len()
            && self.agrees_up_to(literal, path)
            && gix::glob::wildmatch(text[literal..].into(), path[literal..].into(), mode)
    }

    /// Whether the pattern is this path with a slash after it.
    pub fn names_directory(&self, path: &[u8]) -> bool {
        let path = &*self.in_own_spelling(path);
        self.text.get(path.len()..) == Some(b"/") && self.agrees_up_to(path.len(), path)
    }

    pub fn may_match_below(&self, directory: &[u8]) -> bool {
        let start = [&self.in_own_spelling(directory)[..], b"/"].concat();
        self.agrees_up_to(self.literal_length.min(start.len()), &start)
    }

    /// A name without wildcards means the file that it leads to on disk, however a tree spells that.
    fn in_own_spelling<'p>(&self, path: &'p [u8]) -> Cow<'p, [u8]> {
        if self.folding == Folding::None {
            return path.into();
        }
        let mut own: Vec<&[u8]> = self.text[..self.literal_length].split_str("/").collect();
        own.truncate(own.len() - usize::from(self.literal_length < self.text.len()));
        let choose = |(depth, name): (usize, &'p [u8])| {
            own.get(depth).copied().filter(|own| self.folding.equates(own, name)).unwrap_or(name)
        };
        path.split_str("/").enumerate().map(choose).collect::<Vec<_>>().join(&b'/').into()
    }

    fn agrees_up_to(&self, length: usize, path: &[u8]) -> bool {
        let exact = if self.magic.icase { self.directory_length.min(length) } else { length };
        path.len() >= length
            && path[..exact] == self.text[..exact]
            && path[exact..length].eq_ignore_ascii_case(&self.text[exact..length])
    }
}

impl Magic {
    /// The magic that a pattern or git's options such as `--icase-pathspecs` ask for, and the rest.
    fn parse(typed: &[u8]) -> Result<(Magic, &[u8])> {
        let (mut magic, rest) = match typed {
            _ if is_variable_true("GIT_LITERAL_PATHSPECS") => (Magic { literal: true, ..Magic::default() }, typed),
            [b':', b'(', rest @ ..] => Magic::of_words(rest)?,
            [b':', rest @ ..] => Magic::of_signs(rest)?,
            _ => (Magic::default(), typed),
        };
        magic.glob |= !magic.literal && is_variable_true("GIT_GLOB_PATHSPECS");
        magic.literal |= !magic.glob && is_variable_true("GIT_NOGLOB_PATHSPECS");
        magic.icase |= is_variable_true("GIT_ICASE_PATHSPECS");
        ensure!(!(magic.literal && magic.glob), "it cannot be both literal and a glob");
        Ok((magic, rest))
    }

    fn of_words(text: &[u8]) -> Result<(Magic, &[u8])> {
        let (words, rest) = text.split_once_str(")").context("its magic lacks the closing parenthesis")?;
        let mut magic = Magic::default();
        for word in words.to_str_lossy().split(',') {
            match word.split_once(':').unwrap_or((word, "")) {
                ("prefix", length) => magic.prefix = Some(length.parse().context("its prefix is not a number")?),
                ("attr", _) => bail!("the attr magic is not supported"),
                _ => match word {
                    "" => {}
                    "top" => magic.top = true,
                    "literal" => magic.literal = true,
                    "glob" => magic.glob = true,
                    "icase" => magic.icase = true,
                    "exclude" => magic.exclude = true,
                    _ => bail!("git knows no magic named {}", BytePath::from(word)),
                },
            }
        }
        Ok((magic, rest))
    }

    fn of_signs(text: &[u8]) -> Result<(Magic, &[u8])> {
        let (signs, rest) = text.split_at(text.find_not_byteset(MAGIC_SIGNS).unwrap_or(text.len()));
        let mut magic = Magic::default();
        for sign in signs {
            match sign {
                b'/' => magic.top = true,
                b'!' | b'^' => magic.exclude = true,
                _ => bail!("git knows no magic named {}", char::from(*sign)),
            }
        }
        Ok((magic, rest.strip_prefix(b":").unwrap_or(rest)))
    }
}

/// Joins the two without `.`, `..` and doubled slashes, and says how much is left of `directory`.
/// What can only be a directory ends in a slash. `None` if the path climbs above the top.
fn resolve(directory: &[u8], path: &[u8]) -> Option<(Vec<u8>, usize)> {
    let mut names: Vec<&[u8]> = directory.split_str("/").filter(|name| !name.is_empty()).collect();
    let (mut kept, mut is_directory) = (names.len(), true);
    for name in path.split_str("/") {
        is_directory = matches!(name, b"" | b"." | b"..");
        if name == b".." {
            names.pop()?;
            kept = kept.min(names.len());
        } else if !is_directory {
            names.push(name);
        }
    }
    let mut text = names.join(&b'/');
    text.extend((is_directory && !names.is_empty()).then_some(b'/'));
    Some((text, names[..kept].iter().map(|name| name.len() + 1).sum()))
}

/// What follows the root in an absolute path, which may reach the root through symlinks.
fn below_root(absolute: &[u8], root: &Path) -> Option<Vec<u8>> {
    let path = [b"/", &resolve(b"", absolute)?.0[..]].concat();
    let is_root = |&end: &usize| as_path(&path[..end.max(1)]).canonicalize().is_ok_and(|found| found == root);
    let end = path.find_iter("/").chain([path.len()]).find(is_root)?;
    Some(path.get(end + 1..).unwrap_or_default().to_vec())
}
