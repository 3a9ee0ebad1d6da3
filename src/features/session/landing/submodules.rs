//! A session's submodules are clones of their own. Their commits have to follow when the session lands.

use anyhow::Result;

use crate::base::{BytePath, trace};
use crate::engine::children::location_at;
use crate::git::{Change, Mode, Oid, Pathspec, Repo};

/// Fetches the commits that `to` newly names from the submodules of `session` into those of `checkout`, and names the
/// ones that others cannot fetch.
pub fn bring_commits(session: &Repo, checkout: &Repo, [from, to]: [Oid; 2], start: &BytePath) -> Result<()> {
    let [before, after] = [from, to].map(|commit| session.tree_of(Some(commit)));
    for Change { path, before, after } in session.diff_trees(before?, after?, &Pathspec::all())? {
        let Some(commit) = after.filter(|item| item.mode == Mode::Gitlink).map(|item| item.oid) else { continue };
        let open =
            |parent: &Repo| location_at(parent, &path).and_then(|found| Repo::open_for(found, &parent.caller).ok());
        let Some(source) = open(session).filter(|source| source.has(commit)) else { continue };
        let shown = start.join(&path);
        if let Some(destination) = open(checkout).filter(|destination| !destination.has(commit)) {
            let fetch =
                destination.git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]);
            let fetch = fetch.env("GIT_ALLOW_PROTOCOL", "file").arg(&source.location.common_dir);
            if let Err(error) = fetch.arg(format!("{commit}:refs/landed/{commit}")).run() {
                trace!("{commit} is not fetched into {shown}: {error:#}");
            }
            if let Some(earlier) = before.filter(|item| source.has(item.oid)) {
                bring_commits(&source, &destination, [earlier.oid, commit], &shown)?;
            }
        }
        if source.pushed_among(&[commit])? == 0 {
            let short = commit.short();
            session.caller.warn(format!(
                "the submodule {shown} is now at {short}, which is on none of its remotes; push it there first"
            ));
        }
    }
    Ok(())
}
