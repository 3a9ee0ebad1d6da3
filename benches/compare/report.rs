//! The table, printed row by row as results come in.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Error, Result};

use crate::race::{Missing, Timing};

#[derive(Default)]
pub struct Report {
    met: usize,
    missed: usize,
    skipped: usize,
    failed: usize,
}

impl Report {
    pub fn heading(&self, group: &str) {
        println!();
        row([group, "ours", "peer", "", "ratio", "target", ""]);
    }

    /// Our time over the peer's. Without a target the row only informs.
    pub fn ratio(&mut self, case: &str, ours: &Timing, peer: &Timing, target: Option<f64>) {
        let (ratio, verdict) = match (&ours.median, &peer.median) {
            (Ok(ours), Ok(peer)) => {
                let ratio = ours.div_duration_f64(*peer);
                let verdict = target.map(|target| self.judge(ratio, target));
                (format!("{ratio:.2}"), verdict.unwrap_or_default())
            }
            (Err(error), _) | (_, Err(error)) => ("-".into(), self.excuse(error)),
        };
        row([
            &format!("  {case}: {}", ours.name),
            &milliseconds(&ours.median),
            &milliseconds(&peer.median),
            peer.name,
            &ratio,
            &target.map_or("-".into(), |target| format!("{target:.2}")),
            &verdict,
        ]);
    }

    /// An amount with an upper limit of its own, such as memory.
    pub fn limit(&mut self, case: &str, amount: Result<f64>, unit: &str, limit: f64) {
        let (amount, verdict) = match amount {
            Ok(amount) => (format!("{amount:.0} {unit}"), self.judge(amount, limit)),
            Err(error) => ("-".into(), self.excuse(&error)),
        };
        let (case, limit) = (format!("  {case}"), format!("{limit:.0} {unit}"));
        row([&case, &amount, "", "", "", &limit, &verdict]);
    }

    /// The rest of a group could not run.
    pub fn failure(&mut self, error: &Error) {
        println!("  {}", self.excuse(error));
    }

    /// A missed target is a result; only a measurement that broke fails the run.
    pub fn finish(self) -> ExitCode {
        println!("\n{} met, {} missed, {} skipped, {} failed", self.met, self.missed, self.skipped, self.failed);
        ExitCode::from(u8::from(self.failed > 0))
    }

    fn judge(&mut self, value: f64, limit: f64) -> String {
        if value <= limit {
            self.met += 1;
            "met".into()
        } else {
            self.missed += 1;
            "MISSED".into()
        }
    }

    fn excuse(&mut self, error: &Error) -> String {
        if error.is::<Missing>() {
            self.skipped += 1;
            format!("skipped: {error}")
        } else {
            self.failed += 1;
            format!("FAILED: {error:#}")
        }
    }
}

fn milliseconds(time: &Result<Duration>) -> String {
    match time {
        Ok(time) => format!("{:.1} ms", time.as_secs_f64() * 1000.0),
        Err(_) => "-".into(),
    }
}

fn row([case, ours, peer, peer_name, ratio, target, verdict]: [&str; 7]) {
    let line = format!("{case:<40} {ours:>9} {peer:>9} {peer_name:<26} {ratio:>5} {target:>8}  {verdict}");
    println!("{}", line.trim_end());
}
