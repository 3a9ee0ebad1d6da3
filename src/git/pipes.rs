//! Git waits for ever on a rule file that is a named pipe. While a git of ours takes long, we look for
//! such pipes and answer each with no content, which is how our own scan reads them.

use std::collections::{BTreeSet, VecDeque};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::Location;
use super::setup::Setup;
use crate::base::as_path;

const RULE_FILES: [&str; 2] = [".gitattributes", ".gitignore"];
/// Most commands are over by then, and cause no search.
const PATIENCE: Duration = Duration::from_millis(500);
const BETWEEN_ANSWERS: Duration = Duration::from_millis(2);

/// Where a git command reads rule files.
pub struct RulePipes {
    root: Option<PathBuf>,
    git_dir: Option<PathBuf>,
}

impl RulePipes {
    pub fn of(command: &Command) -> RulePipes {
        let variable = |wanted: &str| command.get_envs().find(|(name, _)| *name == wanted)?.1.map(PathBuf::from);
        let here = || command.get_current_dir().filter(|root| root.join(".git").exists()).map(Path::to_owned);
        RulePipes { root: variable("GIT_WORK_TREE").or_else(here), git_dir: variable("GIT_DIR") }
    }

    pub fn answer_during<T>(self, wait_for_git: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_until_git_ends, running) = mpsc::channel();
            if self.root.is_some() {
                // If no thread can be started, run git all the same.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || self.answer(&running));
            }
            wait_for_git()
        })
    }

    fn answer(&self, running: &Receiver<()>) {
        let runs_after = |pause| running.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
        let Some(root) = self.root.as_ref().filter(|_| runs_after(PATIENCE)) else { return };
        // A dotfiles repository has everything that the user owns below its root.
        let is_home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).as_ref() == Some(root);
        let pipes = match is_home {
            true => self.beside_tracked_files(root).unwrap_or_default(),
            false => anywhere_below(root, || runs_after(Duration::ZERO)),
        };
        while !pipes.is_empty() && runs_after(BETWEEN_ANSWERS) {
            for pipe in &pipes {
                // This succeeds only while someone waits to read. Closing it ends their wait.
                let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                let _ = is_pipe(pipe).then(|| rustix::fs::open(pipe, flags, Mode::empty()));
            }
        }
    }

    fn beside_tracked_files(&self, root: &Path) -> Option<Vec<PathBuf>> {
        let location = Location::of_git_dir(self.git_dir.as_ref()?, None)?;
        let hash = Setup::read(&location).ok()?.hash().ok()?;
        let index = gix::index::File::at(location.git_dir.join("index"), hash, true, Default::default()).ok()?;
        let paths = index.entries().iter().map(|entry| as_path(entry.path(&index)));
        let directories: BTreeSet<&Path> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
        let files =
            directories.into_iter().flat_map(|directory| RULE_FILES.map(|name| root.join(directory).join(name)));
        Some(files.filter(|file| is_pipe(file)).collect())
    }
}

fn anywhere_below(root: &Path, is_still_needed: impl Fn() -> bool) -> Vec<PathBuf> {
    let (mut pipes, mut directories) = (Vec::new(), VecDeque::from([root.to_owned()]));
    while let Some(directory) = directories.pop_front().filter(|_| is_still_needed()) {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            if kind.is_dir() && name != ".git" {
                directories.push_back(entry.path());
            } else if kind.is_fifo() && RULE_FILES.iter().any(|known| name == *known) {
                pipes.push(entry.path());
            }
        }
    }
    pipes
}

fn is_pipe(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.file_type().is_fifo())
}
