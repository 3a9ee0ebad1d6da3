use super::common::{Team, contents, has_object, names, note, save};
use crate::support::{Repo, git_at_least, has_tool, text};

fn travels(team: &Team, sender: &Repo, receiver: &Repo) {
    sender.write("new.txt", "untracked\n").remove("b.txt");
    let commit = save(sender, "Half done", "edited\n");
    sender.unchanged_by(|| sender.milestone(&["push"]).ok().err_has("Pushed 1 milestone to origin"));
    receiver.unchanged_by(|| receiver.milestone(&["fetch"]).ok().err_has("half-done"));
    assert_eq!(note(receiver, &commit), note(sender, &commit));
    let (sent, got) = (sender.milestone(&["list"]).json(), receiver.milestone(&["list"]).json());
    for field in ["id", "oid", "name", "message", "timestamp", "files_changed", "insertions", "deletions"] {
        assert_eq!(got[0][field], sent[0][field], "{field}");
    }
    receiver.milestone(&["restore", "half-done"]).ok();
    receiver.assert_files(&sender.state());
    assert!(!receiver.git_dir().join("FETCH_HEAD").exists());
    team.server.fsck();
    receiver.fsck();
}

#[test]
fn a_milestone_travels_with_its_note() {
    let mut layouts = vec![vec![], vec!["--object-format=sha256"]];
    layouts.extend(git_at_least(2, 45).then(|| vec!["--ref-format=reftable"]));
    for options in layouts {
        let team = Team::with(&options);
        let clone_options: Vec<_> = options.iter().copied().filter(|option| option.contains("ref-format")).collect();
        travels(&team, &team.member_with("one", &clone_options), &team.member_with("two", &clone_options));
    }
}

#[test]
fn shallow_and_partial_clones_share_too() {
    for option in ["--depth=1", "--filter=blob:none"] {
        let team = Team::new();
        team.server.git(&["config", "uploadpack.allowFilter", "true"]).ok();
        let author = team.member("author");
        author.write("a.txt", "second\n").commit("Second");
        author.git(&["push", "-q"]).ok();
        travels(&team, &team.member_with("one", &[option]), &team.member_with("two", &[option]));
    }
}

#[test]
fn a_second_push_or_fetch_changes_nothing() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    save(&one, "work", "1\n");
    one.milestone(&["push"]).ok();
    two.milestone(&["fetch"]).ok();
    two.milestone(&["rename", "work", "theirs"]).ok();
    let before = (contents(&team.server), contents(&two));
    assert_eq!(one.milestone(&["push"]).json()["milestones"][0]["status"], "unchanged");
    assert_eq!(two.milestone(&["push"]).json()["milestones"][0]["name"], "work");
    assert_eq!(two.milestone(&["fetch"]).json()["milestones"][0]["name"], "theirs");
    assert_eq!((contents(&team.server), contents(&two)), before);
}

#[test]
fn only_the_named_milestones_and_their_notes_leave() {
    let team = Team::new();
    let one = team.member("one");
    one.write(".git/info/exclude", ".env\n").write(".env", "ignored secret\n").write("draft", "checkpoint secret\n");
    one.checkpoint();
    one.remove("draft").git(&["switch", "-qc", "secret-branch"]).ok();
    save(&one, "private", "milestone secret\n");
    one.sh("git switch -q main; git tag -a -m secret v1; git config push.followTags true");
    save(&one, "public", "fine\n");
    one.milestone(&["push", "public"]).ok();
    assert_eq!(names(&team.server), ["public"]);
    team.server.git(&["cat-file", "--batch-all-objects", "--batch"]).ok().out_has("fine").out_lacks("secret");
}

#[test]
fn people_who_push_at_once_lose_no_milestone_and_no_note() {
    for is_atomic in ["true", "false"] {
        let team = Team::new();
        team.server.git(&["config", "receive.advertiseAtomic", is_atomic]).ok();
        let members = ["one", "two", "three", "four"].map(|name| team.member(name));
        let mut saved = Vec::new();
        for (number, member) in members.iter().enumerate() {
            for name in ["wip".to_owned(), format!("own-{number}")] {
                let commit = save(member, &name, &format!("{number} {name}\n"));
                saved.push((note(member, &commit), commit));
            }
        }
        let pushes: Vec<_> = members.iter().map(|member| member.milestone(&["push"]).spawn()).collect();
        pushes.into_iter().for_each(|push| drop(push.wait().exited(0).err_has("Pushed 2 milestones")));
        members[0].milestone(&["fetch"]).ok();
        for repo in [&team.server, &members[0]] {
            assert_eq!(names(repo).len(), saved.len());
            saved.iter().for_each(|(expected, commit)| assert_eq!(&note(repo, commit), expected));
        }
    }
}

#[test]
fn a_push_that_is_overtaken_builds_on_the_winner() {
    let team = Team::new();
    let (slow, quick) = (team.member("slow"), team.member("quick"));
    let commits = [save(&slow, "wip", "slow\n"), save(&quick, "wip", "quick\n")];
    slow.write_script(".git/hooks/pre-push", "rm \"$0\"; cd ../quick && env -u GIT_DIR git milestone push");
    slow.milestone(&["push"]).ok().err_has("names another milestone");
    assert_eq!(team.server.rev("milestones/wip"), commits[1]);
    assert_eq!(team.server.rev(&format!("milestones/wip-{}", &commits[0][..7])), commits[0]);
    commits.iter().for_each(|commit| assert!(note(&team.server, commit).contains("version = 1")));
}

