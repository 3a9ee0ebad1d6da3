//! A restore that is stopped half way.

use serde_json::json;

use super::common::*;
use crate::api::server::Server;
use crate::support::{Repo, Signal, State, text, wait_until};

const JOURNAL: &str = ".git/milestones/restore.journal";

struct Interrupted {
    repo: Repo,
    before: State,
    target: State,
}

/// Sends `signal` to a restore of many files while its journal exists.
fn interrupt(signal: Signal) -> Interrupted {
    let repo = Repo::new();
    for n in 0..1500 {
        repo.write(format!("many/{}/{n}", n % 10), (n % 7).to_string());
    }
    repo.sh("git add many/0");
    let target = repo.state();
    repo.save("work");
    for _ in 0..10 {
        repo.sh(WIPE);
        let before = repo.write("a.txt", "unsaved\n").write("unsaved.txt", "precious\n").state();
        let running = repo.milestone(&["restore", "work"]).spawn();
        wait_until("the restore starts", || repo.exists(JOURNAL) || running.finished());
        // Frozen, it cannot finish between the look at the journal and the signal.
        running.signal(Signal::STOP);
        let caught = repo.exists(JOURNAL);
        if caught {
            running.signal(signal);
        }
        running.signal(Signal::CONT);
        let output = running.wait();
        if !caught {
            output.exited(0);
        } else if signal != Signal::KILL || repo.exists(JOURNAL) {
            return Interrupted { repo, before, target };
        }
    }
    panic!("no restore was seen with a journal");
}

#[track_caller]
fn assert_recovered(repo: &Repo, before: &State) {
    assert!(!repo.exists(JOURNAL));
    assert_no_locks(repo);
    repo.fsck();
    let oldest_safety = repo.log().into_iter().rfind(|record| record["kind"] == "safety").unwrap();
    restore(repo, &text(&oldest_safety["id"]));
    repo.assert_state(before);
}

#[test]
fn the_next_command_finishes_a_killed_restore() {
    let Interrupted { repo, before, target } = interrupt(Signal::KILL);
    repo.milestone(&["log"]).ok().err_has("interrupted");
    repo.assert_state(&target);
    assert_recovered(&repo, &before);
}

#[test]
fn a_read_or_a_dry_run_only_reports_a_killed_restore_and_a_change_finishes_it_aloud() {
    let Interrupted { repo, before, target } = interrupt(Signal::KILL);
    let (halfway, server) = (repo.state(), Server::of(&repo));
    for route in ["/sessions", "/sessions/main/timeline", "/sessions/main/diff", "/revision"] {
        server.get(route);
    }
    let planned = server.post("/sessions/main/restore", json!({"oid": "work", "dry_run": true}));
    for answer in [server.get("/sessions/main"), planned] {
        assert!(text(&answer["warnings"][0]).contains("interrupted"), "{answer}");
    }
    for dry_run in [repo.milestone(&["restore", "work", "-n"]), repo.rewind(&["--to", "work", "-n"])] {
        dry_run.ok().err_has("interrupted");
    }
    let event = json!({"event": "prompt", "session_id": "1", "prompt": "go"}).to_string();
    repo.milestone(&["agent-hook", "generic"]).stdin(event).ok().err_has("a restore was interrupted here");
    assert!(repo.exists(JOURNAL));
    repo.assert_state(&halfway);

    let saved = server.post("/sessions", json!({"id": "carried", "carry": true}));
    server.delete("/sessions/carried");
    assert!(text(&saved["warnings"][0]).contains("interrupted"), "{saved}");
    repo.assert_state(&target);
    assert_recovered(&repo, &before);
}

#[test]
fn finishing_a_killed_restore_overwrites_no_edit_made_since() {
    let Interrupted { repo, before, .. } = interrupt(Signal::KILL);
    let edited = ["a.txt", "unsaved.txt", "many/9/999", "brand-new.txt"];
    for path in edited {
        repo.write(path, "typed after the crash\n");
    }
    repo.checkpoint();
    for path in edited {
        assert_eq!(repo.read(path), "typed after the crash\n", "{path}");
    }
    assert_eq!(repo.read("many/9/1499"), "1");
    assert_recovered(&repo, &before);
}

#[test]
fn ctrl_c_and_termination_leave_git_usable_and_no_mixture_of_states() {
    for signal in [Signal::INT, Signal::TERM] {
        let Interrupted { repo, before, target } = interrupt(signal);
        assert_no_locks(&repo);
        repo.log();
        if repo.state() != before {
            repo.assert_state(&target);
        }
        assert_recovered(&repo, &before);
    }
}
