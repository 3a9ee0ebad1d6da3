//! The commands of a walk, in short scenes that give each something to destroy.
//!
//! `$commit`, `$branch`, `$file` and `$ignored` are picked at random. Many commands fail in a given
//! state, and must then do no harm either.

use super::layouts::{Layout, Shape};

pub const BRANCHES: &[&str] = &["main", "side", "ahead", "swapped", "after-clash"];
pub const COMMITS: &[&str] = &["main", "side", "ahead", "swapped", "tracks", "base"];

#[derive(Clone, Copy)]
pub struct Step {
    /// Runs first, without the guard, and is not judged.
    pub preparation: &'static str,
    /// Whether the edits before the command may touch tracked files.
    pub is_messy: bool,
    pub command: &'static str,
}

impl Step {
    /// Whether the command is one of ours.
    pub fn is_ours(self) -> bool {
        self.command.starts_with("git rewind") || self.command.starts_with("git milestone")
    }
}

/// From wherever the walk happens to be.
const fn any(command: &'static str) -> Step {
    messy("", command)
}

const fn messy(preparation: &'static str, command: &'static str) -> Step {
    Step { preparation, is_messy: true, command }
}

const fn tidy(preparation: &'static str, command: &'static str) -> Step {
    Step { preparation, is_messy: false, command }
}

pub type Scene = &'static [Step];

const MAIN: &str = "start main";
const DIVERGED: &str = "start main; put src/c.txt diverged; git commit -qam diverged";
const RESOLVE: &str = "put a.txt resolved; git add a.txt";
const STASH_CONTESTED: &str = "start main; git checkout ahead -- .; git stash -q";

const EVERYWHERE: &[Scene] = &[
    &[any("git reset --hard"), any("git reset --hard $commit")],
    &[any("git reset"), any("git reset --merge $commit")],
    &[tidy(MAIN, "git reset --keep $commit")],
    &[tidy(MAIN, "git checkout $branch"), any("git checkout -f $commit")],
    &[any("git checkout -- $file"), any("git checkout $commit -- .")],
    &[messy(MAIN, "git checkout -m $branch"), any("git checkout -f")],
    &[tidy(MAIN, "git switch $branch"), any("git switch --discard-changes $branch")],
    &[any("git restore ."), any("git restore --source=$commit --staged --worktree .")],
    &[messy(MAIN, "git restore --source=ahead -- $ignored"), any("git restore --staged $file")],
    &[messy("git read-tree ahead", "git checkout-index -f -a")],
    &[any("git read-tree -u --reset $commit")],
    &[tidy(MAIN, "git read-tree -m -u HEAD $commit")],
    &[any("git rm -f -- $file"), any("git rm -rf docs")],
    &[any("git rm -f --cached -- $file"), any("git reset --hard")],
    &[messy(MAIN, "git mv -f -- $file $ignored"), any("git mv -f -- $file $ignored")],
    &[messy(MAIN, "git mv src moved"), any("git reset --hard")],
    &[any("git stash push"), any("git stash pop")],
    &[any("git stash push --keep-index"), tidy("", "git stash apply --index")],
    &[any("git stash push -- $file")],
    &[tidy(STASH_CONTESTED, "git stash pop")],
    &[tidy(STASH_CONTESTED, "git stash apply")],
    &[tidy(MAIN, "git merge")],
    &[tidy(MAIN, "git merge $branch"), any("git merge --abort")],
    &[tidy(MAIN, "git merge side"), tidy(RESOLVE, "git merge --continue")],
    &[messy(MAIN, "git merge --autostash ahead")],
    &[tidy(MAIN, "git pull --ff-only")],
    &[tidy(DIVERGED, "git pull --no-rebase")],
    &[tidy(DIVERGED, "git pull --rebase")],
    &[tidy(DIVERGED, "git rebase")],
    &[messy(DIVERGED, "git rebase --autostash $branch")],
    // The contested files come and go within the one command.
    &[tidy(MAIN, "git rebase --force-rebase base")],
    &[tidy("start side", "git rebase main"), any("git rebase --abort")],
    &[tidy("start after-clash", "git rebase main"), any("git rebase --skip")],
    &[tidy("start after-clash", "git rebase main"), tidy(RESOLVE, "git rebase --continue")],
    &[tidy(MAIN, "git cherry-pick main..ahead")],
    &[tidy("start base", "git cherry-pick base..main")],
    &[tidy(MAIN, "git cherry-pick base..side"), any("git cherry-pick --abort")],
    &[tidy(MAIN, "git cherry-pick untracks..after-clash"), tidy("", "git cherry-pick --skip")],
    &[tidy(MAIN, "git cherry-pick untracks..after-clash"), tidy(RESOLVE, "git cherry-pick --continue")],
    &[tidy(MAIN, "git revert --no-edit untracks")],
    &[tidy(MAIN, "git revert --no-edit clash untracks"), any("git revert --abort")],
    &[tidy(MAIN, "git revert --no-edit clash untracks"), tidy("", "git revert --skip")],
    &[tidy(MAIN, "git revert --no-edit clash untracks"), tidy(RESOLVE, "git revert --continue")],
    &[tidy(MAIN, "git am -3 $top/ahead.patch")],
    &[tidy(MAIN, "git am -3 $top/clash.patch"), any("git am --abort")],
    &[tidy(MAIN, "git am -3 $top/clash.patch"), any("git am --skip")],
    &[tidy(MAIN, "git am -3 $top/clash.patch"), tidy(RESOLVE, "git am --continue")],
    &[tidy(MAIN, "git apply --index $top/ahead.patch")],
    &[tidy("start ahead; git reset -q --soft main", "git apply --index -R $top/ahead.patch")],
    &[tidy(MAIN, "git bisect start main base"), tidy("", "git bisect good"), tidy("", "git bisect reset ahead")],
    &[
        tidy(MAIN, "git sparse-checkout set docs"),
        any("git sparse-checkout reapply"),
        any("git sparse-checkout $widen"),
    ],
    &[tidy(MAIN, "git chekout $branch"), any("git resett --hard $commit")],
    &[any("git jump $commit"), any("git wipe $commit")],
    &[any("cd src && git checkout $commit -- ."), any("git -C src reset --hard $commit")],
    &[any("git rewind"), any("git rewind --redo")],
    &[any("git reset --hard $commit"), any("git rewind 2"), tidy("", "git rewind")],
    &[any("git milestone save --force kept"), any("git checkout -f $commit"), any("git milestone restore kept")],
    &[messy("start ahead", "git milestone save --force kept"), messy(MAIN, "git milestone restore kept")],
    &[any("git milestone checkpoint"), any("git milestone prune"), any("git gc -q $prune")],
];

