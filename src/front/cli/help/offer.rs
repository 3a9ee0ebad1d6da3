//! What is offered, in each shell's notation: a line that names the [`Source`], then one for each candidate.

use super::line::Line;
use crate::base::{acts_on_terminal, printable};

const DESCRIPTION_LENGTH: usize = 100;

/// Our candidates, or something that the shell lists better by itself.
#[derive(Clone, Copy, Default, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    #[default]
    Words,
    Files,
    Directories,
    Programs,
}

#[derive(Clone)]
pub struct Candidate {
    value: String,
    description: String,
}

#[derive(Default)]
pub struct Offer {
    pub source: Source,
    /// The part of the word before the value, such as `--to=`.
    pub lead: String,
    pub candidates: Vec<Candidate>,
}

impl Candidate {
    pub fn new(value: impl Into<String>, description: Option<impl ToString>) -> Candidate {
        let text = description.map(|text| text.to_string()).unwrap_or_default();
        let description = printable(text.lines().next().unwrap_or_default()).chars().take(DESCRIPTION_LENGTH).collect();
        Candidate { value: value.into(), description }
    }

    pub fn plain(value: impl Into<String>) -> Candidate {
        Candidate { value: value.into(), description: String::new() }
    }

    fn described(&self, value: String, separator: char) -> String {
        if self.description.is_empty() { value } else { format!("{value}{separator}{}", self.description) }
    }
}

impl From<Source> for Offer {
    fn from(source: Source) -> Offer {
        Offer { source, ..Offer::default() }
    }
}

impl Offer {
    /// Leaves out what would not fit on a line, or would act on the terminal.
    pub fn words(candidates: impl IntoIterator<Item = Candidate>) -> Offer {
        let is_plain = |candidate: &Candidate| !candidate.value.contains(acts_on_terminal);
        Offer { candidates: candidates.into_iter().filter(is_plain).collect(), ..Offer::default() }
    }

    /// Bash neither filters nor quotes, and replaces only what follows the last of its word breaks.
    pub fn for_bash(&self, line: &Line, word_breaks: &str) -> String {
        let start = match line.quote {
            Some(_) => self.lead.len(),
            None => line.current.rfind(|c| "=:".contains(c) && word_breaks.contains(c)).map_or(0, |at| at + 1),
        };
        self.lines(|candidate| {
            let word = format!("{}{}", self.lead, candidate.value);
            word.starts_with(&line.current).then(|| word[start..].chars().map(|c| quoted(c, line.quote)).collect())
        })
    }

    pub fn for_zsh(&self) -> String {
        let escaped = |value: &str| value.replace('\\', r"\\").replace(':', r"\:");
        self.lines(|candidate| Some(candidate.described(escaped(&candidate.value), ':')))
    }

    pub fn for_fish(&self) -> String {
        self.lines(|candidate| Some(candidate.described(format!("{}{}", self.lead, candidate.value), '\t')))
    }

    fn lines(&self, line: impl Fn(&Candidate) -> Option<String>) -> String {
        let lines = [self.source.to_string()].into_iter().chain(self.candidates.iter().filter_map(line));
        lines.map(|line| line + "\n").collect()
    }
}

/// One character as bash must find it, inside the quote that is open.
fn quoted(c: char, quote: Option<char>) -> String {
    match (quote, c) {
        (Some('\''), '\'') => r"'\''".to_owned(),
        (Some('"'), '!') => r#""\!""#.to_owned(),
        (Some('"'), '$' | '`' | '"' | '\\') => format!("\\{c}"),
        (None, _) if c.is_ascii() && !c.is_ascii_alphanumeric() && !"-_./=:+,%@".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    }
}
