//! The whole output of the everyday commands.
//!
//! Each text file here is a transcript that begins in a new repository with one commit:
//!
//! | Line | Meaning |
//! |---|---|
//! | `$ <script>` | Runs in `sh -e`, in the repository. It may name an id that was printed earlier, such as `<id-01>` |
//! | `1> <text>`, `2> <text>` | A line of stdout, a line of stderr |
//! | `[<status>]` | How it ended, unless with exit status 0 |
//!
//! To change a message or add a command, run [`UPDATE`] and read the diff.

use std::fs;
use std::path::Path;

use chrono::{Timelike, Utc};

use crate::support::{Placeholders, Repo};

const UPDATE: &str = "GIT_MILESTONE_UPDATE=1 cargo test --test suite messages::";

fn marked(mark: &str, output: &str) -> String {
    let line = |line: &str| match line.strip_suffix('\n') {
        Some("") => format!("{mark}\n"),
        Some(line) => format!("{mark} {line}\n"),
        None => format!("{mark} {line}\n[no final newline]\n"),
    };
    output.split_inclusive('\n').map(line).collect()
}

/// Runs a transcript's commands, and returns what each adds to a new transcript.
fn replay(transcript: &str) -> Vec<String> {
    let repo = Repo::new();
    let mut placeholders = Placeholders::new(&repo.sandbox);
    // A zone in which it is about noon, so that no transcript runs into another day.
    let zone = format!("NOON{}", Utc::now().hour() as i32 - 12);
    let run = |script: &str| {
        let output = repo.script(&placeholders.fill(script)).env("TZ", &zone).run();
        let (stdout, stderr) = (placeholders.hide(&output.stdout), placeholders.hide(&output.stderr));
        let status = if output.status.success() { String::new() } else { format!("[{}]\n", output.status) };
        format!("$ {script}\n{}{}{status}", marked("1>", &stdout), marked("2>", &stderr))
    };
    transcript.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

fn check(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/messages/{name}.txt"));
    let expected = fs::read_to_string(&path).unwrap();
    let found = replay(&expected);
    assert!(!found.is_empty(), "{name}.txt has no command");
    if std::env::var_os("GIT_MILESTONE_UPDATE").is_some() {
        return fs::write(path, found.join("\n")).unwrap();
    }
    // The comparison of the whole would do, but the first command that differs is easier to read.
    for (expected, found) in expected.split("\n\n").zip(&found) {
        let (expected, found) = (expected.trim_end(), found.trim_end());
        assert!(expected == found, "{name}.txt has:\n{expected}\n\nfound:\n{found}\n\nTo accept it: {UPDATE}");
    }
    assert_eq!(expected, found.join("\n"));
}

macro_rules! transcripts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

transcripts!(errors guard health hooks naming restoring retention rewinding saving sessions sharing);
