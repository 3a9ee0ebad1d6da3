//! Sentences for the user in which our own commands and options stay data. Each front end spells those
//! its own way: an option is `--force` on the command line and a field in the API.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Words(String),
    /// An option's long name, with its value if it has one: `force`, `from main`.
    Option(&'static str),
    /// What follows `git`: `milestone log`.
    Command(String),
}

pub fn words(text: impl Into<String>) -> Message {
    Message::default().words(text)
}

impl Message {
    pub fn words(self, text: impl Into<String>) -> Message {
        self.with(Part::Words(text.into()))
    }

    /// A front end that lacks the option leaves it out, along with the words that lead up to it.
    pub fn option(self, name: &'static str) -> Message {
        self.with(Part::Option(name))
    }

    pub fn command(self, line: impl Into<String>) -> Message {
        self.with(Part::Command(line.into()))
    }

    /// With commands and options as they are typed in a shell.
    pub fn as_typed(&self) -> String {
        let typed = |part: &Part| match part {
            Part::Words(words) => words.clone(),
            Part::Option(name) => format!("--{name}"),
            Part::Command(line) => format!("git {line}"),
        };
        self.0.iter().map(typed).collect()
    }

    fn with(mut self, part: Part) -> Message {
        self.0.push(part);
        self
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Message {
        words(text)
    }
}
