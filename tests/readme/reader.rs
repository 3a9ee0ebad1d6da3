//! Someone who types a page's commands, on a machine that has only what `install.sh` put there.

use std::path::Path;

use serde_json::json;

use super::SOURCE;
use crate::support::{Cmd, Repo, Sandbox};

/// Hands over the executables that are already built.
const CARGO: &str = r#"
[ "$1" = build ]
mkdir -p "$CARGO_TARGET_DIR"
ln -sfn "$BUILT" "$CARGO_TARGET_DIR/release""#;

/// Each command in a code block, with the output that is shown for it.
pub fn commands(page: &str) -> Vec<(&str, Option<&str>)> {
    let mut found = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => found.extend(lines.lines().map(|line| (line.split(" #").next().unwrap().trim(), None))),
            ("console", lines) => {
                let typed = lines.split("$ ").skip(1).map(|part| part.split_once('\n').unwrap());
                found.extend(typed.map(|(command, output)| (command, Some(output))));
            }
            (language, _) => panic!("nothing runs a {language} block"),
        }
    }
    found
}

/// An empty repository, on a machine where `install.sh` can run.
pub fn new_project() -> Repo {
    let repo = Sandbox::new().init("project");
    repo.sandbox.dir("bin").write_script("cargo", CARGO);
    repo
}

/// With only what was installed on the `PATH`.
pub fn typed(repo: &Repo, command: &str) -> Cmd {
    let built = Path::new(env!("CARGO_BIN_EXE_git-milestone")).parent().unwrap();
    let mut path = vec![repo.sandbox.home().join(".local/bin"), repo.sandbox.path("bin")];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()).filter(|at| !at.join("git-rewind").exists()));
    repo.script(&format!("exec {} 2>&1", command.replace("./install.sh", r#""$SOURCE/install.sh""#)))
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("SOURCE", SOURCE)
        .env("BUILT", built)
        .env("CARGO_TARGET_DIR", repo.sandbox.path("build"))
}

pub fn is_id(word: &str) -> bool {
    word.len() == 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An agent answers a prompt with one shell command.
pub fn prompt_agent(repo: &Repo, prompt: &str, command: &str) {
    let hook = |event: &str| {
        let payload = json!({"event": event, "session_id": "agent", "prompt": prompt});
        typed(repo, "git-milestone agent-hook").stdin(payload.to_string()).ok();
    };
    hook("prompt");
    hook("before-tool");
    repo.sh(command);
    hook("after-tool");
}
