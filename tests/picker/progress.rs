//! The progress bar, during a save that a filter holds up for as long as the test likes.

use std::thread::sleep;
use std::time::Duration;

use crate::support::{Repo, Terminal, keys, wait_until};

fn with_held_filter() -> Repo {
    let repo = Repo::new();
    let filter = r#": >"$HOME/started"; while [ -e "$HOME/hold" ]; do sleep 0.05; done; cat"#;
    repo.git(&["config", "filter.slow.clean", filter]).ok();
    repo.write(".gitattributes", "*.slow filter=slow\n").write("x.slow", "content\n");
    repo.write("../home/hold", "");
    repo
}

/// Starts a save and waits for its bar, which is all that it can have drawn by then.
fn save_until_the_bar_shows(repo: &Repo) -> Terminal {
    let terminal = repo.milestone(&["save", "work"]).terminal(24, 100);
    wait_until("the filter runs", || repo.exists("../home/started"));
    terminal.wait_until("a progress bar", |screen| !screen.trim().is_empty());
    terminal
}

#[test]
fn slow_work_shows_a_bar_that_is_gone_at_the_end() {
    let repo = with_held_filter();
    let mut terminal = save_until_the_bar_shows(&repo);
    repo.remove("../home/hold");
    assert_eq!(terminal.finish(), 0);
    assert!(terminal.is_restored());

    let twin = with_held_filter();
    let plain = twin.remove("../home/hold").milestone(&["save", "work"]).ok().both();
    let shape = |text: &str| -> Vec<_> {
        let mut words: Vec<_> =
            text.lines().map(|line| line.split_whitespace().count()).filter(|&count| count > 0).collect();
        words.sort();
        words
    };
    let screen = terminal.screen();
    assert_eq!(shape(&screen), shape(&plain), "{screen}\nshould read like\n{plain}");
}

#[test]
fn no_bar_is_drawn_into_a_pipe() {
    let repo = with_held_filter();
    let save = repo.milestone(&["save", "work"]).env("TERM", "xterm-256color").spawn();
    wait_until("the filter runs", || repo.exists("../home/started"));
    sleep(Duration::from_secs(1));
    repo.remove("../home/hold");
    let output = save.wait().exited(0);
    assert!(!output.both().contains(['\r', '\x1b']), "{output}");
}

#[test]
fn ctrl_c_under_the_bar_leaves_everything_usable() {
    let repo = with_held_filter();
    repo.unchanged_by(|| {
        let mut terminal = save_until_the_bar_shows(&repo);
        terminal.send(keys::CTRL_C);
        assert_ne!(terminal.finish(), 0);
        assert!(terminal.is_restored());
    });
    repo.remove("../home/hold").save("work");
    repo.fsck();
}

#[test]
fn prune_shows_that_it_is_packing() {
    let repo = Repo::new();
    repo.write("a.txt", "edited\n").checkpoint();
    let real = repo.sh("command -v git");
    let wait = r#"case "$*" in *pack-objects*) while [ -e "$HOME/hold" ]; do sleep 0.05; done ;; esac"#;
    repo.write("../home/hold", "").write_script("../slow/git", &format!("{wait}\nexec '{real}' \"$@\""));
    let mut terminal = repo.script("PATH=$PWD/../slow:$PATH git-milestone prune").terminal(24, 100);
    terminal.wait_for("Packing");
    repo.remove("../home/hold");
    assert_eq!(terminal.finish(), 0);
    assert!(!terminal.screen().contains("Packing"));
}
