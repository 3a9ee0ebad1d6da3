//! Counts what each command destroyed and how it came back.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;

/// What a destroyed content was. An oversized file is untracked or ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Tracked,
    Staged,
    Untracked,
    Ignored,
    Oversized,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// A rewind brought it back.
    Restored,
    /// It was found in a record.
    Recorded,
    /// It was named as not saved.
    Named,
    /// It was an untracked file of a home directory, for which nothing is promised.
    Uncovered,
}

const COLUMNS: [&str; 11] = [
    "runs",
    "harmful",
    "tracked",
    "staged",
    "untracked",
    "ignored",
    "oversized",
    "restored",
    "recorded",
    "named",
    "uncovered",
];

#[derive(Default)]
struct Row {
    runs: usize,
    harmful_runs: usize,
    kinds: [usize; 5],
    outcomes: [usize; 4],
}

#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<&'static str, Row>>);

impl Tally {
    fn update(&self, command: &'static str, change: impl FnOnce(&mut Row)) {
        change(self.0.lock().unwrap().entry(command).or_default());
    }

    pub fn ran(&self, command: &'static str, destroyed: &[Kind]) {
        self.update(command, |row| {
            row.runs += 1;
            row.harmful_runs += usize::from(!destroyed.is_empty());
            destroyed.iter().for_each(|&kind| row.kinds[kind as usize] += 1);
        });
    }

    pub fn settled(&self, command: &'static str, outcome: Outcome) {
        self.update(command, |row| row.outcomes[outcome as usize] += 1);
    }

    pub fn subcommands_that_destroyed(&self, kind: Kind) -> BTreeSet<&'static str> {
        let rows = self.0.lock().unwrap();
        let commands = rows.iter().filter(|(_, row)| row.kinds[kind as usize] > 0).map(|(command, _)| *command);
        commands.filter_map(|command| command.strip_prefix("git ")?.split(' ').next()).collect()
    }

    pub fn share_restored(&self) -> f64 {
        let rows = self.0.lock().unwrap();
        let restored: usize = rows.values().map(|row| row.outcomes[Outcome::Restored as usize]).sum();
        restored as f64 / rows.values().flat_map(|row| row.outcomes).sum::<usize>() as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\nRuns, runs that destroyed something, the files destroyed, and how those were accounted for:")?;
        writeln!(f, "{} command", COLUMNS.join(" "))?;
        for (command, row) in self.0.lock().unwrap().iter() {
            let numbers = [row.runs, row.harmful_runs].into_iter().chain(row.kinds).chain(row.outcomes);
            for (number, column) in numbers.zip(COLUMNS) {
                write!(f, "{number:>0$} ", column.len())?;
            }
            writeln!(f, "{command}")?;
        }
        Ok(())
    }
}
