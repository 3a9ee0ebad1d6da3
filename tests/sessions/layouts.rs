//! Where worktrees go, and repositories of every shape.

use crate::support::{Repo, Sandbox, git_at_least, has_tool, skip};

/// Adds a session, works in it, removes, resumes and lands it.
fn whole_life(repo: &Repo) -> Repo {
    let session = repo.add_with_commit("work");
    let before = session.write("notes.txt", "notes\n").state();
    repo.sessions(&["remove", "work"]).ok();
    assert!(!session.root.exists());
    repo.add(&["work"]).assert_state(&before);
    repo.sessions(&["merge", "work", "--commit", "-m", "Notes"]).ok();
    assert_eq!(repo.sh("git show HEAD:notes.txt"), "notes");
    assert_eq!(repo.session("work")["merged"], true);
    session
}

#[test]
fn a_path_with_spaces() {
    let repo = Sandbox::new().init("my projects/it's here");
    repo.seed();
    assert!(whole_life(&repo).root.ends_with("my projects/it's here.work"));
}

#[test]
fn worktrees_inside_are_ignored_without_a_tracked_file() {
    let repo = Repo::new();
    repo.write(".git/info/exclude", "*.tmp")
        .write(".milestone.toml", "[session]\ndirectory = 'Inside'")
        .commit("Inside");
    assert_eq!(whole_life(&repo).root, repo.path(".sessions/worktrees/work"));
    repo.write("x.tmp", "").write(".worktreeinclude", "*\n").commit("Include");
    assert!(!repo.add(&["second"]).exists(".sessions/worktrees/work"));
    assert_eq!(
        repo.sh("git status --porcelain; cat .git/info/exclude"),
        "*.tmp\n# git session-worktree\n/.sessions/worktrees/"
    );
}

#[test]
fn a_cloned_symlink_cannot_send_worktrees_elsewhere() {
    let repo = Repo::new();
    let outside = repo.sandbox.dir("outside");
    repo.write(".milestone.toml", "session.directory = 'inside'").sh("ln -s ../outside .sessions");
    repo.sessions(&["add", "work"]).fails().err_has("symlink");
    assert_eq!(outside.sh("ls -A"), "");
}

#[test]
fn a_parent_that_is_not_writable_sends_worktrees_inside() {
    let repo = Sandbox::new().init("fixed/repo");
    repo.seed();
    let repo = repo.give_away();
    repo.chmod("..", 0o555);
    assert_eq!(repo.add(&["work"]).root, repo.path(".sessions/worktrees/work"));
}

#[test]
fn the_location_is_a_template() {
    let repo = Sandbox::new().init("project");
    repo.seed();
    repo.sandbox.settings("session.directory = '~/work/{repo}/{id}'");
    assert_eq!(whole_life(&repo).root, repo.sandbox.home().join("work/project/work"));
    for wrong in ["../same", "../{name}-{id}", "{id}/.."] {
        repo.sandbox.settings(format!("session.directory = '{wrong}'"));
        repo.sessions(&["add", "other"]).fails().err_has("{id}");
    }
}

#[test]
fn a_bare_repository() {
    let origin = Repo::new();
    origin.sh("git clone -q --bare . ../project.git");
    let bare = origin.sandbox.dir("project.git");
    let session = whole_life(&bare);
    assert_eq!(session.root, origin.sandbox.path("project.work"));
    assert_eq!(session.add(&["next"]).root, origin.sandbox.path("project.next"));
    session.rewind(&[]).ok();
    assert_eq!(bare.rev("main"), origin.rev("main"));
    bare.sessions(&["add", "shared", "--no-worktree"]).fails().err_has("bare");
}

fn with_submodule() -> Repo {
    let repo = Repo::new();
    repo.sandbox.init("library").seed();
    repo.sh("git submodule -q add ../library lib; git commit -qm Library; git config submodule.recurse true");
    repo
}

#[test]
fn a_submodule_comes_back_with_its_own_commits_and_edits() {
    let repo = with_submodule();
    let session = repo.add(&["work"]);
    session
        .sh("git submodule -q update --init; cd lib; echo 1 >one; git add one; git commit -qm Inner; echo edit >a.txt");
    let look = "git status --porcelain; git -C lib log -1 --format=%s; git -C lib status --porcelain";
    let before = session.sh(look);
    repo.sessions(&["remove", "work"]).ok();
    assert_eq!(repo.add(&["work"]).sh(look), before);
    // Another worktree takes the name of its git directory.
    repo.sh(r#"git session-worktree remove work; git worktree add -q --detach "../other/${PWD##*/}.work""#);
    assert_eq!(repo.add(&["work"]).sh(look), before);
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn a_session_of_a_submodule_goes_beside_the_superproject() {
    let repo = with_submodule();
    let library = Repo::at(repo.sandbox.clone(), repo.path("lib"));
    let session = whole_life(&library);
    assert_eq!(session.root.parent(), repo.root.parent());
    assert_eq!(session.sessions(&["switch", "--main"]).text(), library.root.to_str().unwrap());
}

#[test]
fn large_file_storage() {
    if !has_tool("git-lfs") {
        return;
    }
    let repo = Repo::new();
    repo.sh("git lfs install --local; git lfs track '*.bin'; echo one >one.bin; echo two >two.bin");
    repo.commit("Large");
    let session = repo.add(&["work"]);
    session.write("two.bin", "edited\n");
    repo.sessions(&["remove", "work"]).ok();
    assert_eq!(repo.add(&["work"]).sh("cat one.bin two.bin; git status --porcelain"), "one\nedited\n M two.bin");
}

#[test]
fn a_sparse_checkout_keeps_its_cone() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    session.sh("git sparse-checkout set none; echo edit >a.txt");
    repo.sessions(&["remove", "work"]).ok();
    assert_eq!(repo.add(&["work"]).sh("ls; git status --porcelain"), "a.txt\nb.txt\n M a.txt");
}

#[test]
fn reftable_sha256_and_relative_paths() {
    if !git_at_least(2, 45) {
        return skip("this git has no reftable");
    }
    let repo = Sandbox::new().dir("repo");
    repo.sh("git init -q --ref-format=reftable --object-format=sha256");
    repo.seed();
    whole_life(&repo);
    let repo = Repo::new();
    repo.sh("git config worktree.useRelativePaths true");
    whole_life(&repo);
}
