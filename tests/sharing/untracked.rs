//! `push` and `export` name the files that were never added to git.

use serde_json::json;

use super::common::Team;
use crate::support::Repo;

fn with_new_files(team: &Team) -> Repo {
    let repo = team.member("ann");
    repo.write("staged.txt", "staged\n").write("intended.txt", "intended\n");
    repo.sh("git add staged.txt; git add -N intended.txt");
    repo.write("a.txt", "edited\n").write("creds.local", "secret\n").write("notes/idea", "idea\n").save("wip");
    repo
}

#[test]
fn push_names_them_before_it_sends_and_only_when_it_sends() {
    let repo = with_new_files(&Team::new());
    repo.write_script(".git/hooks/pre-push", "exit 1");
    let refused = repo.milestone(&["push"]).fails();
    refused.err_has("2 untracked files").err_has("creds.local").err_has("notes/idea").err_lacks(".txt");
    let pushed = repo.milestone(&["push", "--no-verify"]).json();
    assert_eq!(pushed["milestones"][0]["untracked"], json!(["creds.local", "notes/idea"]));
    repo.milestone(&["push"]).ok().err_lacks("untracked");
}

#[test]
fn export_names_them_and_for_a_fetched_milestone_every_new_file() {
    let team = Team::new();
    let output = with_new_files(&team).milestone(&["export", "../wip.bundle", "--json"]).ok().err_has("creds.local");
    assert_eq!(output.json()["milestones"][0]["untracked"], json!(["creds.local", "notes/idea"]));

    let other = team.member("bob");
    other.milestone(&["import", "../wip.bundle"]).ok().err_lacks("untracked");
    other.milestone(&["export", "../again.bundle"]).ok().err_has("4 untracked files");
}
