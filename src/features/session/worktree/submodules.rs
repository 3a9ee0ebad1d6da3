//! A session's submodules. A new worktree gets those that another one has, without the network.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::base::{BytePath, as_path, words};
use crate::engine::children::location_at;
use crate::engine::children::moving::{connect, has_room};
use crate::git::{Repo, nul_separated};

/// Each comes from the first of `sources` that has it. One that fails is named, and stays empty.
pub fn initialise(sources: &[&Repo], repo: &Repo) -> Result<()> {
    for (section, path) in listed(repo)? {
        let source = sources.iter().find_map(|source| location_at(source, &path));
        let Some(source) = source.filter(|_| location_at(repo, &path).is_none()) else { continue };
        if let Err(error) =
            Repo::open_for(source, &repo.caller).and_then(|source| clone(&source, repo, &section, &path))
        {
            let cause = format!("the submodule {path} is not checked out: {error:#}");
            repo.caller.warn(words(cause).words("; to fetch it, run in the session: git submodule update --init"));
        }
    }
    Ok(())
}

/// After the git directory has moved, each submodule and its own must name each other anew.
pub fn reconnect(repo: &Repo) -> Result<()> {
    for (section, path) in listed(repo)? {
        let name = as_path(section.strip_prefix(b"submodule.").unwrap_or_default());
        let (root, git_dir) = (repo.root()?.join(path.as_path()), repo.location.git_dir.join("modules").join(name));
        let is_plain = name.iter().chain(path.as_path()).all(|part| part != ".." && part != "/");
        if is_plain && has_room(repo.root()?, &path) && root.join(".git").is_file() && git_dir.is_dir() {
            connect(repo, &root, &git_dir)?;
            location_at(repo, &path).map_or(Ok(()), |child| reconnect(&Repo::open_for(child, &repo.caller)?))?;
        }
    }
    Ok(())
}

/// Each one's section in `.gitmodules`, and its path.
fn listed(repo: &Repo) -> Result<Vec<(BytePath, BytePath)>> {
    if !repo.root()?.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let git = repo.git(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]);
    let parse = |entry: &[u8]| {
        let (key, path) = entry.split_once_str("\n")?;
        Some((key.strip_suffix(b".path")?.into(), path.into()))
    };
    Ok(nul_separated(&git.outcome()?.stdout).filter_map(parse).collect())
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
