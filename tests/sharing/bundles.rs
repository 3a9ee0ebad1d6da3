use super::common::{Team, contents, names, note, save};
use crate::support::Repo;

#[test]
fn a_bundle_restores_in_an_empty_repository_and_stock_git_reads_it() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let one = Team::with(&[format]).member("one");
        save(&one, "private", "secret\n");
        let commit = save(one.write("new.txt", "untracked\n"), "work", "edited\n");
        one.unchanged_by(|| one.milestone(&["export", "../work.bundle", "work"]).ok());

        let [two, stock] = ["two", "stock"].map(|name| one.sandbox.dir(name));
        two.git(&["init", "-q", format]).ok();
        two.milestone(&["import", "../work.bundle"]).ok().err_has("Imported 1 milestone");
        two.milestone(&["restore", "work", "--head"]).ok();
        two.assert_files(&one.state());
        assert_eq!(two.rev("HEAD"), one.rev("HEAD"));
        two.fsck();

        stock.git(&["init", "-q", format]).ok();
        stock.sh("git bundle verify ../work.bundle; git fetch -q ../work.bundle 'refs/*:refs/*'");
        assert_eq!((names(&stock), note(&stock, &commit)), (vec!["work".to_owned()], note(&one, &commit)));
        assert_eq!(stock.git(&["notes", "--ref=milestones", "list"]).lines().len(), 1);
        stock.git(&["cat-file", "--batch-all-objects", "--batch"]).ok().out_lacks("secret");
    }
}

#[test]
fn a_bundle_that_stock_git_made_is_imported_by_name() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    let commit = save(&one, "work", "1\n");
    save(&one, "other", "2\n");
    one.git(&["bundle", "create", "-q", "../all.bundle", "--all"]).ok();
    two.unchanged_by(|| two.milestone(&["import", "../all.bundle", "work"]).ok());
    assert_eq!((names(&two), note(&two, &commit)), (vec!["work".to_owned()], note(&one, &commit)));
    assert!(two.log().is_empty());
}

#[test]
fn a_base_or_a_shallow_clone_leaves_out_history_and_the_bundle_says_so() {
    let team = Team::new();
    let author = team.member("author");
    author.write("b.txt", "second\n").commit("Second");
    author.git(&["push", "-q"]).ok();
    for (sender, options) in
        [(team.member("full"), &["--base", "origin/main"][..]), (team.member_with("shallow", &["--depth=1"]), &[])]
    {
        let commit = save(&sender, "work", &sender.root.display().to_string());
        sender.milestone(&["export", "../small.bundle"]).args(options).ok();
        let empty = sender.sandbox.init("empty");
        empty.milestone(&["import", "../small.bundle"]).fails().err_has(&author.rev("HEAD")[..7]);
        author.milestone(&["import", "../small.bundle"]).ok();
        assert!(note(&author, &commit).contains("version"));
        author.fsck();
    }
}

#[test]
fn a_truncated_or_damaged_bundle_changes_nothing() {
    let one = Repo::new();
    save(&one, "work", "edited\n");
    one.milestone(&["export", "../whole.bundle"]).ok();
    let whole = one.bytes("../whole.bundle");
    let two = one.sandbox.init("two");
    let before = contents(&two);
    let pack = whole.windows(4).position(|bytes| bytes == b"PACK").unwrap();
    let cut = [0, 7, 16, 40, pack - 1, pack, pack + 12, whole.len() / 2, whole.len() - 20, whole.len() - 1];
    let flipped = [pack + 5, pack + 40, whole.len() - 30, whole.len() - 1].map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        bytes
    });
    for bytes in cut.map(|length| whole[..length].to_vec()).into_iter().chain(flipped) {
        two.write("../bad.bundle", bytes)
            .milestone(&["import", "../bad.bundle"])
            .fails()
            .err_has("nothing was changed");
        assert_eq!(contents(&two), before);
        assert_eq!(two.sh("find .git/objects .git/milestones/tmp -type f 2>/dev/null || true"), "");
    }
}

#[test]
fn a_bundle_that_lacks_an_object_changes_nothing() {
    let one = Repo::new();
    let commit = save(&one, "work", "edited\n");
    one.sh(&format!(
        "printf '# v2 git bundle\\n{commit} refs/milestones/work\\n\\n' >../holed.bundle
        git rev-list --objects {commit} | grep -v a.txt | git pack-objects -q --stdout >>../holed.bundle"
    ));
    let two = one.sandbox.init("two");
    two.milestone(&["import", "../holed.bundle"]).fails();
    assert_eq!(contents(&two), "");
}

