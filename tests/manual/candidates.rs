//! What the executables offer for a line, whichever shell asks.

use super::{HOSTILE, furnished};
use crate::support::{Repo, Sandbox, files_under};

/// The candidates that fit the last word, or else what the shell is told to list.
fn offered(repo: &Repo, line: &str) -> String {
    let owner = ["rewind", "session-worktree"].into_iter().find(|name| line.contains(name)).unwrap_or("milestone");
    let output = repo.command(format!("git-{owner}")).args(&["--complete-line", "fish", line]).ok();
    assert_eq!(output.stderr, "", "{line}");
    let (source, candidates) = output.stdout.split_once('\n').unwrap_or(("words", ""));
    let values = candidates.lines().map(|line| line.split('\t').next().unwrap());
    let fitting: Vec<_> = values.filter(|value| value.starts_with(line.rsplit(' ').next().unwrap())).collect();
    if source == "words" { fitting.join(", ") } else { format!("<{source}>") }
}

#[test]
fn each_argument_gets_its_own_kind_of_value() {
    let repo = furnished();
    let checkpoint = &repo.checkpoint()[..7];
    let names = format!("before-the-refactor, {HOSTILE}");
    let before = files_under(&repo.path(".git"));
    for (line, expected) in [
        ("git milestone re", "restore, rename"),
        ("git-milestone --no-pager watch s", "start, stop, status, service"),
        ("git milestone agent", ""),
        ("git milestone help sa", "save"),
        ("git milestone restore --dry-run --d", ""),
        ("git milestone restore --c", "--conflict, --conversation-only, --color="),
        ("git milestone restore --conflict ", "markers, keep, overwrite"),
        ("git milestone list --color=n", "--color=never"),
        ("git milestone hooks --agent c", "claude, codex, cursor"),
        ("git milestone hooks --agent claude un", "uninstall"),
        ("git milestone show ", &format!("{names}, {checkpoint}")),
        (&format!("git milestone diff before {}", &checkpoint[..6]), checkpoint),
        ("git milestone delete one two ", &names),
        ("git milestone rename ", &names),
        ("git milestone rename old b", ""),
        ("git milestone save b", ""),
        ("git milestone save -fm ", ""),
        ("git milestone save -m --session f", ""),
        ("git milestone log -n5 --session ", "fix-login, put-away"),
        ("git milestone fetch ", "upstream"),
        ("git milestone push upstream ", &names),
        ("git milestone export ", "<files>"),
        ("git milestone export --base v", "v1"),
        ("git milestone init ", "<directories>"),
        ("git milestone restore 1h -- ", "a.txt, b.txt, dir/"),
        ("git milestone log -- a.txt dir/", "dir/c.txt, dir/lost file.txt"),
        ("git -C dir rewind -- ../b", "../b.txt"),
        ("git rewind --to=befo", "--to=before-the-refactor"),
        ("git rewind --prompts --fi", "--files-only"),
        ("git session-worktree remove ", "fix-login"),
        ("git session-worktree resume p", "put-away"),
        ("git session-worktree add f", ""),
        ("git session-worktree merge --into ", "main, session/fix-login"),
        ("git session-worktree state show --at ", &names),
        ("git session-worktree run fix-login -- ", "<programs>"),
        ("git session-worktree run fix-login -- make ", "<files>"),
        ("PAGER=cat command /usr/bin/git -c a.b=c --no-pager milestone show befo", "before-the-refactor"),
        ("g milestone show befo", "before-the-refactor"),
        ("git timeline --g", "--guard"),
        ("git status --s", ""),
    ] {
        let mut found: Vec<_> = offered(&repo, line).split(", ").map(String::from).collect();
        let mut expected: Vec<_> = expected.split(", ").collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{line}");
    }
    assert_eq!(files_under(&repo.path(".git")), before);
    let outside = repo.sandbox.dir("");
    assert_eq!(offered(&outside, "git -C repo milestone show befo"), "before-the-refactor");
    assert_eq!(offered(&outside, "git --git-dir=repo/.git milestone show befo"), "before-the-refactor");
}

#[test]
fn outside_a_repository_and_on_any_line_it_is_quiet() {
    let outside = Sandbox::new().dir("");
    assert_eq!(offered(&outside, "git milestone sa"), "save");
    for line in ["git milestone show ", "git rewind -- ", "git session-worktree path ", "git -C nowhere rewind --to "] {
        assert_eq!(offered(&outside, line), "");
    }
    for line in ["", " ", "git", "git -C", "git milestone \\", "git milestone # ", "git milestone -é ü", "'", "--=\n"]
    {
        assert_eq!(offered(&outside, line), "");
    }
}

#[test]
fn nothing_that_acts_on_a_terminal_is_offered() {
    let repo = Repo::new();
    repo.write("dir/two\nlines", "").write("dir/\x1b[31m", "");
    repo.milestone(&["save", "red", "-m", "\x1b[31m\tred"]).ok();
    assert_eq!(offered(&repo, "git rewind -- dir/"), "dir/c.txt");
    let answer = repo.command("git-rewind").args(&["--complete-line", "fish", "git rewind --to r"]).text();
    assert!(answer.contains("31m") && !answer.contains('\x1b') && answer.matches('\t').count() == 1, "{answer:?}");
}
