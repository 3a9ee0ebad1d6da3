//! The command line up to the cursor. It is split as a shell would, and nothing in it is run.

use std::path::PathBuf;

use crate::git::{Git, Location, Repo};

/// Stands for the cursor, so that an empty last word survives splitting.
const CURSOR: char = '\u{1}';
/// Git's own options whose value can be the next word.
const GIT_OPTIONS: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

pub struct Line {
    /// Our arguments before the one with the cursor.
    pub arguments: Vec<String>,
    pub current: String,
    /// The quote that is open at the cursor.
    pub quote: Option<char>,
    /// Where the command would run.
    pub directory: PathBuf,
    git_dir: Option<PathBuf>,
}

impl Line {
    /// `None` if the line does not run this executable.
    pub fn parse(typed: &str, executable: &str) -> Option<Line> {
        let split = |quote: Option<char>| {
            let closed: String = typed.chars().chain([CURSOR]).chain(quote).collect();
            Some((shell_words::split(&closed).ok()?, quote))
        };
        let (mut words, quote) = [None, Some('"'), Some('\'')].into_iter().find_map(split)?;
        let current = words.pop()?.strip_suffix(CURSOR)?.to_owned();
        let directory = std::env::current_dir().ok()?;
        let mut line = Line { arguments: Vec::new(), current, quote, directory, git_dir: None };

        let programs: Vec<_> = words.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
        // Variables and words such as `command` can come first. An unknown program is an alias of git.
        let start = programs.iter().position(|name| ["git", "cdsession", executable].contains(name)).unwrap_or(0);
        let rest = words.get(start + 1..)?;
        line.arguments = match programs[start] {
            "cdsession" => [&["switch".to_owned()], rest].concat(),
            program if program == executable => rest.to_vec(),
            _ => line.through_git(rest, executable.strip_prefix("git-")?)?,
        };
        Some(line)
    }

    /// Follows git's options and aliases to our arguments.
    fn through_git(&mut self, words: &[String], ours: &str) -> Option<Vec<String>> {
        let mut words = words.iter();
        let subcommand = loop {
            let word = words.next()?;
            let (option, value) = match word.split_once('=') {
                _ if !word.starts_with('-') => break word,
                Some(pair) => pair,
                None if GIT_OPTIONS.contains(&word.as_str()) => (word.as_str(), words.next()?.as_str()),
                None => continue,
            };
            let path = match (value.strip_prefix("~/"), std::env::home_dir()) {
                (Some(inside), Some(home)) => home.join(inside),
                _ => self.directory.join(value),
            };
            match option {
                "-C" => self.directory = path,
                "--git-dir" => self.git_dir = Some(path),
                _ => {}
            }
        };
        if subcommand == ours {
            return Some(words.cloned().collect());
        }
        let alias = Git::as_user(&self.directory).args(["config", "--get", &format!("alias.{subcommand}")]).text();
        let expansion = shell_words::split(&alias.ok()?).ok()?;
        let (first, arguments) = expansion.split_first()?;
        (first == ours).then(|| arguments.iter().chain(words).cloned().collect())
    }

    /// Only for reading: a Tab must change nothing and wait for no lock.
    pub fn repo(&self) -> Option<Repo> {
        std::env::set_current_dir(&self.directory).ok()?;
        let location = match &self.git_dir {
            Some(git_dir) => Location::of_git_dir(git_dir, Some(std::env::current_dir().ok()?)),
            None => Location::from_environment().ok(),
        };
        crate::ops::open::quietly(location?).ok()
    }
}
