//! `git rewind -i`.

use crate::support::{Repo, Terminal, keys, text};

/// Three snapshots and an edit that none holds. Each version of `a.txt` has a word of its own.
fn with_timeline() -> (Repo, String) {
    let repo = Repo::new();
    let oldest = repo.write("a.txt", "apricot\n").milestone(&["checkpoint", "-m", "Parser works"]).json();
    repo.write("a.txt", "blueberry\n").milestone(&["save", "quick-fix", "-m", "Lexer done"]).ok();
    repo.write("a.txt", "cranberry\n").milestone(&["checkpoint", "-m", "Tests pass"]).ok();
    repo.write("a.txt", "damson\n");
    (repo, text(&oldest["id"]))
}

fn open(repo: &Repo) -> Terminal {
    let picker = repo.rewind(&["-i"]).terminal(30, 120);
    picker.wait_for("Parser works").wait_for("+cranberry");
    picker
}

#[track_caller]
fn choose(mut picker: Terminal) {
    picker.send(keys::ENTER);
    assert_eq!(picker.finish(), 0, "{}", picker.screen());
    assert!(picker.is_restored());
    picker.wait_for("git rewind --undo");
}

#[test]
fn it_lists_the_timeline_and_previews_what_restoring_would_change() {
    let (repo, oldest) = with_timeline();
    let picker = open(&repo);
    picker.wait_for("-damson").wait_for("a.txt");
    let screen = picker.screen();
    let rows = ["Tests pass", "quick-fix", &oldest[..7]].map(|words| screen.find(words).expect(&screen));
    assert!(rows.is_sorted(), "{screen}");
}

#[test]
fn arrows_move_the_preview_and_enter_rewinds() {
    let (repo, _) = with_timeline();
    let before = repo.state();
    let picker = open(&repo);
    picker.send(keys::DOWN).wait_for("+blueberry").wait_for_no("+cranberry");
    picker.send(keys::DOWN).wait_for("+apricot");
    picker.send(keys::UP).wait_for("+blueberry");
    repo.assert_state(&before);
    choose(picker);
    assert_eq!(repo.read("a.txt"), "blueberry\n");
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&before);
}

#[test]
fn typing_filters_by_message_name_and_id() {
    for (query, word) in [(Some("parser"), "apricot"), (Some("quick"), "blueberry"), (None, "apricot")] {
        let (repo, oldest) = with_timeline();
        let picker = open(&repo);
        picker.send(query.unwrap_or(&oldest[..7]));
        picker.wait_for_no("Tests pass").wait_for(&format!("+{word}"));
        choose(picker);
        assert_eq!(repo.read("a.txt").trim_end(), word);
    }
}

#[test]
fn with_no_match_enter_does_nothing_and_backspace_widens_the_search() {
    let (repo, _) = with_timeline();
    repo.unchanged_by(|| {
        let mut picker = open(&repo);
        picker.send("zé").wait_for_no("Parser works").wait_for_no("Tests pass");
        picker.send(keys::DOWN).send(keys::ENTER).send(keys::BACKSPACE).send(keys::BACKSPACE);
        picker.wait_for("Parser works").wait_for("Tests pass").send(keys::ESCAPE);
        picker.finish();
    });
}

#[test]
fn escape_and_ctrl_c_leave_with_nothing_changed_and_the_terminal_as_it_was() {
    let script = r#"was=$(stty -g); git rewind -i || true; test "$(stty -g)" = "$was""#;
    for key in [keys::ESCAPE, keys::CTRL_C] {
        let (repo, _) = with_timeline();
        repo.unchanged_by(|| {
            let mut picker = repo.script(script).terminal(30, 120);
            picker.wait_for("+cranberry").send(keys::DOWN).wait_for("+blueberry").send(key);
            assert_eq!(picker.finish(), 0);
            assert!(picker.is_restored());
        });
        assert_eq!(repo.log().len(), 3);
    }
}

#[test]
fn an_edit_made_while_it_is_open_is_not_lost() {
    let (repo, _) = with_timeline();
    let picker = open(&repo);
    let edited = repo.write("a.txt", "typed meanwhile\n").write("new.txt", "new\n").state();
    choose(picker);
    assert_eq!(repo.read("a.txt"), "cranberry\n");
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&edited);
}

#[test]
fn checkpoints_go_on_while_it_is_open() {
    let (repo, _) = with_timeline();
    let _picker = open(&repo);
    assert_eq!(repo.milestone(&["checkpoint"]).json()["created"], true);
}

#[test]
fn a_long_timeline_scrolls() {
    let repo = Repo::new();
    for n in 10..40 {
        repo.write("a.txt", format!("version {n}\n")).milestone(&["checkpoint", "-m", &format!("Step {n}")]).ok();
    }
    repo.write("a.txt", "unsaved\n");
    let picker = repo.rewind(&["-i"]).terminal(20, 100);
    picker.wait_for("Step 39").send(&keys::DOWN.repeat(29));
    picker.wait_for("Step 10").wait_for("+version 10");
    choose(picker);
    assert_eq!(repo.read("a.txt"), "version 10\n");
}

#[test]
fn it_survives_a_tiny_window_and_follows_a_resize() {
    let (repo, _) = with_timeline();
    let picker = repo.rewind(&["-i"]).terminal(3, 8);
    picker.wait_until("a first frame", |screen| !screen.trim().is_empty());
    picker.resize(30, 120);
    picker.wait_for("Parser works").wait_for("+cranberry");
    choose(picker);
}

#[test]
fn messages_and_file_contents_cannot_drive_the_terminal() {
    let repo = Repo::new();
    let retitle = "\x1b]0;retitled\x07";
    repo.write("a.txt", format!("content {retitle}\n"));
    repo.milestone(&["checkpoint", "-m", &format!("Message {retitle}")]).ok();
    repo.write("a.txt", "plain\n");
    let mut picker = repo.rewind(&["-i"]).terminal(30, 120);
    picker.wait_for("Message").wait_for("+content").send(keys::ENTER);
    assert_eq!(picker.finish(), 0);
    assert!(!picker.transcript().contains("\x1b]0;"));
}

#[test]
fn without_a_terminal_it_is_an_error() {
    let (repo, _) = with_timeline();
    repo.unchanged_by(|| repo.rewind(&["-i"]).fails().err_has("terminal"));
}

#[test]
fn with_an_empty_timeline_it_is_an_error() {
    let mut picker = Repo::new().rewind(&["-i"]).terminal(30, 120);
    assert_eq!(picker.finish(), 1);
    assert!(picker.is_restored());
    picker.wait_for("hint:");
}
