//! The `[watch]` section.

use std::time::Duration;

use toml::de::DeValue;

use super::keys::Key;
use super::value::{Parsed, boolean, number};

#[derive(Clone, Debug, PartialEq)]
pub struct WatchSettings {
    /// Whether the guard starts the watcher, in a worktree with at least `auto_start_files` tracked files.
    pub auto_start: bool,
    pub auto_start_files: u32,
    pub checkpoints: bool,
    /// How long nothing must change before a checkpoint is taken.
    pub settle: Duration,
    /// The pace of checkpoints while changes keep coming.
    pub interval: Duration,
    /// Zero means never.
    pub exit_when_idle: Duration,
    pub max_directories: usize,
}

impl Default for WatchSettings {
    fn default() -> Self {
        WatchSettings {
            auto_start: false,
            auto_start_files: 10_000,
            checkpoints: true,
            settle: Duration::from_secs(2),
            interval: Duration::from_secs(60),
            exit_when_idle: Duration::from_secs(8 * 3600),
            max_directories: 100_000,
        }
    }
}

pub const KEYS: &[Key] = &[
    key!(watch.auto_start, boolean, if_approved),
    key!(watch.auto_start_files, number, if_approved),
    key!(watch.checkpoints, boolean, if_approved),
    key!(watch.settle, duration, if_approved),
    key!(watch.interval, duration, if_approved),
    key!(watch.exit_when_idle, duration, if_approved),
    key!(watch.max_directories, number, if_approved),
];

/// A bare number counts seconds.
fn duration(value: &DeValue<'_>) -> Parsed<Duration> {
    const LONGEST: Duration = Duration::from_secs(365 * 86_400);
    let with_unit = || {
        let text = value.as_str()?.trim().to_lowercase();
        let (amount, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let seconds = match unit.trim() {
            "ms" => 0.001,
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(amount.parse::<f64>().ok()? * seconds).ok()
    };
    let parsed = number(value).ok().map(Duration::from_secs).or_else(with_unit);
    parsed.filter(|&duration| duration <= LONGEST).ok_or("a time such as \"500ms\", \"2s\" or \"8h\", up to a year")
}
