//! Which ignored directories get spare copies, and what is said of the others.

use super::guarded;
use crate::support::Repo;

fn with_notes(count: usize) -> Repo {
    let repo = guarded();
    repo.write(".git/info/exclude", "notes\n");
    (0..count).for_each(|number| _ = repo.write(format!("notes/{number}"), format!("note {number}\n")));
    repo
}

#[test]
fn hundreds_of_tiny_notes_are_saved_from_a_command_that_nobody_foresaw() {
    let repo = with_notes(250);
    let before = repo.state();
    repo.git(&["-c", "help.autocorrect=immediate", "claen", "-fdx"]).ok();
    assert!(!repo.exists("notes"));
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

#[test]
fn a_directory_over_the_budget_is_named_once_and_again_when_it_is_lost() {
    let repo = with_notes(20);
    repo.sandbox.settings("[guard]\nignored_max_files = 10\n");
    assert_eq!(
        repo.git(&["reset", "-q", "--hard"]).ok().stderr,
        "milestone: not saved (over the size budget, or a cache): notes\n"
    );
    assert_eq!(repo.git(&["reset", "-q", "--hard"]).ok().stderr, "");
    repo.write("new.txt", "work\n");
    repo.git(&["clean", "-fdx"]).ok().err_has("not saved (over the size budget, or a cache): notes");
    repo.rewind(&[]).ok().err_has("notes (it is gone, and was not saved: over the size budget, or a cache)");
}

#[test]
fn a_directory_that_was_thinned_out_is_saved_again() {
    let repo = with_notes(0);
    repo.sandbox.settings("[guard]\nignored_max_files = 10\n");
    repo.sh("mkdir -p notes/deep; cd notes/deep; touch $(seq 20); echo mine >../kept; git reset -q --hard; rm *");
    repo.git(&["-c", "help.autocorrect=immediate", "claen", "-fdx"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("notes/kept"), "mine\n");
}

#[test]
fn a_file_that_a_checkout_names_is_saved_out_of_a_directory_over_the_budget() {
    let repo = with_notes(0);
    repo.sh("git switch -qc side; mkdir notes; echo theirs >notes/7; git add -f notes; git commit -qm Note; git switch -q main");
    repo.sandbox.settings("[guard]\nignored_max_files = 10\n");
    repo.sh("mkdir notes; cd notes; touch $(seq 20); echo mine >7");
    repo.git(&["switch", "side"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("notes/7"), "mine\n");
}

#[test]
fn a_large_file_does_not_cost_the_notes_beside_it() {
    let repo = with_notes(1);
    repo.sandbox.settings("[guard]\nignored_max_size = 1000\n");
    repo.write("notes/dump", vec![b'x'; 1 << 20]);
    let before = repo.state();
    repo.git(&["clean", "-fdx"]).ok().err_has("holding notes/dump");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

#[test]
fn a_builds_many_files_do_not_crowd_out_the_one_that_is_unlike_them() {
    let repo = guarded();
    repo.sandbox.settings("[guard]\nignored_max_files = 3\n");
    repo.sh("printf '*.o\\n*.env\\n' >.git/info/exclude; touch $(seq -f %g.o 60); echo MINE >prod.env");
    repo.git(&["-c", "help.autocorrect=immediate", "claen", "-fx"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("prod.env"), "MINE\n");
}

#[test]
fn a_directory_that_calls_itself_a_cache_gets_no_copies() {
    let repo = with_notes(3);
    repo.write("notes/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
    repo.git(&["reset", "--hard"]).ok().err_has("not saved (over the size budget, or a cache): notes");
    repo.script("grep -r 'note 1' .git/milestones").exits(1);
}
