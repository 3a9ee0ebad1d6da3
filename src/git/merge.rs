//! Three-way merges of trees, by git, without touching the worktree or the index.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::{Item, Mode, Oid, Pathspec, Repo, TreeId, nul_separated};
use crate::base::BytePath;

/// What to do where both sides changed the same lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictChoice {
    Markers,
    /// Ours wins.
    Keep,
    /// Theirs wins.
    Overwrite,
}

pub struct Merged {
    pub tree: TreeId,
    pub conflicts: Vec<BytePath>,
}

/// Base, ours and theirs.
type Sides = [Option<Item>; 3];

impl Repo {
    /// Applies the change from `base` to `theirs` onto `ours`, following renames.
    pub fn merge_trees(&self, base: TreeId, ours: TreeId, theirs: TreeId, choice: ConflictChoice) -> Result<Merged> {
        self.merge_with(&[], [base, ours, theirs], choice)
    }

    /// Like [`Repo::merge_trees`], but a new file stays where it is if the other side renamed its directory.
    pub fn merge_in_place(&self, base: TreeId, ours: TreeId, theirs: TreeId, choice: ConflictChoice) -> Result<Merged> {
        self.merge_with(&["-c", "merge.directoryRenames=false"], [base, ours, theirs], choice)
    }

    fn merge_with(
        &self,
        options: &[&str],
        [base, ours, theirs]: [TreeId; 3],
        choice: ConflictChoice,
    ) -> Result<Merged> {
        if base == ours || base == theirs || ours == theirs {
            return Ok(Merged { tree: if base == ours { theirs } else { ours }, conflicts: Vec::new() });
        }
        let tips = self.on_common_base(base, [ours, theirs])?;
        self.flush()?;
        let outcome = self
            .git(options)
            .args(["merge-tree", "--write-tree", "--no-messages", "-z"])
            .args(tips.map(|tip| tip.to_string()))
            .outcome()?;
        let mut fields = nul_separated(&outcome.stdout);
        let (Some(0 | 1), Some(tree)) = (outcome.status.code(), fields.next().and_then(Oid::parse)) else {
            bail!("git merge-tree failed: {}", String::from_utf8_lossy(&outcome.stderr).trim());
        };
        let tree = self.tree_id(tree);
        let mut conflicts: BTreeMap<BytePath, Sides> = BTreeMap::new();
        for field in fields {
            let (path, stage, item) = parse_stage(field).context("cannot read the output of git merge-tree")?;
            conflicts.entry(path).or_default()[stage] = Some(item);
        }

        let (mut edits, mut paths) = (Vec::new(), Vec::new());
        for (path, sides) in conflicts {
            let parked = parked_from(&path, &tips);
            let winner = if choice == ConflictChoice::Keep { ours } else { theirs };
            match (&parked, choice) {
                (Some(_), ConflictChoice::Markers) => {}
                (Some(real), _) => edits.extend([(path.clone(), None), (real.clone(), self.find(winner, real)?)]),
                (None, ConflictChoice::Markers) => edits.push((path.clone(), self.relabel_markers(tree, &path, tips)?)),
                (None, _) => edits.push((path.clone(), self.resolve(sides, choice)?)),
            }
            paths.push(parked.unwrap_or(path));
        }
        paths.dedup();
        Ok(Merged { tree: self.edit_tree(tree, &edits)?, conflicts: paths })
    }

    /// A commit for each of two trees, with `base` as all of their history. Git 2.39 takes a merge's base only from there.
    pub fn on_common_base(&self, base: TreeId, [ours, theirs]: [TreeId; 2]) -> Result<[Oid; 2]> {
        let parent = [self.throwaway_commit(base, &[], "base")?];
        Ok([self.throwaway_commit(ours, &parent, "current")?, self.throwaway_commit(theirs, &parent, "restored")?])
    }

    /// The same arguments give the same commit.
    pub fn throwaway_commit(&self, tree: TreeId, parents: &[Oid], message: &str) -> Result<Oid> {
        self.write_commit(tree, parents, message, chrono::DateTime::UNIX_EPOCH.into())
    }

