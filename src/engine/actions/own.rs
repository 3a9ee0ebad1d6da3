//! The action of the command that a record was taken for.

use std::collections::BTreeMap;

use anyhow::Result;

use super::interval::{Interval, first_word, title_of};
use super::{Action, Side, effect_of, files, index_changes};
use crate::base::BytePath;
use crate::engine::store::{FOR_PARENT, Kind};
use crate::git::{IndexState, Layer, Oid, Pathspec, RefMove, ReflogEntry};

/// What `git rebase --update-refs` writes into the reflogs of the other branches.
pub const UPDATED_BY_REBASE: &str = "rewritten during rebase";
/// How the reflog entries of a rebase, merge or series of picks start.
const OPERATIONS: [&str; 6] = ["rebase", "pull", "merge", "cherry-pick", "revert", "am"];

impl Interval<'_> {
    /// It changes nothing if the record was not taken for a command.
    pub fn own_action(&mut self) -> Result<Action> {
        let (repo, record, next) = (self.repo, self.record, self.next.state());
        let kind = record.meta.kind;
        let mut action = self.start(record.meta.message.trim_start_matches("before ").to_owned(), record.meta.time);
        let count = (0..self.entries.len()).take_while(|at| self.is_own(self.entries[*at], *at == 0)).count();
        let goes_on_by_itself = record.state().operation.is_some() && (count > 0 || next.operation.is_none());
        if !kind.starts_action() && !goes_on_by_itself {
            return Ok(action);
        }
        if let Some(entry) = self.entries[..count].last().filter(|_| kind == Kind::Commit || !kind.starts_action()) {
            action.title = title_of(entry);
        }
        action.before = Side::of(repo, record.state())?;
        // A restore's own landing follows it at once.
        let landing = self.next.meta.rewind.as_ref().filter(|_| kind == Kind::Safety);
        // Git logs no switch to an orphan branch.
        let is_unlogged = count == 0 && (self.next.snapshot.head_log.is_none() || next.head.commit.is_none());
        let may_switch = ["checkout", "switch", "bisect", "rebase", "milestone"].contains(&self.subcommand());
        if let Some(moved) = self
            .head
            .branch
            .as_ref()
            .and_then(|name| self.moves.get(name))
            .filter(|_| is_unlogged && !may_switch && kind != Kind::Add)
        {
            self.head.commit = moved.to.or(self.head.commit);
        }
        let goes_to_the_end = is_unlogged && (may_switch || self.head.branch.is_none() && next.head.branch.is_none());
        self.move_head(&mut action, count, landing.is_some() || goes_to_the_end);
        action.undone = landing.and_then(|cursor| cursor.undone);

        let is_followed = self.entries.iter().any(|entry| entry.from != entry.to);
        action.after.index = match kind == Kind::Commit || is_followed {
            true => self.index_from_heads(&action)?,
            false => next.index,
        };
        action.after.operation =
            if kind == Kind::Commit && count == 0 { action.before.operation } else { next.operation };
        action.after.files = files::after(repo, &effect_of(record), &action.before, &action.after.index, next)?;
        self.take_own_refs(&mut action, landing.is_some())?;
        Ok(action)
    }

    fn subcommand(&self) -> &str {
        match self.record.meta.kind {
            Kind::Safety => "milestone",
            kind if kind.starts_action() => self.record.meta.message.split(' ').nth(1).unwrap_or_default(),
            _ => "",
        }
    }

    /// Whether the record's command wrote this entry of HEAD's reflog.
    fn is_own(&self, entry: &ReflogEntry, is_first: bool) -> bool {
        let (word, message) = (first_word(entry), &self.record.meta.message);
        let is_of_operation = OPERATIONS.contains(&&*word);
        if self.record.state().operation.is_some() {
            let concludes = self.subcommand() != "commit" && entry.message.starts_with(b"commit (");
            if is_of_operation
                || concludes
                || (is_first && ["--continue", "--abort", "--skip"].iter().any(|option| message.contains(option)))
            {
                return true;
            }
        }
        let is_declared =
            self.record.at_risk.moves.iter().any(|moved| (moved.from, moved.to) == (entry.from, entry.to));
        match self.subcommand() {
            _ if is_declared => true,
            // `git submodule update` checks out, merges or rebases.
            "submodule" => (is_first && word == "checkout") || is_of_operation,
            // Git moves a submodule's HEAD without a message.
            _ if self.record.meta.details.contains_key(FOR_PARENT) => is_first && entry.message.is_empty(),
            // This is how they put edits away.
            "merge" | "pull" | "rebase" if word == "reset" && entry.from == entry.to => true,
            _ if !effect_of(self.record).paths.is_empty() => false,
            "commit" => is_first && word == "commit",
            "checkout" | "switch" | "bisect" => is_first && word == "checkout",
            "stash" => (word == "reset" && entry.from == entry.to) || (is_first && message.contains(" branch ")),
            "pull" | "session-worktree" => is_of_operation,
            _ if word.is_empty() => false,
            // With `help.autocorrect`, git runs the command that a slip of the finger was meant to be.
            subcommand => word == subcommand || (is_first && strsim::damerau_levenshtein(subcommand, &word) == 1),
        }
    }

    /// The index after an action, where the next record's holds later changes too: the entries that it committed
    /// or checked out are as in HEAD, and the others as they were.
    fn index_from_heads(&self, action: &Action) -> Result<IndexState> {
        let (repo, mut index) = (self.repo, action.before.index);
        let tree = |commit: Option<Oid>| repo.tree_of(commit.filter(|commit| repo.has(*commit)));
        if action.before.head == action.after.head && self.record.meta.kind == Kind::Commit {
            return Ok(index);
        }
        let committed = tree(action.after.head.commit)?;
        let changes = repo.diff_trees(tree(action.before.head.commit)?, committed, &Pathspec::all())?;
        let mut edits: BTreeMap<_, _> = changes.into_iter().map(|change| (change.path, change.after)).collect();
        for (path, [_, later]) in index_changes(repo, [&index, &self.next.state().index], &Pathspec::all())? {
            if later.item() == repo.find_leaf(committed, &path)? {
                edits.insert(path, later.item());
            }
        }
        for layer in Layer::ALL {
            let mut in_layer = Vec::new();
            for (path, item) in &edits {
                let is_flag = matches!(layer, Layer::SkipWorktree | Layer::AssumeUnchanged);
                let is_set = layer == Layer::Staged
                    || (is_flag && repo.find_leaf(self.next.state().index.get(layer), path)?.is_some());
                in_layer.push((path.clone(), item.filter(|_| is_set)));
            }
            index.0[layer as usize] = repo.edit_tree(index.get(layer), &in_layer)?;
        }
        Ok(index)
    }

    /// Gives the record's command the other refs that it moved, and its change to the stash.
    fn take_own_refs(&mut self, action: &mut Action, takes_all: bool) -> Result<()> {
        let (repo, at_risk) = (self.repo, &self.record.at_risk);
        let may_rebase = matches!(self.subcommand(), "rebase" | "pull") || self.record.state().operation.is_some();
        let ends_bisection = self.record.meta.message.starts_with("git bisect reset");
        let is_by_rebase = |moved: &RefMove| {
            let log = repo.refs.reflog(&moved.name).unwrap_or_default();
            log.iter().any(|entry| entry.to == moved.to && *entry.message == *UPDATED_BY_REBASE.as_bytes())
        };
        let is_own = |name: &BytePath, moved: &mut RefMove| {
            let is_heads =
                [&action.before.head, &action.after.head].iter().any(|head| head.branch.as_ref() == Some(name));
            (takes_all && !name.starts_with(b"refs/remotes/"))
                || (!is_heads && at_risk.refs.iter().any(|saved| saved.name == *name))
                || (may_rebase && is_by_rebase(moved))
                || (ends_bisection && name.starts_with(b"refs/bisect/"))
        };
        let taken: Vec<_> = self.moves.extract_if(.., is_own).map(|(_, moved)| moved).collect();
        // `git branch -M` deletes the old name too.
        let arrivals: Vec<_> =
            taken.iter().filter(|_| self.subcommand() == "branch").filter_map(|moved| moved.to).collect();
        let is_old_name = |_: &BytePath, moved: &mut RefMove| {
            moved.to.is_none() && moved.from.is_some_and(|tip| arrivals.contains(&tip))
        };
        let was_renamed = self.is_renamed();
        action.refs.extend(taken.into_iter().chain(self.moves.extract_if(.., is_old_name).map(|(_, moved)| moved)));
        if was_renamed && !self.is_renamed() {
            self.head = self.next.state().head.clone();
            action.after.head = self.head.clone();
        }
        if takes_all || ends_bisection {
            action.bisect = std::mem::take(&mut self.bisect);
        }

        let [before, end] = self.stash.clone();
        // Any further entry was made in another worktree, or without the guard.
        let is_stashing = self.subcommand() == "stash" && action.before != action.after;
        let may_autostash = may_rebase || self.subcommand() == "merge";
        let pushed = end
            .iter()
            .find(|entry| !before.contains(entry))
            .filter(|entry| is_stashing || (may_autostash && *entry.message == *b"autostash"));
        let after: Vec<_> = match (takes_all, &at_risk.stash) {
            (true, _) => end.clone(),
            (_, Some(_)) if self.subcommand() != "stash" => end.clone(),
            (_, Some(_)) => before.iter().filter(|entry| end.contains(entry)).cloned().collect(),
            _ => before.iter().chain(pushed).cloned().collect(),
        };
        self.stash[0] = after.clone();
        action.stash = (before != after).then_some([before, after]);
        Ok(())
    }
}
