//! A temporary directory with its own home, and an environment that inherits only `PATH`.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use super::{Cmd, Repo, inheritance};

/// The conventional id of `nobody`, as a user and as a group.
pub(super) const NOBODY: u32 = 65534;

pub(super) const RERUN: &str = "GIT_MILESTONE_TEST_RERUN";

/// Puts every sandbox on the file system of [`Sandbox::folding`].
const ALL_FOLDING: &str = "GIT_MILESTONE_TEST_FOLDING";

const EXECUTABLES: [&str; 4] = ["git-milestone", "git-milestone-vault", "git-rewind", "git-session-worktree"];

// Background maintenance would race with the tests and with the sandbox's removal.
const GIT_CONFIG: &str = "\
[user]
\tname = Test
\temail = test@example.invalid
[init]
\tdefaultBranch = main
[gc]
\tauto = 0
[maintenance]
\tauto = false
[protocol \"file\"]
\tallow = always
";

static GIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let name = std::env::var_os("GIT_MILESTONE_TEST_GIT").filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| "git".into());
    which::which(&name).unwrap_or_else(|error| panic!("cannot find {name:?}: {error}"))
});

static GIT_VERSION: LazyLock<(u32, u32)> = LazyLock::new(|| {
    inheritance::reset();
    let output = Command::new(&*GIT).arg("--version").env_clear().output().unwrap();
    let line = String::from_utf8(output.stdout).unwrap();
    let mut numbers = line.split_whitespace().nth(2).unwrap().split('.');
    let mut next = || numbers.next().unwrap().parse().unwrap();
    (next(), next())
});

/// Whether the git under test (`GIT_MILESTONE_TEST_GIT`, else the one on `PATH`) is this new.
pub fn git_at_least(major: u32, minor: u32) -> bool {
    *GIT_VERSION >= (major, minor)
}

/// Whether this process was started by [`Repo::rerun_test`].
pub fn is_rerun() -> bool {
    std::env::var_os(RERUN).is_some()
}

fn built_executables() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_git-milestone")).parent().unwrap()
}

/// With the file system that is mounted on it, if any.
struct Root(PathBuf, Option<Box<dyn Send + Sync + RefUnwindSafe>>);

impl Root {
    fn new() -> Root {
        Root(tempfile::tempdir().unwrap().keep().canonicalize().unwrap(), None)
    }

    #[cfg(target_os = "linux")]
    fn folding() -> Root {
        let mut root = Root::new();
        root.1 = super::folding::mount(&root.0).ok().map(|mount| Box::new(std::sync::Mutex::new(mount)) as _);
        root
    }

    #[cfg(not(target_os = "linux"))]
    fn folding() -> Root {
        Root::new()
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        if let Some(mount) = self.1.take() {
            // Emptying it first ends the watchers that run there.
            let _ = fs::remove_dir_all(&self.0);
            drop(mount);
        }
        if fs::remove_dir_all(&self.0).is_err() {
            // A test left directories read-only.
            let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.0).status();
            let _ = fs::remove_dir_all(&self.0);
        }
    }
}

/// Removed when the last clone, repository and command that uses it is dropped.
#[derive(Clone)]
pub struct Sandbox {
    root: Arc<Root>,
    unprivileged: bool,
}

impl Sandbox {
    pub fn new() -> Self {
        match std::env::var_os(ALL_FOLDING) {
            Some(_) => Self::folding().expect("cannot mount a file system that ignores letter case"),
            None => Self::at(Root::new()),
        }
    }

    /// On a file system that ignores letter case and Unicode normal form, as that of macOS does.
    /// `None`, after saying that the test is skipped, if there can be none here.
    pub fn folding() -> Option<Self> {
        let sandbox = Self::at(Root::folding());
        if !sandbox.folds() {
            super::skip("cannot mount a file system that ignores letter case");
            return None;
        }
        let config = format!("{GIT_CONFIG}[fsmonitor]\n\tallowRemote = true\n");
        fs::write(sandbox.home().join(".gitconfig"), config).unwrap();
        Some(sandbox)
    }

