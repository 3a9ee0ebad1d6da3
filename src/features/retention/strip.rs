//! Taking paths out of every part of a record.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use crate::base::text::BytePath;
use crate::engine::snapshot::{SkipReason, Skipped};
use crate::engine::store::{Record, kept_commits};
use crate::git::{Item, Oid, Pathspec, Repo, TreeId, unquote};

const PATCH_HEADER: &[u8] = b"diff --git ";
/// Where a record keeps the `.gitignore` files that were ignored themselves.
const HIDDEN_RULES: &[u8] = b"hidden";

#[derive(Default)]
struct Stripped {
    tree: TreeId,
    /// Files, and directories that went whole.
    removed: Vec<BytePath>,
}

/// Neighbouring records share most of their trees, so each tree is looked at once.
pub struct Stripper<'a> {
    repo: &'a Repo,
    paths: &'a Pathspec,
    done: HashMap<(BytePath, Oid), Rc<Stripped>>,
    /// Everything that was taken out so far.
    pub removed: BTreeSet<BytePath>,
    /// The names of the held files among them.
    pub held: BTreeSet<String>,
    /// Commits that can no longer be written back.
    pub commits: BTreeSet<Oid>,
}

impl<'a> Stripper<'a> {
    pub fn new(repo: &'a Repo, paths: &'a Pathspec) -> Self {
        let (removed, held, commits) = Default::default();
        Stripper { repo, paths, done: HashMap::new(), removed, held, commits }
    }

    /// The matching paths in a tree.
    pub fn found_in(&mut self, tree: TreeId) -> Result<Vec<BytePath>> {
        Ok(self.level(&BytePath::default(), tree)?.removed.clone())
    }

    /// Takes the paths out of the files and the index, and lists them as skipped: a restore must not
    /// take their absence to mean that they did not exist.
    pub fn snapshot(&mut self, record: &mut Record) -> Result<()> {
        let (snapshot, mut gone) = (&mut record.snapshot, Vec::new());
        let (files, index) = (&mut snapshot.state.files, &mut snapshot.state.index);
        let trees = [&mut files.staged, &mut files.disk, &mut files.in_git_form, &mut files.owner_only];
        for tree in trees.into_iter().chain(&mut index.0) {
            gone.extend(self.strip(tree)?);
        }
        let mut hidden = self.repo.find(snapshot.ignore_rules, HIDDEN_RULES)?.and_then(Item::as_tree);
        let rule_files = self.strip(&mut hidden)?;
        if !rule_files.is_empty() {
            let edit = (HIDDEN_RULES.into(), hidden.map(Item::tree));
            snapshot.ignore_rules = self.repo.edit_tree(snapshot.ignore_rules, &[edit])?;
        }
        // Without its rules the record can no longer say which untracked files a directory had.
        let lost_rules = gone.iter().chain(&rule_files).filter(|path| path.split_name().1 == b".gitignore");
        let directories: Vec<BytePath> = lost_rules.map(|file| file.split_name().0.into()).collect();
        snapshot.unconverted.retain(|file| !self.paths.matches(&file.path));
        snapshot.state.operation = self.operation(snapshot.state.operation)?;
        mark(record, gone, SkipReason::Forgotten);
        mark(record, directories, SkipReason::Untracked);
        Ok(())
    }

    /// Takes the paths out of the ignored files, the held files and the kept commits.
    pub fn at_risk(&mut self, record: &mut Record) -> Result<()> {
        let at_risk = &mut record.at_risk;
        let mut gone = self.strip(&mut at_risk.files)?;
        at_risk.private.retain(|path| !self.paths.matches(path));
        for file in at_risk.held.extract_if(.., |file| self.paths.matches(&file.path)) {
            self.held.insert(file.name);
            self.removed.insert(file.path.clone());
            gone.push(file.path);
        }
        let mut edits = Vec::new();
        for (name, item) in self.repo.tree(at_risk.commits)?.iter() {
            let mut files = item.as_tree();
            if !self.strip(&mut files)?.is_empty() {
                // The commit's id covers the file. Its other files stay, for stock git to read.
                let commit = name.strip_suffix(b".tree").unwrap_or(name);
                edits.push((name.clone(), files.map(Item::tree)));
                edits.push((BytePath([commit, b".commit"].concat()), None));
            }
        }
        if !edits.is_empty() {
            let before = kept_commits(self.repo, at_risk.commits)?;
            at_risk.commits = self.repo.edit_tree(at_risk.commits, &edits)?;
            let after: BTreeSet<_> = kept_commits(self.repo, at_risk.commits)?.into_iter().collect();
            self.commits.extend(before.into_iter().filter(|kept| !after.contains(kept)).map(|(commit, _)| commit));
        }
        mark(record, gone, SkipReason::Forgotten);
        Ok(())
    }

