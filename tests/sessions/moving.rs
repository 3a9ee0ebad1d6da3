//! Sessions follow a repository that is moved.

use crate::agents::agent::Agent;
use crate::support::{Repo, Sandbox, text};

/// `old/project`, with a submodule, a shared session, a removed one, and one that has work.
fn project(settings: &str) -> Repo {
    let repo = Sandbox::new().init("old/project");
    repo.sandbox.settings(settings);
    repo.seed();
    repo.sh("git clone -q . ../../lib; git submodule -q add \"$PWD/../../lib\" lib; git commit -qm Lib");
    Agent::new(&repo, "shared").turn("Go", "true");
    for id in ["work", "removed"] {
        repo.add(&[id]).sh("echo mine >new.txt; echo mine >lib/a.txt");
    }
    repo.sessions(&["remove", "removed"]).ok();
    repo
}

#[test]
fn after_each_kind_of_move() {
    for settings in ["", "session.directory = 'inside'"] {
        for (command, place) in [
            ("mv old new", "new/project"),
            ("mv old/project old/renamed", "old/renamed"),
            ("mkdir far; mv old/project far", "far/project"),
            ("cp -a old new", "new/project"),
            ("mv old new; git -C new/project worktree prune", "new/project"),
        ] {
            let sandbox = project(settings).sandbox;
            sandbox.dir("").sh(command);
            let repo = sandbox.dir(place);
            repo.sessions(&["prune"]).ok().says("Nothing to prune");
            let session = Repo::at(sandbox.clone(), repo.sessions(&["resume", "work"]).text().into());
            assert_eq!(session.sh("cat new.txt lib/a.txt"), "mine\nmine", "{command}");
            assert!(session.git_dir().starts_with(&repo.root), "{command}");
            assert_eq!(text(&repo.session("shared")["path"]), repo.root.to_str().unwrap());
            if !command.contains("prune") {
                assert_eq!(session.sh("git status -s"), " m lib\n?? new.txt", "{command}");
            }
            if command.starts_with("cp") {
                sandbox
                    .dir("old/project")
                    .sh("git -C \"$(git session-worktree path work)\" rev-parse --git-dir | grep /old/");
            } else {
                let session = Repo::at(sandbox.clone(), repo.sessions(&["resume", "removed"]).text().into());
                assert_eq!(session.sh("cat new.txt; git -C lib status -s"), "mine\n M a.txt", "{command}");
                assert_eq!(sandbox.path("old").exists(), !command.contains("old new"));
            }
        }
    }
}

#[test]
fn a_session_whose_folder_was_renamed_is_found_and_not_pruned() {
    let repo = Repo::new();
    let session = repo.add(&["one"]);
    session.write("unsaved", "work").sh(r#"mv "$PWD" ../other-name"#);
    repo.sessions(&["prune"]).ok().says("connected the session one again");
    assert_eq!(repo.sh("git -C ../other-name status -s"), "?? unsaved");
}

#[test]
fn a_copy_of_a_sessions_folder_does_not_land_the_original() {
    let repo = Repo::new();
    repo.add_with_commit("one").sh(r#"cp -a "$PWD" ../copy"#);
    repo.unchanged_by(|| repo.script("cd ../copy; git session-worktree merge").fails().says("this is a copy of"));
}
