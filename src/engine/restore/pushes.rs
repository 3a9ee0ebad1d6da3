//! A push cannot be taken back from here. It is named, with the command that would.

use anyhow::Result;

use super::plan::LeftAlone;
use crate::base::{BytePath, Fault, printable};
use crate::engine::snapshot::RefTable;
use crate::git::{RefMove, Repo};

/// The reason with which a push is named.
pub const PUSHED: &str = "it was pushed, and others may have fetched it";
const REMOTES: &[u8] = b"refs/remotes/";

/// The remote branches that were pushed to between two tables of refs, and still stand there.
pub fn name_pushes(repo: &Repo, from: &RefTable, to: &RefTable) -> Result<Vec<LeftAlone>> {
    let mut pushes = Vec::new();
    for moved in from.changes(repo, to)?.into_iter().filter(|moved| moved.name.starts_with(REMOTES)) {
        let log = repo.refs.reflog(&moved.name)?;
        let since = log.iter().rposition(|entry| entry.from == moved.from).unwrap_or(log.len());
        let first = log[since..].iter().find(|entry| *entry.message == *b"update by push");
        if let Some(first) = first.filter(|_| log.last().is_some_and(|last| last.to == moved.to)) {
            let pushed = RefMove { from: first.from, ..moved };
            let named = LeftAlone::new(&tracking_name(&pushed), PUSHED);
            pushes.push(named.with_hint(way_back(repo, &pushed)));
        }
    }
    Ok(pushes)
}

pub(super) fn refusal(repo: &Repo, pushed: &RefMove) -> anyhow::Error {
    Fault::Conflict.error(
        format!("a push cannot be taken back from here: others may have fetched {}", tracking_name(pushed)),
        format!("nothing was changed; {}", way_back(repo, pushed)),
    )
}

fn tracking_name(pushed: &RefMove) -> BytePath {
    pushed.name.strip_prefix(REMOTES).unwrap_or_default().into()
}

fn way_back(repo: &Repo, pushed: &RefMove) -> String {
    let tracking = tracking_name(pushed).lossy().into_owned();
    // A remote's name can hold a slash too.
    let is_remote = |gap: &usize| repo.config_text(&format!("remote.{}.url", &tracking[..*gap])).is_some();
    let gap =
        tracking.match_indices('/').map(|(gap, _)| gap).find(is_remote).or(tracking.find('/')).unwrap_or_default();
    let (remote, branch) = (&tracking[..gap], tracking[gap..].trim_start_matches('/'));
    let [old, new] = [pushed.from, pushed.to].map(|tip| tip.map(|tip| tip.to_string()).unwrap_or_default());
    let words = [format!("--force-with-lease={branch}:{new}"), remote.to_owned(), format!("{old}:refs/heads/{branch}")];
    let what = if old.is_empty() { "delete the branch there again" } else { "put the remote's old tip back" };
    let here = std::env::current_dir().ok().and_then(|here| crate::git::Location::discover(&here).ok());
    let elsewhere = repo.root().ok().filter(|_| here.is_some_and(|here| here.common_dir != repo.location.common_dir));
    let place = elsewhere.map(|root| format!(" -C {}", quoted(&root.to_string_lossy()))).unwrap_or_default();
    printable(&format!("to {what}: git{place} push {}", words.map(|word| quoted(&word)).join(" "))).into_owned()
}

/// `shell_words` would quote every `=`.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./:=".contains(c));
    if is_plain { word.to_owned() } else { shell_words::quote(word).into_owned() }
}
