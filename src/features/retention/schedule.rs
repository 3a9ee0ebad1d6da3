//! Which checkpoints age alone lets go.

use std::collections::HashSet;
use std::hash::Hash;

use super::{DAY, HOUR, days};
use crate::base::settings::RetentionSettings;
use crate::engine::store::TimelineId;

/// Judges each timeline's records, newest first. Periods are fixed to the calendar, so a record
/// that survives a run is not dropped for a neighbour that a later run would drop in turn.
pub struct Schedule<'a, Series = TimelineId> {
    settings: &'a RetentionSettings,
    now: i64,
    /// Each period that has its record: the timeline, the period's length and its number.
    served: HashSet<(Series, i64, i64)>,
}

impl<'a, Series: Eq + Hash> Schedule<'a, Series> {
    pub fn new(settings: &'a RetentionSettings, now: i64) -> Self {
        Schedule { settings, now, served: HashSet::new() }
    }

    pub fn is_recent(&self, time: i64) -> bool {
        self.now - time < days(self.settings.keep_all_days)
    }

    /// A protective record is never thinned.
    pub fn keeps(&mut self, timeline: Series, time: i64, is_protective: bool) -> bool {
        let age = self.now - time;
        if age >= days(self.settings.days()) {
            return false;
        }
        if is_protective || self.is_recent(time) {
            return true;
        }
        let period = if age < days(self.settings.keep_hourly_days) { HOUR } else { DAY };
        self.served.insert((timeline, period, time.div_euclid(period)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequent_runs_keep_what_one_run_keeps() {
        let (settings, timeline) = (RetentionSettings::default(), TimelineId::random());
        let thin = |times: &mut Vec<i64>, now| {
            let mut schedule = Schedule::new(&settings, now);
            times.retain(|time| schedule.keeps(timeline, *time, false));
        };
        let mut random = fastrand::Rng::with_seed(6);
        let (mut all, mut thinned, mut now) = (Vec::new(), Vec::new(), 1_700_000_000);
        for _ in 0..3000 {
            now += random.i64(1..HOUR);
            all.insert(0, now);
            thinned.insert(0, now);
            thin(&mut thinned, now);
        }
        thin(&mut all, now);
        assert_eq!(thinned, all);
        let oldest = now - all.last().unwrap();
        assert!((29 * DAY..30 * DAY).contains(&oldest), "{oldest}");
    }
}
