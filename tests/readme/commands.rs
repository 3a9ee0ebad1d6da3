use std::path::Path;

use serde_json::json;

use super::SOURCE;
use crate::support::{Cmd, Repo, Sandbox, wait_until};

const README: &str = include_str!("../../README.md");

/// Hands over the executables that are already built.
const CARGO: &str = r#"
[ "$1" = build ]
mkdir -p "$CARGO_TARGET_DIR"
ln -sfn "$BUILT" "$CARGO_TARGET_DIR/release""#;

/// Each command in a code block, with the output that is shown for it.
fn commands() -> Vec<(&'static str, Option<&'static str>)> {
    let mut found = Vec::new();
    for block in README.split("```").skip(1).step_by(2) {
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

/// Without what differs between runs: ids and ages.
fn steady(output: &str) -> String {
    let is_id = |word: &str| word.len() == 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let line = |line: &str| {
        let line = line.rsplit_once(" (").filter(|_| line.ends_with(')')).map_or(line, |(start, _)| start);
        line.split(' ')
            .map(|word| if is_id(word.trim_end_matches(',')) { "<id>" } else { word })
            .collect::<Vec<_>>()
            .join(" ")
    };
    output.trim_end().lines().map(line).collect::<Vec<_>>().join("\n")
}

fn lines(word: &str, count: usize) -> String {
    (0..count).map(|number| format!("{word} {number}\n")).collect()
}

/// The project that the README's output describes.
fn project() -> Repo {
    let repo = Sandbox::new().init("project");
    repo.write("src/lexer.rs", lines("old", 1)).write("src/parser.rs", lines("old", 7)).commit("Parse dates");
    repo.write("src/lexer.rs", lines("new", 2)).commit("Lex zones");
    repo.write("src/parser.rs", lines("new", 30)).commit("Parse zones");
    repo.write("src/lexer.rs", lines("new", 3)).write("src/parser.rs", lines("new", 41));
    repo.sandbox.dir("bin").write_script("cargo", CARGO).write_script("browser", r#"cp "$1" "$HOME/opened""#);
    repo
}

/// With only what was installed on the `PATH`.
fn typed(repo: &Repo, command: &str) -> Cmd {
    let built = Path::new(env!("CARGO_BIN_EXE_git-milestone")).parent().unwrap();
    let mut path = vec![repo.sandbox.home().join(".local/bin"), repo.sandbox.path("bin")];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()).filter(|at| !at.join("git-rewind").exists()));
    repo.script(&format!("exec {} 2>&1", command.replace("./install.sh", r#""$SOURCE/install.sh""#)))
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("SOURCE", SOURCE)
        .env("BUILT", built)
        .env("CARGO_TARGET_DIR", repo.sandbox.path("build"))
        .env("BROWSER", "browser")
}

fn let_an_agent_work(repo: &Repo) {
    for prompt in 1..=4 {
        let hook = |event: &str| {
            let payload = json!({"event": event, "session_id": "agent", "prompt": format!("step {prompt}")});
            typed(repo, "git-milestone agent-hook").stdin(payload.to_string()).ok();
        };
        hook("prompt");
        hook("before-tool");
        repo.write("agent.txt", format!("step {prompt}"));
        hook("after-tool");
    }
}

#[test]
fn every_command_does_what_the_readme_says() {
    let repo = project();
    let home = repo.sandbox.dir("home");
    let (mut at_work, config) = (repo.state(), home.read(".gitconfig"));
    for (command, shown) in commands() {
        let run = || {
            let output = typed(&repo, command).ok();
            assert!(shown.is_none_or(|shown| steady(shown) == steady(&output.stdout)), "{command}:\n{}", output.stdout);
            output
        };
        match command.split(' ').collect::<Vec<_>>()[..] {
            // That is what is running now.
            ["cargo", "test", ..] => {
                let ci = std::fs::read_to_string(Path::new(SOURCE).join(".ci/run")).unwrap();
                assert!(ci.contains(&format!("{command}\n")));
            }
            ["./install.sh", "--guard"] | ["git", "reset", ..] => _ = run(),
            ["git", "rewind", "--undo"] => {
                assert_eq!(repo.read("src/lexer.rs"), lines("old", 1));
                run();
                repo.assert_state(&at_work);
            }
            ["git", "milestone", "log"] => _ = run().out_has("git reset --hard HEAD~2"),
            ["git", "milestone", "grep", word] => {
                repo.sh(&format!("echo {word} >lost.txt"));
                typed(&repo, "git milestone checkpoint").ok();
                run().out_has("lost.txt:1");
            }
            ["git", "rewind"] => {
                run();
                assert!(!repo.exists("lost.txt"));
            }
            ["git", "milestone", "save", ..] => {
                at_work = repo.state();
                run();
                repo.write("src/lexer.rs", "refactored").write("src/extra.rs", "");
            }
            ["git", "milestone", "restore", ..] => {
                run();
                repo.assert_state(&at_work);
            }
            ["git", "milestone", "hooks", ..] => {
                run();
                assert!(repo.sh("cat .claude/settings*.json").contains("agent-hook"));
            }
            ["git", "milestone", "bisect", ..] => {
                repo.write_script("check", "! grep -q 'step [34]' agent.txt");
                let_an_agent_work(&repo);
                run().out_has("prompt: step 3");
            }
            ["git", "rewind", "--prompts", "3"] => {
                run();
                assert_eq!(repo.read("agent.txt"), "step 1");
            }
            ["git", "session-worktree", "add", ..] => {
                assert!(Path::new(run().stdout.lines().last().unwrap()).join("src/parser.rs").is_file());
            }
            ["git", "milestone", "vault", "init"] => {
                run();
                typed(&repo, "git milestone vault restore --to ../copy").ok();
                repo.sandbox.dir("copy").assert_state(&repo.state());
            }
            ["git", "milestone", "serve", ..] => {
                let _server = typed(&repo, command).spawn();
                wait_until("the browser opens", || home.exists("opened") && home.read("opened").contains("127.0.0.1"));
            }
            ["./install.sh", "--uninstall"] => {
                run();
                assert_eq!(home.read(".gitconfig"), config);
                assert!(!home.exists(".local/bin/git-milestone") && !repo.exists(".claude"));
                assert_eq!(
                    repo.git(&["show", "milestones/before-the-refactor:src/lexer.rs"]).ok().stdout,
                    lines("new", 3)
                );
            }
            _ => panic!("nothing checks the README's command: {command}"),
        }
    }
}
