//! Taking paths out of every part of a record.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use crate::base::BytePath;
use crate::engine::snapshot::{SkipReason, Skipped};
use crate::engine::store::{Record, RecordPart, kept_commits};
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

    /// Takes the paths out, and lists them as skipped: a restore must not take their absence to mean that
    /// they did not exist. With `keeps_snapshot`, only what was at risk is changed.
    pub fn record(&mut self, record: &mut Record, keeps_snapshot: bool) -> Result<()> {
        let (mut gone, mut rule_files) = (Vec::new(), Vec::new());
        for (_, part, tree) in record.parts() {
            match part {
                RecordPart::Extra => gone.extend(self.strip(tree)?),
                RecordPart::Commits => *tree = self.kept_commits(*tree)?,
                RecordPart::Refs => {}
                _ if keeps_snapshot => {}
                RecordPart::Disk | RecordPart::ByPath => {
                    let paths = self.strip(tree)?;
                    rule_files.extend(paths.iter().filter(|path| path.split_name().1 == b".gitignore").cloned());
                    gone.extend(paths);
                }
                RecordPart::IgnoreRules => rule_files.extend(self.ignore_rules(tree)?),
                RecordPart::Operation => *tree = self.operation(*tree)?,
            }
        }
        record.snapshot.unconverted.retain(|file| keeps_snapshot || !self.paths.matches(&file.path));
        record.at_risk.private.retain(|path| !self.paths.matches(path));
        for file in record.at_risk.held.extract_if(.., |file| self.paths.matches(&file.path)) {
            self.held.insert(file.name);
            self.removed.insert(file.path.clone());
            gone.push(file.path);
        }
        mark(record, gone, SkipReason::Forgotten);
        // Without its rules the record can no longer say which untracked files a directory had.
        mark(record, rule_files.iter().map(|file| file.split_name().0.into()).collect(), SkipReason::Untracked);
        Ok(())
    }

    fn ignore_rules(&mut self, rules: &mut TreeId) -> Result<Vec<BytePath>> {
        let mut hidden = self.repo.find(*rules, HIDDEN_RULES)?.and_then(Item::as_tree);
        let gone = self.strip(&mut hidden)?;
        if !gone.is_empty() {
            *rules = self.repo.edit_tree(*rules, &[(HIDDEN_RULES.into(), hidden.map(Item::tree))])?;
        }
        Ok(gone)
    }

    fn kept_commits(&mut self, commits: TreeId) -> Result<TreeId> {
        let mut edits = Vec::new();
        for (name, item) in self.repo.tree(commits)?.iter() {
            let mut files = item.as_tree();
            if !self.strip(&mut files)?.is_empty() {
                // The commit's id covers the file. Its other files stay, for stock git to read.
                let commit = name.strip_suffix(b".tree").unwrap_or(name);
                edits.push((name.clone(), files.map(Item::tree)));
                edits.push((BytePath([commit, b".commit"].concat()), None));
            }
        }
        if edits.is_empty() {
            return Ok(commits);
        }
        let stripped = self.repo.edit_tree(commits, &edits)?;
        let after: BTreeSet<_> = kept_commits(self.repo, stripped)?.into_iter().collect();
        let before = kept_commits(self.repo, commits)?.into_iter();
        self.commits.extend(before.filter(|kept| !after.contains(kept)).map(|(commit, _)| commit));
        Ok(stripped)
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
