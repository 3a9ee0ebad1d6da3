//! An argument's values, chosen by the name that its help gives it.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgAction, Command};

use super::line::Line;
use super::offer::{Candidate, Offer, Source};
use crate::base::BytePath;
use crate::base::ago;
use crate::engine::milestone;
use crate::engine::store::{Kind, Record, Timelines, short_id};
use crate::features::session::{SessionStore, Stage};
use crate::front::terminal::snapshots::reason;
use crate::git::Repo;

/// How many checkpoints are offered, and looked into for deleted files.
const RECENT: usize = 10;
/// Among more milestones than this, no message is read.
const DESCRIBED: usize = 100;

/// The value at the cursor.
pub struct Slot<'a> {
    pub command: &'a Command,
    pub arg: &'a Arg,
    /// How many values the argument has already.
    pub earlier: usize,
    pub typed: &'a str,
}

pub fn is_repeated(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// `None` for free text, such as a message or a new name.
pub fn offer(&Slot { command, arg, earlier, typed }: &Slot<'_>, line: &Line) -> Option<Offer> {
    let choices = arg.get_possible_values();
    if !choices.is_empty() {
        let visible = choices.iter().filter(|choice| !choice.is_hide_set());
        return Some(Offer::words(visible.map(|choice| Candidate::new(choice.get_name(), choice.get_help()))));
    }
    let read = |list: &dyn Fn(&Repo) -> Result<Vec<Candidate>>| {
        Offer::words(line.repo().and_then(|repo| list(&repo).ok()).unwrap_or_default())
    };
    let subcommand = command.get_name();
    Some(match super::value_name(arg).as_str() {
        "SNAPSHOT" if arg.get_id() == "at" => read(&milestones),
        "SNAPSHOT" => read(&|repo| Ok([milestones(repo)?, checkpoints(repo, typed)?].concat())),
        "REMOTE|NAME" if earlier == 0 && subcommand == "fetch" => read(&remotes),
        "REMOTE|NAME" if earlier == 0 => read(&|repo| Ok([remotes(repo)?, milestones(repo)?].concat())),
        // A new name, or one that the other side has.
        "NAME" | "REMOTE|NAME" if matches!(subcommand, "save" | "name" | "fetch" | "import") => return None,
        "NAME" | "REMOTE|NAME" => read(&milestones),
        "ID" if subcommand == "add" => return None,
        "ID" => {
            let takes_closed = !arg.is_positional() || matches!(subcommand, "resume" | "switch" | "diff" | "show");
            read(&|repo| sessions(repo, takes_closed || line.arguments.iter().any(|word| word == "--purge")))
        }
        "REV" => read(&|repo| refs(repo, &["refs/heads/", "refs/remotes/", "refs/tags/"])),
        "BRANCH" => read(&|repo| refs(repo, &["refs/heads/"])),
        "PATH" => read(&|repo| paths(repo, typed)),
        "DIR" => Offer::from(Source::Directories),
        "COMMAND" if earlier == 0 => Offer::from(Source::Programs),
        "FILE" | "COMMAND" => Offer::from(Source::Files),
        _ => return None,
    })
}

fn milestones(repo: &Repo) -> Result<Vec<Candidate>> {
    let all = milestone::all(repo)?;
    let record = |found: &milestone::Milestone| (all.len() <= DESCRIBED).then(|| found.own_record(repo).ok()?)?;
    Ok(all.iter().map(|found| Candidate::new(&found.name, record(found).as_ref().map(describe))).collect())
}

/// The newest whose id starts with what was typed.
fn checkpoints(repo: &Repo, typed: &str) -> Result<Vec<Candidate>> {
    if !typed.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(Vec::new());
    }
    let entries = Timelines::load(repo)?.own_entries()?.map_while(Result::ok);
    let fitting = entries.filter(|entry| match typed {
        "" => entry.kind != Kind::Milestone,
        start => short_id(&entry.id()).starts_with(start),
    });
    let records = fitting.take(RECENT).flat_map(|entry| entry.load(repo));
    Ok(records.map(|record| Candidate::new(record.short_id(), Some(describe(&record)))).collect())
}

fn describe(record: &Record) -> String {
    format!("{} ({})", reason(record), ago(record.meta.time))
}

fn sessions(repo: &Repo, with_closed: bool) -> Result<Vec<Candidate>> {
    let mut sessions = SessionStore::new(repo).listing()?.sessions;
    sessions.retain(|session| with_closed || session.stage() != Some(Stage::Removed));
    Ok(sessions.into_iter().map(|session| Candidate::new(session.name, session.task)).collect())
}

fn remotes(repo: &Repo) -> Result<Vec<Candidate>> {
    Ok(repo.git(["remote"]).text()?.lines().map(Candidate::plain).collect())
}

fn refs(repo: &Repo, prefixes: &[&str]) -> Result<Vec<Candidate>> {
    let mut names = Vec::new();
    for prefix in prefixes {
        let listed = repo.refs.list(prefix)?;
        names.extend(listed.iter().flat_map(|(name, _)| str::from_utf8(&name[prefix.len()..])).map(Candidate::plain));
    }
    Ok(names)
}

/// What is on disk, in HEAD or in a recent snapshot: the file to bring back is often a deleted one.
fn paths(repo: &Repo, typed: &str) -> Result<Vec<Candidate>> {
    let (parent, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let mut directory = PathBuf::new();
    for part in std::env::current_dir()?.join(parent).components() {
        match part {
            Component::ParentDir => _ = directory.pop(),
            part => directory.push(part),
        }
    }

    let mut entries = BTreeSet::new();
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let name = BytePath::from(entry.file_name().as_encoded_bytes());
        entries.insert((name, entry.file_type().is_ok_and(|kind| kind.is_dir())));
    }
    if let Ok(inside) = directory.strip_prefix(repo.root()?).map(BytePath::from) {
        let records = Timelines::load(repo)?.own_entries()?.take(RECENT).flatten().flat_map(|entry| entry.load(repo));
        let roots = records.flat_map(|record| [record.state().files.staged, record.at_risk.files]);
        for root in roots.chain([repo.tree_of(repo.refs.head()?.commit)?]).collect::<BTreeSet<_>>() {
            let tree = if inside.is_empty() { root } else { repo.find(root, &inside)?.and_then(|item| item.as_tree()) };
            entries.extend(repo.tree(tree)?.iter().map(|(name, item)| (name.clone(), item.as_tree().is_some())));
        }
    }
    let candidate = |(name, is_directory): &(BytePath, bool)| {
        let name = str::from_utf8(name).ok()?;
        let is_shown = name != ".git" && (!name.starts_with('.') || start.starts_with('.'));
        is_shown.then(|| Candidate::plain(format!("{parent}{name}{}", if *is_directory { "/" } else { "" })))
    };
    Ok(entries.iter().filter_map(candidate).collect())
}
