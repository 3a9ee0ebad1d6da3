//! Output without what differs from run to run, so that all of it can be compared.

use regex::{Captures, Regex};

use super::Sandbox;

pub struct Placeholders {
    /// What to look for, and what takes its place.
    rules: Vec<(Regex, &'static str)>,
    id: Regex,
    /// The first seven digits of each id that was seen.
    ids: Vec<String>,
}

impl Placeholders {
    pub fn new(sandbox: &Sandbox) -> Self {
        let root = regex::escape(sandbox.root().to_str().unwrap());
        let rules = [
            (&*root, "<tmp>"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}", "<date>"),
            (r"\b\d\d:\d\d:\d\d\b", "<time>"),
            (r"just now|\b\d+ (second|minute)s? ago", "<age>"),
            // A column of ages is as wide as the longest.
            (r"(<age>|ACTIVE)  +", "$1  "),
            // Compression and the file system decide these.
            (r"\b[1-9][\d.]* (bytes|KiB)", "<size>"),
        ];
        Self {
            rules: rules.map(|(pattern, placeholder)| (Regex::new(pattern).unwrap(), placeholder)).into(),
            id: Regex::new(r"\b([0-9a-f]{7})([0-9a-f]{5}|[0-9a-f]{33})?\b").unwrap(),
            ids: Vec::new(),
        }
    }

    /// Ids are numbered as they first appear, so a message that names the wrong one still differs.
    /// `<id-01>` has seven digits, and `<id-01:12>` is the same id with twelve.
    pub fn hide(&mut self, output: &str) -> String {
        let mut output = output.to_owned();
        for (pattern, placeholder) in &self.rules {
            output = pattern.replace_all(&output, *placeholder).into();
        }
        let numbered = |id: &Captures| {
            if !self.ids.iter().any(|seen| *seen == id[1]) {
                self.ids.push(id[1].into());
            }
            let number = self.ids.iter().position(|seen| *seen == id[1]).unwrap() + 1;
            if id.get(2).is_some() { format!("<id-{number:02}:{}>", id[0].len()) } else { format!("<id-{number:02}>") }
        };
        self.id.replace_all(&output, numbered).into()
    }

    /// Puts the real ids into a command.
    pub fn fill(&self, command: &str) -> String {
        (1..)
            .zip(&self.ids)
            .fold(command.into(), |command, (number, id)| command.replace(&format!("<id-{number:02}>"), id))
    }
}
