use serde_json::json;

use crate::support::{Repo, text};

fn changed(repo: &Repo, id: &str) -> String {
    repo.sessions(&["diff", id, "--name-only"]).lines().join(" ")
}

#[test]
fn list_shows_how_each_session_stands() {
    let repo = Repo::new();
    repo.sessions(&["list"]).ok().err_has("No sessions");
    repo.add(&["fresh", "--task", "Paint \x1b[31m it"]);
    let session = repo.add_with_commit("work");
    session.write("a.txt", "edit\n").write("new/one", "").write("new/two", "");
    repo.sh("git config status.showUntrackedFiles no; for n in 1 2; do git commit -q --allow-empty -m $n; done");
    let listed = session.unchanged_by(|| session.sessions(&["list"]).json());
    let fields = ["id", "branch", "changed_files", "ahead", "behind", "merged", "current", "completed"];
    let row = |row: usize| json!(fields.map(|field| &listed[row][field]));
    assert_eq!(row(0), json!(["work", "session/work", 3, 1, 2, false, true, false]));
    assert_eq!(row(1), json!(["fresh", "session/fresh", 0, 0, 2, false, false, false]));
    chrono::DateTime::parse_from_rfc3339(&text(&listed[0]["last_activity"])).unwrap();
    session.sessions(&["list"]).ok().out_has("* work ").out_has("  fresh ").out_has("Paint").out_lacks("\x1b");

    repo.sessions(&["remove", "fresh"]).ok();
    repo.sessions(&["list"]).ok().out_lacks("fresh").err_has("--all");
    repo.sessions(&["list", "--all"]).ok().out_has("removed");
}

#[test]
fn the_badge_names_the_session_and_is_silent_elsewhere() {
    let repo = Repo::new();
    let session = repo.add(&["$(fix) it"]);
    assert_eq!(session.sessions(&["badge"]).cwd("dir").text(), "fix-it");
    assert_eq!(session.sessions(&["badge", "--format", "[{id} {phase}]"]).text(), "[_(fix) it created]");
    for elsewhere in [&repo, &repo.sandbox.dir("plain")] {
        assert_eq!(elsewhere.sessions(&["badge"]).ok().both().trim(), "");
    }
}

#[test]
fn diff_shows_only_the_sessions_own_work_all_through_its_life() {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    session.write("a.txt", "edit\n").write("new.txt", "new\n");
    repo.write("main.txt", "main\n").commit("Main");
    assert_eq!(session.unchanged_by(|| changed(&repo, "work")), "a.txt new.txt work.txt");
    let one = repo.sessions(&["diff", "work", "--", "a.txt"]).json();
    assert_eq!((one["files"].as_array().unwrap().len(), &one["files"][0]["insertions"]), (1, &json!(1)));
    repo.sessions(&["sync", "work"]).ok();
    assert_eq!(changed(&repo, "work"), "a.txt new.txt work.txt");
    repo.sessions(&["remove", "work"]).ok();
    repo.collect_garbage();
    assert_eq!(changed(&repo, "work"), "a.txt new.txt work.txt");

    repo.add_with_commit("done");
    repo.sessions(&["merge", "done"]).ok();
    assert_eq!(changed(&repo, "done"), "done.txt");
}
