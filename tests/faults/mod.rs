//! Crashes, full disks and files that will not hold still, brought about from outside the program.
//!
//! Each command is tried at a seeded sample of its writes. `GIT_MILESTONE_TEST_FAULTS=all` tries every one.

#[cfg(target_os = "linux")]
mod commands;
mod damage;
#[cfg(target_os = "linux")]
mod intercept;
#[cfg(target_os = "linux")]
mod restless_files;
#[cfg(target_os = "linux")]
mod trial;
