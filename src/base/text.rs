//! Paths and ref names as bytes, and other people's text made safe to show.

use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::io::Read;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use chrono::{DateTime, FixedOffset, Local};
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use percent_encoding::{percent_decode_str, percent_encode_byte};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path inside a worktree or a ref name. It need not be UTF-8.
///
/// Displaying it escapes whatever a terminal would act on. It is stored as a string in which `%`
/// and bytes that are not UTF-8 are written as `%XX`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BytePath(pub Vec<u8>);

impl BytePath {
    pub fn as_path(&self) -> &Path {
        as_path(self)
    }

    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }

    pub fn join(&self, name: &[u8]) -> BytePath {
        let slash: &[u8] = if self.is_empty() || name.is_empty() { b"" } else { b"/" };
        BytePath([self, slash, name].concat())
    }

    /// The directory part, empty at the top, and the last component.
    pub fn split_name(&self) -> (&[u8], &[u8]) {
        match self.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&self[..slash], &self[slash + 1..]),
            None => (&[], self),
        }
    }

    /// The directories above this path, outermost first, without the top.
    pub fn parents(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        (0..self.len()).filter(|&at| self[at] == b'/').map(|at| &self[..at])
    }

    /// Whether this is `directory` or lies below it. Everything lies below the empty path.
    pub fn is_within(&self, directory: &[u8]) -> bool {
        directory.is_empty()
            || self.strip_prefix(directory).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
    }

    /// A ref's name without `refs/heads/`.
    pub fn short_ref(&self) -> BytePath {
        self.strip_prefix(b"refs/heads/").unwrap_or(self).into()
    }

    /// With bytes that are not UTF-8, and the ASCII characters that `is_special` picks, written as `%XX`.
    pub fn percent_encoded(&self, is_special: impl Fn(char) -> bool) -> String {
        let mut encoded = String::new();
        for chunk in self.utf8_chunks() {
            for c in chunk.valid().chars() {
                if is_special(c) { encoded.push_str(percent_encode_byte(c as u8)) } else { encoded.push(c) }
            }
            encoded.extend(chunk.invalid().iter().map(|&byte| percent_encode_byte(byte)));
        }
        encoded
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A path as it is shown in a message.
pub fn shown(path: &Path) -> BytePath {
    path.into()
}

impl Deref for BytePath {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for BytePath {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl AsRef<OsStr> for BytePath {
    fn as_ref(&self) -> &OsStr {
        OsStr::from_bytes(self)
    }
}

impl From<&[u8]> for BytePath {
    fn from(bytes: &[u8]) -> Self {
        BytePath(bytes.to_vec())
    }
}

impl From<&str> for BytePath {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for BytePath {
    fn from(text: String) -> Self {
        BytePath(text.into_bytes())
    }
}

impl From<&Path> for BytePath {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl fmt::Display for BytePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::new();
        for chunk in self.utf8_chunks() {
            shown.push_str(&printable(chunk.valid()));
            for byte in chunk.invalid() {
                write!(shown, "\\x{byte:02x}")?;
            }
        }
        f.pad(&shown)
    }
}

impl fmt::Debug for BytePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

impl Serialize for BytePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.percent_encoded(|c| c == '%'))
    }
}

impl<'de> Deserialize<'de> for BytePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let escaped = String::deserialize(deserializer)?;
        Ok(BytePath(percent_decode_str(&escaped).collect()))
    }
}

/// Control characters and direction overrides.
pub fn acts_on_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line with control characters and direction overrides spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_on_terminal) {
        return text.into();
    }
    text.chars().map(|c| if acts_on_terminal(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The text of a file that a person saved: UTF-8 or UTF-16, with any line endings.
pub fn decode_typed(bytes: &[u8]) -> String {
    let (text, ..) = UTF_8.decode(bytes);
    text.trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}

/// A stream of UTF-8 or UTF-16, as UTF-8 without a BOM. Invalid UTF-8 passes through, for the parser to refuse.
pub fn decode_stream(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "8 seconds ago".
pub fn ago(time: DateTime<FixedOffset>) -> String {
    let seconds = Local::now().signed_duration_since(time).num_seconds().max(0) as usize;
    let units = [
        ("year", 365 * 86_400),
        ("month", 30 * 86_400),
        ("day", 86_400),
        ("hour", 3600),
        ("minute", 60),
        ("second", 1),
    ];
    let found = units.into_iter().find(|(_, length)| seconds >= *length);
    found.map_or_else(|| "just now".to_owned(), |(unit, length)| format!("{} ago", count(seconds / length, unit)))
}

/// A size such as "1.5 MiB".
pub fn size(bytes: u64) -> String {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1u64 << 10)];
    match units.into_iter().find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit as f64).replace(".0 ", " "),
        None => count(bytes as usize, "byte"),
    }
}

/// The first few items, then how many more there are.
pub fn some_of<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A path as one word of a shell command that is shown to the user.
pub fn shell_word(path: &std::path::Path) -> String {
    printable(&shell_words::quote(&path.to_string_lossy())).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_storage() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text =
                BytePath((0..random.usize(..8)).map(|_| *random.choice(b"%25aF\xff\xc3\xa9\n\0").unwrap()).collect());
            let stored = serde_json::to_string(&text).unwrap();
            assert_eq!(serde_json::from_str::<BytePath>(&stored).unwrap(), text);
        }
    }

    #[test]
    fn text_reads_the_same_in_each_encoding() {
        let marked = "\u{feff}é\r\n\r\n🦀";
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for saved in [marked[3..].into(), marked.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(decode_typed(&saved), "é\n\n🦀");
            assert_eq!(std::io::read_to_string(decode_stream(&saved[..])).unwrap(), marked[3..]);
        }
    }

    #[test]
    fn a_stream_keeps_invalid_bytes() {
        let mut read = Vec::new();
        decode_stream(&b"\xef\xbb\xbfcaf\xe9"[..]).read_to_end(&mut read).unwrap();
        assert_eq!(read, b"caf\xe9");
    }

    #[test]
    fn display_never_reaches_the_terminal_as_a_command() {
        assert_eq!(BytePath(b"a\x1b[2J\n\xff".to_vec()).to_string(), "a\\u{1b}[2J\\n\\xff");
    }
}
