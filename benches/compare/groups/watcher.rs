//! Checkpoints and `git status` with the watcher, and how snapshots scale to ten times the files.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::checkpoint::{checkpoint_as, peak_memory, stash};
use crate::edits::Tree;
use crate::lab::{Lab, User};
use crate::race::{Contender, Missing, race, timed};
use crate::report::Report;
use crate::{fixtures, scan};

const LARGE_FILES: usize = 784_000;
const LARGE_EDITED: [&str; 5] =
    ["a0/b0/c0/f0.c", "a4/b9/c9/f3.c", "a9/b19/c19/f6.c", "a14/b29/c29/f9.c", "a19/b48/c49/f15.c"];

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let user = &watching_user(lab)?;
    let linux = &fixtures::linux(lab)?;
    let watcher = watch(user, linux)?;

    let jj_setup = JjWithWatchman::start(lab);
    let jj = Contender::new("jj with Watchman", || match &jj_setup {
        Ok(jj) => jj.snapshot(lab),
        Err(error) => {
            Err(error.downcast_ref::<Missing>().map_or_else(|| anyhow::anyhow!("{error:#}"), |&it| it.into()))
        }
    });
    let [ours, peer, jj] = race(15, [checkpoint_as("checkpoint", user, linux), stash(lab, linux), jj]);
    drop(jj_setup);
    report.ratio("Linux", &ours, &peer, Some(0.1));
    report.ratio("Linux", &ours, &jj, Some(1.0));

    compare_status(lab, user, linux, report)?;
    report.limit("Linux: watcher, peak memory", watcher.peak_memory(), "MiB", 64.0);
    report.limit("Linux: idle watcher, in 3 s", watcher.wake_ups(Duration::from_secs(3)), "wakes", 0.0);
    // The other groups measure on this index too.
    lab.plain.git(&linux.root, &["update-index", "--no-untracked-cache", "--no-fsmonitor"]).map(drop)
}

pub fn run_at_ten_times(lab: &Lab, report: &mut Report) -> Result<()> {
    let (linux, large) = (&fixtures::linux(lab)?, &ten_times(lab)?);
    let bare = Contender::new("readdir and lstat alone", || timed(|| scan::bare(&large.root)));
    let on_linux = |user| checkpoint_as("checkpoint on Linux", user, linux);
    let plain = &lab.plain;
    let [ours, small, peer, floor] =
        race(3, [checkpoint_as("checkpoint", plain, large), on_linux(plain), stash(lab, large), bare]);
    report.ratio("ten times", &ours, &small, Some(10.0));
    report.ratio("ten times", &ours, &peer, Some(0.6));
    report.ratio("ten times", &ours, &floor, Some(1.3));
    let in_proportion = 10.0 * peak_memory(lab, linux)?;
    report.limit("ten times: checkpoint, peak memory", peak_memory(lab, large), "MiB", in_proportion);

    let user = &watching_user(lab)?;
    let watchers = [watch(user, linux)?, watch(user, large)?];
    let [ours, small] = race(21, [checkpoint_as("watched checkpoint", user, large), on_linux(user)]);
    report.ratio("ten times", &ours, &small, Some(2.0));
    report.ratio("ten times", &ours, &peer, Some(0.1));
    report.limit("ten times: watcher, peak memory", watchers[1].peak_memory(), "MiB", 64.0);
    Ok(())
}

/// Its watcher takes no checkpoints, which would do the measured one's work for it.
fn watching_user(lab: &Lab) -> Result<User> {
    let user = lab.user()?;
    user.settings("watch.checkpoints = false")?;
    user.git(&lab.cache, &["milestone", "hooks", "install", "--global"])?;
    user.git(&lab.cache, &["config", "--global", "core.untrackedCache", "true"])?;
    Ok(user)
}

fn watch(user: &User, tree: &Tree) -> Result<Daemon> {
    let is_ready = || user.ask(&tree.root, &["watch", "status"]).is_ok_and(|status| status["answering"] == true);
    Daemon::start(user, &tree.root, &["git-milestone", "watch", "start", "--foreground"], is_ready)
}

