//! A seeded random walk of edits and of every git command that can write files, with the guard on.
//! Whatever a command destroys must come back, or must have been named as not saved.
//!
//! | Variable | Effect |
//! |---|---|
//! | `GIT_MILESTONE_TEST_SEED=<n>` | Takes other walks |
//! | `GIT_MILESTONE_TEST_STEPS=<n>` | Runs this many commands in each layout, and prints what they destroyed |
//! | `GIT_MILESTONE_TEST_LAYOUT=<name>` | Walks only in this layout, such as `plain` or `plain-watched` |

mod commands;
mod edits;
mod layouts;
mod oracle;
mod shell;
mod steps;
mod tally;
mod worktree;

use std::io::Write;
use std::sync::Mutex;
use std::thread;

use layouts::Layout;
use tally::{Kind, Tally};

/// A long run is many short walks, so that each failure has a short script.
const STEPS_IN_A_WALK: u64 = 16;

fn number_from(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

#[test]
fn whatever_git_destroys_comes_back_or_was_named() {
    let first_seed = number_from("GIT_MILESTONE_TEST_SEED").unwrap_or(0);
    let steps = number_from("GIT_MILESTONE_TEST_STEPS");
    let only = std::env::var("GIT_MILESTONE_TEST_LAYOUT").ok();
    let mut layouts = Layout::all();
    layouts.retain(|layout| only.as_ref().is_none_or(|name| *name == layout.name()));
    assert!(!layouts.is_empty(), "this git has no layout named {only:?}");

    let seeds = first_seed..first_seed + steps.map_or(1, |steps| steps.div_ceil(STEPS_IN_A_WALK));
    let walks = Mutex::new(seeds.flat_map(|seed| layouts.iter().map(move |layout| (seed, *layout))));
    let next_walk = || walks.lock().unwrap().next();
    let (tally, failures) = (Tally::default(), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while let Some((seed, layout)) = next_walk() {
                    let failure = steps::take(seed, layout, STEPS_IN_A_WALK, &tally).err();
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });

    if steps.is_some() {
        // Past the harness's output capture.
        write!(std::io::stderr(), "{tally}").unwrap();
    }
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} walks failed\n\n{}", failures.len(), failures.join("\n"));
    if only.is_none() {
        // A walk in which git destroys nothing would pass whatever the guard does.
        for (kind, at_least) in [(Kind::Ignored, 12), (Kind::Oversized, 10), (Kind::Tracked, 8), (Kind::Staged, 4)] {
            let commands = tally.subcommands_that_destroyed(kind);
            assert!(commands.len() >= at_least, "only {commands:?} destroyed {kind:?} content\n{tally}");
        }
        assert!(tally.share_restored() > 0.4, "too little was proved by restoring it\n{tally}");
    }
}
