//! Making a new worktree ready to work in, and starting programs there.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{include, submodules};
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, printable, words};
use crate::engine::workspace::Workspace;
use crate::features::session::{ID_VARIABLE, Session, Sessions};
use crate::git::{Git, Repo, detached_command};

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

    /// Copies the included files, the submodules and the agents' hooks, then runs git's post-checkout hook and the setup command.
    pub fn prepare(
        &self,
        session: &Session,
        workspace: &Workspace,
        no_setup: bool,
        uninterrupted: &Uninterrupted,
    ) -> Result<()> {
        let root = workspace.repo.root()?;
        include::copy_ignored(&self.here, root)?;
        submodules::initialise(&[&self.here, &self.home], &workspace.repo)?;
        let project = if self.home.root().is_ok() { &self.home } else { &self.here };
        if let Err(error) = (self.pass_on_hooks)(project, &workspace.repo) {
            self.warn(format!("the session has no agent hooks: {error:#}"));
        }
        self.run_post_checkout_hook(&workspace.repo)?;
        if !no_setup && !self.settings.setup.is_empty() && !uninterrupted.is_signal_waiting() {
            // Our standard output is for the path alone.
            let stdout = std::io::stderr().as_fd().try_clone_to_owned()?;
            let mut command = self.command(session, root, "sh");
            command.args(["-ec", &self.settings.setup]).stdin(Stdio::null()).stdout(stdout);
            let mut child = command.spawn().context("cannot start the setup command")?;
            let status = loop {
                match child.try_wait()? {
                    Some(status) => break status,
                    None if uninterrupted.is_signal_waiting() => child.kill()?,
                    None => {}
                }
                std::thread::sleep(Duration::from_millis(5));
            };
            if !status.success() && !uninterrupted.is_signal_waiting() {
                return Err(Fault::Failed.error(
                    format!("the setup command failed ({status}): {:.200}", printable(&self.settings.setup)),
                    words("correct setup under [session] in the settings")
                        .words(", or skip it with ")
                        .option("no-setup"),
                ));
            }
        }
        uninterrupted.stop_if_asked()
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
