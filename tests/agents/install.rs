use serde_json::Value;

use crate::support::{Cmd, Repo, text};

fn hooks(repo: &Repo, action: &str, agent: &str) -> Cmd {
    repo.milestone(&["hooks", action, "--agent", agent])
}

#[test]
fn every_agent_installs_once_and_leaves_nothing_behind() {
    let repo = Repo::new();
    let everything = || repo.sh("find . ~/ -type f ! -path './.git/*' | sort; cat .git/info/exclude");
    let before = everything();
    for agent in ["claude", "codex", "Gemini", "opencode", "cursor"] {
        for scope in [&[][..], &["--global"]] {
            assert_eq!(hooks(&repo, "status", agent).args(scope).json()["installed"], false);
            let file = text(&hooks(&repo, "install", agent).args(scope).json()["file"]);
            hooks(&repo, "install", agent).args(scope).ok().err_has("already");
            assert_eq!(repo.read(&file), hooks(&repo, "install", agent).arg("--print").ok().stdout);
            repo.milestone(&["hooks", "status"]).ok().out_has(&file);
            assert_eq!(repo.sh("git status --short"), "");
            hooks(&repo, "uninstall", agent).args(scope).ok().err_has("Removed");
            assert_eq!(everything(), before);
        }
    }
}

#[test]
fn other_hooks_comments_and_unknown_keys_stay_byte_for_byte() {
    let repo = Repo::new();
    let theirs = "\u{feff}{\r\n\t// mine\r\n\t\"future\": [1.50],\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";
    repo.write("real.json", theirs).chmod("real.json", 0o600).write(".claude/commands/milestone.md", "mine");
    repo.sh("ln -s ../real.json .claude/settings.local.json");
    hooks(&repo, "install", "claude").ok().err_has("is your own");
    assert_eq!(hooks(&repo, "install", "claude").arg("--worktrees").json()["worktrees"], true);
    let installed = repo.read("real.json");
    assert!(["// mine", "say done", "1.50"].iter().all(|kept| installed.contains(kept)));
    assert_eq!(installed.matches("agent-hook").count(), 10);
    hooks(&repo, "uninstall", "claude").ok();
    assert_eq!((repo.read("real.json"), repo.read(".claude/commands/milestone.md")), (theirs.into(), "mine".into()));
    assert_eq!(repo.sh("ls -l real.json | cut -c1-10"), "-rw-------");
}

#[test]
fn settings_that_cannot_be_edited_are_left_alone() {
    let repo = Repo::new();
    for broken in ["{\"a\": ", "[]", "{\"hooks\": 1}", "{\"hooks\": {\"AfterTool\": {}}}"] {
        repo.write(".gemini/settings.json", broken);
        hooks(&repo, "install", "gemini").fails().err_has("settings.json");
        assert_eq!((repo.read(".gemini/settings.json"), repo.exists(".gemini/commands")), (broken.into(), false));
    }
    hooks(&repo, "install", "opencode").arg("--worktrees").fails();
}

#[test]
fn installed_lines_do_nothing_once_the_executable_is_gone() {
    let repo = Repo::new();
    hooks(&repo, "install", "cursor").ok();
    let moved = repo.read(".cursor/hooks.json").replace("/git-milestone", "/gone/git-milestone");
    assert_eq!(hooks(repo.write(".cursor/hooks.json", &moved), "status", "cursor").json()["current"], false);
    let settings: Value = serde_json::from_str(&moved).unwrap();
    for (event, reply) in [("stop", ""), ("beforeSubmitPrompt", "{\"continue\":true}\n")] {
        assert_eq!(repo.command("sh").arg("-c").arg(text(&settings["hooks"][event][0]["command"])).ok().both(), reply);
    }
    hooks(&repo, "install", "cursor").ok();
    assert!(!repo.read(".cursor/hooks.json").contains("/gone/"));
}
