//! `GIT_MILESTONE_TRACE` says why a checkpoint was or was not taken.

use regex::Regex;

use crate::support::{Cmd, Repo};

/// The traced lines without their times and ids. Other output is as it would be without tracing.
fn traced(command: Cmd) -> Vec<String> {
    let stderr = command.env("GIT_MILESTONE_TRACE", "1").ok().stderr;
    let (line, id) =
        (Regex::new(r"(?m)^milestone\[\d+\] +[\d.]+ ms  (.*)").unwrap(), Regex::new(r"[0-9a-f]{7}").unwrap());
    line.captures_iter(&stderr).map(|found| id.replace(&found[1], "<id>").into_owned()).collect()
}

#[test]
fn the_guard_says_what_it_decided() {
    let repo = Repo::new();
    repo.write("a.txt", "edited\n").milestone(&["hooks", "install"]).ok();
    let has = |command: Cmd, line: &str| {
        let lines = traced(command);
        assert!(lines.iter().any(|traced| traced == line), "{lines:#?}");
    };
    assert_eq!(
        traced(repo.git(&["diff", "--quiet", "HEAD", "--", "dir"]))[1],
        "no checkpoint: the command destroys nothing"
    );
    let reset = || repo.git(&["reset", "--hard"]);
    has(reset(), "took the guard checkpoint <id>");
    reset().ok().err_lacks("milestone[");
    has(reset(), "no new checkpoint: <id> holds all of this already");
    has(reset().env("GIT_MILESTONE_GUARD", "0"), "no checkpoint: GIT_MILESTONE_GUARD turns the guard off");
    repo.sh("git config milestone.guard false");
    has(reset(), "no checkpoint: milestone.guard or guard.enabled in the settings turns the guard off");
}

#[test]
fn tracing_leaves_stdout_alone_and_shows_no_password() {
    let repo = Repo::new();
    repo.write("a.txt", "edited\n").milestone(&["save", "one"]).env("GIT_MILESTONE_TRACE", "1").json();
    repo.sh("git init -q --bare ../user:secret");
    let lines = traced(repo.milestone(&["push", repo.sandbox.path("user:secret").to_str().unwrap()])).join("\n");
    assert!(lines.contains("ran git push: exit status: 0") && !lines.contains("secret"), "{lines}");
}
