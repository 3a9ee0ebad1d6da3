//! The second pass: on all cores, learn the content of the files that changed.

use super::companions::database_of;
use std::io::ErrorKind;

use anyhow::Result;
use rayon::prelude::*;

use super::loose_files::store_and_inspect;
use super::node::{Content, Entry, Form, Kind, Stamp};
use super::restless::{self, Debts};
use super::stored_form::{is_in_lfs, store_encrypted};
use super::walk::Visited;
use super::{Scan, SkipReason, Unconverted};
use crate::base::platform::FileStat;
use crate::base::{BytePath, Unit};
use crate::git::{Conversion, IN_MEMORY_LIMIT, IndexState, Mode, ObjectKind, Oid};

/// Parsing the index pays once it may spare reading this many files, or this many bytes.
const INDEX_PAYS_FROM: (usize, u64) = (200, 16 << 20);
/// Git itself compares whole seconds when it decides whether an index entry can be trusted.
const GITS_TICK: i64 = 1_000_000_000;

struct Task<'t, 'a> {
    path: BytePath,
    stat: FileStat,
    /// Of the file's directory.
    index: IndexState,
    entry: &'t mut Entry<'a>,
}

pub fn read_changed(scan: &Scan<'_>, top: &mut Visited<'_>) -> Result<()> {
    let mut tasks = Vec::new();
    collect(top, &mut tasks);
    back_off(scan, &mut tasks);
    apply_budget(scan, &mut tasks);
    let tracked = || tasks.iter().filter(|task| task.entry.is_tracked);
    if tracked().count() >= INDEX_PAYS_FROM.0 || tracked().map(|task| task.stat.size).sum::<u64>() >= INDEX_PAYS_FROM.1
    {
        scan.index_file()?;
    }
    let total = tasks.iter().map(|task| task.stat.size).sum();
    let _phase = scan.repo.caller.progress.begin("Saving", Unit::Bytes, Some(total));
    tasks.into_par_iter().try_for_each(|task| task.run(scan))
}

fn collect<'t, 'a>(visited: &'t mut Visited<'a>, tasks: &mut Vec<Task<'t, 'a>>) {
    let Visited::Changed(directory) = visited else { return };
    let mut unread = directory.unread.iter().peekable();
    for (position, entry) in directory.node.entries.iter_mut().enumerate() {
        if let Some(file) = unread.next_if(|file| file.position == position) {
            let path = directory.path.join(&entry.name);
            tasks.push(Task { path, stat: file.stat, index: directory.node.outline.index, entry });
        }
    }
    for (_, child) in &mut directory.children {
        collect(child, tasks);
    }
}

fn back_off(scan: &Scan<'_>, tasks: &mut Vec<Task<'_, '_>>) {
    let is_large =
        |task: &Task<'_, '_>| task.stat.size >= restless::SMALLEST && !task.entry.is_tracked && task.known().is_none();
    if !scan.limits.backs_off || !tasks.iter().any(is_large) {
        return;
    }
    let mut debts = Debts::read(scan.repo);
    let mut left_out: Vec<_> =
        tasks.extract_if(.., |task| is_large(task) && !debts.admit(&task.path, &task.stat, scan.started)).collect();
    // A database and its companions are of use only together.
    let family = |task: &Task<'_, '_>| BytePath::from(database_of(&task.path).unwrap_or(&task.path));
    let families: Vec<_> = left_out.iter().map(family).collect();
    left_out.extend(tasks.extract_if(.., |task| !task.entry.is_tracked && families.contains(&family(task))));
    left_out.into_iter().for_each(|task| scan.skip(task.path, SkipReason::Restless));
    debts.save(scan.repo, scan.started);
}

/// Leaves out the largest untracked files until the rest fits. A later scan picks them up.
fn apply_budget(scan: &Scan<'_>, tasks: &mut Vec<Task<'_, '_>>) {
    let cost = |task: &Task<'_, '_>| if task.entry.is_tracked || task.known().is_some() { 0 } else { task.stat.size };
    let mut total: u64 = tasks.iter().map(cost).sum();
    if total > scan.limits.new_bytes {
        tasks.sort_by_key(cost);
    }
    while let Some(task) = tasks.pop_if(|_| total > scan.limits.new_bytes) {
        total -= cost(&task);
        scan.skip(task.path, SkipReason::OverBudget);
    }
}

impl Task<'_, '_> {
    fn known(&self) -> Option<Content> {
        match self.entry.kind {
            Kind::File { content, .. } => content,
            _ => None,
        }
    }

