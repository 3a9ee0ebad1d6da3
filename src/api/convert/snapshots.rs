use anyhow::Result;
use chrono::{DateTime, Local, SecondsFormat};

use super::{hex, text};
use crate::api::{Action, Checkpointed, Counts, FileChange, MatchingFile, MatchingLine, Omission, Patch, Snapshot};
use crate::base::Message;
use crate::engine::history::{Summary, summarize_one};
use crate::engine::restore::LeftAlone;
use crate::engine::snapshot::Skipped;
use crate::engine::store::{Kind, Record};
use crate::git::{FileDiff, FileStatus, Item, Mode, Repo, Stats, TreeId};
use crate::ops::diff::Hunks;
use crate::ops::grep::Found;

/// In Unicode's private area.
const FIRST_BYTE_MARK: u32 = 0xf700;

impl Snapshot {
    pub(crate) fn of(summary: &Summary) -> Snapshot {
        let Summary { record, name, oid, stats, worktree, number: _ } = summary;
        let skipped = record.snapshot.not_held().into_iter();
        Snapshot {
            id: record.id.clone(),
            oid: hex(*oid).unwrap_or_default(),
            name: name.clone(),
            kind: summary.kind().to_string(),
            message: record.meta.message.clone(),
            timestamp: record.meta.time.to_rfc3339_opts(SecondsFormat::Millis, false),
            session: record.meta.session.clone(),
            message_index: record.meta.message_index,
            files_changed: stats.files_changed,
            insertions: stats.insertions,
            deletions: stats.deletions,
            branch: summary.branch(),
            head: hex(record.state().head.commit),
            worktree: worktree.as_ref().map(text),
            skipped: skipped
                .map(|one| Omission { path: text(&one.path), reason: one.reason.to_string(), hint: None })
                .collect(),
            warnings: Vec::new(),
            origin: (name.is_some() && record.meta.kind != Kind::Milestone).then(|| record.meta.kind.to_string()),
            answer: None,
        }
    }

    pub(crate) fn all(summaries: &[Summary]) -> Vec<Snapshot> {
        summaries.iter().map(Snapshot::of).collect()
    }
}

impl Checkpointed {
    pub(crate) fn of(repo: &Repo, record: Record, created: bool) -> Result<Checkpointed> {
        Ok(Checkpointed { snapshot: Snapshot::of(&summarize_one(repo, record)?), created })
    }
}

impl Counts {
    pub(crate) fn of(Stats { files_changed, insertions, deletions }: Stats) -> Counts {
        Counts { files_changed, insertions, deletions }
    }
}

impl Omission {
    pub(crate) fn of(left: &LeftAlone) -> Omission {
        Omission {
            path: text(&left.path),
            reason: left.reason.clone(),
            hint: left.hint.as_ref().map(Message::as_typed),
        }
    }
}

impl Action {
    pub(crate) fn of(action: &crate::engine::actions::Action) -> Action {
        Action {
            id: action.id.word(&action.record.id),
            title: action.title.clone(),
            timestamp: action.time.to_rfc3339_opts(SecondsFormat::Millis, false),
            snapshot: action.record.id.clone(),
        }
    }
}

impl MatchingFile {
    pub(crate) fn of(Found { entry, path, lines }: &Found) -> MatchingFile {
        MatchingFile {
            id: entry.id(),
            timestamp: DateTime::from_timestamp(entry.time, 0)
                .unwrap_or_default()
                .with_timezone(&Local)
                .fixed_offset()
                .to_rfc3339(),
            path: text(path),
            matches: lines.iter().map(|(line, words)| MatchingLine { line: *line, text: text(words) }).collect(),
        }
    }
}

impl FileChange {
    pub(crate) fn of(file: &FileDiff) -> FileChange {
        let ids = |of_commit: bool| {
            file.items
                .map(|item| hex(item.filter(|item| (item.mode == Mode::Gitlink) == of_commit).map(|item| item.oid)))
        };
        let mode = |item: Item| match item.mode {
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Gitlink => "160000",
            _ => "100644",
        };
        let ([old_blob, new_blob], [old_commit, new_commit]) = (ids(false), ids(true));
        let [old_mode, new_mode] = file.items.map(|item| item.map(mode).map(str::to_owned));
        FileChange {
            path: text(&file.path),
            old_path: file.old_path.as_ref().map(text),
            status: file.status.to_string(),
            insertions: file.insertions,
            deletions: file.deletions,
            binary: file.is_binary,
            old_blob,
            new_blob,
            old_mode,
            new_mode,
            old_commit,
            new_commit,
            not_compared: None,
        }
    }

    pub(crate) fn between(repo: &Repo, (from, to): (TreeId, TreeId), is_quick: bool) -> Result<Vec<FileChange>> {
        let files = if is_quick { repo.changed_files(from, to) } else { repo.file_diffs(from, to, true) }?;
        // Its blobs may be asked for next.
        repo.flush()?;
        Ok(files.iter().map(FileChange::of).collect())
    }

    /// Puts a path that one side does not hold among `files`, in place of its stand-in.
    pub(crate) fn mark_unheld(files: &mut Vec<FileChange>, skipped: &Skipped) {
        let file = FileChange::of(&FileDiff::uncounted(skipped.path.clone(), FileStatus::Modified, [None; 2]));
        files.retain(|other| other.path != file.path);
        let place = files.partition_point(|other| other.path < file.path);
        files.insert(place, FileChange { not_compared: Some(skipped.reason.explanation().to_owned()), ..file });
    }
}

impl Patch {
    pub(crate) fn of(hunks: Hunks) -> Patch {
        let Hunks::Text { lines, is_cut_off } = hunks else { return Patch { binary: true, ..Patch::default() } };
        let marked = || {
            let mark = |byte: &u8| char::from_u32(FIRST_BYTE_MARK + u32::from(*byte));
            lines
                .utf8_chunks()
                .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(mark)))
                .collect()
        };
        let marked_patch = str::from_utf8(&lines).is_err().then(marked);
        Patch {
            patch: String::from_utf8_lossy(&lines).into_owned(),
            truncated: is_cut_off,
            binary: false,
            marked_patch,
        }
    }
}
