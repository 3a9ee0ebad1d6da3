//! `cdsession` in each shell, and its picker.

use crate::support::{Repo, has_tool, keys};

fn integration(file: &str) -> String {
    format!("source '{}/share/shell/{file}'", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn cdsession_changes_directory_in_every_shell() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    for (shell, file) in [("bash", "session.sh"), ("zsh", "session.sh"), ("fish", "session.fish")] {
        if !has_tool(shell) {
            continue;
        }
        repo.sessions(&["remove", "work"]).ok();
        let script =
            format!("{}; cdsession work; pwd; cdsession nope || echo failed; cdsession --main; pwd", integration(file));
        let lines = repo.command(shell).args(&["-c", &script]).lines();
        assert_eq!(lines, [session.root.to_str().unwrap(), "failed", repo.root.to_str().unwrap()], "{shell}");
    }
}

#[test]
fn the_picker_previews_a_session_and_changes_into_it() {
    let repo = Repo::new();
    repo.add(&["first", "--task", "Mend the parser"]).write("a.txt", "previewed line\n");
    repo.add(&["second"]);
    let script = format!(r#"{}; cdsession; echo "now in ${{PWD##*.}}""#, integration("session.sh"));
    let mut terminal = repo.command("bash").args(&["-c", &script]).terminal(30, 110);
    terminal.wait_for("second").send("parser").wait_for("+previewed line").send(keys::ENTER).wait_for("now in first");
    assert_eq!(terminal.finish(), 0);
    repo.sessions(&["switch"]).fails().err_has("terminal");
}
