//! What a command does to the files, for its record.

use std::ffi::OsString;

use super::command::GitCommand;
use super::threat::{Loss, Threat};
use crate::base::BytePath;
use crate::engine::store::{FileEffect, Writes};
use crate::git::{PathPatterns, Repo};

/// `prefix` is the directory that the command's paths are relative to.
pub fn of(repo: &Repo, command: &GitCommand, threat: &Threat, prefix: &BytePath) -> FileEffect {
    let arguments = command.sorted_arguments();
    let is_picking = arguments.has(&["-p", "--patch"]);
    let (mut paths, mut source) = (threat.paths.clone(), None);
    let writes = match (command.subcommand.as_str(), threat.loss) {
        ("stash", _) => match arguments.action() {
            "drop" | "clear" => Writes::Nothing,
            action @ ("pop" | "apply" | "branch") => {
                let named = arguments.operands.get(if action == "branch" { 2 } else { 1 });
                source = stash_entry(repo, named);
                if source.is_some() && action != "branch" { Writes::Stash } else { Writes::Anything }
            }
            action => {
                let operands = arguments.operands.iter().skip(1).filter(|_| action == "push");
                paths = operands.chain(arguments.paths.iter().flatten()).cloned().collect();
                match arguments.has(&["-u", "--include-untracked", "-a", "--all"]) {
                    _ if is_picking || arguments.has(&["-S", "--staged"]) => Writes::SomeEdits,
                    true => Writes::EditsAndUntracked,
                    false => Writes::Edits,
                }
            }
        },
        ("rm" | "apply", _) if arguments.has(&["--cached"]) => Writes::Nothing,
        ("reset", Loss::Nothing) if arguments.has(&["--soft"]) => Writes::Nothing,
        ("read-tree", Loss::Staged) if arguments.has(&["-u"]) => Writes::Checkout,
        ("branch" | "update-index", _) | (_, Loss::Staged) => Writes::Nothing,
        ("apply", _) if !arguments.has(&["--index", "-3", "--3way"]) => Writes::Anything,
        ("mv" | "apply", _) | (_, Loss::Nothing) => Writes::Checkout,
        // These keep the edits that are not staged.
        ("reset", _) if arguments.has(&["--merge"]) => Writes::Checkout,
        ("merge" | "cherry-pick" | "revert", _) => Writes::Checkout,
        (_, Loss::Edits) if is_picking => Writes::SomeEdits,
        ("restore", _) if !threat.incoming.is_empty() => {
            source = threat.incoming.first().copied();
            Writes::Source
        }
        (_, Loss::Edits) => Writes::Edits,
        (_, Loss::Cleaned) if !arguments.has(&["-f", "--force"]) => Writes::SomeUntracked,
        (_, Loss::Cleaned) if arguments.has(&["-X", "-e", "--exclude", "-i", "--interactive"]) => Writes::SomeUntracked,
        (_, Loss::Cleaned) if paths.is_empty() && !arguments.has(&["-d"]) => Writes::LooseUntracked,
        (_, Loss::Cleaned) => Writes::Untracked,
        (_, Loss::Everything) => Writes::EditsAndUntracked,
    };
    if paths.is_empty() && threat.loss == Loss::Cleaned && !prefix.is_empty() {
        paths.push(".".into());
    }
    let patterns: Vec<BytePath> = paths.iter().map(|path| path.as_encoded_bytes().into()).collect();
    let directory = if patterns.is_empty() { BytePath::default() } else { prefix.clone() };
    FileEffect { writes, paths: PathPatterns { directory, patterns }, source }
}

fn stash_entry(repo: &Repo, word: Option<&OsString>) -> Option<crate::git::Oid> {
    let age = word.map_or(Some(0), |word| word.to_str()?.rsplit('{').next()?.trim_end_matches('}').parse().ok());
    match age {
        Some(age) => Some(repo.refs.stash().ok()?.iter().rev().nth(age)?.commit),
        None => repo.resolve_commit(word?).ok()?,
    }
}