    /// For each pair of commits, the files that would conflict in their merge. No result is stored.
    pub fn conflicts_between(&self, pairs: &[[Oid; 2]]) -> Result<Vec<Vec<BytePath>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        self.flush()?;
        let results = self.scratch()?.directory()?;
        std::fs::create_dir(results.path().join("info"))?;
        std::fs::write(
            results.path().join("info/alternates"),
            &crate::base::shown(&self.location.common_dir.join("objects"))[..],
        )?;
        let git =
            self.git(["merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"]);
        let lines: String = pairs.iter().map(|[one, other]| format!("{one} {other}\n")).collect();
        let output = git.env("GIT_OBJECT_DIRECTORY", results.path()).input(lines).output()?;
        // Each merge prints its status, its tree, the files, and an empty field.
        let mut fields = output.split(|&byte| byte == 0);
        let next = |pair: &[Oid; 2]| {
            let real = |path: &[u8]| parked_from(path, pair).unwrap_or_else(|| path.into());
            fields.by_ref().take_while(|field| !field.is_empty()).skip(2).map(real).collect()
        };
        Ok(pairs.iter().map(next).collect())
    }

    /// `base` with only the matching paths taken from `changed`.
    pub fn take_paths(&self, base: TreeId, changed: TreeId, paths: &Pathspec) -> Result<TreeId> {
        if paths.is_all() {
            return Ok(changed);
        }
        let edits: Vec<_> =
            self.diff_trees(base, changed, paths)?.into_iter().map(|change| (change.path, change.after)).collect();
        self.edit_tree(base, &edits)
    }

    /// Names the sides in words instead of by the ids of the throwaway commits.
    fn relabel_markers(&self, tree: TreeId, path: &BytePath, tips: [Oid; 2]) -> Result<Option<Item>> {
        use gix::bstr::ByteSlice;
        let found = self.find(tree, path)?;
        let Some(item) = found.filter(|item| item.mode.is_regular()) else { return Ok(found) };
        let content =
            self.read(item.oid)?.replace(tips[0].to_string(), "current").replace(tips[1].to_string(), "restored");
        Ok(Some(Item { oid: self.write_blob(content)?, ..item }))
    }

    /// Lets one side win each overlapping hunk, or the whole file if it is not text on both sides.
    fn resolve(&self, [base, ours, theirs]: Sides, choice: ConflictChoice) -> Result<Option<Item>> {
        let (winner, flag) = if choice == ConflictChoice::Keep { (ours, "--ours") } else { (theirs, "--theirs") };
        let (Some(item), true) =
            (winner, [ours, theirs].iter().all(|side| side.is_some_and(|item| item.mode.is_regular())))
        else {
            return Ok(winner);
        };
        let mut files = Vec::new();
        for side in [ours, base, theirs] {
            let file = self.scratch()?.file(0o600)?;
            if let Some(item) = side.filter(|item| item.mode.is_regular()) {
                self.copy_blob(item.oid, file.as_file())?;
            }
            files.push(file);
        }
        let merged = self.git(["merge-file", "-p", flag]).args(files.iter().map(|file| file.path())).outcome()?;
        Ok(if merged.status.success() { Some(Item { oid: self.write_blob(merged.stdout)?, ..item }) } else { winner })
    }
}

/// Reads `<mode> <oid> <stage>\t<path>`.
fn parse_stage(field: &[u8]) -> Option<(BytePath, usize, Item)> {
    let (info, path) = field.split_at(field.iter().position(|&byte| byte == b'\t')?);
    let mut words = str::from_utf8(info).ok()?.split(' ');
    let mode = Mode::of_entry(u32::from_str_radix(words.next()?, 8).ok()?);
    let oid = Oid::parse(words.next()?)?;
    let stage = words.next()?.parse::<usize>().ok().filter(|stage| (1..=3).contains(stage))?;
    Some((path[1..].into(), stage - 1, Item { mode, oid }))
}

/// Where a file meets a directory, git parks the file at `<path>~<commit>`. This gives `<path>` back.
fn parked_from(parked: &[u8], tips: &[Oid]) -> Option<BytePath> {
    tips.iter().find_map(|tip| parked.strip_suffix(format!("~{tip}").as_bytes())).map(BytePath::from)
}