#[test]
fn what_is_no_bundle_of_milestones_is_named() {
    let repo = Repo::new();
    repo.sh("mkfifo ../pipe; git bundle create -q ../branch.bundle main");
    repo.write("../other.bundle", "# v3 git bundle\n@object-format=sha256\n\n");
    repo.write("../filtered.bundle", "# v3 git bundle\n@filter=blob:none\n\n");
    repo.write("../endless.bundle", format!("# v2 git bundle\n{}", "x".repeat(17 << 20)));
    for (file, cause) in [
        ("missing", "No such file"),
        ("a.txt", "not a git bundle"),
        ("dir", "not a regular file"),
        ("../pipe", "not a regular file"),
        ("../branch.bundle", "holds no milestones"),
        ("../other.bundle", "sha256"),
        ("../filtered.bundle", "filter=blob:none"),
        ("../endless.bundle", "over 16 MiB"),
    ] {
        repo.milestone(&["import", file]).fails().err_has(cause);
    }
}

#[test]
fn export_overwrites_only_a_bundle_and_only_with_a_whole_one() {
    let repo = Repo::new();
    save(&repo, "work", "edited\n");
    repo.unchanged_by(|| {
        repo.milestone(&["export", "b.txt"]).fails().err_has("--force");
        repo.milestone(&["export", "dir", "--force"]).fails();
        repo.milestone(&["export", "no/such.bundle"]).fails();
        repo.milestone(&["export", "x.bundle", "--base", "nonsense"]).fails();
    });
    repo.milestone(&["export", "x.bundle"]).cwd("dir").ok();
    repo.sh("head -c 100000 /dev/urandom >large; git milestone save large");
    repo.unchanged_by(|| repo.milestone(&["export", "dir/x.bundle"]).full_disk(20_000).fails());
    repo.milestone(&["export", "dir/x.bundle"]).ok().err_has("2 milestones");
}

#[test]
fn a_sessions_record_goes_along_only_when_asked_for() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    let record = r#"{"user_task": "a private task", "messages": [{"content": "a private prompt"}]}"#;
    one.git(&["session-worktree", "state", "save", "login"]).stdin(record).ok();
    one.write("a.txt", "edited\n").milestone(&["save", "work", "--session", "login"]).ok();
    one.sh("git milestone export ../plain.bundle; git milestone push");
    one.milestone(&["export", "../full.bundle", "--with-sessions"]).ok().err_has("record of session login");
    let stock = one.sandbox.init("stock");
    stock.git(&["bundle", "unbundle", "../plain.bundle"]).ok();

    assert_eq!(two.milestone(&["import", "../full.bundle"]).json()["milestones"][0]["session"], "login");
    for repo in [&one, &two, &stock, &team.server] {
        repo.git(&["cat-file", "--batch-all-objects", "--batch"]).ok().out_has("edited").out_lacks("private");
    }
    two.milestone(&["export", "../again.bundle", "--with-sessions"]).ok();
    stock.git(&["fetch", "-q", "../again.bundle", "refs/*:refs/*"]).ok();
    stock.git(&["notes", "--ref=milestones-sessions", "show", "milestones/work"]).ok().out_has("a private prompt");
}

#[test]
fn restoring_an_imported_milestone_brings_its_session_here() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    let record = r#"{"working_dir": "/elsewhere", "messages": ["the first prompt"]}"#;
    one.git(&["session-worktree", "state", "save", "login"]).stdin(record).ok();
    one.write("a.txt", "edited\n").sh("git milestone save work; git milestone export ../full.bundle --with-sessions");
    two.sh("git milestone import ../full.bundle; git milestone checkpoint; git milestone prune");
    two.git(&["session-worktree", "state", "show", "login"]).fails();

    // There were no messages to go back to.
    two.milestone(&["restore", "work"]).ok().err_has("messages").err_lacks("--conversation-only");
    two.git(&["session-worktree", "state", "show", "login"]).ok().out_has("the first prompt");
    assert_eq!(two.git(&["session-worktree", "path", "login"]).text(), two.root.to_string_lossy());
    assert_eq!(two.read("a.txt"), "edited\n");
}
