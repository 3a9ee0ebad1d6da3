//! Times several contenders in turns, so that a noisy moment hits them all alike.

use std::time::{Duration, Instant};

use anyhow::Result;

const WARM_UP_ROUNDS: usize = 2;

/// A name, and one run: set the stage, call [`timed`] on the work, check that it was done.
pub struct Contender<'a> {
    name: &'static str,
    run: Box<dyn FnMut() -> Result<Duration> + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: &'static str, run: impl FnMut() -> Result<Duration> + 'a) -> Self {
        let run = Box::new(run);
        Self { name, run }
    }
}

pub struct Timing {
    pub name: &'static str,
    pub median: Result<Duration>,
}

/// A tool or a fixture that this machine lacks: reported, but no failure.
#[derive(Debug, Clone, Copy)]
pub struct Missing(pub &'static str);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} is missing", self.0)
    }
}

impl std::error::Error for Missing {}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed())
}

/// A contender that fails drops out; the others go on.
pub fn race<const N: usize>(rounds: usize, contenders: [Contender; N]) -> [Timing; N] {
    let mut lanes = contenders.map(|contender| (contender, Ok(Vec::new())));
    for round in 0..WARM_UP_ROUNDS + rounds {
        for turn in 0..N {
            let (contender, samples) = &mut lanes[(round + turn) % N];
            let Ok(times) = samples else { continue };
            match (contender.run)() {
                Ok(time) if round >= WARM_UP_ROUNDS => times.push(time),
                Ok(_) => {}
                Err(error) => *samples = Err(error),
            }
        }
    }
    lanes.map(|(contender, samples)| Timing {
        name: contender.name,
        median: samples.map(|mut times| {
            times.sort();
            times[times.len() / 2]
        }),
    })
}
