//! The repositories that are measured. Slow ones are built once and cached.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::edits::Tree;
use crate::lab::Lab;
use crate::race::Missing;

const LINUX_EDITED: [&str; 5] =
    ["kernel/fork.c", "mm/mmap.c", "fs/ext4/inode.c", "drivers/net/loopback.c", "include/linux/sched.h"];
const SMALL_EDITED: [&str; 5] = ["src/m0/f0.c", "src/m5/f1.c", "src/m10/f2.c", "src/m15/f3.c", "src/m20/f4.c"];
const SMALL_MODULES: usize = 25;
const LARGE_MODULES: usize = 250;
const FILES_PER_MODULE: usize = 20;
const LINES_PER_FILE: usize = 150;

/// The Linux tree in one commit, clean and with no timeline.
pub fn linux(lab: &Lab) -> Result<Tree> {
    let root = cached(lab, "linux", |dir| unpack_linux(lab, dir))?;
    forget_earlier_runs(lab, &root)?;
    Tree::new(root, LINUX_EDITED)
}

/// A copy of the Linux tree that jj manages.
pub fn linux_for_jj(lab: &Lab) -> Result<Tree> {
    if !lab.has("jj") {
        return Err(Missing("jj").into());
    }
    let source = cached(lab, "linux", |dir| unpack_linux(lab, dir))?;
    let user = &lab.plain;
    let root = cached(lab, "linux-jj", |dir| {
        user.git(dir, &["clone", &source.to_string_lossy(), "."])?;
        user.run(dir, &["jj", "git", "init", "--colocate"])?;
        Ok(())
    })?;
    user.run(&root, &["jj", "restore"])?;
    Tree::new(root, LINUX_EDITED)
}

/// A new repository of 500 files in 25 directories.
pub fn small(lab: &Lab) -> Result<Tree> {
    let root = lab.folder()?;
    write_modules(lab, &root, SMALL_MODULES)?;
    settle(lab, &root)?;
    Tree::new(root, SMALL_EDITED)
}

/// [`small`] with an ignored `.env`, and an ignored `node_modules` of 30,000 files in 1,500 packages.
pub fn with_node_modules(lab: &Lab) -> Result<Tree> {
    let tree = small(lab)?;
    fs::write(tree.root.join(".git/info/exclude"), ".env\nnode_modules\n")?;
    fs::write(tree.root.join(".env"), "KEY=value\n")?;
    for package in 0..1500 {
        let dir = tree.root.join(format!("node_modules/p{package}/lib"));
        fs::create_dir_all(&dir)?;
        (0..20).try_for_each(|file| fs::write(dir.join(format!("{file}.js")), format!("exports.id = {package};\n")))?;
    }
    settle(lab, &tree.root)?;
    Ok(tree)
}

/// [`small`] with 30 clean submodules of 500 files each.
pub fn with_submodules(lab: &Lab) -> Result<Tree> {
    let (tree, library) = (small(lab)?, small(lab)?);
    for number in 0..30 {
        let (source, path) = (library.root.to_string_lossy(), format!("libraries/{number}"));
        lab.plain.git(&tree.root, &["-c", "protocol.file.allow=always", "submodule", "add", &source, &path])?;
    }
    lab.plain.git(&tree.root, &["commit", "-m", "Libraries"])?;
    settle(lab, &tree.root)?;
    Ok(tree)
}

/// A throwaway copy of a repository of 5,000 files with this many checkpoints, each of which changed
/// one line. It has been through `git milestone prune`, and not through `git gc`.
pub fn with_checkpoints(lab: &Lab, count: usize) -> Result<Tree> {
    let start = cached(lab, "5000-files", |dir| write_modules(lab, dir, LARGE_MODULES))?;
    let source = cached(lab, &format!("checkpoints-{count}-in-5000-{}", env!("CARGO_PKG_VERSION")), |dir| {
        copy(lab, &start, dir)?;
        take_checkpoints(lab, dir, count)?;
        // Every copy starts from the same files, so that only the timelines differ.
        lab.plain.git(dir, &["reset", "--hard"])?;
        lab.plain.ask(dir, &["prune"]).map(drop)
    })?;
    let root = lab.folder()?;
    copy(lab, &source, &root)?;
    // With its age, the copy would start upkeep in the middle of a measurement, and thin its timeline.
    lab.plain.run(&root, &["rm", "-f", ".git/milestones/upkeep.stamp"])?;
    settle(lab, &root)?;
    Tree::new(root, SMALL_EDITED)
}

