//! `git-milestone guard`: what git and the shell function run. It starts before clap, never fails,
//! and prints nothing on stdout but its reply to git.

use std::ffi::OsString;
use std::io::Write;
use std::panic::catch_unwind;
use std::path::Path;
use std::process::ExitCode;

use crate::base::platform::processes::Process;
use crate::base::{BytePath, count, printable, size, some_of};
use crate::engine::spare::{OBSERVER_FLAG, observe};
use crate::features::guard::{self, GuardNotice, Saved};
use crate::front::terminal::output;
use crate::front::terminal::output::say;
use crate::front::terminal::snapshots::skipped_lines;

/// Tells the shell function not to run the command. No crash gives this status.
const STOP: u8 = 75;

pub fn run(arguments: &[OsString]) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| failed(&panic.to_string())));
    let words: Vec<&[u8]> = arguments.iter().map(|word| word.as_encoded_bytes()).collect();
    if let [b"--before", ..] = words[..] {
        let may_run = catch_unwind(|| guard::before_unannounced(&arguments[1..], &mut tell)).unwrap_or(true);
        return if may_run { ExitCode::SUCCESS } else { STOP.into() };
    }
    if let [flag, git, step] = arguments
        && flag == OBSERVER_FLAG
    {
        let git = git.to_str().and_then(|id| id.parse().ok()).map(Process::with_id);
        // Nobody is listening, and our next run does what is left undone.
        let _ = git.map(|git| observe(git, Path::new(step)));
        return ExitCode::SUCCESS;
    }
    let (uses_gits_daemon, question) = match words[..] {
        [b"--no-reply"] => (false, None),
        [b"--git-daemon", version, token] => (true, Some((version, token))),
        [.., version, token] => (false, Some((version, token))),
        _ => {
            say("git runs this by itself; turn that on with: git milestone hooks install");
            return ExitCode::from(2);
        }
    };
    let token = question.map_or(&b""[..], |(_, token)| token);
    let asker = catch_unwind(|| guard::before_git(token, &mut tell)).unwrap_or_default();
    if let Some((version, _)) = question {
        let known = catch_unwind(|| (version == b"2").then(|| asker.changed_paths(token, uses_gits_daemon)).flatten());
        let reply = known.ok().flatten().unwrap_or_else(|| asker.check_everything(version));
        let mut stdout = std::io::stdout();
        let _ = stdout.write_all(&reply).and_then(|()| stdout.flush());
    }
    ExitCode::SUCCESS
}

fn tell(event: GuardNotice) {
    match event {
        GuardNotice::Saved { saved, place, is_removed, hold_days } => {
            report_saved(&saved, &place, is_removed);
            if !saved.held.is_empty() {
                let (paths, bytes) =
                    (some_of(saved.held.iter().map(|file| &file.path)), saved.held.iter().map(|file| file.size).sum());
                let days = count(hold_days as usize, "day");
                line(format!(
                    "holding {paths} ({}) for {days}; to free the space now: git milestone prune --held",
                    size(bytes)
                ));
            }
            skipped_lines(&saved.not_saved).into_iter().for_each(line);
        }
        GuardNotice::Failed(error) => failed(&format!("{error:#}")),
        GuardNotice::Problem(error) => line(output::on_one_line(&error)),
        GuardNotice::SettingsMistake(error) => line(format!("going on without a setting: {error:#}")),
        GuardNotice::Stopped { label, reason } => line(format!("stopped \"{label}\": {reason}")),
    }
}

fn report_saved(saved: &Saved, place: &Path, is_removed: bool) {
    let (number, what) = match saved {
        Saved { repositories, files, .. } if !repositories.is_empty() => {
            let noun = if repositories.len() == 1 { "repository" } else { "repositories" };
            let also = if *files > 0 { format!(" and {}", count(*files, "changed file")) } else { String::new() };
            (repositories.len() + files, format!("the {noun} {}{also}", some_of(repositories)))
        }
        Saved { files: files @ 1.., .. } => (*files, count(*files, "changed file")),
        Saved { stash_entries: 1, .. } => (1, "the stash entry".to_owned()),
        Saved { stash_entries: entries @ 2.., .. } => (*entries, format!("{entries} stash entries")),
        Saved { branches, .. } if !branches.is_empty() => (branches.len(), some_of(branches)),
        _ => return,
    };
    let git = match BytePath::from(place) {
        place if place.is_empty() || is_removed => "git".to_owned(),
        place => format!("git -C {}", shell_words::quote(&place.lossy())),
    };
    let id = saved.record.short_id();
    let way_back =
        if is_removed { format!("session-worktree add rescued-{id} --from") } else { "rewind --undo".into() };
    line(format!("saved {what}; to get {} back: {git} {way_back} {id}", if number == 1 { "it" } else { "them" }));
}

fn failed(cause: &str) {
    line(format!("no checkpoint was taken: {}", cause.lines().collect::<Vec<_>>().join(" ")));
}

fn line(message: String) {
    say(format_args!("milestone: {}", printable(&message)));
}
