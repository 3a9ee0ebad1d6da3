//! Finding out what the word at the cursor is: a subcommand, a flag, or some argument's value.

use clap::{Arg, Command};

use super::line::Line;
use super::offer::{Candidate, Offer};
use super::values::{self, Slot};

/// How far the words before the cursor have come.
struct Progress<'c> {
    command: &'c Command,
    given: Vec<&'c Arg>,
    /// The flag that the next word is a value of.
    waiting: Option<&'c Arg>,
    positionals: usize,
    /// How many words have followed `--`.
    trailing: Option<usize>,
}

pub fn offer(root: &Command, line: &Line) -> Offer {
    let mut progress = Progress { command: root, given: Vec::new(), waiting: None, positionals: 0, trailing: None };
    line.arguments.iter().for_each(|word| progress.read(word));
    let (command, word) = (progress.command, line.current.as_str());
    let values = |arg, earlier, typed| values::offer(&Slot { command, arg, earlier, typed }, line);

    if let Some(arg) = progress.waiting.filter(|arg| is_value_of(arg, word)) {
        return values(arg, 0, word).unwrap_or_default();
    }
    if let Some(earlier) = progress.trailing {
        let last = command.get_positionals().find(|arg| arg.is_last_set());
        let slot = last.map(|arg| (arg, earlier)).or_else(|| progress.positional(earlier));
        return slot.and_then(|(arg, earlier)| values(arg, earlier, word)).unwrap_or_default();
    }
    if let Some((flag, typed)) = word.split_once('=').filter(|_| word.starts_with("--")) {
        let offer = long(command, &flag[2..]).and_then(|arg| values(arg, 0, typed)).unwrap_or_default();
        return Offer { lead: format!("{flag}="), ..offer };
    }
    let subcommands = || {
        let visible = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
        let named = visible.map(|subcommand| Candidate::new(subcommand.get_name(), subcommand.get_about()));
        command.has_subcommands().then(|| Offer::words(named))
    };
    let positional = || progress.positional(0).and_then(|(arg, earlier)| values(arg, earlier, word));
    let plain_word = (!word.starts_with('-')).then(|| subcommands().or_else(positional)).flatten();
    plain_word.unwrap_or_else(|| progress.flags())
}

impl<'c> Progress<'c> {
    fn read(&mut self, word: &str) {
        if self.waiting.take().is_some_and(|arg| is_value_of(arg, word)) {
            return;
        }
        if let Some(count) = &mut self.trailing {
            *count += 1;
        } else if word == "--" {
            self.trailing = Some(0);
        } else if let Some(flag) = word.strip_prefix("--") {
            let name = flag.split('=').next().unwrap_or(flag);
            self.note(long(self.command, name), name != flag);
        } else if let Some(letters) = word.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                let arg = self.command.get_arguments().find(|arg| arg.get_short() == Some(letter));
                self.note(arg, at + letter.len_utf8() < letters.len());
                if arg.is_some_and(|arg| arg.get_action().takes_values()) {
                    break;
                }
            }
        } else if let Some(subcommand) = self.command.find_subcommand(word) {
            self.command = subcommand;
        } else {
            self.positionals += 1;
        }
    }

    fn note(&mut self, arg: Option<&'c Arg>, has_value: bool) {
        self.given.extend(arg);
        self.waiting = arg.filter(|arg| arg.get_action().takes_values() && !has_value && !arg.is_require_equals_set());
    }

    /// The positional argument that comes after `more` further words, and how many values it has by then.
    fn positional(&self, more: usize) -> Option<(&'c Arg, usize)> {
        let position = self.positionals + more;
        let mut args = self.command.get_positionals().filter(|arg| !arg.is_last_set()).enumerate();
        let (index, arg) = args.find(|(index, arg)| *index == position || values::is_repeated(arg))?;
        Some((arg, position - index))
    }

    fn flags(&self) -> Offer {
        let is_open = |arg: &&Arg| !arg.is_hide_set() && (values::is_repeated(arg) || !self.given.contains(arg));
        Offer::words(self.command.get_arguments().filter(is_open).filter_map(|arg| {
            let flag = match (arg.get_long(), arg.get_short()) {
                (Some(long), _) => format!("--{long}{}", if arg.is_require_equals_set() { "=" } else { "" }),
                (None, short) => format!("-{}", short?),
            };
            Some(Candidate::new(flag, arg.get_help()))
        }))
    }
}

fn long<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(name))
}

/// Whether the word after a flag is its value, and not the next flag.
fn is_value_of(arg: &Arg, word: &str) -> bool {
    !word.starts_with('-') || arg.is_allow_hyphen_values_set()
}
