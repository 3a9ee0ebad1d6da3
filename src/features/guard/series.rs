//! A script's loop of one command that destroys no file, such as `git mv`. It is one action, with one checkpoint.
//!
//! The count travels in the token that git keeps in the index. So it costs no file of ours, and any other
//! command that writes the index ends the series.

use super::command::GitCommand;

/// The commands before this one have a checkpoint each, and this one's stands for the rest.
const LAST_WITH_CHECKPOINT: u32 = 4;
const LONGEST_PAUSE_MILLISECONDS: i64 = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    subcommand: String,
    /// The present command's place in it.
    count: u32,
}

impl Series {
    /// The series that a command continues or begins. `token` is the one that git sent.
    pub fn of(command: &GitCommand, token: &[u8]) -> Option<Series> {
        let arguments = command.sorted_arguments();
        // Unless forced, these refuse to touch a file that differs from the index.
        let spares_files = match command.subcommand.as_str() {
            "update-index" => true,
            "rm" | "mv" => !arguments.has(&["-f", "--force"]),
            "apply" => {
                arguments.has(&["--index", "--cached"])
                    && !arguments.has(&["--no-index", "--no-cached", "-3", "--3way", "--reject"])
            }
            _ => false,
        };
        let earlier = || {
            let [_, _, time, subcommand, count] = str::from_utf8(token).ok()?.split(':').collect::<Vec<_>>()[..] else {
                return None;
            };
            let pause = chrono::Utc::now().timestamp_millis().checked_sub(time.parse().ok()?)?;
            let goes_on = subcommand == command.subcommand && (0..LONGEST_PAUSE_MILLISECONDS).contains(&pause);
            count.parse::<u32>().ok().filter(|_| goes_on)
        };
        spares_files
            .then(|| Series { subcommand: command.subcommand.clone(), count: earlier().unwrap_or(0).saturating_add(1) })
    }

    pub fn is_covered(&self) -> bool {
        self.count > LAST_WITH_CHECKPOINT
    }

    /// What follows the command in its checkpoint's message.
    pub fn note(&self) -> &'static str {
        if self.count == LAST_WITH_CHECKPOINT { " (and the rest of its loop)" } else { "" }
    }
}

/// A token that no other answer has.
pub fn new_token(series: Option<&Series>) -> String {
    let series = series.map(|Series { subcommand, count }| format!(":{subcommand}:{count}")).unwrap_or_default();
    format!("milestone:{}:{}{series}", std::process::id(), chrono::Utc::now().timestamp_millis())
}
