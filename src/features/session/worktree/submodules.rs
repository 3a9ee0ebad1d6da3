//! Checking out in a new worktree the submodules that another one has, without the network.

use anyhow::{Context, Result};

use crate::base::{BytePath, words};
use crate::engine::children::location_at;
use crate::git::{Repo, nul_separated};

/// Each comes from the first of `sources` that has it. One that fails is named, and stays empty.
pub fn initialise(sources: &[&Repo], repo: &Repo) -> Result<()> {
    if !repo.root()?.join(".gitmodules").is_file() {
        return Ok(());
    }
    let listed =
        repo.git(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]).outcome()?.stdout;
    for entry in nul_separated(&listed) {
        let [key, path] = entry.splitn(2, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else { continue };
        let (section, path) = (key.strip_suffix(b".path").unwrap_or(key), BytePath::from(path));
        let source = sources.iter().find_map(|source| location_at(source, &path));
        let Some(source) = source.filter(|_| location_at(repo, &path).is_none()) else { continue };
        if let Err(error) = Repo::open_for(source, &repo.caller).and_then(|source| clone(&source, repo, section, &path))
        {
            let cause = format!("the submodule {path} is not checked out: {error:#}");
            repo.caller.warn(words(cause).words("; to fetch it, run in the session: git submodule update --init"));
        }
    }
    Ok(())
}

fn clone(source: &Repo, repo: &Repo, section: &[u8], path: &BytePath) -> Result<()> {
    let git_dir = &source.location.common_dir;
    let pathspec = BytePath([b":(literal)", &path[..]].concat());
    repo.git(["submodule", "--quiet", "init", "--"]).arg(&pathspec).run()?;
    // Unlike `-c`, this option takes a name with `=` in it.
    let git = repo.git([BytePath([b"--config-env=", section, b".url=GIT_MILESTONE_SOURCE"].concat())]);
    let git = git.env("GIT_MILESTONE_SOURCE", git_dir).env("GIT_ALLOW_PROTOCOL", "file");
    git.args(["submodule", "--quiet", "update", "--checkout", "--no-recommend-shallow", "--"]).arg(&pathspec).run()?;

    // From now on it fetches from where the source does.
    let child = Repo::open_for(location_at(repo, path).context("git made no repository")?, &repo.caller)?;
    if let Some(url) = source.config_text("remote.origin.url") {
        let fetch =
            child.git(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-shallow"]);
        fetch
            .env("GIT_ALLOW_PROTOCOL", "file")
            .arg(git_dir)
            .arg("+refs/remotes/origin/*:refs/remotes/origin/*")
            .run()?;
        child.git(["config", "remote.origin.url", &url]).run()?;
    }
    initialise(&[source], &child)
}
