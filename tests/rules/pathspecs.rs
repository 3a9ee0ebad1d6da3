//! Which files a pathspec selects.

use super::common::{DIRECTORIES, pattern, pick, seeded, write_every_file};
use crate::support::{Repo, text};

#[rustfmt::skip]
const MAGIC: [&str; 24] = [
    "", "", "", "", "", "", "", "", ":", "::", ":/", ":!", ":^", ":!/", ":/:", ":(glob)", ":(glob)", ":(icase)", ":(literal)",
    ":(top,glob)", ":(exclude,icase)", ":(icase,glob,)", ":(glob,literal)", ":(odd)",
];
const OPTIONS: [&str; 4] = ["--literal-pathspecs", "--glob-pathspecs", "--noglob-pathspecs", "--icase-pathspecs"];

#[test]
fn generated_pathspecs_select_what_git_selects() {
    let (repo, mut rng) = (Repo::unborn(), seeded(1));
    write_every_file(&repo, "old\n");
    repo.sh("ln -s repo ../link; git init -q sub; git -C sub commit -qm old --allow-empty");
    repo.commit("Old");
    repo.save("old");
    write_every_file(&repo, "newer\n");
    repo.sh("git -C sub commit -qm new --allow-empty");
    repo.save("new");
    let roots = ["repo", "link"].map(|name| format!("{}/", repo.sandbox.path(name).display()));
    for _ in 0..150 {
        let directory = if rng.bool() { "" } else { pick(&mut rng, &DIRECTORIES) };
        let option = if rng.u8(..6) == 0 { pick(&mut rng, &OPTIONS) } else { "--no-pager" };
        let mut pathspec = || {
            let start = if rng.u8(..12) == 0 { pick(&mut rng, &[&roots[0], &roots[1]]) } else { "" };
            [pick(&mut rng, &MAGIC), start, &pattern(&mut rng, &[".", ".", ".", ".", "..", "..", "", "sub", "sub"])]
                .concat()
        };
        let pathspecs = [pathspec(), pathspec()];
        let pathspecs: Vec<&str> = pathspecs.iter().map(String::as_str).take(rng.usize(1..=2)).collect();
        let run = |command: &[&str]| repo.git(&[option]).args(command).args(&pathspecs).cwd(repo.path(directory)).run();
        let gits = run(&["diff-files", "--name-only", "-z", "--"]);
        let ours = run(&["milestone", "diff", "old", "new", "--json", "--"]);
        let context = format!("{option} {pathspecs:?} in {directory:?}: {}{}", gits.stderr, ours.stderr);
        assert_eq!(ours.status.success(), gits.status.success(), "{context}");
        if gits.status.success() {
            let ours: Vec<_> =
                ours.json()["files"].as_array().unwrap().iter().map(|file| text(&file["path"])).collect();
            assert_eq!(ours, gits.stdout.split_terminator('\0').collect::<Vec<_>>(), "{context}");
        }
    }
}

#[test]
fn a_dot_in_the_root_means_every_file_to_every_command() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    let edit = |content: &str| _ = repo.write("a.txt", content).write("dir/c.txt", content);
    let content = || repo.sh("cat a.txt dir/c.txt");
    edit("1");
    repo.save("one");
    edit("2");
    repo.milestone(&["restore", "one", "--", "."]).ok();
    assert_eq!(content(), "11");
    repo.milestone(&["log", "--", "."]).ok().out_has("one");
    edit("3");
    repo.git(&["restore", "."]).ok().err_has("saved 2 changed files");
    repo.rewind(&["--", "."]).ok();
    assert_eq!(content(), "33");
    repo.milestone(&["forget", "--dry-run", "."]).ok().says("dir/c.txt");
}
