//! Paging, filtering and noticing changes.

use git_milestone::api::Api;
use serde_json::{Value, json};

use super::server::{Server, each};
use crate::support::{Repo, text};

#[test]
fn pages_add_up_to_the_commands_log() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    assert_eq!(server.get("/sessions/main/timeline"), json!([]));
    (0..8).for_each(|number| _ = repo.write("a.txt", number.to_string()).checkpoint());
    let mut paged: Vec<Value> = Vec::new();
    for expected in [3, 3, 2, 0] {
        let before = paged.last().map(|last| text(&last["id"])).unwrap_or_default();
        let page = server.get(&format!("/sessions/main/timeline?limit=3&before={before}"));
        assert_eq!(page.as_array().unwrap().len(), expected);
        paged.extend(page.as_array().unwrap().iter().cloned());
    }
    assert_eq!(paged, repo.log());
}

#[test]
fn kinds_and_words_filter_it() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo.write("a.txt", "doomed\n").git(&["reset", "--hard"]).ok();
    let prompt = r#"{"event": "prompt", "session_id": "s", "prompt": "Fix the LÖGIN page"}"#;
    repo.command("git-milestone").arg("agent-hook").stdin(prompt).ok();
    let named = repo.write("a.txt", "named\n").checkpoint();
    repo.milestone(&["name", &named, "later-name"]).ok();
    repo.save("gone");
    repo.milestone(&["delete", "gone"]).ok();

    let server = Server::of(&repo);
    let kinds = |query: &str| each(&server.get(&format!("/sessions/main/timeline?{query}")), "kind");
    assert_eq!(kinds("kind="), ["checkpoint", "milestone", "prompt", "guard"]);
    assert_eq!(kinds("kind=guard,milestone"), ["milestone", "guard"]);
    assert_eq!(kinds("kind=checkpoint"), ["checkpoint"]);
    assert_eq!(kinds("search=the+l%C3%B6gin"), ["prompt"]);
    assert_eq!(kinds("search=LATER"), ["milestone"]);
    assert_eq!(kinds(&format!("search={}", &named[..7])), ["milestone"]);
    assert!(kinds("search=reset&kind=prompt").is_empty());
    assert_eq!(each(&server.get("/sessions/s/timeline?search=fix"), "kind"), ["prompt"]);
    assert_eq!(server.get("/sessions/s/timeline?kind=guard"), json!([]));
}

#[test]
fn a_prompt_has_its_whole_text_and_its_own_sessions_answer() {
    let repo = Repo::new();
    let long = "Rewrite the parser.\n".repeat(20);
    let event = |session: &str, event: &str, content: &str| {
        let payload = json!({"event": event, "session_id": session, "prompt": long.trim_end()});
        repo.write("a.txt", content).command("git-milestone").arg("agent-hook").stdin(payload.to_string()).ok();
        text(&repo.log()[0]["id"])
    };
    let first = event("mine", "prompt", "1");
    event("other", "prompt", "2");
    let answer = event("mine", "after-tool", "3");
    event("other", "after-tool", "4");
    let second = event("mine", "prompt", "5");

    let server = Server::of(&repo);
    let asked = server.get(&format!("/sessions/mine/prompts/{first}"));
    assert_eq!([&asked["text"], &asked["answered"]], [long.trim_end(), &answer]);
    assert_eq!(server.client().prompt("main", &second).unwrap().answered, None);
    event("mine", "after-tool", "6");
    assert_eq!(server.client().prompt("main", &first).unwrap().answered.as_ref(), Some(&answer));
    server.send(&format!("GET /sessions/main/prompts/{answer}"), "").refused(404, "not taken at a prompt");
}

#[test]
fn the_revision_changes_with_every_change_and_never_by_reading() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let mut last = server.get("/revision");
    for change in [
        "echo x >a.txt; git milestone checkpoint",
        "git milestone save one",
        "git milestone delete one",
        "git session-worktree add s --no-worktree",
        "git session-worktree complete s",
        "git worktree add -q ../other",
    ] {
        for target in ["/sessions", "/sessions/main", "/sessions/main/timeline", "/sessions/main/diff"] {
            server.get(target);
        }
        assert_eq!(server.get("/revision"), last);
        repo.script(change).ok();
        assert_ne!(std::mem::replace(&mut last, server.get("/revision")), last, "{change}");
    }
}

#[test]
fn a_search_finds_words_in_any_order_and_a_guards_title() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo.sh("git milestone save -m 'Parse all the dates'; echo edited >a.txt; git reset -q --hard");
    let server = Server::of(&repo);
    let kinds = |words: &str| each(&server.get(&format!("/sessions/main/timeline?search={words}")), "kind");
    assert_eq!(kinds("DATES+parse"), ["milestone"]);
    assert_eq!(kinds("before+git+reset"), ["guard"]);
    assert_eq!(kinds("before+%22git+reset"), ["guard"]);
    assert!(kinds("dates+reset").is_empty());
}
