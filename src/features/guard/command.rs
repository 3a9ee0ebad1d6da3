//! A git command line, as far as the guard needs to understand it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Global options whose value is the next word.
const GLOBALS_WITH_VALUE: [&str; 8] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--super-prefix", "--attr-source"];

/// Subcommands that change neither files, staged content that exists nowhere else, nor branches.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "status", "diff", "ls-files", "add", "commit", "grep", "blame", "describe", "fetch", "gc", "log", "show",
    "annotate", "archive", "backfill", "bundle", "cat-file", "check-attr", "check-ignore", "cherry", "clone",
    "commit-graph", "commit-tree", "config", "count-objects", "diff-files", "diff-index", "diff-pairs", "diff-tree",
    "difftool", "fast-export", "for-each-ref", "format-patch", "fsck", "fsmonitor--daemon", "hash-object", "help",
    "index-pack", "init", "last-modified", "ls-remote", "ls-tree", "maintenance", "merge-base", "merge-tree",
    "multi-pack-index", "name-rev", "notes", "pack-objects", "pack-refs", "prune", "push", "range-diff", "reflog",
    "remote", "repack", "repo", "rev-list", "rev-parse", "shortlog", "show-branch", "show-ref", "stage",
    "tag", "upload-pack", "var", "version", "whatchanged", "write-tree",
];

const MAX_LABEL_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitCommand {
    /// Each global option that has a value, such as `-C` and its directory.
    pub globals: Vec<(String, OsString)>,
    pub subcommand: String,
    /// Everything after the subcommand.
    pub arguments: Vec<OsString>,
}

/// The arguments sorted into options and operands.
#[derive(Debug, Default)]
pub struct Arguments {
    /// `-f` or `--force`, and its value.
    options: Vec<(String, Option<OsString>)>,
    /// Before `--`.
    pub operands: Vec<OsString>,
    /// After `--`, if there is one.
    pub paths: Option<Vec<OsString>>,
}

impl GitCommand {
    /// From a process's arguments. `None` if the program is not git.
    pub fn of_process(words: &[OsString]) -> Option<GitCommand> {
        let (program, rest) = words.split_first()?;
        match Path::new(program).file_name()?.to_str()? {
            "git" => Some(GitCommand::parse(rest)),
            name => Some(GitCommand {
                subcommand: name.strip_prefix("git-")?.to_owned(),
                arguments: rest.to_vec(),
                globals: Vec::new(),
            }),
        }
    }

    /// From the words after `git`.
    pub fn parse(words: &[OsString]) -> GitCommand {
        let (mut words, mut command) = (words.iter(), GitCommand::default());
        while let Some(word) = words.next() {
            let (name, value) = split_value(word);
            if !name.starts_with('-') {
                command.subcommand = word.to_string_lossy().into_owned();
                break;
            }
            if GLOBALS_WITH_VALUE.contains(&name.as_str()) {
                command.globals.extend(value.or_else(|| words.next().cloned()).map(|value| (name, value)));
            }
        }
        command.arguments = words.cloned().collect();
        command
    }

    pub fn global(&self, name: &str) -> Option<&OsStr> {
        self.globals.iter().rev().find(|(option, _)| option == name).map(|(_, value)| value.as_os_str())
    }

    /// Where the `-C` options lead, relative to where the command was typed.
    pub fn directory(&self) -> PathBuf {
        self.globals.iter().filter(|(option, _)| option == "-C").map(|(_, directory)| directory).collect()
    }