/// In a home directory these would sweep up the user's settings, and ours.
const SWEEPING: &[Scene] = &[
    &[any("git clean -fd $everything"), any("git clean -fdx $everything")],
    &[any("git clean -fdX $everything")],
    &[any("git clean -fdx -e '*.log' $everything")],
    &[any("git clean -fd -e '!.env' -e '!build/' $everything")],
    &[any("git clean -fdX -e '*.txt' $everything")],
    &[any("cd src && git clean -fdx")],
    &[any("git stash push -u $everything"), any("git stash pop")],
    &[any("git stash push -a $everything"), tidy("", "git stash pop")],
];

const RECURSIVE: &[Scene] = &[
    &[any("git submodule foreach --recursive git reset --hard $commit")],
    &[any("git submodule foreach --recursive git clean -fdx")],
    &[any("git submodule foreach --recursive 'git checkout -f $branch'")],
    &[any("git submodule update --force --recursive")],
    &[any("git reset --hard --recurse-submodules")],
    &[any("git checkout -f --recurse-submodules $commit")],
];

pub fn scenes(layout: Layout) -> Vec<Scene> {
    match layout.shape {
        Shape::Dotfiles => EVERYWHERE.to_vec(),
        // Several times, or a short walk would seldom meet one.
        Shape::Submodules => [EVERYWHERE, SWEEPING, &RECURSIVE.repeat(4)].concat(),
        _ => [EVERYWHERE, SWEEPING].concat(),
    }
}

/// The placeholders that depend on the layout.
pub fn placeholders(layout: Layout) -> [(&'static str, &'static str); 3] {
    [
        // Git would delete or stash a git directory that has another name than `.git`.
        ("$everything", if layout.shape == Shape::Separate { "-- ':!.repo'" } else { "" }),
        ("$widen", if layout.shape == Shape::Sparse { "set src build" } else { "disable" }),
        // Pruning at once is unsafe beside any other writer.
        ("$prune", if layout.is_watched { "" } else { "--prune=now" }),
    ]
}
