//! The exact answer to `git status`, against git without an fsmonitor.

use std::os::unix::fs::MetadataExt;

use fastrand::Rng;

use crate::guard::helpers::guarded;
use crate::support::Repo;

const EXACT: &str = "git has to look at";
const FILES: &[&str] =
    &["a.txt", "b.txt", "dir/c.txt", "dir/sub/d.txt", "dir/sub/e.txt", "other/f.txt", "new/deep/g.txt"];
const CHANGES: &[&str] = &[
    "true",
    "mkdir -p $dir; echo $text >$file",
    "mkdir -p $dir; echo $text >>$file",
    "mkdir -p $dir; echo $text >$dir/$text.log",
    "mkdir -p $dir; echo $text >$dir/$text",
    "mkdir -p $dir; : >$file",
    "rm -rf $file",
    "rm -rf $file; mkdir -p $file; echo $text >$file/inside",
    "rm -rf $file; ln -s nowhere $file",
    "chmod +x $file",
    "touch $file",
    "cp $file copy; mv copy $file",
    "mv dir moved-$text; ln -s moved-$text dir",
    "rm -rf dir; git checkout HEAD -- dir",
    "echo '*.log' >$dir/.gitignore",
    "echo '*.txt' >>$dir/.gitignore",
    "rm $dir/.gitignore",
    "git init -q $dir/nested",
    "git add $file",
    "git add -N $file",
    "git add -A; git commit -qm $text",
    "git add -A; git commit -qm $text",
    "git rm -q --cached $file",
    "git update-index --assume-unchanged $file",
    "git update-index --no-assume-unchanged $file",
    "git reset -q --hard; git clean -qffdx",
    "git stash -qu",
    "git stash pop -q",
];
const QUESTIONS: &[&str] = &[
    "status --porcelain=v2",
    "status --porcelain=v2",
    "status --porcelain=v2 -uall --ignored",
    "status -s -uno",
    "status -s dir",
    "status -s -- a.txt other/f.txt",
    "-C other status -s .",
    "-C other status -s ../dir",
    "status -s *.txt",
    "status -vv b.txt",
];

/// Gives what was just written a time of its own, long ago. Git distrusts anything as new as its index.
fn backdate(repo: &Repo, step: usize) {
    let time = 1_000_000_000 + step * 10;
    repo.sh(&format!("find . -name .git -prune -o -newermt 2010-01-01 -print0 | xargs -0r touch -h -d @{time}"));
}

fn index_identity(repo: &Repo) -> (u64, i64, i64) {
    let index = repo.path(".git/index").metadata().unwrap();
    (index.ino(), index.ctime(), index.ctime_nsec())
}

#[test]
fn status_says_the_same_as_without_the_guard() {
    let setups = [
        "true",
        "git config core.untrackedCache true",
        "git config core.untrackedCache true; git config status.showUntrackedFiles all; git update-index --index-version 4",
        "git config core.fileMode false; git config core.checkStat minimal",
    ];
    for (seed, setup) in setups.into_iter().enumerate() {
        let (repo, mut random, mut exact) = (guarded(), Rng::with_seed(seed as u64), 0);
        FILES[..6].iter().for_each(|file| _ = repo.write(file, "start\n"));
        repo.commit("Files");
        repo.sh(setup);
        for step in 0..70 {
            let [file, change, question] = [FILES, CHANGES, QUESTIONS].map(|all| all[random.usize(..all.len())]);
            let directory = file.rsplit_once('/').map_or(".", |(directory, _)| directory);
            repo.script(&format!("text=step{step:02} file={file} dir={directory}; {change}")).run();
            if random.u8(..5) > 0 {
                backdate(&repo, step);
            }
            for question in [question, QUESTIONS[0]] {
                let words: Vec<&str> = question.split(' ').collect();
                let expected = repo.peek(&["-c", "core.untrackedCache=false"]).args(&words).run();
                let actual = repo.git(&words).env("GIT_MILESTONE_TRACE", "1").run();
                assert_eq!(expected.stdout, actual.stdout, "{setup}, step {step}: {change} on {file}, then {question}");
                exact += usize::from(actual.stderr.contains(EXACT));
            }
        }
        assert!(exact > 70, "{setup}: only {exact} answers were exact");
    }
}

#[test]
fn status_leaves_the_index_alone_and_so_works_on_a_full_disk() {
    for cache in ["false", "true"] {
        let repo = guarded();
        (0..2500).for_each(|number| _ = repo.write(format!("many/{}/{number}", number % 40), ""));
        backdate(&repo, 0);
        repo.commit("Enough for several threads");
        repo.write("a.txt", "edited\n").write("many/7/7", "edited\n").write("dir/new.txt", "");
        backdate(&repo, 1);
        repo.sh(&format!("git config core.untrackedCache {cache}; git status; git status"));
        let before = index_identity(&repo);
        for arguments in [&["status", "-s"][..], &["status", "-s", "many"], &["status", "-s"]] {
            repo.git(arguments).full_disk(0).ok().out_has(" M many/7/7");
            assert_eq!(index_identity(&repo), before);
        }
        repo.write("many/39/2479", "edited\n").remove("many/0/0");
        repo.git(&["status", "-s"]).ok().out_has(" M many/39/2479").out_has(" D many/0/0");
        repo.remove("many");
        assert_eq!(repo.git(&["status", "-s"]).lines().len(), 2502);
    }
}

#[test]
fn another_index_than_the_one_git_read_gets_no_exact_answer() {
    let repo = guarded();
    backdate(&repo, 0);
    repo.sh("git status; cp .git/index ../earlier; echo edit >a.txt; git add a.txt");
    backdate(&repo, 1);
    // The hook stands in for a `git add` that ends between git's read and the guard's.
    repo.sh("git status; mv .git/index ../later; cp ../earlier .git/index");
    let hook = "core.fsmonitor=cp ../later .git/new; mv .git/new .git/index; exec git-milestone guard";
    repo.git(&["-c", hook, "status", "-s"]).ok().out_has(" M a.txt");
}

#[test]
fn a_difference_that_git_overlooks_does_not_keep_the_index_changing() {
    for change in [
        "git config core.fileMode false; chmod +x a.txt",
        "git config core.trustCtime false; chmod g+w a.txt",
        "git config core.checkStat minimal; cp -p a.txt copy; mv copy a.txt",
        "touch -d @1000000000.5 a.txt",
    ] {
        let repo = guarded();
        backdate(&repo, 0);
        repo.sh(&format!("git status; {change}; git status; git status"));
        let before = index_identity(&repo);
        assert_eq!(repo.sh("git status -s"), "");
        assert_eq!(index_identity(&repo), before, "{change}");
    }
}