/// The peers work on copies of the index, since each way of watching keeps its own token there.
fn compare_status(lab: &Lab, user: &User, tree: &Tree, report: &mut Report) -> Result<()> {
    let (plain, root) = (&lab.plain, &tree.root);
    let copies = lab.folder()?;
    for name in ["plain", "builtin", "canned"] {
        fs::copy(root.join(".git/index"), copies.join(name))?;
    }
    let status = |user: &User, index: Option<&str>, config: &[&str]| {
        tree.edit()?;
        let reply = ["token".to_owned()].into_iter().chain(tree.edited_paths());
        fs::write(copies.join("reply"), reply.map(|field| field + "\0").collect::<String>())?;
        let mut command = user.command(root, &[&["git"], config, &["status", "--porcelain"]].concat())?;
        command.envs(index.map(|name| ("GIT_INDEX_FILE", copies.join(name))));
        timed(|| {
            let lines = command.output()?.stdout.iter().filter(|&&byte| byte == b'\n').count();
            ensure!(lines == 6, "git status listed {lines} files instead of 6");
            Ok(())
        })
    };
    let ours = Contender::new("git status", || status(user, None, &[]));
    let unwatched =
        Contender::new("with no fsmonitor", || status(plain, Some("plain"), &["-c", "core.untrackedCache=false"]));
    let is_ready = || plain.git(root, &["fsmonitor--daemon", "status"]).is_ok();
    let gits_daemon = Daemon::start(plain, root, &["git", "fsmonitor--daemon", "run"], is_ready);
    let builtin = Contender::new("with git's own daemon", || {
        ensure!(gits_daemon.is_ok(), Missing("a git with its own daemon"));
        status(plain, Some("builtin"), &["-c", "core.fsmonitor=true", "-c", "core.untrackedCache=true"])
    });
    // The least that any hook costs: git forks for it, and then faults in its whole index again.
    let hook = format!("core.fsmonitor=exec cat {} #", shell_words::quote(&copies.join("reply").to_string_lossy()));
    let canned = Contender::new("with a hook that has the answer ready", || {
        status(plain, Some("canned"), &["-c", &hook, "-c", "core.untrackedCache=true"])
    });
    let [ours, unwatched, builtin, canned] = race(41, [ours, unwatched, builtin, canned]);
    // It is a child of the git that was started.
    let _ = plain.git(root, &["fsmonitor--daemon", "stop"]);
    report.ratio("Linux", &ours, &unwatched, Some(0.5));
    report.ratio("Linux", &ours, &builtin, Some(1.1));
    report.ratio("Linux", &ours, &canned, None);
    Ok(())
}

struct JjWithWatchman {
    tree: Tree,
    socket: String,
    _server: Daemon,
}

impl JjWithWatchman {
    fn start(lab: &Lab) -> Result<JjWithWatchman> {
        ensure!(lab.has("watchman"), Missing("Watchman"));
        let (tree, state) = (fixtures::linux_for_jj(lab)?, lab.folder()?);
        let file = |name: &str| state.join(name).to_string_lossy().into_owned();
        let options = ["sockname", "statefile", "logfile", "pidfile"].map(|name| format!("--{name}={}", file(name)));
        let argv: Vec<_> = ["watchman", "--foreground"].into_iter().chain(options.iter().map(String::as_str)).collect();
        let server = Daemon::start(&lab.plain, &state, &argv, || state.join("sockname").exists())?;
        Ok(JjWithWatchman { tree, socket: file("sockname"), _server: server })
    }

    fn snapshot(&self, lab: &Lab) -> Result<Duration> {
        self.tree.edit()?;
        let argv = ["jj", "--config=fsmonitor.backend=watchman", "util", "snapshot"];
        let mut command = lab.plain.command(&self.tree.root, &argv)?;
        command.env("WATCHMAN_SOCK", &self.socket).env("JJ_LOG", "warn");
        timed(|| {
            let output = command.output()?;
            // Without Watchman, jj warns and scans everything.
            let said = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success() && !said.to_lowercase().contains("warn"), "jj: {said}");
            Ok(())
        })
    }
}

/// Killed when it is dropped.
struct Daemon(Child);

impl Daemon {
    fn start(user: &User, directory: &Path, argv: &[&str], is_ready: impl Fn() -> bool) -> Result<Daemon> {
        let mut daemon = Daemon(user.command(directory, argv)?.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        let start = Instant::now();
        while !is_ready() {
            let is_starting = daemon.0.try_wait()?.is_none() && start.elapsed() < Duration::from_secs(120);
            ensure!(is_starting, "`{}` did not start", argv.join(" "));
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(daemon)
    }

    fn figure(&self, name: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).map_err(|_| Missing("/proc"))?;
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        Ok(value.with_context(|| format!("no {name} in /proc"))?.parse()?)
    }

    fn peak_memory(&self) -> Result<f64> {
        Ok(self.figure("VmHWM:")? / 1024.0)
    }

    fn wake_ups(&self, period: Duration) -> Result<f64> {
        let switches =
            || anyhow::Ok(self.figure("voluntary_ctxt_switches:")? + self.figure("nonvoluntary_ctxt_switches:")?);
        std::thread::sleep(Duration::from_millis(200));
        let before = switches()?;
        std::thread::sleep(period);
        Ok(switches()? - before)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Tiny files in 50,000 directories: ten times the Linux tree in both numbers. It takes 3.5 GB.
fn ten_times(lab: &Lab) -> Result<Tree> {
    let user = &lab.plain;
    let root = fixtures::cached(lab, "ten-times", |dir| {
        user.git(dir, &["init"])?;
        let mut import =
            user.command(dir, &["git", "fast-import", "--quiet", "--depth=0"])?.stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(import.stdin.take().context("no pipe to git")?);
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter Benchmark <benchmark@example.invalid> 0 +0000\ndata 6\nImport"
        )?;
        for n in 0..LARGE_FILES {
            let content = format!("int value = {n};\n");
            let path = format!("a{}/b{}/c{}/f{}.c", n / 39_200, n / 800 % 49, n / 16 % 50, n % 16);
            writeln!(stream, "M 100644 inline {path}\ndata {}\n{content}", content.len())?;
        }
        drop(stream.into_inner()?);
        ensure!(import.wait()?.success(), "git fast-import failed");
        Ok(())
    })?;
    user.git(&root, &["reset", "--hard"])?;
    user.git(&root, &["clean", "-fd"])?;
    fixtures::settle(lab, &root)?;
    Tree::new(root, LARGE_EDITED)
}