    fn strip(&mut self, tree: &mut TreeId) -> Result<Vec<BytePath>> {
        let stripped = self.level(&BytePath::default(), *tree)?;
        *tree = stripped.tree;
        self.removed.extend(stripped.removed.iter().cloned());
        Ok(stripped.removed.clone())
    }

    fn level(&mut self, directory: &BytePath, tree: TreeId) -> Result<Rc<Stripped>> {
        let Some(oid) = tree else { return Ok(Rc::default()) };
        let key = (directory.clone(), oid);
        if let Some(known) = self.done.get(&key) {
            return Ok(Rc::clone(known));
        }
        let (mut edits, mut removed) = (Vec::new(), Vec::new());
        for (name, item) in self.repo.tree(tree)?.iter() {
            let path = directory.join(name);
            if item.as_tree().is_none() && self.paths.matches(&path) {
                edits.push((name.clone(), None));
                removed.push(path);
            } else if item.as_tree().is_some() && self.paths.may_match_below(&path) {
                let below = self.level(&path, item.as_tree())?;
                if !below.removed.is_empty() {
                    edits.push((name.clone(), below.tree.map(Item::tree)));
                    match below.tree.is_none() && self.paths.matches(&path) {
                        true => removed.push(path),
                        false => removed.extend(below.removed.iter().cloned()),
                    }
                }
            }
        }
        let stripped = Rc::new(Stripped { tree: self.repo.edit_tree(tree, &edits)?, removed });
        self.done.insert(key, Rc::clone(&stripped));
        Ok(stripped)
    }

    /// A stopped rebase or `git am` keeps patches, and a patch quotes the files that it changes.
    fn operation(&mut self, operation: TreeId) -> Result<TreeId> {
        let mut edits = Vec::new();
        for (name, item) in self.repo.leaves(operation, &Pathspec::all())? {
            let (kept, cut) = without_patches(&self.repo.read(item.oid)?, |path| self.paths.matches(path));
            if !cut.is_empty() {
                edits.push((name, Some(Item::file(self.repo.write_blob(kept)?))));
                self.removed.extend(cut);
            }
        }
        self.repo.edit_tree(operation, &edits)
    }
}

fn mark(record: &mut Record, paths: Vec<BytePath>, reason: SkipReason) {
    record.snapshot.add_skipped(paths.into_iter().map(|path| Skipped { path, reason }));
}

/// The text without its patches to matching paths, and those paths.
fn without_patches(text: &[u8], matches: impl Fn(&[u8]) -> bool) -> (Vec<u8>, Vec<BytePath>) {
    let (mut kept, mut cut, mut is_cutting) = (Vec::new(), Vec::new(), false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if let Some(names) = line.strip_prefix(PATCH_HEADER) {
            let found = patched_paths(names.trim_ascii_end()).into_iter().find(|path| matches(path));
            is_cutting = found.is_some();
            cut.extend(found);
        }
        if !is_cutting {
            kept.extend_from_slice(line);
        }
    }
    (kept, cut)
}

/// Every way to read `a/<old> b/<new>`, since either name may hold spaces or be quoted.
fn patched_paths(names: &[u8]) -> Vec<BytePath> {
    let path = |side: &[u8], prefix: &[u8]| unquote(side)?.strip_prefix(prefix).map(BytePath::from);
    let gaps = (0..names.len()).filter(|&at| names[at] == b' ');
    gaps.filter_map(|at| Some([path(&names[..at], b"a/")?, path(&names[at + 1..], b"b/")?])).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_are_found_under_any_spelling_of_a_name() {
        let other = "diff --git a/other b/other\n+fine\n";
        for (header, name) in [
            ("a/key b/key", "key"),
            ("a/my key b/my key", "my key"),
            ("a/old b/key", "key"),
            (r#""a/cl\303\251" "b/cl\303\251""#, "clé"),
        ] {
            let text = format!("Subject: x\ndiff --git {header}\n+secret\n{other}");
            let (kept, cut) = without_patches(text.as_bytes(), |path| path == name.as_bytes());
            assert_eq!((kept, cut), (format!("Subject: x\n{other}").into_bytes(), vec![name.into()]));
        }
    }
}