fn take_checkpoints(lab: &Lab, root: &Path, count: usize) -> Result<()> {
    let user = lab.user()?;
    user.settings("retention.automatic = false")?;
    let mut random = fastrand::Rng::with_seed(1);
    for step in 0..count {
        // Only five files are ever uncommitted, so that a long timeline shows as much as a short one.
        let path = root.join(SMALL_EDITED[step % SMALL_EDITED.len()]);
        let content = fs::read_to_string(&path)?;
        let (mut lines, edited): (Vec<_>, _) = (content.split_inclusive('\n').collect(), format!("int step_{step};\n"));
        lines[random.usize(..LINES_PER_FILE)] = &edited;
        fs::write(path, lines.concat())?;
        user.run(root, &["git-milestone", "checkpoint"])?;
    }
    Ok(())
}

fn copy(lab: &Lab, source: &Path, destination: &Path) -> Result<()> {
    lab.plain.run(source, &["cp", "-a", ".", &destination.to_string_lossy()]).map(drop)
}

/// The folder `name` in the cache, filled by `build` unless an earlier run finished that.
pub fn cached(lab: &Lab, name: &str, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let dir = lab.cache.join(name);
    let finished = lab.cache.join(format!("{name}.finished"));
    if !(finished.exists() && dir.exists()) {
        eprintln!("building {}, once", dir.display());
        if finished.exists() {
            fs::remove_file(&finished)?;
        }
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        fs::create_dir(&dir)?;
        build(&dir)?;
        fs::write(finished, "")?;
    }
    Ok(dir)
}

/// Git reads again every file written in the same second as its index, which would flatter us.
/// Pending writes would land on whichever contender syncs first.
pub fn settle(lab: &Lab, root: &Path) -> Result<()> {
    std::thread::sleep(Duration::from_millis(1100));
    lab.plain.git(root, &["status"])?;
    rustix::fs::sync();
    Ok(())
}

fn unpack_linux(lab: &Lab, dir: &Path) -> Result<()> {
    let tarball =
        std::env::var_os("GIT_MILESTONE_BENCH_LINUX").unwrap_or_else(|| "/usr/src/linux-source-6.1.tar.xz".into());
    let tarball =
        fs::canonicalize(tarball).map_err(|_| Missing("Debian's linux-source-6.1 (or GIT_MILESTONE_BENCH_LINUX)"))?;
    let tarball = tarball.to_string_lossy();
    let unpack = ["tar", "--strip-components=1", "--no-same-owner", "-xf"];
    lab.plain.run(dir, &[&unpack[..], &[&tarball]].concat())?;
    // Debian's copy ignores everything but its own packaging.
    let rules = fs::read_to_string(dir.join(".gitignore"))?;
    let upstream_rules: String =
        rules.split_inclusive('\n').filter(|line| !["/*", "!/debian/"].contains(&line.trim_end())).collect();
    fs::write(dir.join(".gitignore"), upstream_rules)?;
    commit_and_pack(lab, dir)
}

fn write_modules(lab: &Lab, root: &Path, modules: usize) -> Result<()> {
    for module in 0..modules {
        let dir = root.join(format!("src/m{module}"));
        fs::create_dir_all(&dir)?;
        for file in 0..FILES_PER_MODULE {
            let line = |n| format!("int value_{module}_{file}_{n} = {n};\n");
            let content: String = (0..LINES_PER_FILE).map(line).collect();
            fs::write(dir.join(format!("f{file}.c")), content)?;
        }
    }
    commit_and_pack(lab, root)
}

fn commit_and_pack(lab: &Lab, dir: &Path) -> Result<()> {
    let git = |args: &[&str]| lab.plain.git(dir, args);
    git(&["init"])?;
    git(&["config", "gc.auto", "0"])?;
    // The repack compresses them; doing it twice would only slow the build.
    git(&["-c", "core.looseCompression=0", "add", "-A"])?;
    git(&["commit", "-qm", "Import"])?;
    git(&["repack", "-adF", "--window=0"])?;
    Ok(())
}

fn forget_earlier_runs(lab: &Lab, root: &Path) -> Result<()> {
    let git = |args: &[&str]| lab.plain.git(root, args);
    let private_state = root.join(".git/milestones");
    if private_state.exists() {
        fs::remove_dir_all(private_state)?;
    }
    for name in git(&["for-each-ref", "--format=%(refname)"])?.lines() {
        if name != "refs/heads/main" {
            git(&["update-ref", "-d", name])?;
        }
    }
    git(&["reset", "--hard"])?;
    git(&["clean", "-fd"])?;
    git(&["reflog", "expire", "--expire=now", "--all"])?;
    git(&["prune"])?;
    settle(lab, root)
}
