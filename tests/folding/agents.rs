//! An agent's tools spell names as the model wrote them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{APART, on_disk, repo_with};
use crate::support::Repo;

/// One prompt with one tool call, which `script` carries out.
fn turn(repo: &Repo, call: &Value, script: &str) {
    let send = |event: &str| {
        let mut fields = json!({"event": event, "session_id": "1", "prompt": "Go", "tool_use_id": "1"});
        fields.as_object_mut().unwrap().extend(call.as_object().unwrap().clone());
        repo.milestone(&["agent-hook", "mine"]).stdin(fields.to_string()).ok();
    };
    ["prompt", "before-tool"].into_iter().for_each(send);
    repo.sh(script);
    ["after-tool", "turn-end"].into_iter().for_each(send);
}

fn assert_taken_back(call: &Value, script: &str) {
    let Some(repo) = repo_with("printf '.env\\nlocal/\\n' >.gitignore; mkdir Src; echo one >Src/Main.c") else {
        return;
    };
    repo.sh(&format!(
        "git config core.precomposeUnicode true; mv Src aside; mv aside src; echo one >{APART}
        echo secret >.env; mkdir Local; printf '%099999d\\n' 0 >Local/Big.json"
    ));
    let state =
        || on_disk(&repo).iter().map(|file| file.to_lowercase().replace('é', "e\u{301}")).collect::<BTreeSet<_>>();
    let before = (state(), repo.git(&["ls-files"]).text());
    turn(&repo, call, script);
    repo.rewind(&["--prompts", "1", "--files-only"]).ok().err_lacks("left alone");
    assert!((state(), repo.git(&["ls-files"]).text()) == before, "{script}");
}

#[test]
fn a_tools_write_is_taken_back_however_it_spells_the_path() {
    for path in ["src/main.c", "SRC/NEW.c", ".ENV", "local/big.JSON", APART] {
        assert_taken_back(&json!({"tool_name": "Write", "files": [path]}), &format!("echo agent >{path}"));
    }
}

#[test]
fn a_rename_to_another_spelling_is_taken_back() {
    for script in ["git mv Src/Main.c Src/main.c", "mv .env aside; mv aside .ENV"] {
        assert_taken_back(&json!({"tool_name": "Bash", "command": script}), script);
    }
}
