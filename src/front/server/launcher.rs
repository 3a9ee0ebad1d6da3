//! Opening the page in a browser. Every user can read a command line, so the token is not put on one:
//! the browser gets a private file that leads to the page.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Server;
use crate::git::Location;

/// How long a browser may take to start.
const LIFETIME: Duration = Duration::from_secs(60);

pub struct Launcher {
    home: Location,
    page_url: String,
}

impl Server {
    pub fn launcher(&self) -> Launcher {
        Launcher { home: self.shared.repository.home().clone(), page_url: self.page_url() }
    }
}

impl Launcher {
    /// Starts `$BROWSER`, or the system's browser. It blocks for as long as the file is needed.
    pub fn open(self) -> Result<()> {
        // In the repository, because a sandboxed browser sees neither /tmp nor the home's dot folders.
        let repo = crate::ops::open::quietly(self.home)?;
        let directory = repo.scratch()?.directory()?;
        let path = directory.path().join("timeline.html");
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        writeln!(file, r#"<!doctype html><meta http-equiv="refresh" content="0;url={}">"#, self.page_url)?;
        match std::env::var("BROWSER").ok().filter(|browser| !browser.is_empty()) {
            Some(browser) => open::with_detached(&path, browser),
            None => open::that(&path),
        }
        .context("cannot open a browser")?;
        std::thread::sleep(LIFETIME);
        Ok(())
    }
}