    /// The command as it could be typed, without global options: `-c` can carry a credential.
    pub fn label(&self) -> String {
        let subcommand = self.subcommand.trim_end_matches("--helper");
        let words =
            self.arguments.iter().take(MAX_LABEL_CHARS).map(|word| without_credentials(&word.to_string_lossy()));
        let quoted = words.map(|word| {
            match word.contains(|c: char| c.is_whitespace() || "'\"\\$;&|".contains(c)) || word.is_empty() {
                true => shell_words::quote(&word).into_owned(),
                false => word,
            }
        });
        let label = ["git".to_owned(), subcommand.to_owned()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ");
        match label.char_indices().nth(MAX_LABEL_CHARS) {
            Some((end, _)) => format!("{}…", &label[..end]),
            None => label,
        }
    }

    pub fn sorted_arguments(&self) -> Arguments {
        let (short_with_value, long_with_value) = options_with_values(&self.subcommand);
        let (mut words, mut sorted) = (self.arguments.iter(), Arguments::default());
        while let Some(word) = words.next() {
            match word.as_encoded_bytes() {
                b"--" => sorted.paths = Some(words.by_ref().cloned().collect()),
                b"--end-of-options" => sorted.operands.extend(words.by_ref().cloned()),
                [b'-', b'-', ..] => {
                    let (name, value) = split_value(word);
                    // Git accepts the start of an option's name, but `--force` is a whole one.
                    let is_start_of = |long: &&str| name != "--force" && long.starts_with(&name[2..]);
                    let takes_next = value.is_none() && long_with_value.iter().any(is_start_of);
                    sorted.options.push((name, if takes_next { words.next().cloned() } else { value }));
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    for (at, &letter) in letters.iter().enumerate() {
                        let takes_value = short_with_value.as_bytes().contains(&letter);
                        let value = match &letters[at + 1..] {
                            _ if !takes_value => None,
                            [] => words.next().cloned(),
                            attached => Some(crate::base::as_path(attached).into()),
                        };
                        sorted.options.push((format!("-{}", char::from(letter)), value));
                        if takes_value {
                            break;
                        }
                    }
                }
                _ => sorted.operands.push(word.clone()),
            }
        }
        sorted
    }

    /// False only for what is known to leave every file alone.
    pub fn may_write_files(&self) -> bool {
        !matches!(self.subcommand.as_str(), "branch" | "update-index")
    }

    /// True only for what is known to destroy nothing.
    pub fn is_harmless(&self) -> bool {
        if HARMLESS.contains(&self.subcommand.as_str()) {
            return true;
        }
        let arguments = self.sorted_arguments();
        match self.subcommand.as_str() {
            "clean" | "rm" | "mv" => arguments.has(&["-n", "--dry-run"]) && !arguments.has(&["--no-dry-run"]),
            "apply" => arguments.has(&["--check", "--stat", "--numstat", "--summary"]) && !arguments.has(&["--apply"]),
            "branch" => !arguments.has(&["-d", "-D", "--delete", "-f", "--force", "-M", "-C"]),
            "stash" => matches!(arguments.action(), "list" | "show" | "create" | "store" | "export"),
            "worktree" => arguments.action() != "remove",
            "submodule--helper" => !matches!(arguments.action(), "deinit" | "update"),
            "sparse-checkout" => matches!(arguments.action(), "list" | "check-rules"),
            "update-index" => arguments.has(&["--refresh", "--really-refresh"]) && arguments.operands.is_empty(),
            _ => false,
        }
    }
}

impl Arguments {
    /// Whether any of these options was given. Like git, it accepts the start of a long one.
    pub fn has(&self, names: &[&str]) -> bool {
        self.matching(names).next().is_some()
    }

    pub fn value(&self, names: &[&str]) -> Option<&OsString> {
        self.matching(names).filter_map(Option::as_ref).last()
    }

    /// The first operand, as in `stash drop`.
    pub fn action(&self) -> &str {
        self.operands.first().and_then(|word| word.to_str()).unwrap_or_default()
    }

    fn matching<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = &'a Option<OsString>> {
        let is_meant =
            |given: &str| names.iter().any(|name| *name == given || (given.len() > 3 && name.starts_with(given)));
        self.options.iter().filter(move |(given, _)| is_meant(given)).map(|(_, value)| value)
    }
}

/// The short and the long options of a subcommand whose value can be the next word.
fn options_with_values(subcommand: &str) -> (&'static str, &'static [&'static str]) {
    match subcommand {
        "checkout" => ("bB", &["orphan", "conflict", "pathspec-from-file"]),
        "switch" => ("cC", &["create", "force-create", "orphan", "conflict"]),
        "restore" => ("s", &["source", "conflict", "pathspec-from-file"]),
        "clean" => ("e", &["exclude"]),
        "rebase" => ("sXxC", &["onto", "exec", "strategy", "strategy-option", "whitespace", "empty"]),
        "merge" => ("msXF", &["message", "file", "strategy", "strategy-option", "into-name", "cleanup"]),
        "cherry-pick" | "revert" => ("mX", &["mainline", "strategy", "strategy-option", "cleanup"]),
        "stash" => ("m", &["message", "pathspec-from-file"]),
        "branch" => ("u", &["set-upstream-to", "format", "sort"]),
        _ => ("", &["pathspec-from-file"]),
    }
}

fn split_value(word: &OsStr) -> (String, Option<OsString>) {
    let mut parts = word.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
    let name = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    (name, parts.next().map(|value| crate::base::as_path(value).into()))
}

/// Drops `user:password@` from a URL, and its query, which can hold a token.
fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let host_and_path = rest.rsplit('@').next().and_then(|rest| rest.split('?').next());
    format!("{scheme}://{}", host_and_path.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(line: &str) -> GitCommand {
        GitCommand::of_process(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_value_is_never_taken_for_a_subcommand_or_an_option() {
        for line in [
            "git -C status reset --hard",
            "git --git-dir status clean -f",
            "git clean -f -e -n",
            "git clean -fen",
            "git clean -f --excl -n",
            "git clean -f -- -n",
            "git unknown",
        ] {
            assert!(!command(line).is_harmless(), "{line}");
        }
        for line in [
            "/usr/bin/git -c a=b --git-dir=x status",
            "git clean -fdn",
            "git clean --dry",
            "git-diff",
            "git stash list",
        ] {
            assert!(command(line).is_harmless(), "{line}");
        }
    }

    #[test]
    fn a_label_holds_no_credential() {
        let label = command("git -c http.extraHeader=secret pull https://me:secret@example.com/r?token=secret").label();
        assert_eq!(label, "git pull https://example.com/r");
    }
}
