//! `git rewind --undo`, the actions that the timeline shows, and finding lost work.

mod choices;
mod finding;
mod in_passing;
mod mishaps;
mod random;
mod taking_back;

use crate::guard::helpers::guarded;
use crate::support::{Output, Repo};

/// Three commits on `main`, a branch `feature` with one of its own, a tag, a stash entry and a remote that is ahead.
fn with_history() -> Repo {
    let repo = guarded();
    repo.sh(r#"seq 20 >staged.txt; seq 30 >edited.txt; echo .env >.gitignore; git add -A; git commit -qm one
        git tag -a v1 -m Release; git switch -qc feature; echo feature >feature.txt; git add -A; git commit -qm feature
        git switch -q main; for n in 2 3; do echo $n >>a.txt; git commit -qam "Step $n"; done
        git init -q --bare -b main ../origin; git remote add origin ../origin; git push -qu origin main
        git clone -q ../origin ../other; (cd ../other; echo theirs >theirs.txt; git add -A; git commit -qm theirs; git push -q)
        echo stashed >>b.txt; git stash -q; git milestone checkpoint"#);
    repo
}

/// Dates every record two hours back.
fn age_records(repo: &Repo) {
    repo.sh(r#"export GIT_MILESTONE_GUARD=0 GIT_INDEX_FILE=../aged-index; git read-tree refs/milestones-timeline
        git ls-files -s | sed -E "s|-[0-9]{10}-|-$(($(date +%s) - 7200))-|" >../entries
        git read-tree --empty; git update-index --index-info <../entries
        tree=$(git write-tree); git update-ref refs/milestones-timeline $tree; echo $tree >.git/milestones/tip"#);
}

fn undo(repo: &Repo) -> Output {
    repo.rewind(&["--undo"]).ok()
}
