//! When to take a checkpoint: soon after a person's edit, and seldom during a build that never rests.

use std::time::{Duration, Instant};

/// This many checkpoints may follow each other closely. Then one is earned back in each interval.
const BURST: u32 = 10;

pub struct Pace {
    settle: Duration,
    interval: Duration,
    /// The first and the latest change that no checkpoint has seen.
    unsaved: Option<(Instant, Instant)>,
    /// When the whole burst is available again.
    rested: Instant,
}

impl Pace {
    pub fn new(settle: Duration, interval: Duration, now: Instant) -> Pace {
        Pace { settle, interval, unsaved: None, rested: now }
    }

    pub fn changed(&mut self, now: Instant) {
        self.unsaved = Some((self.unsaved.map_or(now, |(first, _)| first), now));
    }

    /// How long until the next checkpoint. `None` while nothing is unsaved.
    pub fn due_in(&self, now: Instant) -> Option<Duration> {
        let (first, latest) = self.unsaved?;
        let wanted = (latest + self.settle).min(first + self.interval.max(self.settle));
        let allowed_in = self.rested.saturating_duration_since(now).saturating_sub(self.interval * (BURST - 1));
        Some(wanted.saturating_duration_since(now).max(allowed_in))
    }

    pub fn began(&mut self) {
        self.unsaved = None;
    }

    /// Only a checkpoint that added a record counts, so writes to ignored files use nothing up.
    pub fn recorded(&mut self, now: Instant) {
        self.rested = self.rested.max(now) + self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of an hour at which checkpoints are taken.
    fn checkpoints(changes_at: impl Fn(u64) -> bool) -> Vec<u64> {
        let start = Instant::now();
        let mut pace = Pace::new(Duration::from_secs(2), Duration::from_secs(60), start);
        let mut taken = Vec::new();
        for second in 0..3600 {
            let now = start + Duration::from_secs(second);
            if pace.due_in(now) == Some(Duration::ZERO) {
                pace.began();
                pace.recorded(now);
                taken.push(second);
            }
            if changes_at(second) {
                pace.changed(now);
            }
        }
        taken
    }

    #[test]
    fn each_of_a_few_edits_is_saved_once_it_settles() {
        assert_eq!(checkpoints(|second| [10, 11, 20, 25].contains(&second)), [13, 22, 27]);
    }

    #[test]
    fn writing_without_a_pause_is_saved_once_an_interval() {
        assert_eq!(checkpoints(|_| true), (1..60).map(|minute| minute * 60).collect::<Vec<_>>());
    }

    #[test]
    fn writing_in_bursts_slows_down_to_once_an_interval() {
        let taken = checkpoints(|second| second % 3 == 0);
        assert_eq!(taken[..3], [2, 5, 8]);
        assert!((60..=60 + BURST as usize).contains(&taken.len()), "{taken:?}");
    }
}
