//! One entry point for each parser of ours. Each panics if something is wrong, and returns whether
//! the input was accepted. The targets in `.fuzz/` call them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use crate::base::{BytePath, printable};
use crate::engine::history::age::parse_time;
use crate::engine::history::summarize_quickly;
use crate::engine::milestone::notes::Note;
use crate::engine::milestone::slug;
use crate::engine::store::{Record, Timelines};
use crate::engine::workspace::load_settings;
use crate::features::agents::adapters::ForkPoint;
use crate::features::agents::{Payload, adapter, event_from};
use crate::features::guard::command::GitCommand;
use crate::features::session::{SessionState, SessionStore};
use crate::features::sharing::bundle::BundleHeader;
use crate::git::{Item, Location, Repo, Tree};

pub struct Parser {
    pub name: &'static str,
    pub run: fn(&[u8]) -> bool,
    pub seeds: &'static [&'static str],
}

pub const ALL: &[Parser] = &[
    Parser {
        name: "git_arguments",
        run: git_arguments,
        seeds: &[
            "-C\0dir\0-c\0a=b\0--git-dir=.git\0reset\0--hard\0HEAD~2",
            "clean\0-fdxe\0*.o\0--exclude\0-n\0--\0path",
            "stash\0drop\0-q\0stash@{1}",
            "pull\0https://me:secret@example.invalid/r\0--end-of-options\0main",
        ],
    },
    Parser { name: "record", run: record, seeds: &[RECORD] },
    Parser { name: "note", run: note, seeds: &[NOTE] },
    Parser {
        name: "bundle_header",
        run: bundle_header,
        seeds: &[
            "# v2 git bundle\n-5d1c0e25d1c0e25d1c0e25d1c0e25d1c0e25d1c0 Start\nb7e44a0b7e44a0b7e44a0b7e44a0b7e44a0b7e44 refs/milestones/a\n\nPACK",
            "# v3 git bundle\n@object-format=sha256\n\nPACK",
        ],
    },
    Parser {
        name: "settings",
        run: settings,
        seeds: &[
            "version = 1\n[checkpoint]\nmax_file_size = \"1.5 MiB\" # small\n[guard]\nenabled = true\nhold_days = 7\n",
        ],
    },
    Parser {
        name: "session_record",
        run: session_record,
        seeds: &[
            r#"{"version": 1, "id": "s", "name": "s", "directory": "/w", "created": "2024-01-01T00:00:00Z",
                "last_activity": "2024-01-01T00:00:00Z", "started": true, "idle": false, "completed": false}"#,
            r#"{"user_task": "Fix | the `login`", "messages": [{"role": "user", "content": "hi"}], "n": 1e400}"#,
        ],
    },
    Parser {
        name: "words",
        run: words,
        seeds: &["2 hours ago", "1.5d", "2024-03-01 14:30", "14:30", "Before v1.2.lock"],
    },
    Parser {
        name: "agent_event",
        run: agent_event,
        seeds: &[
            r#"{"session_id": "s", "cwd": "/w", "hook_event_name": "UserPromptSubmit", "prompt": "Fix \ud83d it"}"#,
            r#"{"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_use_id": "t",
                "tool_input": {"command": "*** Add File: a\n+1", "file_path": "/w/a"}}"#,
        ],
    },
    Parser { name: "transcript", run: transcript, seeds: &[TRANSCRIPT] },
];

const TRANSCRIPT: &str = r#"{"type":"user","uuid":"1","parentUuid":null,"sessionId":"old","promptId":"first"}
{"type":"assistant","uuid":"2","parentUuid":"1","sessionId":"old"}
{"type":"gemini","id":"3","content":"an answer","sessionId": "old"}
{"type":"user","uuid":"4","parentUuid":"2","sessionId":"old","promptId":"second"}
"#;

const NOTE: &str = r#"version = 1
id = "9f3a1c7e5d20"
timestamp = "2024-03-01T14:30:00.123+01:00"
branch = "refs/heads/caf%E9"
session = "login"
message_index = 4
files_changed = 3
insertions = 56
deletions = 8
"#;

const RECORD: &str = r#"version = 1
id = "9f3a1c7e5d20"
timeline = "e5d20a41b7e44a0c"
sequence = 41
time = "2024-03-01T14:30:00.123+01:00"
kind = "guard"
message = "git clean -fdx"
milestone = { name = "a", commit = "b7e44a0b7e44a0b7e44a0b7e44a0b7e44a0b7e44", files_changed = 1, insertions = 2, deletions = 3 }
head = { branch = "refs/heads/main", commit = "5d1c0e25d1c0e25d1c0e25d1c0e25d1c0e25d1c0" }
head_log = { time = 1709299800, count = 1 }
skipped = [{ path = "big%FF", reason = "too_large" }]
stakes = { private = [".env"], held = [{ path = "dump", name = "1-2-3", size = 9 }], refs = [{ name = "refs/heads/x" }] }
"#;

