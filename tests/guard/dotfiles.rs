//! The shell function and the aliases.

use super::helpers::{add_work, assert_rewinds, copy_executables, guarded, shipped};
use super::worktrees::find_anywhere;
use crate::support::{Cmd, Repo, has_tool};

/// The same tests for each shell.
macro_rules! in_shell {
    ($shell:ident, $no_config:expr) => {
        mod $shell {
            use super::*;

            const SHELL: Shell = Shell(stringify!($shell), $no_config);

            in_shell!(@tests
                a_deleted_branch_comes_back
                a_dropped_stash_comes_back
                a_cleared_stash_comes_back_in_order
                a_reversed_patch_comes_back
                a_worktree_removed_by_force_comes_back
                git_behaves_as_without_the_function
                the_function_is_silent_once_we_are_gone
            );
        }
    };
    (@tests $($name:ident)*) => {$(
        #[test]
        fn $name() {
            if has_tool(SHELL.0) {
                SHELL.$name(&SHELL.repo());
            }
        }
    )*};
}

in_shell!(bash, "--norc");
in_shell!(zsh, "--no-rcs");
in_shell!(fish, "--no-config");

/// A shell's name, and its flag for reading no configuration.
struct Shell(&'static str, &'static str);

impl Shell {
    fn repo(&self) -> Repo {
        let repo = guarded();
        let function = repo.milestone(&["shell-init", self.0]).ok().stdout;
        repo.write(repo.sandbox.home().join("init"), function);
        repo
    }

    fn run(&self, repo: &Repo, script: &str) -> Cmd {
        let script = format!("source $HOME/init; {script}");
        repo.command(self.0).args(&[self.1, "-c", &script])
    }

    fn a_deleted_branch_comes_back(&self, repo: &Repo) {
        repo.sh("git switch -qc side; echo side >b.txt; git commit -qam Side; git switch -q main");
        add_work(repo);
        repo.checkpoint();
        let before = repo.state();
        self.run(repo, "git -C dir branch -D side").ok();
        repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
        repo.rewind(&[]).ok();
        repo.assert_state(&before);
        repo.fsck();
    }

    fn a_dropped_stash_comes_back(&self, repo: &Repo) {
        self.stashes_come_back(repo, "git stash drop");
    }

    fn a_cleared_stash_comes_back_in_order(&self, repo: &Repo) {
        self.stashes_come_back(repo, "git stash clear");
    }

    fn stashes_come_back(&self, repo: &Repo, command: &str) {
        repo.sh("for text in one two; do echo $text >b.txt; git stash -qm $text; done");
        add_work(repo);
        repo.checkpoint();
        let stashes = || repo.git(&["stash", "list", "--format=%H %gs"]).lines();
        let (before, listed) = (repo.state(), stashes());
        self.run(repo, command).ok();
        assert!(stashes().len() < listed.len());
        repo.rewind(&[]).ok();
        repo.assert_state(&before);
        assert_eq!(stashes(), listed);
    }

    fn a_reversed_patch_comes_back(&self, repo: &Repo) {
        add_work(repo);
        let patch = repo.git(&["diff"]).ok().stdout;
        assert_rewinds(repo, self.run(repo, "git apply -R").stdin(patch));
    }

    fn a_worktree_removed_by_force_comes_back(&self, repo: &Repo) {
        let linked = repo.worktree("linked");
        add_work(&linked);
        let before = linked.state();
        self.run(repo, "git worktree remove --force ../linked").ok();
        assert!(!linked.root.exists());
        let id = find_anywhere(repo, "worktree remove");
        repo.milestone(&["restore", &id]).ok();
        repo.assert_files(&before);
    }

    fn git_behaves_as_without_the_function(&self, repo: &Repo) {
        for command in [
            "git",
            "git branch -D missing",
            "git stash drop",
            "git rev-parse --verify missing",
            "git rev-parse --sq-quote 'two  words' '' '*' '$HOME'",
            "git -C .. branch -D outside",
        ] {
            let (plain, wrapped) = (repo.script(command).run(), self.run(repo, command).run());
            assert_eq!(wrapped.status, plain.status, "{wrapped}");
            assert_eq!(wrapped.stdout, plain.stdout, "{wrapped}");
        }
    }

    fn the_function_is_silent_once_we_are_gone(&self, repo: &Repo) {
        let path = copy_executables(&repo.sandbox, "gone");
        let print = repo.milestone(&["shell-init", self.0]).env("PATH", &path);
        repo.write(repo.sandbox.home().join("init"), print.ok().stdout);
        repo.sh("git milestone hooks uninstall");
        let delete = self.run(repo, "git branch side; rm -r ../gone; git branch -D side");
        assert_eq!(delete.env("PATH", path).ok().out_has("Deleted branch").stderr, "");
    }
}

#[test]
fn an_unknown_shell_is_a_usage_error() {
    let repo = Repo::new();
    let output = repo.milestone(&["shell-init", "cmd"]).exits(2);
    output.err_has("bash").err_has("zsh").err_has("fish");
}

#[test]
fn the_shipped_config_gives_undo_and_redo() {
    let repo = guarded();
    let include = repo.git(&["config", "--global", "include.path"]);
    include.arg(shipped("share/gitconfig")).ok();
    add_work(&repo);
    let before = repo.state();
    repo.git(&["reset", "--hard"]).ok();
    let after = repo.state();
    repo.git(&["undo"]).ok();
    repo.assert_state(&before);
    repo.git(&["redo"]).ok();
    repo.assert_state(&after);
}
