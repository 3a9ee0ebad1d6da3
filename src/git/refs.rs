//! Refs. gix reads the files backend; git reads reftable and writes every ref of the user's.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gix::refs::Target;
use serde::{Deserialize, Serialize};

use super::{Git, GitLock, Location, Oid, Repo, nul_separated};
use crate::base::{BytePath, Fault, as_path, words};

/// Where HEAD stands: no branch when detached, no commit when unborn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<BytePath>,
    pub commit: Option<Oid>,
}

/// `None` on either side means that the ref does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefMove {
    pub name: BytePath,
    pub from: Option<Oid>,
    pub to: Option<Oid>,
}

impl RefMove {
    pub fn reversed(&self) -> RefMove {
        RefMove { name: self.name.clone(), from: self.to, to: self.from }
    }
}

pub struct Refs {
    pub(super) location: Location,
    /// `None` for reftable and for refs outside the git directory, where gix would see no refs and lose what it writes.
    pub(super) store: Option<gix::refs::file::Store>,
}

impl Refs {
    pub(super) fn new(location: &Location, hash: gix::hash::Kind, are_plain: bool) -> Refs {
        let store = are_plain.then(|| {
            let git_dir = location.git_dir.clone();
            match location.is_linked_worktree() {
                true => gix::refs::file::Store::for_linked_worktree(git_dir, location.common_dir.clone(), hash),
                false => gix::refs::file::Store::at(git_dir, hash),
            }
        });
        Refs { location: Location { work_dir: None, ..location.clone() }, store }
    }

    /// Whether refs such as `CHERRY_PICK_HEAD` are plain files in the git directory.
    pub fn are_files(&self) -> bool {
        self.store.is_some()
    }

    /// The object that a full ref name stands for.
    pub fn get(&self, name: &[u8]) -> Result<Option<Oid>> {
        Ok(self.follow(name)?.1)
    }

    pub fn head(&self) -> Result<Head> {
        let (name, commit) = self.follow(b"HEAD")?;
        Ok(Head { branch: (&*name != b"HEAD").then_some(name), commit })
    }

    /// Every ref below a prefix that ends in a slash.
    pub fn list(&self, prefix: &str) -> Result<Vec<(BytePath, Oid)>> {
        let Some(store) = &self.store else {
            let output = self.git(&["for-each-ref", "--format=%(objectname) %(refname)", prefix]).output()?;
            let lines = output.split(|&byte| byte == b'\n');
            let parse = |line: &[u8]| {
                let (oid, name) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
                Some((name[1..].into(), Oid::parse(oid)?))
            };
            return Ok(lines.filter_map(parse).collect());
        };
        let all = store.iter()?;
        // Like git, pass over a broken ref.
        let found = all.prefixed(prefix.try_into()?)?.flatten();
        Ok(found
            .filter_map(|found| Some((BytePath(found.name.as_bstr().to_vec()), Oid(found.target.try_id()?.to_owned()))))
            .collect())
    }

    /// The last name in a chain of symbolic refs, and its object.
    fn follow(&self, name: &[u8]) -> Result<(BytePath, Option<Oid>)> {
        let mut name = BytePath::from(name);
        let Some(store) = &self.store else { return self.follow_with_git(name) };
        for _ in 0..5 {
            let found =
                store.try_find(gix::bstr::BStr::new(&*name)).with_context(|| format!("cannot read the ref {name}"))?;
            // gix also tries the name below refs/tags and others.
            match found.filter(|found| found.name.as_bstr() == &*name).map(|found| found.target) {
                Some(Target::Symbolic(next)) => name = BytePath(next.as_bstr().to_vec()),
                Some(Target::Object(id)) => return Ok((name, Some(Oid(id)))),
                None => break,
            }
        }
        Ok((name, None))
    }

    fn follow_with_git(&self, name: BytePath) -> Result<(BytePath, Option<Oid>)> {
        let oid = Oid::parse(self.git(&["rev-parse", "-q", "--verify"]).arg(&name).outcome()?.stdout);
        if &*name != b"HEAD" {
            return Ok((name, oid));
        }
        let branch = self.git(&["symbolic-ref", "-q", "HEAD"]).outcome()?.stdout;
        Ok((if branch.is_empty() { name } else { branch.trim_ascii_end().into() }, oid))
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::plumbing_in(&self.location).args(arguments)
    }
}

impl Repo {
    /// HEAD of the repository whose worktree is at `root`. `None` if there is no repository.
    pub fn nested_head(&self, root: &std::path::Path) -> Option<Head> {
        let location = Location::at(root)?;
        let are_plain = super::Setup::read(&location).is_ok_and(|setup| setup.has_plain_refs());
        Some(Refs::new(&location, self.gix().object_hash(), are_plain).head().unwrap_or_default())
    }

