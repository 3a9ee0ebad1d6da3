//! Which git command asked, and which command of the user's it is part of.

use std::ffi::OsString;
use std::path::Path;

use super::command::GitCommand;
use crate::base::platform::processes::Process;
use crate::base::trace;
use crate::git::Location;

/// Built-in commands that start other gits. Any other parent is an alias, or has started a script.
#[rustfmt::skip]
const STARTERS: &[&str] = &[
    "add", "am", "bisect", "checkout", "cherry-pick", "clone", "commit", "fetch", "gc", "maintenance", "merge", "pull",
    "read-tree", "rebase", "reset", "restore", "revert", "rm", "stash", "submodule--helper", "switch", "worktree",
];
/// Shells that may stand between git and the guard.
const MAX_SHELLS: usize = 2;

pub struct GitProcess {
    pub process: Process,
    pub command: GitCommand,
    /// Git starts its own children by their full path; a shell does not.
    is_started_by_git: bool,
}

/// The git that asked, and the gits above it that started it, the user's own command first.
pub struct CallingGit(Vec<GitProcess>);

impl GitProcess {
    fn of(process: Process) -> Option<GitProcess> {
        let words = process.arguments()?;
        let own_git = || std::env::var_os("GIT_EXEC_PATH").map(|path| Path::new(&path).join("git"));
        let is_started_by_git =
            words.first().is_some_and(|program: &OsString| program != "git" && Some(program.into()) == own_git());
        Some(GitProcess { process, command: GitCommand::of_process(&words)?, is_started_by_git })
    }
}

impl CallingGit {
    /// Unreadable arguments count as an unknown command.
    pub fn find() -> CallingGit {
        let parent = Process::our_parent();
        let past_shells =
            || std::iter::successors(parent.parent(), |shell| shell.parent()).take(MAX_SHELLS).find_map(GitProcess::of);
        let asking = GitProcess::of(parent).or_else(past_shells);
        let asking = asking.unwrap_or_else(|| GitProcess {
            process: parent,
            command: GitCommand::default(),
            is_started_by_git: false,
        });
        trace!("asked by: {}", asking.command.label());
        // A harmless child can be the first sign of its parent: `worktree remove` runs `status`.
        if asking.command.is_harmless() && !asking.is_started_by_git {
            return CallingGit(vec![asking]);
        }
        let mut calls = vec![asking];
        while let Some(parent) =
            calls.last().filter(|call| call.is_started_by_git).and_then(|call| GitProcess::of(call.process.parent()?))
            && STARTERS.contains(&parent.command.subcommand.as_str())
        {
            calls.push(parent);
        }
        calls.reverse();
        CallingGit(calls)
    }

    /// The git that runs the guard.
    pub fn asking(&self) -> &GitProcess {
        &self.0[self.0.len() - 1]
    }

    /// What the user ran.
    pub fn typed(&self) -> &GitProcess {
        &self.0[0]
    }

    /// The command whose arguments say what is at risk. A pull does not know until it has fetched,
    /// and a submodule's update until it is inside the submodule.
    pub fn acting(&self) -> &GitProcess {
        let leaves_it_to_a_child =
            |call: &&GitProcess| matches!(call.command.subcommand.as_str(), "pull" | "submodule--helper");
        let (asking, above) = (&self.0[self.0.len() - 1], &self.0[..self.0.len() - 1]);
        above.iter().find(|call| !leaves_it_to_a_child(call)).unwrap_or(asking)
    }

    /// The `git submodule update` or `deinit` commands that this one is part of.
    pub fn submodule_commands(&self) -> impl Iterator<Item = &GitProcess> {
        self.0.iter().filter(|call| call.command.subcommand == "submodule--helper")
    }

    /// Whether the command only reads the index here. The child that does the work will ask again.
    pub fn leaves_the_work_to_a_child(&self) -> bool {
        self.is_direct() && matches!(self.typed().command.subcommand.as_str(), "pull" | "worktree")
    }

    /// Whether the command is part of `git-crypt lock` or `unlock`, which has made sure that no file has
    /// an edit. Locking has deleted the key by then, so the files could only be saved as plain text.
    pub fn is_git_crypt_on_clean_files(&self) -> bool {
        let parent =
            (self.typed().command.subcommand == "checkout").then(|| GitProcess::of(self.typed().process.parent()?));
        parent.flatten().is_some_and(|GitProcess { command, .. }| {
            let arguments = command.sorted_arguments();
            command.subcommand == "crypt"
                && matches!(arguments.action(), "lock" | "unlock")
                && !arguments.has(&["-f", "--force"])
        })
    }

    /// While git waits for our first reply, this ends it with every file intact and no lock left.
    pub fn stop(&self) {
        for call in &self.0 {
            let _ = call.process.terminate();
        }
    }

    /// Whether the user's own command asked, rather than one of its children.
    pub fn is_direct(&self) -> bool {
        self.0.len() == 1
    }

    pub fn location(&self) -> Option<Location> {
        location_for(self.0.last()?.process)
    }
}

/// The worktree that git asks about.
pub fn asked_location() -> Option<Location> {
    location_for(Process::our_parent())
}

/// Git runs us in the worktree's root, but a relative `GIT_DIR` starts where git itself is.
fn location_for(git: Process) -> Option<Location> {
    let root = std::env::current_dir().ok()?;
    let location = match std::env::var_os("GIT_DIR").map(std::path::PathBuf::from) {
        None => Location::at(&root)?,
        Some(path) if path.is_absolute() => Location::of_git_dir(&path, None)?,
        Some(path) => Location::of_git_dir(&git.directory().unwrap_or_else(|| root.clone()).join(path), None)?,
    };
    Some(location.with_work_dir(root))
}
