//! The actions that only the tables of refs show: git calls no guard to delete a branch or a tag, or to push.

use anyhow::Result;
use std::path::Path;

use super::Action;
use super::interval::Interval;
use crate::base::platform::FileStat;
use crate::base::{BytePath, count, some_of};
use crate::git::{RefMove, ReflogEntry};

/// How the reflog entries start that git writes only for a branch that is checked out.
const ON_CHECKED_OUT: [&str; 9] =
    ["commit", "merge ", "pull", "reset: ", "rebase", "cherry-pick", "revert", "am: ", "milestone: "];

impl Interval<'_> {
    /// Each takes its number even if it turns out to be another worktree's, so that the numbers do not shift.
    pub(super) fn ref_actions(&mut self) -> Result<Vec<Action>> {
        let mut moves: Vec<RefMove> = std::mem::take(&mut self.moves).into_values().collect();
        let mut take = |is_wanted: &dyn Fn(&RefMove) -> bool| -> Vec<_> {
            moves.extract_if(.., |moved| is_wanted(moved)).collect()
        };
        let remote = take(&|moved| moved.name.starts_with(b"refs/remotes/"));
        let verdicts = take(&|moved| moved.name.starts_with(b"refs/bisect/"));
        let mut deleted = take(&|moved| moved.to.is_none());
        let (common, mut actions) = (self.repo.location.common_dir.clone(), Vec::new());
        let file_of = |moved: &RefMove| common.join(moved.name.as_path());
        let log_of = |moved: &RefMove| common.join("logs").join(moved.name.as_path());
        let changed = |path: &Path| FileStat::of_path(path).ok().map(|found| found.changed);
        let heads = self.head.branch.iter().map(|name| common.join(name.as_path()));
        let written: Vec<_> = moves.iter().map(file_of).chain(heads).filter_map(|file| changed(&file)).collect();

        // A fetch can bring thousands of tags, and each of them is no action.
        let fetched = std::fs::read(self.repo.location.git_dir.join("FETCH_HEAD")).unwrap_or_default();
        let elsewhere = if moves.is_empty() { Vec::new() } else { self.repo.branches_elsewhere()? };
        let mut new_tags = Vec::new();
        for moved in moves {
            if moved.from.is_none() && is_tag(&moved) {
                let mention = format!("tag '{}' of ", short(&moved.name).lossy());
                new_tags.extend((!bstr::ByteSlice::contains_str(&fetched[..], mention)).then_some(moved));
                continue;
            }
            let entry = self.entry_of(&moved)?;
            let said = |start: &str| entry.as_ref().is_some_and(|entry| entry.message.starts_with(start.as_bytes()));
            let time = entry
                .as_ref()
                .map_or_else(|| self.changed_at(&file_of(&moved)), |entry| self.time_of(entry.time, &log_of(&moved)));
            // A ref `a` must go before `a/b` can be made, and come back only as that goes.
            let is_in_the_way = |old: &RefMove| old.name.is_within(&moved.name) || moved.name.is_within(&old.name);
            let is_old_name = |old: &RefMove| (said("Branch: renamed") && old.from == moved.to) || is_in_the_way(old);
            let old = deleted.iter().position(is_old_name).map(|at| deleted.remove(at));
            let title = match (&old, moved.from) {
                (Some(old), _) if old.from != moved.to => {
                    format!("replaced the branch {} with {}", short(&old.name), short(&moved.name))
                }
                (Some(old), _) => format!("renamed the branch {} to {}", short(&old.name), short(&moved.name)),
                (None, None) => describe("created", std::slice::from_ref(&moved)),
                (None, Some(_)) => describe("moved", std::slice::from_ref(&moved)),
            };
            let mut action = self.start(title, time);
            if old.as_ref().is_some_and(|old| self.head.branch.as_ref() == Some(&old.name)) {
                self.head.branch = Some(moved.name.clone());
                action.after.head = self.head.clone();
            }
            let is_anothers = elsewhere.iter().any(|(branch, _)| *branch == moved.name)
                || ON_CHECKED_OUT.iter().any(|start| said(start));
            if !is_anothers {
                actions.push(Action { refs: old.into_iter().chain([moved]).collect(), ..action });
            }
        }
        if !new_tags.is_empty() {
            let action = self.start(describe("created", &new_tags), self.changed_at(&file_of(&new_tags[0])));
            actions.push(Action { refs: new_tags, ..action });
        }
        // A fetch prunes remote-tracking branches too, and removing a remote takes them all.
        let has_fetched =
            self.changed_at(&self.repo.location.git_dir.join("FETCH_HEAD")) > self.within(0) && !fetched.is_empty();
        if let [gone] = &remote[..]
            && gone.to.is_none()
        {
            let action =
                self.start(format!("git push --delete of {}", short(&gone.name)), self.changed_at(&file_of(gone)));
            actions.extend((!has_fetched).then(|| Action { refs: remote.clone(), is_push: true, ..action }));
        }
        for moved in remote.into_iter().filter(|moved| moved.to.is_some()) {
            let log = self.repo.refs.reflog(&moved.name)?;
            let since = log.iter().rposition(|entry| entry.from == moved.from).unwrap_or(log.len());
            let until = log.iter().rposition(|entry| entry.to == moved.to).map_or(0, |at| at + 1);
            for push in
                log.get(since..until).unwrap_or_default().iter().filter(|entry| *entry.message == *b"update by push")
            {
                let action =
                    self.start(format!("git push to {}", short(&moved.name)), self.time_of(push.time, &log_of(&moved)));
                let refs = vec![RefMove { name: moved.name.clone(), from: push.from, to: push.to }];
                actions.push(Action { refs, is_push: true, ..action });
            }
        }
        if !(verdicts.is_empty() && self.bisect.is_empty()) {
            let action =
                self.start("git bisect".to_owned(), self.changed_at(&self.repo.location.git_dir.join("BISECT_LOG")));
            actions.push(Action { refs: verdicts, bisect: std::mem::take(&mut self.bisect), ..action });
        }
        // A new entry is no action: it may hold another worktree's work, and nothing here would get that back.
        let before = self.stash[0].clone();
        let after: Vec<_> = before.iter().filter(|entry| self.stash[1].contains(entry)).cloned().collect();
        if before != after {
            let title = match before.len() - after.len() {
                1 => "dropped a stash entry".to_owned(),
                dropped => format!("dropped {dropped} stash entries"),
            };
            let action = self.start(title, self.changed_at(&common.join("logs/refs/stash")));
            actions.push(Action { stash: Some([before, after]), ..action });
        }
        let (tags, branches): (Vec<_>, Vec<_>) = deleted.into_iter().partition(is_tag);
        for refs in [tags, branches].into_iter().filter(|refs| !refs.is_empty()) {
            // A deletion leaves only its directory's time. If a later write there has replaced that, it came first.
            let time = file_of(&refs[0]).ancestors().skip(1).find_map(changed).filter(|_| self.repo.refs.are_files());
            let time = time.map_or(i64::MAX, |time| if written.contains(&time) { 0 } else { time });
            let action = self.start(describe("deleted", &refs), self.within(time));
            actions.push(Action { refs, ..action });
        }
        Ok(actions)
    }

    /// The reflog entry that put a ref where the next record has it.
    fn entry_of(&self, moved: &RefMove) -> Result<Option<ReflogEntry>> {
        let end = self.next.meta.time.timestamp();
        let mut entries = self.repo.refs.reflog(&moved.name)?;
        entries.retain(|entry| entry.to == moved.to);
        // A script can give git any date, so a later one is used if there is no other.
        Ok(entries.iter().rfind(|entry| entry.time <= end).or(entries.last()).cloned())
    }
}

fn is_tag(moved: &RefMove) -> bool {
    moved.name.starts_with(b"refs/tags/")
}

/// Without `refs/heads/`, `refs/tags/` or `refs/remotes/`.
fn short(name: &BytePath) -> BytePath {
    name.splitn(3, |&byte| byte == b'/').last().unwrap_or_default().into()
}

fn describe(verb: &str, refs: &[RefMove]) -> String {
    let names = some_of(refs.iter().map(|moved| short(&moved.name)));
    match (refs.len(), refs.iter().all(is_tag)) {
        (1, true) => format!("{verb} the tag {names}"),
        (1, false) => format!("{verb} the branch {names}"),
        (number, true) => format!("{verb} {}: {names}", count(number, "tag")),
        (number, false) => format!("{verb} {number} branches: {names}"),
    }
}