#[test]
fn a_name_is_replaced_only_by_a_forced_push() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    let theirs = save(&one, "wip", "theirs\n");
    one.milestone(&["push"]).ok();
    let ours = save(&two, "wip", "ours\n");
    let fetched = two.milestone(&["fetch", "origin", "wip"]).json();
    assert_eq!(two.rev("milestones/wip"), ours);
    assert_eq!(two.rev(&format!("milestones/{}", text(&fetched["milestones"][0]["name"]))), theirs);
    two.milestone(&["push", "--force"]).fails();
    two.milestone(&["push", "--force", "wip"]).ok().err_has("in place of");
    assert_eq!(team.server.rev("milestones/wip"), ours);
}

#[test]
fn a_descendant_does_not_take_over_a_name() {
    let team = Team::new();
    let one = team.member("one");
    let first = save(&one, "wip", "1\n");
    one.milestone(&["push"]).ok();
    one.git(&["reset", "-q", "--hard", &first]).ok();
    one.write("a.txt", "2\n").milestone(&["save", "--force", "wip"]).ok();
    one.milestone(&["push"]).ok();
    assert_eq!((team.server.rev("milestones/wip"), names(&team.server).len()), (first, 2));
}

#[test]
fn the_remotes_own_refspecs_move_none_of_our_refs() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    save(&two, "wip", "theirs\n");
    two.milestone(&["push"]).ok();
    one.sh("git config --add remote.origin.fetch '+refs/notes/*:refs/notes/*'
        git config --add remote.origin.fetch '+refs/milestones/*:refs/milestones/*'
        git config remote.origin.mirror true; git config fetch.prune true");
    let (ours, private) = (save(&one, "wip", "ours\n"), save(&one, "private", "2\n"));
    let before = one.git(&["for-each-ref"]).text();
    one.milestone(&["push", "wip"]).ok();
    assert_eq!(one.git(&["for-each-ref"]).text(), before);
    one.milestone(&["fetch"]).ok();
    assert_eq!((one.rev("milestones/wip"), names(&one).len()), (ours, 3));
    assert!(note(&one, &private).contains("version"));
}

#[test]
fn a_push_url_a_path_and_the_branchs_remote_are_honoured() {
    let team = Team::new();
    let one = team.member("one");
    let commit = save(&one, "work", "1\n");
    one.milestone(&["push"]).ok();
    one.sh("for name in url path fork; do git init -q --bare ../$name; done
        git config remote.origin.pushurl ../url; git milestone push
        (cd dir && git milestone push ../../path work)
        git remote add fork ../fork; git config branch.main.pushRemote fork; git milestone push");
    for name in ["url", "path", "fork"] {
        assert_eq!(note(&one.sandbox.dir(name), "milestones/work"), note(&one, &commit));
    }
}

#[test]
fn hooks_on_either_side_can_refuse_a_push() {
    let team = Team::new();
    let one = team.member("one");
    save(&one, "work", "1\n");
    one.write_script(".git/hooks/pre-push", "echo found a password; exit 1");
    one.milestone(&["push"]).fails().err_has("found a password");
    team.server.write_script("hooks/update", r"case $1 in refs/milestones/*) printf 'no \033]0;x\007\n'; exit 1; esac");
    one.milestone(&["push", "--no-verify"]).fails().err_has("declined").err_lacks("\x1b");
    assert_eq!(team.server.git(&["for-each-ref", "refs/milestones", "refs/notes"]).text(), "");
}

#[test]
fn large_files_in_lfs_go_along() {
    if !has_tool("git-lfs") {
        return;
    }
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    for member in [&one, &two] {
        member.sh("git lfs install --local; git remote set-url origin \"file://$(cd ../server; pwd)\"");
    }
    one.sh("git lfs track '*.bin'; echo payload >big.bin; git milestone save big; git milestone push");
    two.sh("git milestone fetch; git milestone restore big");
    assert_eq!(two.read("big.bin"), "payload\n");
}

#[test]
fn lost_notes_are_made_good_by_the_next_push_and_fetch() {
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    let commit = save(&one, "work", "1\n");
    let expected = note(&one, &commit);
    one.sh("git push -q origin refs/milestones/work; git update-ref -d refs/notes/milestones");
    two.milestone(&["fetch"]).ok();
    assert_eq!(two.milestone(&["show", "work"]).json()["files_changed"], 1);
    one.milestone(&["push"]).ok();
    two.milestone(&["fetch"]).ok();
    assert_eq!(note(&two, &commit), expected);
}

#[test]
fn mistakes_name_their_cause() {
    Repo::new().milestone(&["fetch"]).fails().err_has("no remote");
    let team = Team::new();
    let (one, two) = (team.member("one"), team.member("two"));
    one.milestone(&["push"]).fails().err_has("no milestones");
    let commit = save(&one, "refactor", "1\n");
    one.milestone(&["push", "orign"]).fails().err_has("did you mean the remote \"origin\"");
    one.milestone(&["push", "origin", "refactr"]).fails().err_has("did you mean \"refactor\"");
    one.milestone(&["push", "../nowhere"]).fails().err_has("nowhere");
    one.milestone(&["push", "--", "--upload-pack=touch${IFS}../ran;:"]).fails();
    assert!(!one.exists("../ran"));
    one.milestone(&["push"]).ok();
    two.milestone(&["fetch", "refactor", "refactr"]).fails().err_has("did you mean \"refactor\"");
    assert!(!has_object(&two, &commit));
}
