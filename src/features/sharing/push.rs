//! Sending milestones. Each round reads the remote, builds on what is there, and pushes on the
//! condition that it is still so. Whoever loses a race goes round again.

use std::time::Duration;

use anyhow::{Context, Result};

use super::names::Names;
use super::quarantine::Quarantine;
use super::remote::Offer;
use super::{Announce, Remote, Transfer, TransferStatus, children, notes_of, outgoing, untracked};
use crate::base::{Fault, Unit};
use crate::engine::milestone::notes::{NOTES_REF, Notes};
use crate::engine::milestone::{Milestone, REF_PREFIX};
use crate::git::{Git, Oid, RefMove, Repo};

/// Keeps a command line within every system's limit.
const REFS_PER_PUSH: usize = 500;
const MAX_LOST_RACES: u64 = 50;
/// A winner can hold a ref's lock a moment before its push shows.
const MAX_UNEXPLAINED_FAILURES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct PushOptions {
    /// Replace the remote's milestones of the same names.
    pub force: bool,
    /// Skip the pre-push hook.
    pub no_verify: bool,
}

pub fn push(
    repo: &Repo,
    remote: &Remote,
    names: &[String],
    options: PushOptions,
    announce: Announce<'_>,
) -> Result<Vec<Transfer>> {
    if options.force && names.is_empty() {
        return Err(
            Fault::Invalid.error("a forced push replaces other people's milestones", "name the ones to replace")
        );
    }
    let milestones = outgoing(repo, names)?;
    let mut transfers = Vec::new();
    for target in remote.push_targets(repo)? {
        for batch in milestones.chunks(REFS_PER_PUSH) {
            transfers.extend(Sender { repo, remote: &target, options, is_atomic: true }.send(batch, announce)?);
        }
    }
    Ok(transfers)
}

/// Takes milestones off a remote, and returns them. Their notes stay there.
pub fn delete_remotely(repo: &Repo, remote: &Remote, names: &[String], options: PushOptions) -> Result<Vec<Milestone>> {
    if names.is_empty() {
        return Err(Fault::Invalid.error("no milestone is named", "name the ones to delete from the remote"));
    }
    let mut deleted = Vec::new();
    for target in remote.push_targets(repo)? {
        let chosen = target.offer(repo)?.choose(&target, names)?;
        let removal = |one: &Milestone| RefMove { name: one.ref_name().into(), from: Some(one.commit), to: None };
        let sender = Sender { repo, remote: &target, options, is_atomic: false };
        if let Some(said) = sender.push(&chosen.iter().map(removal).collect::<Vec<_>>())? {
            let cause = format!("cannot push to {}:\n{}", target.label, said.trim());
            return Err(Fault::Failed.error(cause, "fix what git reports, then run the command again"));
        }
        deleted.extend(chosen);
    }
    Ok(deleted)
}

struct Sender<'a> {
    repo: &'a Repo,
    remote: &'a Remote,
    options: PushOptions,
    is_atomic: bool,
}

