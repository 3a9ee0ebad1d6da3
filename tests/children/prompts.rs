//! What an agent does in and to children is taken back.

use fastrand::Rng;
use serde_json::json;

use super::family::{assert_picture, picture, with_work};
use crate::agents::agent::Agent;

const MISCHIEF: &[&str] = &[
    "echo bad >>$child/a.txt; rm -f $child/new.txt; echo bad >$child/made.txt",
    "git -C $child add -A; git -C $child commit -q --allow-empty -m Bad",
    "git -C $child reset -q --hard; git -C $child clean -qfd",
    "git -C $child branch -D topic; git -C $child stash clear",
    "git -C $child checkout -qf topic",
    "rm -rf $child",
    "rm -rf $child; git clone -q ../deep $child",
    "rm -rf $child; echo bad >$child",
    "rm -rf nested; ln -s ../deep nested",
    "rm -rf nested/.git",
    "git mv lib renamed",
    "git submodule -q deinit -f lib; git submodule -q update --init --recursive",
    "mv nested moved",
    "git clone -q ../deep fresh; echo bad >fresh/made.txt",
    "mkdir -p plain; echo made >plain/file; git init -q plain",
    "git clean -qffdx",
    "git submodule -q update --init --force --recursive",
    "git submodule -q deinit -f lib",
    "git rm -qf lib; git commit -qm 'No lib'",
    "git submodule -q add ../deep added; git commit -qm Added",
];
const CHILDREN: [&str; 4] = ["lib", "lib/deep", "nested", "vendor/tool"];

fn takes_back(scripts: impl IntoIterator<Item = String>) {
    let repo = with_work();
    let (agent, before) = (Agent::new(&repo, "one"), picture(&repo));
    let scripts: Vec<String> = scripts.into_iter().collect();
    for script in &scripts {
        // Git would go on in the repository around a missing one.
        agent
            .turn("Go", &format!("export GIT_CEILING_DIRECTORIES=$PWD:$PWD/lib:$PWD/vendor; cd .; ({script}) || true"));
    }
    let after = picture(&repo);
    let output = repo.rewind(&["--prompts", &scripts.len().to_string(), "--files-only"]).ok();
    assert_picture(&repo, &before, &format!("{scripts:#?}\n{output}"));
    if after != before {
        let output = repo.rewind(&["--redo"]).ok();
        assert_picture(&repo, &after, &format!("redo of {scripts:#?}\n{output}"));
    }
}

fn each_in(child: &str) {
    let is_about = |script: &&&str| script.contains("$child") || child == "lib";
    MISCHIEF.iter().filter(is_about).for_each(|script| takes_back([script.replace("$child", child)]));
}

#[test]
fn in_a_submodule_and_around() {
    each_in("lib");
}

#[test]
fn in_a_submodules_submodule() {
    each_in("lib/deep");
}

#[test]
fn in_a_nested_repository() {
    each_in("nested");
}

#[test]
fn in_an_ignored_repository() {
    each_in("vendor/tool");
}

#[test]
fn random_prompts_one_after_another() {
    let rounds = std::env::var("GIT_MILESTONE_TEST_STEPS").map_or(4, |steps| steps.parse().unwrap());
    for mut random in (0..rounds).map(Rng::with_seed) {
        takes_back(
            (0..4).map(|_| MISCHIEF[random.usize(..MISCHIEF.len())].replace("$child", CHILDREN[random.usize(..4)])),
        );
    }
}

#[test]
fn the_users_work_in_a_child_stays() {
    let repo = with_work();
    let agent = Agent::new(&repo, "one");
    agent.turn("First", "sed -i 1s/a/agent/ lib/deep/a.txt");
    repo.sh("echo mine >>lib/deep/a.txt; echo mine >nested/new.txt");
    agent.turn("Second", "echo agent >nested/b.txt");
    assert_eq!(repo.rewind(&["--prompts", "--list"]).json()[1]["insertions"], 1);
    repo.rewind(&["--prompts", "2", "--files-only"]).ok();
    assert_eq!(repo.sh("sed -n '1p;$p' lib/deep/a.txt; cat nested/new.txt nested/b.txt"), "a\nmine\nmine\nb");

    agent.turn("Third", "echo agent >lib/b.txt; echo agent >b.txt");
    repo.write("lib/b.txt", "mine\n").rewind(&["--prompts", "1"]).fails().says("in lib: later changes overlap");
    assert_eq!(repo.read("b.txt"), "agent\n");
}

