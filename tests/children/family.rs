//! A repository with children, and all that git itself can see of them.

use crate::support::Repo;

/// `lib` is a submodule, with the submodule `deep`. `nested` is an untracked repository, and `vendor/tool` an ignored one.
const LAYOUT: &str = "
    git milestone hooks install --global
    for name in deep lib; do git clone -q . ../$name; done
    git -C ../lib submodule -q add $PWD/../deep deep; git -C ../lib commit -qm Deep
    git submodule -q add ../lib lib; git submodule -q update --init --recursive
    echo /vendor/ >.gitignore; git add .gitignore; git commit -qm Lib
    git clone -q ../deep nested; git clone -q ../deep vendor/tool";

/// In each child: an unpushed commit and branch, a stash entry, staged and unstaged edits, and an untracked file.
const WORK: &str = "
    for child in lib/deep lib nested vendor/tool; do (
        cd $child
        git switch -qc topic; echo topic >>b.txt; git commit -qm Topic b.txt; git switch -q --detach HEAD~
        case $child in lib*) ;; *) git switch -q main; git commit -q --allow-empty -m Unpushed ;; esac
        echo stashed >>b.txt; git stash -q
        echo staged >>a.txt; git add a.txt; echo edited $child >>a.txt; echo new $child >new.txt
    ) done";

const PICTURE: &str = "
    export GIT_MILESTONE_GUARD=0
    find . -name .git -prune | sort | while read -r git; do (
        cd \"${git%/.git}\"; echo \"== $git\"
        git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true
        git for-each-ref refs/heads refs/tags; git stash list --format=%H; git ls-files --stage
        git --no-optional-locks status --porcelain --ignored
    ) done
    find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum";

pub fn clean() -> Repo {
    let repo = Repo::new();
    repo.sh(LAYOUT);
    repo
}

pub fn with_work() -> Repo {
    let repo = clean();
    repo.sh(WORK);
    repo
}

/// HEAD, refs, stash, index and status of every repository, and every file.
pub fn picture(repo: &Repo) -> String {
    repo.sh(PICTURE)
}

#[track_caller]
pub fn assert_picture(repo: &Repo, expected: &str, context: &str) {
    let found = picture(repo);
    let only_in = |one: &str, other: &str| -> Vec<String> {
        let lines = one.split("== ").zip(other.split("== ").chain(std::iter::repeat("")));
        let missing =
            lines.flat_map(|(one, other)| one.lines().filter(|line| !other.lines().any(|known| known == *line)));
        missing.map(String::from).collect()
    };
    assert!(
        found == expected,
        "{context}\nmissing: {:#?}\nextra: {:#?}",
        only_in(expected, &found),
        only_in(&found, expected)
    );
}
