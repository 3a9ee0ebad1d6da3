//! Taking in milestones: objects first, then notes, then names. A crash leaves nothing half there.

use anyhow::Result;

use super::inspect::Inspector;
use super::names::Names;
use super::quarantine::Quarantine;
use super::remote::Offer;
use super::{Remote, Transfer, TransferStatus};
use crate::base::{Notice, Unit, some_of, words};
use crate::engine::milestone::notes::{self, NOTES_REF, Notes};
use crate::engine::milestone::{self, Milestone, REF_PREFIX};
use crate::git::{Oid, Repo};

/// How often to start again when the remote changes between listing and fetching.
const ATTEMPTS: usize = 5;

pub fn fetch(repo: &Repo, remote: &Remote, names: &[String]) -> Result<Vec<Transfer>> {
    let _phase = repo.caller.progress.begin("Fetching", Unit::Files, None);
    let (mut offer, mut attempts) = (remote.offer(repo)?, 1);
    loop {
        let (mut chosen, here) = (offer.choose(remote, names)?, Names::of(&milestone::all(repo)?));
        let was_deleted = |one: &mut Milestone| {
            names.is_empty() && !here.has(one.commit) && milestone::deletion_note(repo, one.commit).exists()
        };
        let deleted: Vec<_> = chosen.extract_if(.., was_deleted).map(|one| one.name).collect();
        let quarantine = Quarantine::new(repo)?;
        let wanted = wanted_refs(repo, &chosen, &offer)?;
        let fetched = if wanted.is_empty() { Ok(()) } else { quarantine.fetch(remote, &wanted) };
        let is_complete = fetched.is_ok() && chosen.iter().all(|milestone| quarantine.view.has(milestone.commit));
        if !is_complete && attempts < ATTEMPTS {
            let listed = std::mem::replace(&mut offer, remote.offer(repo)?);
            if listed != offer {
                attempts += 1;
                continue;
            }
        }
        if !deleted.is_empty() {
            let lead = format!("Left out what you deleted here: {}. To get one back: ", some_of(&deleted));
            repo.caller.tell(Notice::Done(words(lead).command("milestone fetch <name>")));
        }
        return fetched.and_then(|()| accept(repo, &quarantine, &chosen, &offer));
    }
}

/// The refs that have something for us.
pub(super) fn wanted_refs(repo: &Repo, chosen: &[Milestone], offer: &Offer) -> Result<Vec<String>> {
    let (here, notes) = (Names::of(&milestone::all(repo)?), Notes::load(repo)?);
    let mut wanted: Vec<_> =
        chosen.iter().filter(|milestone| !here.has(milestone.commit)).map(Milestone::ref_name).collect();
    if offer.notes.is_some() && chosen.iter().any(|milestone| !notes.has(milestone.commit).unwrap_or(false)) {
        wanted.push(NOTES_REF.to_owned());
    }
    Ok(wanted)
}

/// Keeps the milestones that are safe, and says why each of the others is not.
pub(super) fn accept(
    repo: &Repo,
    quarantine: &Quarantine<'_>,
    chosen: &[Milestone],
    offer: &Offer,
) -> Result<Vec<Transfer>> {
    let known = Names::of(&milestone::all(repo)?);
    let mut inspector = Inspector::new(&quarantine.view, repo.config_bool("core.ignoreCase") == Some(true));
    // A milestone is whole without its note, so notes that cannot be read are only left out.
    let their_notes = Notes::at(&quarantine.view, offer.notes).ok();
    let (mut safe, mut refused, mut arriving_notes) = (Vec::new(), Vec::new(), Vec::new());
    for milestone in chosen {
        let is_new = !known.has(milestone.commit);
        let checked = if is_new { inspector.check(milestone.commit) } else { Ok(()) };
        match checked.and_then(|()| readable_note(their_notes, milestone.commit)) {
            Ok(note) => {
                arriving_notes.extend(note.map(|note| (milestone.commit, note)));
                safe.push(milestone);
            }
            Err(_) if !is_new => safe.push(milestone),
            Err(reason) => refused.push(Transfer::refused(milestone, format!("{reason:#}"))),
        }
    }
    quarantine
        .admit(&safe.iter().map(|milestone| milestone.commit).filter(|oid| !known.has(*oid)).collect::<Vec<_>>())?;

    let _lock = repo.lock_refs()?;
    let (mut names, our_notes) = (Names::of(&milestone::all(repo)?), Notes::load(repo)?);
    arriving_notes.retain(|(commit, _)| our_notes.has(*commit).is_ok_and(|has| !has));
    notes::write(repo, arriving_notes)?;
    // A damaged ref is not listed, but `doctor --fix` can still bring it back.
    let is_usable = |name: &str| !repo.location.common_dir.join(REF_PREFIX).join(name).is_file();
    let mut transfers = Vec::new();
    for milestone in safe {
        let transfer = names.place(milestone, is_usable);
        if let (TransferStatus::New, Some(name)) = (transfer.status, &transfer.name) {
            repo.set_own_ref(&format!("{REF_PREFIX}{name}"), milestone.commit)?;
        }
        transfers.push(transfer);
    }
    Ok([transfers, refused].concat())
}

/// Fails only for a note from a later release.
fn readable_note(notes: Option<Notes<'_>>, commit: Oid) -> Result<Option<Vec<u8>>> {
    let Some(content) = notes.and_then(|notes| notes.bytes(commit).ok()?) else { return Ok(None) };
    Ok(notes::Note::parse("its note", &content)?.map(|_| content))
}
