//! The guard's line against what git then really does.

use std::collections::BTreeSet;

use crate::guard::helpers::guarded;
use crate::support::Repo;

/// Each file with work in it has a line that exists nowhere else.
const WORK: &str = "
    conflict() { git ls-files -s $1 | sed 'h; s/ 0\t/ 2\t/p; g; s/ 0\t/ 3\t/' >../sides; git rm -qf --cached $1; git update-index --index-info <../sides; }
    echo '*.log' >.git/info/exclude; git branch side; mkdir fresh
    echo work-a >a.txt; git add a.txt; echo work-a2 >>a.txt
    echo work-b >b.txt
    echo work-c >dir/c.txt; git add dir/c.txt
    echo work-u >u.txt; echo work-v >fresh/v.txt; echo work-x >x.log";

const COMMANDS: &[&str] = &[
    "git clean -f",
    "git clean -fd",
    "git clean -fdx",
    "git clean -f -e u.txt",
    "git clean -fd -e u.txt",
    "git -C dir clean -fd",
    "git -C fresh clean -f",
    "git checkout -- b.txt",
    "git checkout -- dir",
    "git checkout HEAD -- dir",
    "git checkout -- b.txt unknown",
    "git checkout b.txt 'unknown*'",
    "git checkout -- '*.txt' b.txt",
    "git checkout -f",
    "git restore dir/c.txt",
    "git restore -s HEAD dir/c.txt",
    "git restore -SW dir/c.txt",
    "git restore b.txt unknown",
    "git reset --hard",
    "git reset --merge",
    "git checkout -- a.txt; git reset --merge",
    "git reset -q dir",
    "git rm -f b.txt",
    "git rm -f b.txt unknown",
    "git rm -f --ignore-unmatch b.txt unknown",
    "git rm -f --cached b.txt",
    "git mv -f b.txt moved.txt",
    "git mv -f b.txt u.txt",
    "git mv -f a.txt b.txt",
    "git mv -f unknown b.txt",
    "git mv -f b.txt unknown/b.txt",
    "git am --abort",
    "git checkout-index -f",
    "git checkout-index -f --prefix=../out/ b.txt",
    "git checkout-index -fa",
    "git read-tree -n -u --reset HEAD",
    "git read-tree -u --reset unknown",
    "git rm -f .",
    "git rm -f dir",
    "git reset -q --hard; git clean -qfd; rm a.txt; mkdir a.txt; echo work-n >a.txt/new; git reset --hard",
    "git reset -q --hard; git clean -qfd; rm a.txt; mkdir a.txt; echo work-n >a.txt/new; git stash",
    "git reset -q --hard; rm -r dir; echo work-n >dir; git restore .",
    "git reset -q --hard; echo work-n >b.txt; git update-index --assume-unchanged b.txt; git checkout -- b.txt",
    "git reset -q --hard; echo work-n >b.txt; git update-index --skip-worktree b.txt; git reset --hard",
    "git reset -q --hard; echo work-n >b.txt; git add b.txt; git read-tree -mu HEAD",
    "conflict b.txt; git rm b.txt",
    "conflict b.txt; git checkout b.txt",
    "conflict b.txt; git checkout --ours b.txt",
    "touch -d '1 minute ago' .git/index.lock; git reset --hard",
];

fn work_in(repo: &Repo) -> BTreeSet<String> {
    let search = "git -c core.fsmonitor=false grep -h --cached work-; grep -rh --exclude-dir=.git work- .";
    repo.command("sh").args(&["-c", search]).run().stdout.lines().map(String::from).collect()
}

#[test]
fn the_guard_speaks_exactly_when_work_is_lost() {
    for script in COMMANDS {
        let (repo, (first, command)) = (guarded(), script.rsplit_once("; ").unwrap_or(("true", script)));
        repo.sh(&format!("{WORK}; {first}"));
        let before = work_in(&repo);
        let output = repo.script(command).run();
        assert_eq!(output.stderr.contains("milestone:"), work_in(&repo) != before, "{script}\n{output}");
    }
}

#[test]
fn a_file_that_git_refuses_to_overwrite_is_not_announced_as_held() {
    let repo = guarded();
    repo.sandbox.settings("checkpoint.max_file_size = 10");
    repo.sh("git switch -qc side; echo tracked >x; git add x; git commit -qm X; git switch -q main");
    repo.write("x", "too large for a snapshot").git(&["switch", "side"]).exits(1).err_lacks("milestone:");
    repo.git(&["switch", "-f", "side"]).ok().err_has("holding x");
}
