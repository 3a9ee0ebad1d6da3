use std::path::Path;

use super::SOURCE;
use super::reader::{commands, is_id, new_project, prompt_agent, typed};
use crate::support::Repo;

const README: &str = include_str!("../../README.md");

/// Without what differs between runs: ids and ages.
fn steady(output: &str) -> String {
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
    let repo = new_project();
    repo.write("src/lexer.rs", lines("old", 1)).write("src/parser.rs", lines("old", 7)).commit("Parse dates");
    repo.write("src/lexer.rs", lines("new", 2)).commit("Lex zones");
    repo.write("src/parser.rs", lines("new", 30)).commit("Parse zones");
    repo.write("src/lexer.rs", lines("new", 3)).write("src/parser.rs", lines("new", 41));
    repo
}

#[test]
fn every_command_does_what_the_readme_says() {
    let repo = project();
    let home = repo.sandbox.dir("home");
    let (mut at_work, config) = (repo.state(), home.read(".gitconfig"));
    // The README shows a rescue before it says how to install.
    let mut commands = commands(README);
    commands.sort_by_key(|(command, _)| !command.starts_with("./install.sh"));
    for (command, shown) in commands {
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
                if shown.is_none() {
                    at_work = repo.state();
                    repo.sh("git reset --hard HEAD~2");
                }
                assert_eq!(repo.read("src/lexer.rs"), lines("old", 1));
                run();
                repo.assert_state(&at_work);
            }
            ["git", "milestone", "log"] => _ = run().out_has("git reset --hard HEAD~2"),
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
            ["git", "rewind", "--prompts", "3"] => {
                for step in 1..=4 {
                    prompt_agent(&repo, &format!("step {step}"), &format!("printf 'step {step}' >agent.txt"));
                }
                run();
                assert_eq!(repo.read("agent.txt"), "step 1");
            }
            ["git", "milestone", "vault", "init"] => {
                run();
                typed(&repo, "git milestone vault restore --to ../copy").ok();
                repo.sandbox.dir("copy").assert_state(&repo.state());
                // No backup may wait in the background after the test has ended.
                repo.milestone(&["vault", "off"]).ok();
            }
            _ => panic!("nothing checks the README's command: {command}"),
        }
    }

    assert!(README.contains("`./install.sh --uninstall`"));
    typed(&repo, "./install.sh --uninstall").ok();
    assert_eq!(home.read(".gitconfig"), config);
    assert!(!home.exists(".local/bin/git-milestone") && !repo.exists(".claude"));
    assert_eq!(repo.git(&["show", "milestones/before-the-refactor:src/lexer.rs"]).ok().stdout, lines("new", 3));
}
