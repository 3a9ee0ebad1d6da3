//! Tests that cannot run here.

use std::io::{self, Write};

/// Set in CI, which installs every tool, so that a missing one cannot go unnoticed.
pub const REQUIRE_TOOLS: &str = "GIT_MILESTONE_TEST_REQUIRE_TOOLS";

/// Says, past the harness's output capture, that this git or this machine cannot run the current test.
/// For what can be installed, use [`has_tool`].
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let name = thread.name().unwrap_or("test");
    let _ = writeln!(io::stderr(), "skipped {name}: {reason}");
}

/// Skips, or fails if [`REQUIRE_TOOLS`] is set.
#[track_caller]
pub fn skip_for_missing(tool: &str) {
    let is_required = std::env::var_os(REQUIRE_TOOLS).is_some_and(|value| !value.is_empty());
    assert!(!is_required, "{tool} is not installed, and {REQUIRE_TOOLS} is set");
    skip(&format!("{tool} is not installed"));
}

/// Whether a program is on `PATH`. If not, it calls [`skip_for_missing`].
#[track_caller]
#[must_use]
pub fn has_tool(program: &str) -> bool {
    let is_installed = which::which(program).is_ok();
    if !is_installed {
        skip_for_missing(program);
    }
    is_installed
}
