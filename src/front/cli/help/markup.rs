//! The little of Markdown that the man pages' prose uses, as roff.
//!
//! Blocks are separated by a blank line. A block is an indented example, a term followed by a line
//! that starts with `: `, or a paragraph.

use roff::{Inline, Roff, bold, italic, roman};

/// The text before the first heading of this level, and each heading with its text.
pub fn sections<'a>(text: &'a str, marker: &str) -> (&'a str, Vec<(&'a str, &'a str)>) {
    let separator = format!("\n{marker} ");
    let mut parts = text.split(&separator);
    let opening = parts.next().unwrap_or_default();
    (opening, parts.map(|part| part.split_once('\n').unwrap_or((part, ""))).collect())
}

pub fn blocks(roff: &mut Roff, text: &str) {
    for block in text.split("\n\n").map(|block| block.trim_matches('\n')).filter(|block| !block.is_empty()) {
        if block.starts_with("    ") {
            example(roff, block.lines().map(|line| line.strip_prefix("    ").unwrap_or(line)));
        } else if let Some((term, meaning)) = block.split_once("\n: ") {
            roff.control("TP", ["4"]).text(inline(term)).text(inline(meaning));
        } else {
            roff.control("PP", []).text(inline(block));
        }
    }
}

pub fn example<'a>(roff: &mut Roff, lines: impl Iterator<Item = &'a str>) {
    roff.control("PP", []).control("RS", ["4"]).control("EX", []);
    lines.for_each(|line| _ = roff.text([roman(line)]));
    roff.control("EE", []).control("RE", []);
}

/// Running text, with what stands in backticks set as [`code`].
pub fn inline(text: &str) -> Vec<Inline> {
    let parts = text.split('`').map(|part| part.replace("\n  ", "\n"));
    parts.enumerate().flat_map(|(at, part)| if at % 2 == 1 { code(&part) } else { vec![roman(part)] }).collect()
}

/// Bold for what is typed as it stands, and italic for each `<placeholder>`.
pub fn code(text: &str) -> Vec<Inline> {
    let mut parts = Vec::new();
    for piece in text.split_inclusive('>') {
        let (typed, placeholder) =
            piece.split_at(piece.find('<').filter(|_| piece.ends_with('>')).unwrap_or(piece.len()));
        parts.extend((!typed.is_empty()).then(|| bold(typed)));
        parts.extend((!placeholder.is_empty()).then(|| italic(placeholder)));
    }
    parts
}
