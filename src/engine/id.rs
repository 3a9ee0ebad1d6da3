//! Ids that say where their record is, so that finding one needs no index and no scan.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Sequence numbers have as many bits as the seven hex digits that are shown of an id.
const BITS: u32 = 28;
const MASK: u32 = (1 << BITS) - 1;
const MULTIPLIER: u32 = 0x09e3_779b;
/// `MULTIPLIER * INVERSE` is 1 in `BITS` bits.
const INVERSE: u32 = inverse(MULTIPLIER);
pub const SHORT_LENGTH: usize = 7;

const fn inverse(odd: u32) -> u32 {
    let (mut inverse, mut round) = (odd, 0);
    // Newton's iteration doubles the number of correct bits each time.
    while round < 4 {
        inverse = inverse.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(inverse)));
        round += 1;
    }
    inverse & MASK
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub timeline: TimelineId,
    pub sequence: u32,
}

/// Random, because git reuses the names of worktrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TimelineId(u64);

impl TimelineId {
    pub fn random() -> TimelineId {
        use std::hash::{BuildHasher, RandomState};
        TimelineId(RandomState::new().hash_one(std::time::SystemTime::now()))
    }

    pub fn parse(hex: &[u8]) -> Option<TimelineId> {
        let hex = str::from_utf8(hex.trim_ascii()).ok().filter(|hex| hex.len() == 16)?;
        u64::from_str_radix(hex, 16).ok().map(TimelineId)
    }

    /// The id of a record: its sequence number, shuffled, then this timeline's first five digits.
    pub fn record_id(self, sequence: u32) -> String {
        let step = |bits: u32| (bits ^ (bits >> (BITS / 2))).wrapping_mul(MULTIPLIER) & MASK;
        format!("{:07x}{:05x}", step(step((sequence ^ self.0 as u32) & MASK)), self.0 >> 44)
    }

    /// The sequence numbers below `end` whose ids start with these lower-case hex digits.
    pub fn sequences_matching(self, prefix: &str, end: u32) -> Vec<u32> {
        let known = &prefix[..prefix.len().min(SHORT_LENGTH)];
        let Ok(high) = u32::from_str_radix(known, 16) else { return Vec::new() };
        let free_bits = 4 * (SHORT_LENGTH - known.len());
        if end >> free_bits == 0 {
            return (0..end).filter(|&sequence| self.record_id(sequence).starts_with(prefix)).collect();
        }
        let step_back = |bits: u32| {
            let bits = bits.wrapping_mul(INVERSE) & MASK;
            bits ^ (bits >> (BITS / 2))
        };
        (0..1 << free_bits)
            .map(|low| (step_back(step_back(high << free_bits | low)) ^ self.0 as u32) & MASK)
            .filter(|&sequence| sequence < end && self.record_id(sequence).starts_with(prefix))
            .collect()
    }
}

impl fmt::Display for TimelineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<TimelineId> for String {
    fn from(id: TimelineId) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for TimelineId {
    type Error = &'static str;
    fn try_from(hex: String) -> Result<Self, Self::Error> {
        TimelineId::parse(hex.as_bytes()).ok_or("not a timeline id")
    }
}

/// The part of an id that is shown. Within one timeline it is unique for ever.
pub fn short_id(id: &str) -> &str {
    id.get(..SHORT_LENGTH).unwrap_or(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prefix_leads_back_to_its_record() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let (timeline, sequence) = (TimelineId(random.u64(..)), random.u32(..MASK));
            let id = timeline.record_id(sequence);
            assert_eq!(timeline.sequences_matching(&id, MASK), [sequence]);
            assert_eq!(timeline.sequences_matching(short_id(&id), MASK), [sequence]);
            assert!(timeline.sequences_matching(&id[..5], MASK).contains(&sequence));
        }
    }
}
