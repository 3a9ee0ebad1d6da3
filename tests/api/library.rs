//! The library in process, the client, and their examples.
//!
//! The library reads the environment, so each test runs again as a child process inside the sandbox.

#[path = "../../examples/client.rs"]
mod client_example;
#[path = "../../examples/in_process.rs"]
mod in_process_example;

use std::fs;
use std::time::Duration;

use git_milestone::api::{
    Api, Client, DiffQuery, ErrorKind, FileQuery, Grep, Listing, MAIN, Merge, Name, NewSession, Repository, Restore,
    Rewind, Save, TimelineQuery,
};

use super::server::Server;
use crate::support::{Output, Repo, is_rerun};

fn again_as_child(repo: &Repo) -> Output {
    let (server, child) = (Server::of(repo), repo.rerun_test());
    let child =
        child.env("SERVER_URL", format!("http://{}/", server.address)).env("GIT_MILESTONE_TOKEN", &server.token);
    // A client that used it would fail.
    child.env("ALL_PROXY", format!("http://{}", server.address)).ok().out_has("1 passed")
}

fn client() -> Client {
    Client::new(&std::env::var("SERVER_URL").unwrap(), &std::env::var("GIT_MILESTONE_TOKEN").unwrap())
}

fn use_every_operation(api: &dyn Api, id: &str) {
    let revision = api.revision().unwrap();
    let mut request = NewSession::new(id);
    request.no_worktree = true;
    assert_eq!(api.create_session(&request).unwrap().session.worktree, "shared");
    api.enable_worktree(id).unwrap();
    assert_eq!(api.disable_worktree(id).unwrap().session.path, api.session(MAIN).unwrap().session.path);
    let file = format!("{}/a.txt", api.enable_worktree(id).unwrap().session.path);

    fs::write(&file, "saved\n").unwrap();
    let saved = api.save(id, &Save::new(id)).unwrap();
    assert_eq!(api.milestones(id, 5).unwrap(), std::slice::from_ref(&saved));
    fs::write(&file, "later\n").unwrap();
    let [change] = &api.diff(id, Some(&saved.oid), None).unwrap()[..] else { panic!("one file changed") };
    let patch = api.patch(change.old_blob.as_deref(), change.new_blob.as_deref()).unwrap();
    assert_eq!(patch.patch, "@@ -1 +1 @@\n-saved\n+later\n");

    let safety = api.restore(id, &Restore::new(&saved.oid)).unwrap().safety.unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "saved\n");
    api.rewind(id, &Rewind::new(&safety)).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "later\n");
    assert_eq!(api.delete_milestone(id, id).unwrap(), saved);
    let named = api.name(id, &Name::new(safety, id)).unwrap();
    let mut query = TimelineQuery::default();
    query.kind = Some("milestone".into());
    assert_eq!(api.timeline(id, &query).unwrap(), [named]);

    assert!(api.remove_session(id).unwrap().archive.is_some());
    let is_listed = |all| api.sessions(all).unwrap().iter().any(|session| session.id == id);
    assert!(is_listed(true) && !is_listed(false));
    assert_eq!(api.resume_session(id).unwrap().files[0].path, "a.txt");
    assert_ne!(api.wait_for_change(&revision, Duration::from_secs(60)).unwrap(), revision);
    let revision = api.revision().unwrap();
    assert_eq!(api.wait_for_change(&revision, Duration::ZERO).unwrap(), revision);

    let event = |event| {
        let json = format!(r#"{{"event": "{event}", "session_id": "{id}", "prompt": "Edit"}}"#);
        assert_eq!(api.post_event(id, None, &json).unwrap().reply, None);
    };
    let content = || api.file(id, &FileQuery::new("a.txt")).unwrap().content;
    ["prompt", "before-tool"].into_iter().for_each(event);
    fs::write(&file, "agent\n").unwrap();
    ["after-tool", "turn-end"].into_iter().for_each(event);
    let prompts = api.rewind_prompts(id, &Default::default()).unwrap().prompts;
    assert_eq!((api.prompt(id, &prompts[0].id).unwrap().text.as_str(), content().as_str()), ("Edit", "later\n"));
    api.redo(id, &Default::default()).unwrap();
    assert_eq!(content(), "agent\n");
    api.restore(id, &Restore::new(&saved.id)).unwrap();
    let last = api.actions(id, 1).unwrap().remove(0);
    assert_eq!(api.undo(id, &Default::default()).unwrap().action, Some(last.title));
    assert_eq!(content(), "agent\n");

    fs::write(&file, id).unwrap();
    assert_eq!(api.compare(id, &DiffQuery::default()).unwrap().files.len(), 1);
    let taken = api.checkpoint(id, &Default::default()).unwrap().snapshot;
    assert_eq!(api.status(id).unwrap().latest.unwrap().id, taken.id);
    assert_eq!(api.grep(id, &Grep::new(id)).unwrap().results[0].id, taken.id);
    assert_eq!(api.tree(id, &Listing::default()).unwrap().entries[2].path, "dir");
    assert_eq!(api.files(id, &Listing::default()).unwrap().entries[2].path, "dir/c.txt");
    assert_eq!(api.git_status(id, &Default::default()).unwrap().files[0].worktree, "M");

    assert_eq!(api.work(id, &Default::default()).unwrap().files[0].path, "a.txt");
    assert!(api.sessions_with_conflicts(false).unwrap()[1].conflicts.is_some());
    let mut merge = Merge::default();
    merge.commit = true;
    assert_eq!(api.merge(id, &merge).unwrap().files_changed, 1);
    assert_eq!(api.sync(id, &Default::default()).unwrap().commits, 0);
    api.save_state(id, r#"{"user_task": "Stored"}"#).unwrap();
    assert!(api.state(id, None).unwrap().contains("Stored"));
    assert!(api.complete_session(id).unwrap().session.completed);
    assert!(api.force_remove_session(id).unwrap().archive.is_some());
}

#[test]
fn the_library_and_the_client_do_the_same() {
    if !is_rerun() {
        return drop(again_as_child(&Repo::new()));
    }
    let (local, remote) = (Repository::open("dir").unwrap(), client());
    use_every_operation(&local, "local");
    use_every_operation(&remote, "remote");
    assert_eq!(local.sessions(true), remote.sessions(true));
    let error = local.restore(MAIN, &Restore::new("remot")).unwrap_err();
    assert_eq!((error.kind, error.hint.as_deref()), (ErrorKind::NotFound, Some("did you mean \"remote\"?")));
    assert_eq!(remote.restore(MAIN, &Restore::new("remot")), Err(error));
    assert_eq!(Repository::open("..").unwrap_err().kind, ErrorKind::NotFound);
}

#[test]
fn the_examples_run() {
    if is_rerun() {
        in_process_example::main().unwrap();
        fs::remove_file("b.txt").unwrap();
        return client_example::main().unwrap();
    }
    again_as_child(Repo::new().write("a.txt", "edited\n"))
        .out_has("saved saved-in-process\nmodified a.txt\n@@ -1 +1 @@\n-a\n+edited\n")
        .out_has("  b.txt would be added\n");
}

#[test]
fn the_client_tells_a_wrong_token_from_a_wrong_address_and_keeps_its_token_to_itself() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let kind = |url: &str, token| Client::new(url, token).revision().unwrap_err().kind;
    assert_eq!(kind(&format!("http://{}", server.address), "wrong"), ErrorKind::Unauthorized);
    assert_eq!(kind("not a url", "token"), ErrorKind::Invalid);
    assert!(!format!("{:?}", server.client()).contains(&server.token));

    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", mute.local_addr().unwrap());
    let hang_up = std::thread::spawn(move || drop(mute.accept()));
    assert_eq!(kind(&url, "token"), ErrorKind::Unreachable);
    hang_up.join().unwrap();
}
