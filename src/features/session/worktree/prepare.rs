//! Making a new worktree ready to work in, and starting programs there.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{include, submodules};
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, printable, words};
use crate::features::session::{ID_VARIABLE, Session, Sessions};
use crate::git::{Git, Location, Repo, detached_command};

impl Sessions {
    /// A program to run at `root`, with the session in its environment.
    pub fn command(&self, session: &Session, root: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = detached_command(program);
        command
            .current_dir(root)
            .env("PWD", root)
            .env(ID_VARIABLE, &session.id)
            .env("GIT_MILESTONE_SESSION_NAME", &session.name)
            .env("GIT_MILESTONE_SESSION_PATH", root)
            .env("GIT_MILESTONE_SESSION_PORT", session.port.map(|port| port.to_string()).unwrap_or_default())
            .env("GIT_MILESTONE_SESSION_MAIN", self.home_directory());
        command
    }

    /// Copies the included files, the submodules and the agents' hooks. Submodules come from `first` if it has them.
    pub fn furnish(&self, repo: &Repo, first: Option<&Repo>) -> Result<()> {
        let of_default_branch = self.default_worktree()?;
        let project = of_default_branch.as_ref().unwrap_or(&self.home);
        let here = if self.here.root().is_ok() { &self.here } else { project };
        include::copy_ignored(here, repo.root()?)?;
        submodules::initialise(&Vec::from_iter(first.into_iter().chain([here, project])), repo)?;
        if let Err(error) = (self.pass_on_hooks)(if self.home.root().is_ok() { project } else { here }, repo) {
            self.warn(format!("the session has no agent hooks: {error:#}"));
        }
        if here.root().is_err() && repo.root()?.join(include::FILE).exists() {
            self.warn(format!("nothing that {} lists was copied: no worktree has the default branch", include::FILE));
        }
        Ok(())
    }

    /// In a bare repository, the worktree of the default branch stands in for a main checkout.
    pub fn default_worktree(&self) -> Result<Option<Repo>> {
        let branch = self.home.refs.head()?.branch.filter(|_| self.home.root().is_err());
        let root = branch.map(|branch| self.worktree_on(&branch)).transpose()?.flatten();
        root.and_then(|root| Location::at(&root))
            .map(|location| Repo::open_for(location, &self.here.caller))
            .transpose()
    }

    /// Runs git's post-checkout hook and the setup command.
    pub fn set_up(&self, session: &Session, repo: &Repo, no_setup: bool, uninterrupted: &Uninterrupted) -> Result<()> {
        self.run_post_checkout_hook(repo)?;
        uninterrupted.stop_if_asked()?;
        if no_setup || self.settings.setup.is_empty() {
            return Ok(());
        }
        let mut command = self.command(session, repo.root()?, "sh");
        command.args(["-ec", &self.settings.setup]);
        match run_until_stopped(command, uninterrupted)? {
            status if status.success() => Ok(()),
            status => {
                let hint = words("correct setup under [session] in the settings");
                let is_trial = session.checkout.as_ref().is_some_and(|own| own.is_trial);
                Err(Fault::Failed.error(
                    format!("the setup command failed ({status}): {:.200}", printable(&self.settings.setup)),
                    if is_trial { hint } else { hint.words(", or skip it with ").option("no-setup") },
                ))
            }
        }
    }

    /// As `git worktree add` does.
    fn run_post_checkout_hook(&self, repo: &Repo) -> Result<()> {
        let Some(head) = repo.refs.head()?.commit.map(|commit| commit.to_string()) else { return Ok(()) };
        let git = Git::as_user(repo.root()?).args(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
        let outcome = git.args([&repo.null_oid().to_string(), &head, "1"]).outcome()?;
        if !outcome.status.success() {
            self.warn(format!("the post-checkout hook failed: {}", String::from_utf8_lossy(&outcome.stderr).trim()));
        }
        Ok(())
    }
}

/// Fails if a signal comes, after ending the program.
pub fn run_until_stopped(mut command: Command, uninterrupted: &Uninterrupted) -> Result<ExitStatus> {
    // Our standard output is for the result alone.
    let stdout = std::io::stderr().as_fd().try_clone_to_owned()?;
    let mut child = command.stdin(Stdio::null()).stdout(stdout).spawn().context("cannot start sh")?;
    loop {
        match child.try_wait()? {
            Some(status) => return uninterrupted.stop_if_asked().map(|()| status),
            None if uninterrupted.is_signal_waiting() => child.kill()?,
            None => {}
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