    fn at(root: Root) -> Self {
        inheritance::reset();
        let sandbox = Self { root: Arc::new(root), unprivileged: false };
        fs::set_permissions(sandbox.root(), fs::Permissions::from_mode(0o755)).unwrap();
        for directory in ["home/.config", "bin", "tmp"] {
            fs::create_dir_all(sandbox.path(directory)).unwrap();
        }
        symlink(&*GIT, sandbox.path("bin/git")).unwrap();
        fs::write(sandbox.home().join(".gitconfig"), GIT_CONFIG).unwrap();
        sandbox
    }

    pub fn folds(&self) -> bool {
        self.path("HOME").exists()
    }

    pub fn root(&self) -> &Path {
        &self.root.0
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Writes the user's own `config.toml` and returns its path.
    pub fn settings(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(".config/git-milestone/config.toml");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A handle on a directory of the sandbox, which is created if it is missing.
    pub fn dir(&self, relative: impl AsRef<Path>) -> Repo {
        let path = self.path(relative);
        fs::create_dir_all(&path).unwrap();
        Repo::at(self.clone(), path)
    }

    /// A new repository on `main`, with no commit.
    pub fn init(&self, relative: &str) -> Repo {
        let repo = self.dir(relative);
        repo.git(&["init", "-q"]).ok();
        repo
    }

    /// A command that runs in the sandbox's root.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        Cmd::new(self.clone(), program.as_ref())
    }

    /// Opens `socket` in a directory, by way of a link, because a socket's address must be short.
    #[track_caller]
    pub fn socket<T>(&self, directory: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> T {
        let link = self.path("s");
        symlink(directory, &link).unwrap();
        let socket = open(link.join("socket")).unwrap();
        fs::remove_file(link).unwrap();
        socket
    }

    pub fn is_root() -> bool {
        rustix::process::geteuid().is_root()
    }

    /// The same sandbox for a user whom permissions bind: `nobody` when the tests run as root, else
    /// the current user. Files keep their owner (see `Repo::give_away`).
    pub fn unprivileged(&self) -> Self {
        if Self::is_root() && !self.path("bin/git-milestone").exists() {
            // The build directory may be closed to other users. `cp` copies, because a file that
            // this process has open for writing cannot be executed while another thread forks.
            for name in EXECUTABLES {
                let (built, reachable) = (built_executables().join(name), self.path("bin").join(name));
                if built.exists() && fs::hard_link(&built, &reachable).is_err() {
                    self.command("cp").arg(built).arg(reachable).ok();
                }
            }
            self.command("chmod").args(&["-R", "a+rwX", "home", "tmp"]).ok();
        }
        Self { root: self.root.clone(), unprivileged: Self::is_root() }
    }

    pub(super) fn user(&self) -> Option<u32> {
        self.unprivileged.then_some(NOBODY)
    }

    /// The whole environment of a command.
    pub(super) fn environment(&self) -> Vec<(OsString, OsString)> {
        let mut path = vec![self.path("bin")];
        if !self.unprivileged {
            path.insert(0, built_executables().into());
        }
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let home = self.home();
        let variables: [(&str, OsString); 14] = [
            ("PATH", std::env::join_paths(path).unwrap()),
            ("XDG_CONFIG_HOME", home.join(".config").into()),
            ("XDG_CACHE_HOME", home.join(".cache").into()),
            ("XDG_DATA_HOME", home.join(".local/share").into()),
            ("XDG_STATE_HOME", home.join(".local/state").into()),
            ("HOME", home.into()),
            ("TMPDIR", self.path("tmp").into()),
            ("GIT_CEILING_DIRECTORIES", self.root().parent().unwrap().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ATTR_NOSYSTEM", "1".into()),
            ("GIT_TERMINAL_PROMPT", "0".into()),
            ("GIT_EDITOR", "true".into()),
            ("LC_ALL", "C".into()),
            ("TZ", "UTC".into()),
        ];
        variables.map(|(name, value)| (name.into(), value)).into()
    }
}
