//! A new worktree is ready to work in.

use super::common::with_ignores;
use crate::support::Repo;

#[test]
fn only_files_that_match_and_are_ignored_are_copied() {
    let repo = with_ignores();
    for file in [".env", "dir/.env", "only/.env", "node_modules/p/.env", "other.log", "untracked.txt"] {
        repo.write(file, file);
    }
    repo.write("a.txt", "edit\n").write(".worktreeinclude", ".env\nuntracked.txt\na.txt\n").chmod(".env", 0o600);
    let session = repo.add(&["work"]);
    assert_eq!(session.sh("git status --porcelain --ignored=matching"), "!! .env\n!! dir/.env\n!! only/.env");
    assert_eq!(session.sh("cat .env; find .env -perm 600"), ".env.env");
}

#[test]
fn an_ignored_directory_is_entered_only_if_it_is_named() {
    let repo = with_ignores();
    repo.sh("mkdir -p node_modules/p node_modules/q; touch node_modules/p/.env node_modules/q/a node_modules/q/b; ln -s /nowhere node_modules/link");
    let copied = |id, patterns| {
        repo.write(".worktreeinclude", patterns).add(&[id]).sh("find node_modules ! -type d | sort | xargs")
    };
    assert_eq!(copied("one", ".env\nnode_modules/q/a\n"), "node_modules/q/a");
    assert_eq!(copied("two", "node_modules/\n!b\n"), "node_modules/link node_modules/p/.env node_modules/q/a");
}

#[test]
fn the_list_reads_the_same_however_it_was_saved() {
    let repo = with_ignores();
    repo.write(".env", "secret").write("x.log", "log");
    let typed = "\u{feff}.env \r\n\r\n# logs\r\n  x.log";
    let utf16: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (id, content) in [("bom", typed.as_bytes()), ("utf16", &utf16)] {
        assert_eq!(repo.write(".worktreeinclude", content).add(&[id]).sh("cat .env x.log"), "secretlog");
    }
}

#[test]
fn a_copy_never_replaces_a_file_or_passes_a_symlink_of_the_base() {
    let repo = with_ignores();
    let outside = repo.sandbox.dir("outside");
    repo.sh("git switch -qc base; ln -s ../outside config; echo tracked >.env; git add -f config .env; git commit -qm Link; git switch -q main");
    repo.write("config/.env", "secret").write(".env", "secret").write(".worktreeinclude", ".env");
    assert_eq!(repo.add(&["work", "--from", "base"]).read(".env"), "tracked\n");
    assert!(outside.files().is_empty());
}

#[test]
fn setup_runs_with_the_session_in_its_environment_and_again_on_resume() {
    let repo = with_ignores();
    repo.sandbox.settings(
        r#"session.setup = 'echo noise; mkdir node_modules; echo "$GIT_MILESTONE_SESSION_ID $GIT_MILESTONE_SESSION_PATH $GIT_MILESTONE_SESSION_PORT" | tee setup.log >.env'"#,
    );
    let session = repo.add(&["work"]);
    let port = repo.session("work")["port"].as_u64().unwrap();
    assert_eq!(session.read("setup.log"), format!("work {} {port}\n", session.root.display()));
    session.write(".env", "my own");
    repo.sh("git session-worktree remove work; git session-worktree resume work");
    assert!(session.exists("node_modules"));
    assert_eq!((session.read(".env").as_str(), repo.session("work")["port"].as_u64()), ("my own", Some(port)));
    assert!(!repo.add(&["bare", "--no-setup"]).exists("setup.log"));
}

#[test]
fn the_repositorys_command_and_location_need_approval_of_their_exact_text() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "[session]\nsetup = 'touch ran'\ndirectory = '../elsewhere/{id}'\n");
    repo.sessions(&["add", "one"]).ok().err_has("git milestone trust").out_lacks("elsewhere");
    assert!(!repo.add(&["one"]).exists("ran"));
    repo.milestone(&["trust"]).ok();
    assert!(repo.add(&["two"]).exists("../../elsewhere/two/ran"));
    repo.write(".milestone.toml", "[session]\nsetup = 'touch ran again'\n");
    assert!(!repo.add(&["three"]).exists("ran"));
}

#[test]
fn a_failed_setup_leaves_nothing_and_a_failed_enable_keeps_the_session() {
    let repo = Repo::new();
    repo.sandbox.settings("session.setup = 'mkdir half; touch half/made; chmod 555 half; exit 3'");
    repo.sessions(&["add", "work"]).fails().err_has("setup").err_has("--no-setup");
    repo.assert_no_session();
    repo.add(&["work", "--no-worktree"]).sessions(&["enable", "work"]).fails();
    assert_eq!((repo.session("work")["worktree"].as_str(), repo.branches().len()), (Some("shared"), 1));
}

#[test]
fn the_post_checkout_hook_runs_as_for_any_new_worktree() {
    let repo = Repo::new();
    repo.write_script(".git/hooks/post-checkout", r#"echo "$@" >hooked"#);
    assert_eq!(repo.add(&["work"]).read("hooked"), repo.worktree("plain").read("hooked"));
}

#[test]
fn disabling_names_the_ignored_files_that_go_and_the_way_to_get_them() {
    let repo = super::common::with_ignores();
    repo.add(&["one"]).write(".env", "key");
    let output = repo.sessions(&["disable", "one"]).ok().says("went with the worktree: .env");
    let command = output.stderr.lines().find_map(|line| line.split_once("to get one back: ")).unwrap().1;
    repo.sh(&command.replace("<path>", ".env"));
    assert_eq!(repo.read(".env"), "key");
}
