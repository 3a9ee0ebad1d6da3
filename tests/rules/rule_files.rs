//! Ignore rules and attributes, from every place that git takes them. Each test keeps one repository
//! throughout, so the stat cache has to notice every change.

use fastrand::Rng;

use super::common::{DIRECTORIES, assert_saves_as_git_adds, pattern, pick, seeded, write_every_file};
use crate::support::{Repo, git_at_least};

const ROT13: &str = "tr a-z n-za-m";

#[rustfmt::skip]
const ATTRIBUTES: [&str; 20] = [
    "text", "-text", "!text", "text=auto", "text=odd", "eol=lf", "eol=crlf", "crlf", "-crlf", "crlf=input", "binary", "-binary",
    "ident", "-ident", "filter=rot", "-filter", "filter=none", "mine", "mine", "bad/name",
];

fn ignore_line(rng: &mut Rng) -> String {
    let start = pick(rng, &["", "", "", "", "/", "!", "!", "!/", "#", " "]);
    [start, &pattern(rng, &["x y", "x\\ y"]), pick(rng, &["", "", "", "", " ", "\\ ", "\t", "\r", "\\"])].concat()
}

fn attribute_line(rng: &mut Rng) -> String {
    let subject = match rng.u8(..10) {
        0 => pick(rng, &["[attr]mine", "[attr]binary"]).to_owned(),
        1..4 => "*".to_owned(),
        _ => pick(rng, &["", "", "", "/", " "]).to_owned() + &pattern(rng, &["\"x y\""]),
    };
    let [first, second] = [(); 2].map(|()| pick(rng, &ATTRIBUTES));
    format!("{subject} {first}\t{second}{}", pick(rng, &["", "", "\r"]))
}

/// Changes one source of rules at a time, and compares after each change.
fn check_changing_rules(mut rng: Rng, name: &str, outer_files: [&str; 2], line: fn(&mut Rng) -> String) {
    let repo = Repo::unborn();
    repo.write("first", "").commit("Start");
    repo.git(&["config", "filter.rot.clean", ROT13]).ok();
    write_every_file(&repo, "$Id: 1 $\r\ntext\r\n");
    // With `core.ignoreCase`, git takes names that differ only in case for one file.
    repo.sh("rm -r A; find . -name X -delete");
    let mut history = String::new();
    for _ in 0..25 {
        let lines: Vec<_> = (0..rng.usize(1..6)).map(|_| line(&mut rng)).collect();
        let content = lines.join("\n") + pick(&mut rng, &["\n", "\n", ""]);
        let file = pick(&mut rng, &DIRECTORIES).to_lowercase() + name;
        let in_index = r#"git update-index --add --cacheinfo "100644,$(git hash-object -w --stdin),$0""#;
        let script = match rng.u8(..12) {
            0..4 => r#"git update-index --force-remove "$0"; cat >"$0""#.to_owned(),
            4 => format!(r#"rm -f "$0"; {in_index}"#),
            5 | 6 => format!(r#"rm -f "$0"; {in_index}; git update-index --skip-worktree "$0""#),
            7 => r#"git update-index --force-remove "$0"; rm -f "$0""#.to_owned(),
            8 | 9 => format!("mkdir -p ~/.config/git; cat >{}", pick(&mut rng, &outer_files)),
            10 => format!("git config core.ignoreCase {}", rng.bool()),
            _ => format!("git config core.autocrlf {}", pick(&mut rng, &["true", "input", "false"])),
        };
        repo.script(&script).arg(&file).stdin(&content).ok();
        history += &format!("{file} {content:?}: {script}\n");
        assert_saves_as_git_adds(&repo, |arguments| repo.git(arguments), &history);
    }
}

#[test]
fn generated_ignore_rules_leave_out_what_git_leaves_out() {
    check_changing_rules(seeded(2), ".gitignore", [".git/info/exclude", "~/.config/git/ignore"], ignore_line);
}

#[test]
fn generated_attributes_convert_as_git_converts() {
    let outer_files = [".git/info/attributes", "~/.config/git/attributes"];
    check_changing_rules(seeded(3), ".gitattributes", outer_files, attribute_line);
}

#[test]
fn a_filter_named_outside_the_sparse_checkout_runs_in_both_directions() {
    let repo = Repo::new();
    repo.write_script("dir/rot", ROT13).write(".gitattributes", "secret filter=rot\n").write("dir/secret", "old");
    repo.sh("git config filter.rot.clean dir/rot; git config filter.rot.smudge dir/rot");
    repo.commit("Encrypt");
    repo.sh("git sparse-checkout set --no-cone /dir/");
    repo.write("dir/secret", "password").save("sparse");
    assert_eq!(repo.sh("git show milestones/sparse:dir/secret"), "cnffjbeq");
    // In a clone, the milestone has only git's form of the file.
    repo.sh("git clone -qn . ../clone; git milestone export ../bundle sparse");
    let clone = repo.sandbox.dir("clone");
    clone.sh("git sparse-checkout set --no-cone /dir/; git checkout -q; git milestone import ../bundle");
    clone.sh("git config filter.rot.clean dir/rot; git config filter.rot.smudge dir/rot");
    clone.milestone(&["restore", "sparse", "--", "dir/secret"]).ok();
    assert_eq!(clone.read("dir/secret"), "password");
}

#[test]
fn the_last_ignore_rule_may_end_in_a_carriage_return_alone() {
    let repo = Repo::new();
    repo.write(".gitignore", "secret\r").write("secret", "");
    assert_saves_as_git_adds(&repo, |arguments| repo.git(arguments), "no newline");
}

#[test]
fn attributes_come_from_a_tree_if_this_git_takes_them_from_there() {
    let repo = Repo::new();
    repo.git(&["config", "filter.rot.clean", ROT13]).ok();
    repo.sh("git switch -qc rules; echo 'secret filter=rot' >dir/.gitattributes; git add .; git commit -qm Rules");
    repo.sh("git switch -q main; echo '* text' >.gitattributes");
    repo.write("dir/secret", "password\r\n");
    let check = |context| assert_saves_as_git_adds(&repo, |arguments| repo.git(arguments), context);
    check("no source");
    assert_saves_as_git_adds(&repo, |arguments| repo.git(arguments).env("GIT_ATTR_SOURCE", "rules"), "the variable");
    repo.sh("git config attr.tree rules");
    check("a branch");
    assert_eq!(repo.sh("git show milestones/compared:dir/secret").contains("cnffjbeq"), git_at_least(2, 43));
    repo.sh("git branch -f rules main");
    check("the branch moved");
    repo.sh("git branch -D rules");
    check("the branch gone");
}
