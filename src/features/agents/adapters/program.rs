//! Running an agent's own program, for those that keep conversations in a database.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::git::detached_command;

pub const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it ends the program, with whatever its launcher started.
pub struct Running {
    pub child: Child,
    label: String,
}

impl Running {
    pub fn start(words: &[&str], directory: &Path, stdout: impl Into<Stdio>) -> Result<Running> {
        let mut command = detached_command(words[0]);
        command.args(&words[1..]).current_dir(directory).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::null()).spawn();
        Ok(Running { child: child.with_context(|| format!("cannot run {}", words[0]))?, label: words[..2].join(" ") })
    }

    /// Closes its input and waits for it to succeed.
    pub fn finish(mut self, patience: Duration) -> Result<()> {
        drop(self.child.stdin.take());
        let start = Instant::now();
        while start.elapsed() < patience {
            match self.child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => bail!("`{}` failed: {status}", self.label),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        bail!("`{}` did not finish in {} seconds", self.label, patience.as_secs())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// A program's output, through a file: opencode cuts what it writes to a pipe short.
pub fn output_of(words: &[&str], directory: &Path) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    Running::start(words, directory, file.try_clone()?)?.finish(PATIENCE)?;
    std::io::Seek::rewind(&mut file)?;
    Ok(file)
}
