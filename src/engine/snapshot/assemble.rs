//! The third pass: write the trees and cache blocks of the directories that changed.

use anyhow::{Result, bail};

use super::cache::Blocks;
use super::node::{Below, Content, DirectoryContent, Form, Kind};
use super::walk::{Directory, Summary, Visited};
use super::{Files, Modes, Scan};
use crate::git::{IndexDirectory, IndexEntry, Item, Layer, Mode, Pathspec, TreeId};

/// One name's entry in each of the trees of [`Files`].
#[derive(Clone, Copy, Default)]
struct Items {
    staged: Option<Item>,
    disk: Option<Item>,
    in_git_form: Option<Item>,
    owner_only: Option<Item>,
}

impl From<Files> for Items {
    fn from(files: Files) -> Items {
        Items {
            staged: files.staged.map(Item::tree),
            disk: files.disk.map(Item::tree),
            in_git_form: files.in_git_form.map(Item::tree),
            owner_only: files.owner_only.map(Item::tree),
        }
    }
}

pub fn directory(scan: &Scan<'_>, visited: Visited<'_>, blocks: &mut Blocks) -> Result<Summary> {
    let Directory { path, mut node, children, .. } = match visited {
        Visited::Unchanged(summary) => return Ok(summary),
        Visited::Changed(directory) => *directory,
        Visited::Opaque(_) => bail!("cannot read the worktree"),
    };
    let index = scan.repo.index_directory(&node.outline.index)?;
    let mut items = vec![Items::default(); node.entries.len()];
    let mut below = Below::default();
    for (position, child) in children {
        let entry = &mut node.entries[position];
        let now_holds = match child {
            Visited::Opaque(holds) => holds,
            child => {
                let summary = directory(scan, child, blocks)?;
                below = below.plus(summary.below);
                items[position] = summary.files.into();
                DirectoryContent::Block(summary.block)
            }
        };
        if let Kind::Directory { holds, .. } = &mut entry.kind {
            *holds = now_holds;
        }
    }

    node.outline.below = below.plus(Below::of(&node));

    let mut named = Vec::with_capacity(items.len());
    for (entry, of_subdirectory) in node.entries.iter().zip(items) {
        let tracked = index.entry(&entry.name);
        // What cannot be read stays as the index has it, rather than counting as deleted.
        let as_staged = || {
            let is_skipped = entry.kind == Kind::Shadowed || scan.was_skipped(&path.join(&entry.name));
            let staged = index.layer(Layer::Staged).get(&*entry.name).copied().filter(|_| is_skipped);
            Items { staged, ..Items::default() }
        };
        let items = match entry.kind {
            Kind::File { mode, content: Some(content), is_private, .. } => {
                let items = file_items(scan.modes, mode, content, &tracked);
                let staged = items.staged.filter(|_| !entry.is_companion);
                Items { staged, owner_only: items.disk.filter(|_| is_private), ..items }
            }
            Kind::Directory { holds: DirectoryContent::Block(_), .. } => of_subdirectory,
            Kind::Directory { holds: DirectoryContent::Repository(head), .. } => {
                let recorded = tracked.item().filter(|item| item.mode == Mode::Gitlink).map(|item| item.oid);
                let link = head.or(recorded).map(|oid| Item { mode: Mode::Gitlink, oid });
                Items { staged: link, disk: link, ..Items::default() }
            }
            _ if entry.is_tracked => as_staged(),
            _ => continue,
        };
        named.push((&*entry.name, items));
    }
    let absent = overlooked_absences(scan, &index, |name| {
        named.binary_search_by(|(other, _)| other.cmp(&name)).is_ok_and(|at| named[at].1.staged.is_some())
    })?;
    named.extend(absent);

    let write = |pick: fn(&Items) -> Option<Item>, reachable: &[TreeId]| {
        let entries = named.iter().filter_map(|(name, items)| Some((*name, pick(items)?)));
        scan.repo.write_tree_unless(entries.collect(), reachable)
    };
    let staged = write(|items| items.staged, &[node.outline.index.get(Layer::Staged), node.outline.files.staged])?;
    let is_plain = named.iter().all(|(_, items)| items.staged == items.disk);
    let disk = if is_plain { staged } else { write(|items| items.disk, &[node.outline.files.disk])? };
    let in_git_form = write(|items| items.in_git_form, &[node.outline.files.in_git_form])?;
    // Under a strict umask every file is private, so the same tree serves.
    let is_all_private = named.iter().all(|(_, items)| items.owner_only == items.disk);
    let owner_only =
        if is_all_private { disk } else { write(|items| items.owner_only, &[node.outline.files.owner_only])? };
    node.outline.files = Files { staged, disk, in_git_form, owner_only };
    let (block, size) = blocks.push(&node)?;
    Ok(Summary::new(block, size, &node.outline))
}

fn file_items(modes: Modes, mode: Mode, content: Content, tracked: &IndexEntry) -> Items {
    let disk = Item { mode, oid: content.raw };
    let staged_mode = match tracked.item().map(|item| item.mode) {
        _ if mode == Mode::Symlink => mode,
        Some(Mode::Symlink) if !modes.has_symlinks => Mode::Symlink,
        _ if modes.trust_executable_bit => mode,
        Some(Mode::Executable) => Mode::Executable,
        _ => Mode::File,
    };
    let staged = match content.form {
        _ if tracked.is_overlooked() => tracked.item(),
        Form::Converted(oid) => Some(Item { mode: staged_mode, oid }),
        _ => Some(Item { mode: staged_mode, ..disk }),
    };
    let in_git_form = (content.form == Form::Stored).then_some(disk);
    Items { staged, disk: Some(disk), in_git_form, owner_only: None }
}

/// Entries that are not on disk and that `git add -A` would keep all the same. Outside a sparse
/// checkout they count as unchanged; otherwise the snapshot knows that they are gone.
fn overlooked_absences<'i>(
    scan: &Scan<'_>,
    index: &'i IndexDirectory,
    is_present: impl Fn(&[u8]) -> bool,
) -> Result<Vec<(&'i [u8], Items)>> {
    let (skipped, assumed) = (index.layer(Layer::SkipWorktree), index.layer(Layer::AssumeUnchanged));
    let mut absent = Vec::new();
    let names = skipped.keys().chain(assumed.keys().filter(|name| !skipped.contains_key(*name)));
    for name in names.filter(|name| !is_present(name)) {
        let (skipped, assumed) = (skipped.get(name).copied(), assumed.get(name).copied());
        let staged = match [skipped, assumed].map(|item| item.and_then(Item::as_tree)) {
            [first @ Some(_), second @ Some(_)] => {
                let leaves = scan.repo.leaves(second, &Pathspec::all())?;
                let more: Vec<_> = leaves.into_iter().map(|(path, item)| (path, Some(item))).collect();
                scan.repo.edit_tree(first, &more)?.map(Item::tree)
            }
            _ => skipped.or(assumed),
        };
        let outside = skipped.filter(|_| scan.modes.is_sparse);
        absent.push((&name[..], Items { staged, disk: outside, in_git_form: outside, owner_only: None }));
    }
    Ok(absent)
}