thread_local! {
    static SCRATCH: tempfile::TempDir = {
        let root = tempfile::tempdir().unwrap();
        for directory in ["objects", "refs", "milestones/sessions/s"] {
            fs::create_dir_all(root.path().join(".git").join(directory)).unwrap();
        }
        fs::write(root.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        root
    };
}

/// An empty repository with these files in it. Objects written to it stay in memory.
pub(super) fn repo_with(files: &[(&str, &[u8])]) -> Repo {
    SCRATCH.with(|root| {
        files.iter().for_each(|(path, content)| fs::write(root.path().join(path), content).unwrap());
        Repo::open(Location::at(root.path()).unwrap()).unwrap()
    })
}

fn assert_inert(shown: &str) {
    assert!(!shown.contains(char::is_control), "{shown:?} would act on a terminal");
}

/// Words with a NUL between them, as the kernel shows a command line.
pub fn git_arguments(input: &[u8]) -> bool {
    let mut words: Vec<OsString> =
        input.split(|&byte| byte == 0).map(|word| OsString::from_vec(word.to_vec())).collect();
    let command = GitCommand::parse(&words);
    assert!(words.ends_with(&command.arguments));
    assert_inert(&printable(&command.label()));
    let _ = (command.directory(), command.sorted_arguments().action(), GitCommand::of_process(&words));

    // A global option changes nothing, and nothing after `--` can make a command look harmless.
    words.splice(0..0, ["-c".into(), "status".into()]);
    let with_global = GitCommand::parse(&words);
    assert_eq!((with_global.is_harmless(), with_global.label()), (command.is_harmless(), command.label()));
    words.splice(0..0, ["clean", "-f", "--"].map(OsString::from));
    assert!(!GitCommand::parse(&words).is_harmless());
    !command.subcommand.is_empty()
}

pub fn record(input: &[u8]) -> bool {
    let repo = repo_with(&[]);
    let tree = Tree::from([(BytePath::from("meta.toml"), Item::file(repo.write_blob(input).unwrap()))]);
    let Ok(record) = Record::load(&repo, repo.write_tree(&tree).unwrap().unwrap()) else { return false };
    assert!(record.id.starts_with(record.short_id()));
    let _ = record.position.map(|position| Timelines::load(&repo).unwrap().before(position).count());
    let _ = summarize_quickly(&repo, vec![record]).map(|summaries| crate::api::Snapshot::all(&summaries));
    true
}

pub fn note(input: &[u8]) -> bool {
    let Ok(Some(note)) = Note::parse("a note", input) else { return false };
    assert!(note.branch.as_ref().is_none_or(|branch| branch.starts_with(b"refs/heads/")));
    assert_inert(&note.timestamp.with_timezone(&chrono::Local).to_rfc3339());
    if let Ok(written) = note.to_bytes() {
        assert_eq!(Note::parse("a note", &written).unwrap(), Some(note));
    }
    true
}

pub fn bundle_header(input: &[u8]) -> bool {
    let header = BundleHeader::read(input).map_err(|error| assert_inert(&error.to_string()));
    header.is_ok_and(|header| {
        assert_eq!(BundleHeader::read(&header.to_bytes()[..]).unwrap(), header);
        true
    })
}

/// As a repository's own file, which nobody has approved.
pub fn settings(input: &[u8]) -> bool {
    let baseline = load_settings(&repo_with(&[(".milestone.toml", b"")]));
    let loaded = load_settings(&repo_with(&[(".milestone.toml", input)]));
    assert!(loaded.settings.guard.enabled || !baseline.settings.guard.enabled);
    assert!(loaded.settings.checkpoint.max_file_size >= baseline.settings.checkpoint.max_file_size.min(1 << 20));
    loaded.mistake.is_none() || baseline.mistake.is_some()
}

/// As each of a session's files: whatever they hold, the session can still be listed.
pub fn session_record(input: &[u8]) -> bool {
    let repo = repo_with(&[
        (".git/milestones/sessions/s/session.json", input),
        (".git/milestones/sessions/s/STATUS.md", input),
    ]);
    let listing = SessionStore::new(&repo).listing().unwrap();
    assert_eq!(listing.sessions.len() + listing.unreadable.len(), 1);
    let Ok(state) = SessionState::read(input) else { return false };
    let written = serde_json::to_vec(&state).unwrap();
    assert_eq!(serde_json::to_vec(&SessionState::read(&written[..]).unwrap()).unwrap(), written);
    true
}

/// What people type for a snapshot: a name or a time.
pub fn words(input: &[u8]) -> bool {
    let words = String::from_utf8_lossy(input);
    assert_inert(&BytePath::from(input).to_string());
    let _ = parse_time(&words, chrono::Local::now()).map(|time| time.timestamp());
    slug(&words).is_some_and(|name| {
        assert_inert(&name);
        assert!(!name.contains(['/', ' ']) && !name.contains("..") && !name.starts_with('-'), "{name}");
        true
    })
}

pub fn agent_event(input: &[u8]) -> bool {
    let Ok(payload) = Payload::read(input) else { return false };
    let agents = ["claude", "codex", "cursor", "gemini", "opencode", "any other"];
    let events: Vec<_> = agents.iter().filter_map(|agent| event_from(agent, &payload).ok()?).collect();
    assert!(events.iter().all(|event| !event.conversation.is_empty() && event.directory.is_absolute()));
    !events.is_empty()
}

/// Forks at the last line, for the agents whose transcripts we cut ourselves. The original must stay
/// as it is, and a failure must leave nothing beside it.
pub fn transcript(input: &[u8]) -> bool {
    let last_line = input.trim_ascii_end().iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let forks = |agent: &&str| {
        let directory = tempfile::tempdir().unwrap();
        let original = directory.path().join("old.jsonl");
        fs::write(&original, input).unwrap();
        let forked = adapter(agent).fork(&ForkPoint {
            destination: None,
            conversation: "old",
            prompt_id: Some("second"),
            transcript: Some(&original),
            length: last_line as u64,
            directory: directory.path(),
        });
        assert_eq!(fs::read(&original).unwrap(), input);
        assert!(fs::read_dir(directory.path()).unwrap().count() <= 1 + usize::from(forked.is_ok()));
        forked.is_ok()
    };
    ["claude", "gemini"].into_iter().filter(forks).count() > 0
}
