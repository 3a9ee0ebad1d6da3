use serde_json::{Value, json};

use crate::support::{Repo, text};

fn names(decisions: &Value) -> Vec<String> {
    let mut names: Vec<_> = decisions.as_array().unwrap().iter().map(|decision| text(&decision["name"])).collect();
    names.sort();
    names
}

#[test]
fn merged_sessions_go_however_they_were_merged_and_all_others_stay() {
    let repo = Repo::new();
    let [_, squashed, _, dirty, _, _, reopened] =
        ["merged", "squashed", "picked", "dirty", "unmerged", "active", "reopened"].map(|id| repo.add_with_commit(id));
    squashed.write("a.txt", "second\n").commit("Second");
    let [_, following] = ["fresh", "following"].map(|id| repo.add(&[id]));
    repo.sh("
        for id in merged dirty active reopened; do git merge -q --no-edit session/$id; done
        git merge -q --squash session/squashed; git commit -qm Squash; git cherry-pick session/picked
        echo later >a.txt; echo later >>picked.txt; git commit -qam Later");
    following.sh("git merge -q main");
    dirty.write("notes.md", "mine");
    reopened.write("more.txt", "more").commit("More");
    repo.save_state("active", &json!({"completed": false}));

    let mut planned = repo.unchanged_by(|| repo.sessions(&["prune", "--dry-run", "--keep", "0"]).json());
    assert_eq!(repo.worktree_count(), 10);
    assert_eq!(std::mem::replace(&mut planned["dry_run"], false.into()), true);
    assert_eq!(repo.sessions(&["prune", "--keep", "0"]).json(), planned);
    assert_eq!(names(&planned["removed"]), ["merged", "picked", "squashed"]);
    assert_eq!(names(&planned["kept"]), ["active", "dirty"]);
    assert_eq!((repo.worktree_count(), repo.names().len()), (7, 9));
    repo.collect_garbage();
    assert_eq!(repo.add(&["squashed"]).sh("git log -1 --format=%s"), "Second");
}

#[test]
fn a_squash_on_the_remote_counts_as_merged() {
    let origin = Repo::new();
    origin.sh("git clone -q . ../clone");
    let repo = origin.sandbox.dir("clone");
    repo.add_with_commit("work");
    origin.write("work.txt", "work\n").commit("Squashed there");
    repo.sh("git fetch -q");
    assert_eq!(repo.session("work")["merged"], true);
}

#[test]
fn an_orphan_is_cleared_unless_it_is_locked() {
    let repo = Repo::new();
    let [orphan, locked] = ["orphan", "locked"].map(|id| repo.add_with_commit(id));
    locked.sh("git worktree lock .");
    repo.remove(&orphan.root).remove(&locked.root);
    repo.sessions(&["list"]).ok().out_has("missing, locked").out_has("missing  ");
    repo.sessions(&["prune", "--keep", "0"]).ok().err_has("Removed orphan").err_has("Kept locked");
    assert_eq!(repo.branches(), ["main", "session/locked"]);
    repo.collect_garbage();
    assert!(repo.add(&["orphan"]).exists("orphan.txt"));
    repo.sessions(&["remove", "locked"]).fails().err_has("--force");
    repo.sessions(&["remove", "locked", "--force"]).ok();
}

#[test]
fn only_old_completed_records_without_unmerged_work_are_deleted() {
    let repo = Repo::new();
    repo.add_with_commit("commits");
    repo.add(&["edits"]).write("a.txt", "edit\n");
    repo.add(&["hidden"]).sh("git update-index --assume-unchanged a.txt; echo edit >a.txt");
    repo.add(&["empty"]);
    repo.sh("for id in commits edits hidden empty; do git session-worktree complete $id; done");
    repo.sessions(&["remove", "commits", "edits"]).ok();
    for (id, completed) in [("incomplete", false), ("old", true), ("newer", true), ("newest", true)] {
        repo.save_state(id, &json!({"completed": completed}));
    }
    repo.sessions(&["prune", "--keep", "2"]).ok();
    assert_eq!(repo.names(), ["commits", "edits", "hidden", "incomplete", "newer", "newest"]);
    assert_eq!(repo.add(&["hidden"]).read("a.txt"), "edit\n");
}

#[test]
fn completed_records_beyond_the_count_go_by_themselves() {
    let repo = Repo::new();
    repo.sandbox.settings("session.keep = 1");
    repo.add_with_commit("unmerged");
    repo.sh("git session-worktree complete unmerged; git session-worktree remove unmerged");
    for id in ["incomplete", "first", "second"] {
        repo.save_state(id, &json!({"completed": id != "incomplete"}));
    }
    assert_eq!(repo.names(), ["incomplete", "second", "unmerged"]);
}
