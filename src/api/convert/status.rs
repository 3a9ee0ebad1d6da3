use chrono::{DateTime, FixedOffset, SecondsFormat};

use super::text;
use crate::api::{Advice, GuardFailure, Snapshot, Status, VaultState};
use crate::base::{Message, hint};
use crate::ops::status::WorktreeStatus;

impl Status {
    /// `spell` words a hint for the front end.
    pub(crate) fn of(status: &WorktreeStatus, spell: fn(&Message) -> String) -> Status {
        let advice = |error: &anyhow::Error| Advice { cause: error.to_string(), hint: hint(error).as_ref().map(spell) };
        let uncovered = |(what, hint): &(&str, Message)| Advice { cause: (*what).to_owned(), hint: Some(spell(hint)) };
        let time = |time: DateTime<FixedOffset>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        Status {
            protected: status.gaps.is_empty(),
            gaps: status.gaps.iter().map(advice).collect(),
            warnings: status.hazard.iter().map(advice).collect(),
            not_covered: status.not_covered.iter().map(uncovered).collect(),
            watched: status.is_watched,
            restless: status.restless.iter().map(text).collect(),
            latest: status.latest.as_ref().map(Snapshot::of),
            milestones: status.milestones,
            disk_bytes: status.disk_bytes,
            low_disk: status.low_disk.is_some(),
            failure: status.failure.as_ref().map(|failure| GuardFailure {
                command: failure.command.clone(),
                cause: failure.cause.clone(),
                timestamp: time(failure.timestamp),
            }),
            upkeep_failure: status.upkeep_failure.clone(),
            vault: status.vault.as_ref().map(|vault| VaultState {
                location: vault.location.clone(),
                last_good: vault.last_good.map(time),
                pending: vault.pending,
                failure: vault.failure.clone(),
                too_large: vault.too_large,
                damaged: vault.damaged,
            }),
        }
    }
}
