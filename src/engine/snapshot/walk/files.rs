//! Comparing the files of one directory with their stamps.

use std::io::ErrorKind;
use std::os::fd::BorrowedFd;

use rayon::prelude::*;

use super::{Inherited, Unread, Walk};
use crate::base::platform::FileStat;
use crate::engine::snapshot::node::{Entry, Form, Kind, Node, Stamp};
use crate::engine::snapshot::{SkipReason, Unconverted};
use crate::git::Mode;

const FILES_PER_TASK: usize = 256;

impl Walk<'_> {
    /// Compares each file with its stamp, and returns those that have to be read.
    pub(super) fn check_files(
        &self,
        handle: BorrowedFd<'_>,
        place: &Inherited<'_>,
        node: &mut Node<'_>,
        is_same_attributes: bool,
        is_changed: &mut bool,
    ) -> Vec<Unread> {
        let scan = self.scan;
        let is_new_index = scan.index_file.get().is_some();
        let differs = |(position, entry): (usize, &Entry<'_>)| {
            let Kind::File { stamp, content, .. } = entry.kind else {
                return matches!(entry.kind, Kind::Ignored { .. } | Kind::Refused).then_some((position, None));
            };
            let is_settled = is_same_attributes && content.is_some_and(|content| !content.form.is_unconverted());
            if is_settled && place.changed_paths.below(&entry.name).is_none() {
                return None;
            }
            let stat = FileStat::at(handle, &*entry.name);
            let is_same = stat.as_ref().is_ok_and(|stat| stamp.matches(Stamp::of(stat, scan.started)));
            (!(is_same && is_settled)).then_some((position, Some(stat)))
        };
        let noteworthy: Vec<_> = match node.entries.len() {
            ..FILES_PER_TASK => node.entries.iter().enumerate().filter_map(differs).collect(),
            _ => node.entries.par_iter().enumerate().with_min_len(FILES_PER_TASK / 2).filter_map(differs).collect(),
        };

        let mut unread = Vec::new();
        for (position, stat) in noteworthy {
            let entry = &mut node.entries[position];
            let path = place.path.join(&entry.name);
            let (Kind::File { stamp, mode, content, .. }, Some(stat)) = (&mut entry.kind, stat) else {
                match entry.kind {
                    Kind::Ignored { is_dir } => scan.note(|notes| notes.add_ignored(path, is_dir, node.ignore)),
                    // The files beside it are this repository's, so it is no child.
                    _ if *entry.name == *b".git" => scan.skip(path, SkipReason::Repository),
                    _ => scan.skip(path, SkipReason::UnsafeName),
                }
                continue;
            };
            let Some((stat, found_mode)) = stat.as_ref().ok().and_then(|stat| Some((*stat, Mode::of_file(stat.mode)?)))
            else {
                // Gone or replaced since the directory was listed, or not ours to look at.
                if !stat.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                    scan.skip(path, SkipReason::Unreadable);
                }
                (*content, node.stamp, *is_changed) = (None, Stamp::UNSETTLED, true);
                continue;
            };
            let found_stamp = Stamp::of(&stat, scan.started);
            if !stamp.matches(found_stamp) || !is_same_attributes {
                *is_changed |= content.take().is_some() || (*stamp, *mode) != (found_stamp, found_mode);
                (*stamp, *mode) = (found_stamp, found_mode);
            }
            match content {
                // The index may have learned since what the filter makes of this file.
                Some(content) if !is_new_index => {
                    scan.note(|notes| {
                        notes.unconverted.push(Unconverted { path, has_filter: content.form == Form::NeedsFilter })
                    });
                }
                None if !entry.is_tracked && stat.size > scan.limits.file_size => scan.skip(path, SkipReason::TooLarge),
                _ => unread.push(Unread { position, stat }),
            }
        }
        unread
    }
}
