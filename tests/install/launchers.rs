//! `git-rewind` and `git-session-worktree`, which start the `git-milestone` beside them.

use std::os::unix::fs::symlink;

use crate::support::{Repo, Sandbox};

/// In `alone/`, with no other executable of ours.
fn lone_launcher() -> Repo {
    let machine = Sandbox::new().dir("");
    machine.sandbox.dir("alone").command("cp").args(&[env!("CARGO_BIN_EXE_git-rewind"), "."]).ok();
    machine
}

#[test]
fn a_linked_launcher_passes_everything_to_the_program_beside_its_file() {
    let machine = lone_launcher();
    machine.write_script("alone/git-milestone", r#"printf '[%s]' "$@"; cat; exit 7"#);
    machine.write_script("links/git-milestone", "exit 1");
    symlink("../alone/git-rewind", machine.path("links/git-rewind")).unwrap();
    let output = machine.command(machine.path("links/git-rewind")).args(&["a b", ""]).stdin("input").exits(7);
    assert_eq!(output.stdout, "[--as-git-rewind][a b][]input");
}

#[test]
fn a_launcher_alone_uses_the_path_or_says_what_is_missing() {
    let machine = lone_launcher();
    let rewind = || machine.command(machine.path("alone/git-rewind")).arg("--version");
    rewind().ok().out_has("git-rewind ");
    rewind().env("PATH", "/nowhere").exits(1).err_has("cannot run git-milestone").err_has("hint: install");
    machine.write("alone/git-milestone", "");
    rewind().exits(1).err_has("cannot run").err_has("alone/git-milestone");
}

#[test]
fn a_launcher_does_not_start_itself_for_ever() {
    let machine = lone_launcher();
    symlink("git-rewind", machine.path("alone/git-milestone")).unwrap();
    machine.command(machine.path("alone/git-rewind")).exits(1).err_has("a link to git-rewind");
}
