//! Generated names and patterns, and what git would stage.

use fastrand::Rng;

use crate::support::{Cmd, Repo};

pub const DIRECTORIES: [&str; 6] = ["", "a/", "a/b/", "A/", "ab/", "[a]/"];
const NAMES: [&str; 9] = ["x", "X", "x.c", "y.C", ".x", "x y", "*", "!x", "#x"];

#[rustfmt::skip]
const PATTERN_PARTS: [&str; 34] = [
    "a", "a", "b", "A", "ab", "x", "x", "X", "x.c", ".x", "*", "*", "**", "**", "*.c", "*.C", "x*", "a*", "?", ".*", "[a]",
    "[a-b]", "[!a]", "[A-Z]", "[[:upper:]]", "\\[a]", "\\*", "\\x", "x?y", "!x", "\\!x", "\\#x", "[", "**.c",
];

pub fn seeded(test: u64) -> Rng {
    let seed: u64 = std::env::var("GIT_MILESTONE_TEST_SEED").map_or(0, |text| text.parse().unwrap());
    Rng::with_seed(seed * 100 + test)
}

pub fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

pub fn write_every_file(repo: &Repo, content: &str) {
    for directory in DIRECTORIES {
        for name in NAMES {
            repo.write(format!("{directory}{name}"), content);
        }
    }
}

/// One to three names or wildcards, with slashes between them.
pub fn pattern(rng: &mut Rng, more_parts: &[&str]) -> String {
    let parts = [&PATTERN_PARTS[..], more_parts].concat();
    let count = [1, 1, 1, 2, 2, 3][rng.usize(..6)];
    let chosen: Vec<_> = (0..count).map(|_| pick(rng, &parts)).collect();
    chosen.join("/") + pick(rng, &["", "", "", "", "/"])
}

/// Saves a milestone, and compares its files with what `git add` stages. `git` makes each command.
#[track_caller]
pub fn assert_saves_as_git_adds(repo: &Repo, git: impl Fn(&[&str]) -> Cmd, context: &str) {
    git(&["milestone", "save", "--force", "compared"]).ok();
    let index = repo.sandbox.path("index");
    std::fs::copy(repo.git_dir().join("index"), &index).unwrap();
    git(&["-c", "core.safecrlf=false", "add", "--sparse", "--ignore-removal", "."]).env("GIT_INDEX_FILE", &index).ok();
    let tree = git(&["write-tree"]).env("GIT_INDEX_FILE", &index).text();
    // Git does not convert a tracked file again when only its attributes change.
    let differences = ["diff-tree", "-r", &tree, "milestones/compared", "--", ":!*.gitattributes", ":!*.gitignore"];
    assert_eq!(repo.git(&differences).text(), "", "from git's tree to ours, with:\n{context}");
}