    /// Points one of our own refs at an object, after flushing. Hold [`Repo::lock_refs`].
    pub fn set_own_ref(&self, name: &str, to: Oid) -> Result<()> {
        self.flush()?;
        ensure!(
            gix::validate::reference::name(name.into()).is_ok(),
            "{} is not a valid ref name",
            BytePath::from(name)
        );
        if !self.refs.are_files() {
            return self.writing_git(&["update-ref", name, &to.to_string()]).run();
        }
        GitLock::acquire(self, &self.location.common_dir.join(name), format!("{to}\n").as_bytes())?.commit()
    }

    /// Moves all the refs, or none if one is not where its move starts. `HEAD` here is detached.
    pub fn move_refs(&self, moves: &[RefMove], reason: &str) -> Result<()> {
        if moves.is_empty() {
            return Ok(());
        }
        self.flush()?;
        // Git cannot delete `a/b` and create `a` in one step, nor `a` and `A` where they are one file.
        let is_in_the_way = |old: &RefMove| {
            let collides = |new: &RefMove| {
                let [a, b] = [old, new].map(|moved| BytePath::from(&self.folding().key(&moved.name)[..]));
                new.to.is_some() && (a.is_within(&b) || b.is_within(&a))
            };
            old.to.is_none() && moves.iter().any(collides)
        };
        let (first, rest): (Vec<_>, Vec<_>) = moves.iter().cloned().partition(is_in_the_way);
        if !first.is_empty() {
            return self.move_refs(&first, reason).and_then(|()| self.move_refs(&rest, reason));
        }
        let hex = |oid: Option<Oid>| oid.unwrap_or(self.null_oid());
        let mut commands = Vec::new();
        for RefMove { name, from, to } in moves {
            commands.extend([b"update ", &name[..], format!("\0{}\0{}\0", hex(*to), hex(*from)).as_bytes()].concat());
        }
        self.writing_git(&["update-ref", "--no-deref", "-m", reason, "-z", "--stdin"]).input(commands).run()
    }

    /// Attaches HEAD to a branch, or detaches it at a commit. No file changes.
    pub fn switch_head(&self, to: &Head, reason: &str) -> Result<()> {
        match (&to.branch, to.commit) {
            (Some(branch), _) => self.writing_git(&["symbolic-ref", "-m", reason, "HEAD"]).arg(branch).run(),
            (None, Some(commit)) => {
                self.writing_git(&["update-ref", "--no-deref", "-m", reason, "HEAD", &commit.to_string()]).run()
            }
            (None, None) => Err(Fault::Failed.error(
                "the snapshot records neither a branch nor a commit",
                words("restore it without ").option("head"),
            )),
        }
    }

    /// Each branch that another worktree has checked out or is rebasing, with that worktree.
    pub fn branches_elsewhere(&self) -> Result<Vec<(BytePath, PathBuf)>> {
        if !self.location.common_dir.join("worktrees").is_dir() {
            return Ok(Vec::new());
        }
        let output = self.git(["worktree", "list", "--porcelain", "-z"]).output()?;
        let (mut taken, mut worktree) = (Vec::new(), PathBuf::new());
        for field in nul_separated(&output) {
            if let Some(path) = field.strip_prefix(b"worktree ") {
                worktree = as_path(path).to_owned();
                continue;
            }
            let location = || Location::at(&worktree).or_else(|| Location::of_git_dir(&worktree, None));
            let branch = match field.strip_prefix(b"branch ") {
                Some(branch) => Some(branch.into()),
                None if field == b"detached" => location().and_then(|location| branch_being_rebased(&location)),
                None => None,
            };
            if let Some(branch) = branch
                && location().is_none_or(|location| location.git_dir != self.location.git_dir)
            {
                taken.push((branch, worktree.clone()));
            }
        }
        Ok(taken)
    }

    pub fn branch_being_rebased(&self) -> Option<BytePath> {
        branch_being_rebased(&self.location)
    }

    pub(super) fn writing_git(&self, arguments: &[&str]) -> Git {
        self.git(["-c", "core.fsync=reference"]).args(arguments).uninterruptible()
    }
}

fn branch_being_rebased(location: &Location) -> Option<BytePath> {
    let name = ["rebase-merge", "rebase-apply"]
        .iter()
        .find_map(|state| std::fs::read(location.git_dir.join(state).join("head-name")).ok())?;
    name.starts_with(b"refs/").then(|| name.trim_ascii_end().into())
}

pub fn is_valid_ref_name(name: impl AsRef<[u8]>) -> bool {
    gix::validate::reference::name(name.as_ref().into()).is_ok()
}
