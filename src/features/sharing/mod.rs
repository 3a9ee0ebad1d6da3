//! Moving milestones and their notes between repositories, through a remote or a bundle.
//!
//! A milestone is its commit: one that the other side has under any name is there already. No name
//! is taken from another milestone; the newcomer gets its commit's first digits added.

pub mod bundle;
mod children;
mod inspect;
mod names;
mod push;
mod quarantine;
mod receive;
mod remote;
mod sessions;
mod untracked;

use anyhow::Result;
use serde::Serialize;

pub use bundle::{ExportRequest, export, import};
pub use children::StaysBehind;
pub use push::{PushOptions, delete_remotely, push};
pub use receive::fetch;
pub use remote::{Direction, Remote};

use crate::base::{Fault, words};
use crate::engine::milestone::notes::{Note, Notes};
use crate::engine::milestone::{self, Milestone};
use crate::git::{Oid, Repo};

/// What became of one milestone.
#[derive(Clone, Debug, Serialize)]
pub struct Transfer {
    /// Its name where it went. `None` if it was refused.
    pub name: Option<String>,
    /// Its name where it came from.
    pub source_name: String,
    pub oid: Oid,
    pub status: TransferStatus,
    /// Why it was refused.
    pub reason: Option<String>,
    /// The session whose record went along.
    pub session: Option<String>,
    /// The files that went out with it and had never been added to git. Empty for one that came in.
    pub untracked: Vec<String>,
    /// What its submodules and nested repositories have that did not go with it. Empty for one that came in.
    pub stays_behind: Vec<StaysBehind>,
}

/// Is told of the milestones that are about to leave, before anything is sent or written.
pub type Announce<'a> = &'a dyn Fn(&[Transfer]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TransferStatus {
    New,
    /// It took the name of another, as `--force` asked.
    Replaced,
    /// It was there already.
    Unchanged,
    Refused,
}

impl Transfer {
    fn placed(source: &Milestone, name: &str, status: TransferStatus) -> Transfer {
        Transfer {
            name: Some(name.to_owned()),
            source_name: source.name.clone(),
            oid: source.commit,
            status,
            reason: None,
            session: None,
            untracked: Vec::new(),
            stays_behind: Vec::new(),
        }
    }

    fn refused(source: &Milestone, reason: String) -> Transfer {
        Transfer { name: None, reason: Some(reason), ..Transfer::placed(source, "", TransferStatus::Refused) }
    }
}

/// The milestones with these names, or all of them.
fn outgoing(repo: &Repo, names: &[String]) -> Result<Vec<Milestone>> {
    let mut chosen = names.iter().map(|name| milestone::require(repo, name)).collect::<Result<Vec<_>>>()?;
    if names.is_empty() {
        chosen = milestone::all(repo)?;
        chosen.retain(|milestone| repo.commit(milestone.commit).is_ok());
    }
    chosen.sort_by(|a, b| a.name.cmp(&b.name));
    chosen.dedup();
    if chosen.is_empty() {
        return Err(Fault::Conflict
            .error("there are no milestones to share", words("save one with: ").command("milestone save <name>")));
    }
    Ok(chosen)
}

/// The notes of these milestones and no others: a note names a branch and a session.
fn notes_of<'a>(repo: &Repo, milestones: impl IntoIterator<Item = &'a Milestone>) -> Result<Vec<(Oid, Vec<u8>)>> {
    let (notes, mut found) = (Notes::load(repo)?, Vec::new());
    for milestone in milestones {
        let content = match notes.bytes(milestone.commit)? {
            // A forced fetch of `refs/notes/*` can have replaced ours.
            None => milestone.own_record(repo)?.map(|record| Note::of(&record).to_bytes()).transpose()?,
            content => content,
        };
        found.extend(content.map(|content| (milestone.commit, content)));
    }
    Ok(found)
}
