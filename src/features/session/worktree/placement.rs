//! Which directory and which branch a new session gets.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exclude;
use crate::base::files::resolve;
use crate::base::settings::SessionSettings;
use crate::base::{BytePath, Fault, shown};
use crate::features::session::Sessions;
use crate::git::Oid;

/// How the reflog of a branch that we created starts.
const CREATED: &str = "milestone: created for a session";

impl Sessions {
    /// Where the session with this short id would go.
    pub fn directory_for(&self, name: &str) -> Result<PathBuf> {
        let wanted = self.expand(&self.settings.directory, name)?;
        if self.settings.directory == SessionSettings::BESIDE && !can_create(&wanted) {
            return self.expand(SessionSettings::INSIDE, name);
        }
        Ok(wanted)
    }

    fn expand(&self, template: &str, name: &str) -> Result<PathBuf> {
        let home = self.home_directory();
        let (mut anchor, mut repository) = (home.to_owned(), repository_name(home));
        // A directory beside a submodule would be inside its superproject.
        if let Some(outer) = self.superproject().filter(|_| template.starts_with("../")) {
            (anchor, repository) = (outer.to_owned(), format!("{}-{repository}", repository_name(outer)));
        }
        let filled = template.replace("{id}", name).replace("{repo}", &repository);
        let path = match filled.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, user_home)) => user_home.join(rest),
            None => anchor.join(filled),
        };
        let path = resolve(&path);
        // A clone can bring a symlink named `.sessions`.
        if template == SessionSettings::INSIDE && path != home.join(template.replace("{id}", name)) {
            return Err(Fault::Conflict.error(
                format!("{} leads elsewhere through a symlink", shown(&home.join(".sessions/worktrees"))),
                "remove the symlink, or set directory under [session] in your settings",
            ));
        }
        Ok(path)
    }

    /// The outermost one's root, if this repository is a submodule.
    fn superproject(&self) -> Option<&Path> {
        let modules = self.home.location.common_dir.ancestors().find(|path| path.ends_with(".git/modules"))?;
        modules.parent()?.parent()
    }

    /// Keeps a worktree inside the main checkout out of its `git status`, through `info/exclude`.
    pub fn ignore_if_inside(&self, directory: &Path) -> Result<()> {
        let Some(inside) = self.home.location.work_dir.as_ref().and_then(|root| directory.strip_prefix(root).ok())
        else {
            return Ok(());
        };
        let shared = Path::new(".sessions/worktrees");
        exclude::add(&self.home, &shown(if inside.starts_with(shared) { shared } else { inside }))
    }

    /// `session/<name>`, if it can be created. A branch named `session` rules out that whole prefix.
    pub fn free_branch(&self, name: &str) -> Result<Option<BytePath>> {
        let separator = if self.home.refs.get(b"refs/heads/session")?.is_some() { '-' } else { '/' };
        let branch = BytePath::from(format!("refs/heads/session{separator}{name}"));
        Ok(self.can_create_branch(&branch)?.then_some(branch))
    }

    pub fn can_create_branch(&self, branch: &BytePath) -> Result<bool> {
        let branches = self.home.refs.list("refs/heads/")?;
        let clashes =
            |other: &BytePath| other.eq_ignore_ascii_case(branch) || other.is_within(branch) || branch.is_within(other);
        Ok(!branches.iter().any(|(other, _)| clashes(other)))
    }

    /// Without an upstream, so that a push cannot land on the base. Fails if it exists.
    pub fn create_branch(&self, branch: &BytePath, commit: Oid) -> Result<()> {
        self.home.flush()?;
        let git = self.home.git(["update-ref", "--create-reflog", "-m", CREATED]).arg(branch);
        git.args([commit.to_string(), String::new()]).uninterruptible().run()
    }

    /// False if the reflog shows that someone else made a branch of the same name.
    pub fn is_our_branch(&self, branch: &BytePath) -> Result<bool> {
        let log = self.home.refs.reflog(branch)?;
        Ok(log.first().is_none_or(|first| first.from.is_some() || first.message.starts_with(b"milestone: ")))
    }
}

/// `project` for `project`, `project.git` and `project/.bare`.
fn repository_name(directory: &Path) -> String {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    match (name.as_ref(), directory.parent()) {
        (".git" | ".bare", Some(parent)) => repository_name(parent),
        _ => name.strip_suffix(".git").unwrap_or(&name).to_owned(),
    }
}

fn can_create(path: &Path) -> bool {
    let parent = path.ancestors().skip(1).find(|parent| parent.exists());
    parent.is_some_and(|parent| rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok())
}
