//! What the user does while git waits for an editor or an answer.
#![cfg(target_os = "linux")]

use super::{guarded, is_in_objects};
use crate::support::Repo;

/// A script that stands for the user. It begins once git sleeps, and ends once the spare copies have `NEW`.
fn user(edits: &str) -> String {
    format!("sleep 1; {edits}; until grep -rqs NEW .git/milestones/spare-*/copies; do sleep 0.05; done; sleep 0.5")
}

fn with_old_files() -> Repo {
    let repo = guarded();
    repo.sh("printf '.env\\ndist\\n' >.git/info/exclude; echo 2 >a.txt; git commit -qam Two");
    repo.write(".env", "OLD\n").write("dist/app", "OLD\n");
    repo
}

#[test]
fn is_not_taken_for_gits_doing() {
    let repo = with_old_files();
    let editor = format!("{}; sed -i s/^pick/drop/", user("rm -r dist; sed -i s/OLD/NEW/ .env"));
    repo.git(&["rebase", "-i", "HEAD~1"]).env("GIT_SEQUENCE_EDITOR", editor).ok();
    repo.rewind(&[]).ok();
    assert_eq!((repo.sh("cat a.txt .env"), repo.exists("dist")), ("2\nNEW".into(), false));
    assert!(!is_in_objects(&repo, "OLD") && !is_in_objects(&repo, "NEW"));
}

#[test]
fn is_saved_if_git_then_destroys_it() {
    for edit in ["echo NEW >.env", "sed -i s/OLD/NEW/ .env", "rm .env; sleep 0.5; echo NEW >.env"] {
        let repo = with_old_files();
        repo.sh("git add -f .env; git commit -qm Track; git rm -q --cached .env; git commit -qm Untrack");
        let rebase = repo.git(&["rebase", "-i", "--force-rebase", "HEAD~2"]);
        rebase.env("GIT_SEQUENCE_EDITOR", format!("{}; true", user(edit))).ok();
        assert!(!repo.exists(".env"));
        repo.rewind(&[]).ok();
        assert_eq!(repo.read(".env"), "NEW\n", "{edit}");
    }
}

#[test]
fn an_untracked_file_that_is_edited_at_cleans_prompt() {
    let repo = guarded();
    repo.write("notes", "OLD\n");
    let clean = format!("({}; echo c) | git clean -i", user("echo NEW >>notes"));
    repo.script(&clean).ok().err_has("saved 1 changed file");
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("notes"), "OLD\nNEW\n");
}
