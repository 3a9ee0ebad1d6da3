//! Where fetched objects wait until they have been looked at. Nothing in the repository changes
//! before [`Quarantine::admit`], and no ref even then.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Remote;
use crate::base::BytePath;
use crate::git::{Git, Location, ObjectKind, Oid, Repo};

/// Whatever the user's config says, this fetch brings objects and does nothing else.
const FETCH: [&str; 14] = [
    "-c",
    "fetch.bundleURI=",
    "-c",
    "fetch.unpackLimit=1",
    "fetch",
    "--quiet",
    "--stdin",
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-filter",
    "--no-write-fetch-head",
    "--no-write-commit-graph",
    "--no-recurse-submodules",
];

pub struct Quarantine<'r> {
    home: &'r Repo,
    /// A bare repository that sees what was fetched, and the home repository's objects too.
    pub view: Repo,
    _directory: TempDir,
}

impl<'r> Quarantine<'r> {
    pub fn new(home: &'r Repo) -> Result<Self> {
        let directory = home.scratch()?.directory()?;
        let root = directory.path();
        let config = match object_format(home) {
            "sha1" => "[core]\nbare = true\n".to_owned(),
            format => {
                format!("[core]\nbare = true\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {format}\n")
            }
        };
        let create = || {
            for name in ["refs", "objects", "objects/info", "objects/pack"] {
                fs::create_dir(root.join(name))?;
            }
            fs::write(root.join("objects/info/alternates"), &*BytePath::from(&*objects_of(home)))?;
            fs::write(root.join("config"), config)?;
            fs::write(root.join("HEAD"), "ref: refs/heads/none\n")
        };
        create().with_context(|| format!("cannot write to {}", root.display()))?;
        let view = Repo::open(Location::of_git_dir(root, None).context("cannot make room for fetched objects")?)?;
        Ok(Quarantine { home, view, _directory: directory })
    }

    /// Gets what these refs reach. Git checks that all of it arrived.
    pub fn fetch(&self, source: &Remote, refs: &[String]) -> Result<()> {
        let refs: String = refs.iter().map(|name| format!("{name}\n")).collect();
        self.git(&FETCH).arg("--end-of-options").arg(&source.address).input(refs).run()
    }

    /// Copies what these commits reach into the repository, as one pack, and nothing else.
    pub fn admit(&self, commits: &[Oid]) -> Result<()> {
        if commits.is_empty() {
            return Ok(());
        }
        // What no ref reaches is copied even if it is here: `git gc` may be about to delete it.
        let known = self.home.refs.list("refs/")?.into_iter().map(|(_, oid)| oid);
        let known = known.filter(|oid| self.home.header(*oid).is_some_and(|(kind, _)| kind == ObjectKind::Commit));
        let revisions: String =
            commits.iter().map(|oid| format!("{oid}\n")).chain(known.map(|oid| format!("^{oid}\n"))).collect();
        let mut git = self.git(&["-c", "core.fsync=objects,pack-metadata", "pack-objects"]);
        git = git.args(["--revs", "--quiet", "--non-empty", "--delta-base-offset", "--missing=allow-promisor"]);
        let packs = objects_of(self.home).join("pack");
        self.home.scratch()?.create_directories(&packs)?;
        git.arg(packs.join("pack")).input(revisions).run()
    }

    /// Git with the repository's config and refs, which writes its objects here.
    pub fn git(&self, arguments: &[&str]) -> Git {
        let git = self.home.git(arguments).env("GIT_NO_REPLACE_OBJECTS", "1");
        git.env("GIT_OBJECT_DIRECTORY", objects_of(&self.view))
    }
}

fn objects_of(repo: &Repo) -> PathBuf {
    repo.location.common_dir.join("objects")
}

pub fn object_format(repo: &Repo) -> &'static str {
    if repo.tree_oid(None).as_bytes().len() == 32 { "sha256" } else { "sha1" }
}
