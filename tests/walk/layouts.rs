//! The repositories that are walked in, all with a history that collides with ignored files.

use gix::hash::Kind as Hash;

use super::edits::{CONTESTED, MAX_DIRECTORY_SIZE, MAX_FILE_SIZE, ODD_NAMES, RULES, storable, word};
use super::shell::Shell;
use super::worktree::Worktree;
use crate::support::{Sandbox, git_at_least};

/// `history` commits this graph, and leaves HEAD on the branch `work`, whose upstream is `ahead`.
/// The commits with a star track the contested paths. `side` and `clash` conflict with `main`.
///
/// ```text
/// base - tracks* - * - untracks - main - * - ahead*
///   |                     |         `- swapped
///   |                     `- clash - * - after-clash*
///   `- * - side*
/// ```
const HISTORY: &str = r#"
commit() { git commit -qam "$1"; git tag "$1"; }
change() { put "$1" "$1 in $2"; git --literal-pathspecs add -f -- "$1"; }
spell() { case $(git config core.ignoreCase):$2 in true:?*-tracks) printf %s "$1" | tr a-z A-Z ;; *) printf %s "$1" ;; esac; }
contest() { for path in CONTESTED; do change "$(spell "$path" "$1")" "$1"; done; commit "$1"; }
history() {
    rules .gitignore 'RULES'; git add .gitignore
    for path in a.txt b.txt config src/c.txt src/deep/d.txt docs/e.txt ODD_NAMES; do change "$path" base; done
    commit base
    contest tracks; change b.txt middle; commit middle
    git --literal-pathspecs rm -q -- CONTESTED; commit untracks
    change a.txt main; git commit -qm main
    git checkout -qb side base; contest side-tracks; change a.txt side; git commit -qm side
    git checkout -qb after-clash untracks; change a.txt clash; commit clash
    contest clash-tracks; change src/c.txt after-clash; git commit -qm after-clash
    git checkout -qb ahead main; contest ahead-tracks; change b.txt ahead; change later.txt ahead; git commit -qm ahead
    git checkout -qb swapped main; git rm -qr config docs src/deep
    change config/main swapped; change src/deep swapped; link docs src; git add docs
    rules .gitignore '.env build/ node_modules/ *.tmp'; git commit -qam swapped
    git checkout -qb work main; git branch -qu ahead
    git format-patch --stdout main..ahead >"$top/ahead.patch"
    git format-patch --stdout untracks..after-clash >"$top/clash.patch"
}"#;

/// Two submodules, one inside the other.
const SUBMODULES: &str = r#"
git init -q inner; (cd inner; history)
git init -q mid; (cd mid; git submodule -q add "$top/inner" inner; history)
git init -q repo; cd repo; git submodule -q add "$top/mid" mid; history
git submodule -q update --init --recursive
git submodule -q foreach --recursive '
    git checkout -q --detach; git fetch -q origin "+refs/heads/*:refs/heads/*"; git checkout -q work; git branch -qu ahead'"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Submodules,
    Plain,
    Linked,
    /// The git directory is `.repo` in the worktree.
    Separate,
    /// A bare `~/.dotfiles`, with the home directory as its worktree.
    Dotfiles,
    /// The worktree holds a repository with the other hash function.
    Nested,
    Sparse,
    Sha256,
    Reftable,
    /// The file system ignores letter case. Commits and edits spell the same files in different ways.
    Folding,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: Shape,
    pub is_watched: bool,
}

impl Layout {
    pub fn all() -> Vec<Self> {
        use Shape::*;
        let mut shapes = vec![Submodules, Plain, Linked, Separate, Dotfiles, Nested, Sparse, Sha256];
        shapes.extend(Sandbox::folding().map(|_| Folding));
        shapes.extend(git_at_least(2, 45).then_some(Reftable));
        let layouts = shapes.into_iter().flat_map(|shape| [false, true].map(|is_watched| Self { shape, is_watched }));
        // The watcher refuses to watch a home directory.
        layouts.filter(|layout| !(layout.is_watched && layout.shape == Dotfiles)).collect()
    }

    pub fn name(self) -> String {
        format!("{:?}{}", self.shape, if self.is_watched { "-watched" } else { "" }).to_lowercase()
    }

    /// Makes the repositories and turns the guard on. Returns their worktrees, the outermost first.
    pub fn build(self, shell: &mut Shell) -> Vec<Worktree> {
        let folds = shell.sandbox.folds();
        let words =
            |paths: &[&[u8]]| paths.iter().map(|path| word(&storable(path, folds))).collect::<Vec<_>>().join(" ");
        let history = HISTORY.replace("CONTESTED", &words(CONTESTED)).replace("ODD_NAMES", &words(ODD_NAMES));
        shell.define(&history.replace("RULES", RULES[0]));
        shell.run(".", &format!("set -e; {}\ncd \"$top\"; {}", self.creation(), configuration())).exited(0);

        let hash = if self.shape == Shape::Sha256 { Hash::Sha256 } else { Hash::Sha1 };
        let worktree = |directory, foreign| Worktree::new(&shell.sandbox, directory, foreign, hash);
        let worktrees = match self.shape {
            Shape::Submodules => {
                vec![worktree("repo", &["mid"]), worktree("repo/mid", &["inner"]), worktree("repo/mid/inner", &[])]
            }
            Shape::Separate => vec![worktree("repo", &[".repo"])],
            Shape::Dotfiles => vec![worktree("home", &[".dotfiles", ".cache", ".local"])],
            _ => vec![worktree("repo", &[])],
        };
        if self.shape == Shape::Dotfiles {
            shell.define(r#"git() { command git --git-dir="$HOME/.dotfiles" --work-tree="$HOME" "$@"; }"#);
        }
        for worktree in worktrees.iter().filter(|_| self.is_watched) {
            shell.run(worktree.directory, "git milestone watch start").exited(0);
        }
        worktrees
    }

    fn creation(self) -> &'static str {
        match self.shape {
            Shape::Submodules => SUBMODULES,
            Shape::Plain | Shape::Folding => "git init -q repo; cd repo; history",
            Shape::Linked => {
                "git init -q first; cd first; history; git checkout -q --detach; git worktree add -q ../repo work"
            }
            Shape::Separate => "mkdir repo; cd repo; git init -q --separate-git-dir=.repo; history",
            Shape::Dotfiles => {
                "git init -q --bare home/.dotfiles; cd home
                (export GIT_DIR=$HOME/.dotfiles GIT_WORK_TREE=$HOME; history; git config status.showUntrackedFiles no)"
            }
            Shape::Nested => {
                "git init -q repo; cd repo; history
                git init -q --object-format=sha256 lib; cd lib; change x.txt lib; commit lib"
            }
            Shape::Sparse => "git init -q repo; cd repo; history; git sparse-checkout set src build",
            Shape::Sha256 => "git init -q --object-format=sha256 repo; cd repo; history",
            Shape::Reftable => "git init -q --ref-format=reftable repo; cd repo; history",
        }
    }
}

fn configuration() -> String {
    format!(
        "mkdir -p home/.config/git-milestone; cat >home/.config/git-milestone/config.toml <<END
[checkpoint]
max_file_size = {MAX_FILE_SIZE}
[guard]
ignored_max_size = {MAX_DIRECTORY_SIZE}
[watch]
settle = '100ms'
exit_when_idle = '2m'
trust_file_system = true
END
git config --global advice.detachedHead false
git config --global help.autocorrect immediate
git config --global alias.jump 'checkout -f'
git config --global alias.wipe '!git reset --hard'
git milestone hooks install --global"
    )
}