impl Sender<'_> {
    fn send(&mut self, milestones: &[Milestone], announce: Announce<'_>) -> Result<Vec<Transfer>> {
        let begin_phase = || self.repo.caller.progress.begin("Pushing", Unit::Files, None);
        let mut offer = {
            let _phase = begin_phase();
            self.remote.offer(self.repo)?
        };
        let (mut planned, _) = self.place(milestones, &offer);
        for (transfer, milestone) in planned.iter_mut().zip(milestones) {
            if transfer.status != TransferStatus::Unchanged {
                transfer.untracked = untracked::files_of(self.repo, milestone)?;
                transfer.stays_behind = children::staying_behind(self.repo, milestone)?;
            }
        }
        announce(&planned);
        let _phase = begin_phase();
        let (before, mut lost_races, mut unexplained) = (Names::of(&offer.milestones), 0, 0);
        loop {
            let (mut transfers, mut moves) = self.place(milestones, &offer);
            let failure = match self.notes_move(milestones, &offer) {
                Ok(notes) => {
                    moves.extend(notes);
                    self.push(&moves)?
                }
                Err(error) => Some(format!("{error:#}")),
            };
            let Some(said) = failure else {
                // Without `--atomic`, an earlier round may have sent a part.
                let was_sent = |sent: &&mut Transfer| sent.status == TransferStatus::Unchanged && !before.has(sent.oid);
                transfers.iter_mut().filter(was_sent).for_each(|sent| sent.status = TransferStatus::New);
                transfers.iter_mut().zip(planned).for_each(|(sent, plan)| sent.untracked = plan.untracked);
                return Ok(transfers);
            };
            if self.is_atomic && said.contains("--atomic") {
                self.is_atomic = false;
                continue;
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(10..50 + 20 * lost_races)));
            let listed = std::mem::replace(&mut offer, self.remote.offer(self.repo)?);
            let may_be_locked = said.contains("[remote rejected]") && !said.contains("declined");
            if listed != offer && lost_races < MAX_LOST_RACES {
                lost_races += 1;
            } else if may_be_locked && unexplained < MAX_UNEXPLAINED_FAILURES {
                unexplained += 1;
            } else {
                let cause = format!("cannot push to {}:\n{}", self.remote.label, said.trim());
                return Err(Fault::Failed.error(cause, "fix what git reports, then run the command again"));
            }
        }
    }

    fn place(&self, milestones: &[Milestone], offer: &Offer) -> (Vec<Transfer>, Vec<RefMove>) {
        let (mut names, mut transfers, mut moves) = (Names::of(&offer.milestones), Vec::new(), Vec::new());
        for milestone in milestones {
            let replaced = offer.named(&milestone.name).map(|theirs| theirs.commit);
            let replaced = replaced.filter(|theirs| self.options.force && *theirs != milestone.commit);
            let transfer = match replaced {
                Some(_) => Transfer::placed(milestone, &milestone.name, TransferStatus::Replaced),
                None => names.place(milestone, |_| true),
            };
            if let Some(name) = transfer.name.as_ref().filter(|_| transfer.status != TransferStatus::Unchanged) {
                let name = format!("{REF_PREFIX}{name}").into();
                moves.push(RefMove { name, from: replaced, to: Some(milestone.commit) });
            }
            transfers.push(transfer);
        }
        (transfers, moves)
    }

    /// Adds the notes that the remote lacks on top of its own.
    fn notes_move(&self, milestones: &[Milestone], offer: &Offer) -> Result<Option<RefMove>> {
        let repo = self.repo;
        if let Some(tip) = offer.notes {
            let quarantine = Quarantine::new(repo)?;
            quarantine.fetch(self.remote, &[NOTES_REF.to_owned()])?;
            let theirs =
                Notes::at(&quarantine.view, offer.notes).with_context(|| format!("cannot read its {NOTES_REF}"))?;
            if milestones.iter().all(|milestone| theirs.has(milestone.commit).unwrap_or(false)) {
                return Ok(None);
            }
            quarantine.admit(&[tip])?;
        }
        let (theirs, mut missing) = (Notes::at(repo, offer.notes)?, Vec::new());
        for milestone in milestones {
            missing.extend((!theirs.has(milestone.commit)?).then_some(milestone));
        }
        let notes = notes_of(repo, missing)?;
        let to = (!notes.is_empty()).then(|| theirs.with(notes)).transpose()?;
        Ok(to.map(|to| RefMove { name: NOTES_REF.into(), from: offer.notes, to: Some(to) }))
    }

    /// Returns what git said if it failed.
    fn push(&self, moves: &[RefMove]) -> Result<Option<String>> {
        if moves.is_empty() {
            return Ok(None);
        }
        self.repo.flush()?;
        // With the user's hooks: pre-push is what uploads LFS files and looks for secrets.
        let root = self.repo.root()?;
        let mut git = Git::as_user(root);
        if !root.join(".git").exists() {
            git = git.env("GIT_DIR", &self.repo.location.git_dir).env("GIT_WORK_TREE", root);
        }
        if self.remote.is_configured {
            // Git would otherwise "track" what it pushed by overwriting our own refs with it.
            let name = self.remote.address.display();
            for setting in ["mirror=false".to_owned(), format!("fetch=^{NOTES_REF}"), format!("fetch=^{REF_PREFIX}*")] {
                git = git.args(["-c", &format!("remote.{name}.{setting}")]);
            }
        }
        let hex = |oid: Option<Oid>| oid.map(|oid| oid.to_string()).unwrap_or_default();
        let output = git
            .args(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"])
            .args(self.is_atomic.then_some("--atomic"))
            .args(self.options.no_verify.then_some("--no-verify"))
            .args(moves.iter().map(|moved| format!("--force-with-lease={}:{}", moved.name.lossy(), hex(moved.from))))
            .arg("--end-of-options")
            .arg(&self.remote.address)
            .args(moves.iter().map(|moved| format!("{}:{}", hex(moved.to), moved.name.lossy())))
            .outcome()?;
        let (report, messages) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let is_noise = |line: &&str| *line == "Done" || line.starts_with("To ") || line.starts_with("hint:");
        let said = report.lines().chain(messages.lines()).filter(|line| !is_noise(line)).map(|line| {
            // A ref's line is "<flag> TAB <id>:<ref> TAB <result>".
            let about_ref = line.strip_prefix("!\t").and_then(|rest| Some(rest.split_once(':')?.1));
            format!("  {}\n", about_ref.unwrap_or(line).replace('\t', " ").trim_end())
        });
        Ok((!output.status.success()).then(|| said.collect()))
    }
}