#[test]
fn a_repository_that_the_agent_made_is_moved_aside_for_good() {
    let repo = with_work();
    Agent::new(&repo, "one")
        .turn("Clone it", "git clone -q ../deep fresh; git -C fresh commit -q --allow-empty -m Work");
    repo.rewind(&["--undo"]).ok().says("fresh/  a repository, moved to .git/milestones-aside/");
    repo.sh("git milestone prune --held; git milestone purge --yes");
    assert_eq!(repo.sh("test ! -e fresh; git -C .git/milestones-aside/* log -1 --format=%s"), "Work");
}

#[test]
fn a_childs_ignored_and_large_files_come_back() {
    let repo = with_work();
    repo.sandbox.settings("checkpoint.max_file_size = 1000");
    repo.sh(
        "echo '*.env' >lib/.gitignore; mkdir lib/notes.env; for i in $(seq 30); do echo mine >lib/notes.env/$i; done",
    );
    repo.sh("echo key >lib/.env; echo key >lib/deep/.env; seq 1000 >lib/deep/large; seq 1000 >nested/large");
    let (agent, before) = (Agent::new(&repo, "one"), picture(&repo));
    agent.prompt("Go").shell("echo bad >lib/.env; rm lib/deep/large; rm -rf nested");
    agent
        .call("Write", json!({"file_path": repo.path("lib/notes.env/3")}), || _ = repo.write("lib/notes.env/3", "bad"));
    let output = repo.rewind(&["--prompts", "1", "--files-only"]).ok();
    assert_picture(&repo, &before, &output.both());
}

#[test]
fn a_repository_around_tracked_files_is_named() {
    let repo = crate::support::Repo::new();
    let agent = Agent::new(&repo, "one");
    agent.turn("Make it", "git init -q dir; echo bad >dir/c.txt");
    repo.rewind(&["--prompts", "1", "--files-only"]).ok().says("dir/.git (it is new, and no checkpoint holds it)");
    assert_eq!(repo.read("dir/c.txt"), "c\n");
    agent.turn("Delete it", "rm -rf dir");
    repo.rewind(&["--prompts", "1", "--files-only"]).ok().says("dir/.git (it is gone, and was not saved)");
}

#[test]
fn what_cannot_be_taken_back_is_named() {
    for (setup, script, later, named) in [
        ("mkdir plain; echo mine >plain/f", "git init -q plain; echo bad >plain/f", "", "plain (its files changed"),
        ("git -C nested config milestone.guard false", "echo bad >nested/a.txt", "", "nested (no checkpoint holds"),
        (
            "git -C nested tag v1",
            "git -C nested push -q origin v1",
            "",
            "git -C nested push -q origin v1 (the agent ran",
        ),
        ("", "git submodule -q deinit -f lib", "git submodule -q update --init", "lib (the agent removed it"),
    ] {
        let repo = with_work();
        repo.sh(setup);
        Agent::new(&repo, "one").turn("Go", script);
        repo.sh(later);
        let output = repo.rewind(&["--prompts", "1", "--files-only"]).ok().says(named);
        if let Some(start) = output.stderr.find("git milestone restore") {
            repo.sh(output.stderr[start..].lines().next().unwrap());
            assert_eq!(repo.sh("cat lib/new.txt; grep -r bad plain || true"), "new lib");
        }
    }
}

#[test]
fn a_repository_two_levels_into_an_ignored_directory_comes_back() {
    let repo = with_work();
    repo.sh("mkdir vendor/org; mv vendor/tool vendor/org");
    let before = picture(&repo);
    Agent::new(&repo, "one").turn("Go", "rm -rf vendor/org");
    repo.milestone(&["show", repo.rewind(&["--prompts", "--list"]).json()[0]["id"].as_str().unwrap()])
        .ok()
        .says("vendor/org/tool");
    let output = repo.rewind(&["--prompts", "1", "--files-only"]).ok();
    assert_picture(&repo, &before, &output.both());
}

#[test]
fn a_prompt_in_another_repository_counts_in_the_first() {
    let repo = with_work();
    let agent = Agent::new(&repo, "one");
    agent.turn("First", "echo first >b.txt");
    agent.change_directory("../deep");
    agent.turn("Second", "echo second >../deep/b.txt");
    repo.rewind(&["--prompts", "1", "--files-only"]).ok();
    assert_eq!(repo.sh("cat b.txt ../deep/b.txt"), "first\nb");
}