    fn run(mut self, scan: &Scan<'_>) -> Result<()> {
        let is_symlink = Mode::of_file(self.stat.mode) == Some(Mode::Symlink);
        let conversion = match is_symlink {
            true => Conversion::None,
            false if scan.has_pipe_above(&self.path) => Conversion::Unknown,
            false => scan.attributes.conversion(&self.path)?,
        };
        if matches!(conversion, Conversion::LargeFileStore | Conversion::Encryption) && self.entry.is_tracked {
            scan.index_file()?;
        }
        let content = match self.without_reading(scan, conversion) {
            Some(content) => {
                scan.repo.caller.progress.advance(self.stat.size);
                Some(content)
            }
            None => self.known().map_or_else(|| self.read(scan, conversion), |known| Ok(Some(known)))?,
        };
        // We store the bytes on disk in any case. The index only tells what git converted them to.
        let content = content.map(|content| match self.vouched(scan, 1) {
            Some(stored) if content.form.is_unconverted() => Content { form: Form::Converted(stored), ..content },
            _ => content,
        });
        if let Some(Content { form, .. }) = content.filter(|content| content.form.is_unconverted()) {
            scan.note(|notes| {
                notes.unconverted.push(Unconverted { path: self.path, has_filter: form == Form::NeedsFilter })
            });
        }
        let (stamp, mode) = (Stamp::of(&self.stat, scan.started), Mode::of_file(self.stat.mode).unwrap_or(Mode::File));
        self.entry.kind = Kind::File { stamp, mode, content, is_private: self.stat.is_private() };
        Ok(())
    }

    fn vouched(&self, scan: &Scan<'_>, tick: i64) -> Option<Oid> {
        scan.index_file.get().filter(|_| self.entry.is_tracked)?.vouches_for(&self.path, &self.stat, tick)
    }

    /// Takes git's word for a file that it has seen as it is now.
    fn without_reading(&self, scan: &Scan<'_>, conversion: Conversion) -> Option<Content> {
        let has_same_size = |oid| scan.repo.header(oid) == Some((ObjectKind::Blob, self.stat.size));
        match conversion {
            // Converting line endings changes the size, so the same size means the same bytes.
            Conversion::None | Conversion::LineEndings => self
                .vouched(scan, GITS_TICK)
                .filter(|&oid| has_same_size(oid))
                .map(|raw| Content { raw, form: Form::Same }),
            // The same size here may mean that git's form itself is checked out.
            Conversion::LargeFileStore | Conversion::Encryption => {
                self.vouched(scan, 1).filter(|&oid| !has_same_size(oid)).map(|raw| Content { raw, form: Form::Stored })
            }
            Conversion::Rewrite | Conversion::Filter | Conversion::Unknown => None,
        }
    }

    fn read(&mut self, scan: &Scan<'_>, conversion: Conversion) -> Result<Option<Content>> {
        let repo = scan.repo;
        let in_index = repo.index_entry(&self.index, &self.entry.name)?.item().map(|item| item.oid);
        let file = repo.root()?.join(self.path.as_path());
        let in_stored_form = match conversion {
            Conversion::LargeFileStore => in_index.filter(|&pointer| is_in_lfs(repo, pointer, &file)),
            Conversion::Encryption => store_encrypted(repo, &self.path)?,
            _ => None,
        };
        if let Some(raw) = in_stored_form {
            repo.caller.progress.advance(self.stat.size);
            return Ok(Some(Content { raw, form: Form::Stored }));
        }
        // In a partial clone the index can name a blob that is not here.
        let reachable = [in_index.filter(|&oid| repo.has(oid))];
        let mut form = match conversion {
            _ if conversion.needs_filter() => Form::NeedsFilter,
            Conversion::Unknown => Form::NeedsConversion,
            Conversion::LineEndings | Conversion::Rewrite if self.stat.size > IN_MEMORY_LIMIT => Form::NeedsConversion,
            _ => Form::Same,
        };
        let stored = store_and_inspect(repo, &file, &reachable, |content| {
            if conversion == Conversion::Rewrite || (conversion == Conversion::LineEndings && content.contains(&b'\r'))
            {
                form = match scan.attributes.convert(&self.path, content, in_index) {
                    Ok(converted) if converted == content => Form::Same,
                    Ok(converted) => Form::Converted(repo.write_unless(ObjectKind::Blob, converted, &reachable)?),
                    // Converting fails for text that is not in its declared encoding. The bytes are still saved.
                    Err(_) => Form::NeedsConversion,
                };
            }
            Ok(())
        })?;
        match stored {
            Ok(stored) => {
                self.stat = stored.stat;
                Ok(Some(Content { raw: stored.item.oid, form }))
            }
            Err(error) => {
                if error.kind() != ErrorKind::NotFound {
                    scan.skip(self.path.clone(), SkipReason::Unreadable);
                }
                Ok(None)
            }
        }
    }
}
