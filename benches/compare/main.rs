//! Measures each speed and memory target beside its peer, in one run.
//!
//! `cargo bench` runs every group; `cargo bench -- guard restore` runs those two.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `GIT_MILESTONE_BENCH_DIR` | Where fixtures are kept; by default under the temporary directory |
//! | `GIT_MILESTONE_BENCH_LINUX` | The tarball of Debian's linux-source-6.1, if not in `/usr/src` |
//! | `GIT_MILESTONE_TEST_GIT` | The git to use, if not the one on `PATH`; jj is looked for beside it too |

mod edits;
mod fixtures;
mod groups;
mod lab;
mod race;
mod report;
mod scan;

use std::process::ExitCode;

use lab::Lab;
use report::Report;

fn main() -> anyhow::Result<ExitCode> {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|a| a.starts_with('-'));
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let names: Vec<_> = groups::ALL.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|w| !names.contains(&w.as_str())) {
        eprintln!("error: no benchmark group named \"{unknown}\"");
        eprintln!("hint: the groups are {}", names.join(", "));
        return Ok(ExitCode::from(2));
    }

    let lab = Lab::open()?;
    println!("{}", lab.describe()?);
    let mut report = Report::default();
    for (name, run) in groups::ALL {
        if wanted.is_empty() || wanted.iter().any(|w| w == name) {
            report.heading(name);
            if let Err(error) = run(&lab, &mut report) {
                report.failure(&error);
            }
        }
    }
    Ok(report.finish())
}
