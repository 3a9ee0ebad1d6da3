//! The table of mishaps in docs/undo.md.

use super::with_history;

const WORK: &str = "sed -i 1s/.*/staged/ staged.txt; git add staged.txt; sed -i 9s/.*/unstaged/ staged.txt
    echo edited >>edited.txt; mkdir notes; echo untracked >notes/todo; echo KEY=1 >.env; git milestone checkpoint";

fn rows() -> Vec<[&'static str; 3]> {
    let table = include_str!("../../docs/undo.md").split("| Mishap |").nth(1).unwrap().lines().skip(2);
    let cells = |line: &'static str| line.split('|').skip(1).take(3).map(|cell| cell.trim().trim_matches('`'));
    let rows: Vec<_> = table
        .take_while(|line| line.starts_with('|'))
        .map(|line| cells(line).collect::<Vec<_>>().try_into().unwrap())
        .collect();
    assert!(rows.len() >= 25);
    rows
}

fn run_all(later_edit: &str) {
    let mut failures = Vec::new();
    for [mishap, command, way_back] in rows() {
        let repo = with_history();
        repo.sh(WORK);
        let mut expected = repo.state();
        repo.script(command).ok();
        assert_ne!(repo.state(), expected, "{mishap} changed nothing");
        repo.sh(later_edit);
        let edited = repo
            .files()
            .into_iter()
            .filter(|(path, _)| ["dir/c.txt", "later.txt"].iter().any(|name| path.ends_with(name)));
        expected.files.extend(edited);
        let output = repo.script(way_back).run();
        let wrong = expected.differences(&repo.state());
        if !output.status.success() || !wrong.is_empty() {
            failures.push(format!("{mishap}:\n{}{wrong}", output.stderr));
        }
        repo.fsck();
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_way_back_gives_exactly_the_state_before() {
    run_all("true");
}

#[test]
fn each_way_back_keeps_later_edits() {
    run_all("echo later >>dir/c.txt; echo later >later.txt");
}
