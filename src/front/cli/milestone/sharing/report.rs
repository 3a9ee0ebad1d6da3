//! What the four commands say about the milestones that they moved.

use anyhow::Result;

use crate::base::{Fault, count, printable};
use crate::engine::milestone::slug;
use crate::features::sharing::{Transfer, TransferStatus};
use crate::front::terminal::output::{self, MILESTONE, Paint};

/// Names every one of them: the one that matters could be the last.
pub fn announce(leaving: &[Transfer]) {
    for transfer in leaving.iter().filter(|transfer| !transfer.untracked.is_empty()) {
        let (name, files) = (printable(&transfer.source_name), count(transfer.untracked.len(), "untracked file"));
        output::warn(format_args!("sharing \"{name}\" publishes {files}:"));
        transfer.untracked.iter().for_each(|path| output::say(format_args!("  {}", printable(path))));
    }
    for transfer in leaving.iter().filter(|transfer| !transfer.stays_behind.is_empty()) {
        output::warn(format_args!(
            "\"{}\" has work in other repositories, which stays behind:",
            printable(&transfer.source_name)
        ));
        for child in &transfer.stays_behind {
            let files = (child.changed_files > 0).then(|| count(child.changed_files, "changed file"));
            let parts: Vec<_> =
                files.into_iter().chain(child.unpushed.then(|| "commits that are on no remote".to_owned())).collect();
            output::say(format_args!("  {}: {}", printable(&child.path), parts.join(", and ")));
        }
    }
}

#[derive(serde::Serialize)]
pub struct Report {
    milestones: Vec<Transfer>,
}

impl Report {
    pub fn of(milestones: Vec<Transfer>) -> Report {
        Report { milestones }
    }

    /// Fails, after saying what did move, if anything was refused.
    pub fn show(&self, verb: &str, place: &str, json: bool) -> Result<()> {
        if json {
            output::print_json(self)?;
        } else {
            self.describe(verb, &printable(place));
        }
        let refusal = |transfer: &Transfer| {
            let reason = printable(transfer.reason.as_ref()?);
            Some(format!("refused the milestone \"{:.80}\": {reason:.300}", printable(&transfer.source_name)))
        };
        match self.milestones.iter().filter_map(refusal).collect::<Vec<_>>().join("\n") {
            none if none.is_empty() => Ok(()),
            refusals if refusals.contains("has format version") => {
                Err(Fault::Failed.error(refusals, "upgrade git-milestone"))
            }
            refusals => Err(Fault::Failed.error(refusals, "do not trust its source; nothing of it was kept")),
        }
    }

    fn describe(&self, verb: &str, place: &str) {
        let having =
            |wanted: &'static [TransferStatus]| self.milestones.iter().filter(|one| wanted.contains(&one.status));
        let moved: Vec<&Transfer> = having(&[TransferStatus::New, TransferStatus::Replaced]).collect();
        let known = match having(&[TransferStatus::Unchanged]).count() {
            0 => String::new(),
            number => format!(" ({number} already up to date)"),
        };
        output::say(format_args!("{verb} {} {place}{known}", count(moved.len(), "milestone")));
        for transfer in moved {
            let (name, source) = (transfer.name.as_deref().unwrap_or_default(), printable(&transfer.source_name));
            let remark = match transfer.status {
                TransferStatus::Replaced => ", in place of the one that had its name".to_owned(),
                _ if name == source => String::new(),
                _ if slug(&transfer.source_name).as_deref() == Some(name) => format!(", from \"{source:.80}\""),
                _ => format!(", because \"{source:.80}\" names another milestone"),
            };
            output::say(format_args!("  {}{remark}", Paint::stderr().with(MILESTONE, printable(name))));
        }
        for transfer in &self.milestones {
            if let (Some(name), Some(session)) = (&transfer.name, &transfer.session) {
                output::say(format_args!(
                    "  with the record of session {:.80} for {}",
                    printable(session),
                    printable(name)
                ));
            }
        }
    }
}
