//! `GIT_MILESTONE_TRACE=1` prints what was decided and how long it took.

use std::fmt::Arguments;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Instant;

use super::printable;

pub const VARIABLE: &str = "GIT_MILESTONE_TRACE";

/// When the first line was traced, if tracing is on.
static STARTED: LazyLock<Option<Instant>> = LazyLock::new(|| {
    let value = std::env::var(VARIABLE).unwrap_or_default().to_lowercase();
    ["1", "true", "yes", "on"].contains(&value.as_str()).then(Instant::now)
});

/// Like `eprintln!`. The arguments are evaluated only while tracing.
macro_rules! trace {
    ($($words:tt)*) => {
        if $crate::base::tracing::is_on() {
            $crate::base::tracing::print(format_args!($($words)*))
        }
    };
}
pub(crate) use trace;

pub fn is_on() -> bool {
    STARTED.is_some()
}

pub fn print(words: Arguments<'_>) {
    let milliseconds = STARTED.map_or(0.0, |started| started.elapsed().as_secs_f64() * 1000.0);
    let line = format!("milestone[{}] {milliseconds:7.1} ms  {}\n", std::process::id(), printable(&words.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}
