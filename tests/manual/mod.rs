//! The man pages, the completions and the example settings.

mod candidates;
mod pages;
mod settings;
mod shells;

use crate::support::Repo;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// A name that only stock git would give a milestone or a branch.
const HOSTILE: &str = "odd$(touch${IFS}ran)`touch${IFS}ran`;'\"!x";

/// One of everything that is completed.
fn furnished() -> Repo {
    let repo = Repo::new();
    repo.write("dir/lost file.txt", "gone soon\n").save("Before the refactor");
    repo.remove("dir/lost file.txt").remove("b.txt");
    repo.git(&["update-ref", &format!("refs/milestones/{HOSTILE}"), "HEAD"]).ok();
    repo.sh(r#"git remote add upstream ../elsewhere; git tag v1
        git session-worktree add fix-login --task 'Mend the form: $(touch ran)'
        git session-worktree add put-away; git session-worktree remove put-away"#);
    repo.git(&["config", "--global", "include.path", &format!("{SOURCE}/share/gitconfig")]).ok();
    repo
}
