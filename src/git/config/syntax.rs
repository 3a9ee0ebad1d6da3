//! Splitting text into config entries. `None` means that git has to do it.

use gix::bstr::ByteSlice;
use gix::config::parse::{EventRef, Events};

use super::{Entry, normalize_key};
use crate::base::BytePath;

pub fn parse_file(content: &[u8]) -> Option<Vec<Entry>> {
    let (mut entries, mut section) = (Vec::<Entry>::new(), Vec::new());
    // A value can go on over several lines.
    let mut raw_value: Option<Vec<u8>> = None;
    for event in Events::from_bytes(content, None).ok()?.iter() {
        match event {
            EventRef::SectionHeader { name, separator, subsection_name } => {
                section = name.to_ascii_lowercase();
                if let Some(subsection) = subsection_name {
                    let is_quoted = separator.is_none_or(|separator| separator != ".");
                    section.push(b'.');
                    section.extend(if is_quoted { subsection.to_vec() } else { subsection.to_ascii_lowercase() });
                }
            }
            EventRef::SectionValueName(name) => {
                let key = BytePath([&section[..], &name.to_ascii_lowercase()].join(&b'.'));
                entries.push(Entry { key, value: None, is_local: false });
            }
            EventRef::KeyValueSeparator => raw_value = Some(Vec::new()),
            EventRef::ValueNotDone(part) => raw_value.as_mut()?.extend_from_slice(part),
            EventRef::Value(part) | EventRef::ValueDone(part) => match raw_value.take() {
                Some(mut raw) => {
                    raw.extend_from_slice(part);
                    entries.last_mut()?.value = Some(gix::config::value::normalize(raw.as_bstr()).as_bytes().into());
                }
                None if part.is_empty() => {}
                None => return None,
            },
            _ => {}
        }
    }
    Some(entries)
}

/// What `git -c` hands down: `'key'='value'`, `'key'=` for no value, or the older `'key=value'`.
pub fn parse_parameters(text: &[u8]) -> Option<Vec<Entry>> {
    let (mut entries, mut rest) = (Vec::new(), text.trim_ascii_start());
    while !rest.is_empty() {
        let word = take_quoted(&mut rest)?;
        let (key, value) = match rest.strip_prefix(b"=") {
            Some(after) => {
                rest = after;
                (&word[..], if rest.starts_with(b"'") { Some(BytePath(take_quoted(&mut rest)?)) } else { None })
            }
            None => word.split_once_str("=").map_or((&word[..], None), |(key, value)| (key, Some(value.into()))),
        };
        entries.push(Entry { key: normalize_key(key), value, is_local: false });
        rest = rest.trim_ascii_start();
    }
    Some(entries)
}

/// A word in single quotes. Git leaves the quotes to escape `'` and `!` with a backslash.
fn take_quoted(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    loop {
        let (part, after) = rest.strip_prefix(b"'")?.split_once_str("'")?;
        word.extend_from_slice(part);
        let [b'\\', escaped, more @ ..] = after else {
            *rest = after;
            return Some(word);
        };
        word.push(*escaped);
        *rest = more;
    }
}
