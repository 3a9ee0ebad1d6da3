//! The programs under test, and private homes to run them in.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

const GIT_CONFIG: &str = "\
[user]\n\tname = Benchmark\n\temail = benchmark@example.invalid
[init]\n\tdefaultBranch = main
[gc]\n\tauto = 0
[maintenance]\n\tauto = false
";

pub struct Lab {
    /// Holds the fixtures that outlive a run.
    pub cache: PathBuf,
    /// A user with no hook installed.
    pub plain: User,
    scratch: TempDir,
    _only_run: File,
}

impl Lab {
    pub fn open() -> Result<Self> {
        let uid = rustix::process::getuid().as_raw();
        let cache = env::var_os("GIT_MILESTONE_BENCH_DIR")
            .map_or_else(|| env::temp_dir().join(format!("git-milestone-bench-{uid}")), PathBuf::from);
        fs::create_dir_all(&cache).with_context(|| format!("create {}", cache.display()))?;
        let cache = cache.canonicalize()?;
        ensure!(
            !cache.ancestors().any(|dir| dir.join(".git").exists()),
            "{} is inside a repository; set GIT_MILESTONE_BENCH_DIR to a folder outside",
            cache.display()
        );
        let only_run = File::create(cache.join("lock"))?;
        only_run.lock()?;
        let scratch = tempfile::Builder::new().prefix("run-").tempdir_in(&cache)?;
        Ok(Self { plain: User::new(tempfile::tempdir_in(&scratch)?.keep())?, cache, scratch, _only_run: only_run })
    }

    /// An empty folder that lasts until the end of the run.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }

    /// Another user, whose global config can differ.
    pub fn user(&self) -> Result<User> {
        User::new(self.folder()?)
    }

    pub fn has(&self, program: &str) -> bool {
        which::which_in(program, Some(&self.plain.path), &self.cache).is_ok()
    }

    pub fn describe(&self) -> Result<String> {
        let version = |program| self.plain.run(&self.cache, &[program, "--version"]);
        Ok(format!(
            "{}, {}, {} cores; medians of interleaved runs; fixtures in {}",
            version("git")?.trim(),
            version("jj").as_deref().map_or("no jj", str::trim),
            std::thread::available_parallelism()?,
            self.cache.display()
        ))
    }
}

/// A private home and a clean environment.
pub struct User {
    home: PathBuf,
    path: OsString,
}

impl User {
    fn new(home: PathBuf) -> Result<Self> {
        fs::write(home.join(".gitconfig"), GIT_CONFIG)?;
        let product = PathBuf::from(env!("CARGO_BIN_EXE_git-milestone"));
        let git = env::var_os("GIT_MILESTONE_TEST_GIT").map(PathBuf::from);
        let inherited = env::var_os("PATH").unwrap_or_default();
        let first = [Some(product), git].into_iter().flatten();
        let first = first.filter_map(|program| program.parent().map(Path::to_owned));
        let path = env::join_paths(first.chain(env::split_paths(&inherited)))?;
        Ok(Self { home, path })
    }

    /// Writes this user's own `config.toml`.
    pub fn settings(&self, content: &str) -> Result<()> {
        let dir = self.home.join(".config/git-milestone");
        fs::create_dir_all(&dir)?;
        Ok(fs::write(dir.join("config.toml"), content)?)
    }

    /// Runs a program to its end and returns its stdout; a non-zero exit is an error.
    pub fn run(&self, dir: &Path, argv: &[&str]) -> Result<String> {
        let output = self.command(dir, argv)?.output().with_context(|| format!("start {}", argv[0]))?;
        ensure!(
            output.status.success(),
            "`{}` failed: {}",
            argv.join(" "),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub fn command(&self, dir: &Path, argv: &[&str]) -> Result<Command> {
        // With a full path, std spawns without forking this process first.
        let program =
            which::which_in(argv[0], Some(&self.path), dir).with_context(|| format!("{} is not on PATH", argv[0]))?;
        let mut command = Command::new(program);
        command
            .args(&argv[1..])
            .current_dir(dir)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", &self.path)
            .env("HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("JJ_USER", "Benchmark")
            .env("JJ_EMAIL", "benchmark@example.invalid");
        Ok(command)
    }

    pub fn git(&self, dir: &Path, args: &[&str]) -> Result<String> {
        self.run(dir, &[&["git"], args].concat())
    }

    /// The answer of `git milestone <args> --json`.
    pub fn ask(&self, dir: &Path, args: &[&str]) -> Result<Value> {
        let text = self.git(dir, &[&["milestone"], args, &["--json"]].concat())?;
        serde_json::from_str(&text).with_context(|| format!("no JSON from `{}`", args.join(" ")))
    }

    /// A field of the newest record on the timeline.
    pub fn newest(&self, dir: &Path, field: &str) -> Result<String> {
        let log = self.ask(dir, &["log", "-n", "1"])?;
        let value = log[0][field].as_str().context("the timeline is empty")?;
        Ok(value.to_owned())
    }

    /// The peak resident memory of a command, in MiB.
    pub fn peak_memory(&self, dir: &Path, argv: &[&str]) -> Result<f64> {
        let file = self.home.join("peak-memory");
        let time = ["time", "-f", "%M", "-o", &file.to_string_lossy()];
        self.run(dir, &[&time[..], argv].concat())?;
        Ok(fs::read_to_string(&file)?.trim().parse::<f64>()? / 1024.0)
    }
}
