//! `list` foresees conflicts. What `merge` then does is the oracle.

use fastrand::Rng;
use serde_json::Value;

use crate::support::Repo;

const EDITS: [&str; 8] = [
    "sed -i \"1s/.*/$me/\" a.txt",
    "sed -i \"20s/.*/$me/\" a.txt",
    "sed -i 10s/.*/same/ a.txt",
    "rm -f b.txt",
    "echo $me >b.txt",
    "rm -rf new; echo $me >new",
    "rm -rf new; mkdir new; echo $me >new/$me",
    "echo $me >$me.txt",
];

fn conflicts(repo: &Repo, id: &str) -> Value {
    let all = repo.sessions(&["list"]).json();
    all.as_array().unwrap().iter().find(|session| session["id"] == id).unwrap()["conflicts"].clone()
}

#[test]
fn over_random_edits() {
    let mut foreseen = [0, 0];
    for mut random in (0..16).map(Rng::with_seed) {
        let repo = Repo::new();
        repo.sh("seq 30 >a.txt; git commit -qam Lines");
        for (place, me) in [(repo.add(&["one"]), "one"), (repo.add(&["two"]), "two"), (repo.clone(), "main")] {
            for _ in 0..if me == "main" { 1 } else { 2 } {
                place.sh(&format!("me={me}; {}", EDITS[random.usize(..EDITS.len())]));
            }
            if me == "main" || random.bool() {
                place.commit("Work");
            }
        }
        let [one, two] = ["one", "two"].map(|id| conflicts(&repo, id));
        let any = |list: &Value| !list.as_array().unwrap().is_empty();
        let fails = |arguments: &[&str]| {
            repo.sessions(&["merge", "--commit"]).args(arguments).run().stderr.contains("conflicts with")
        };
        assert_eq!(
            [any(&one["base"]), any(&two["base"])],
            [fails(&["one", "-n"]), fails(&["two", "-n"])],
            "{one} {two}"
        );
        foreseen[0] += usize::from(any(&one["base"]));
        if !any(&one["base"]) && !any(&two["base"]) {
            assert!(!fails(&["one"]));
            assert_eq!([any(&one["sessions"]), any(&two["sessions"])], [fails(&["two"]); 2], "{one} {two}");
            foreseen[1] += usize::from(any(&one["sessions"]));
        }
    }
    assert!(foreseen.iter().all(|count| *count > 0), "{foreseen:?}");
}

#[test]
fn the_table_names_them_and_a_squash_is_none() {
    let repo = Repo::new();
    let [one, two] = ["one", "two"].map(|id| repo.add(&[id]));
    repo.sessions(&["list"]).ok().out_lacks("CONFLICTS");
    one.write("a.txt", "one\n").commit("One");
    two.write("a.txt", "two\n");
    repo.sessions(&["list"]).ok().out_has("CONFLICTS");
    assert_eq!(
        conflicts(&repo, "two")["sessions"],
        serde_json::json!([{"id": "one", "name": "one", "files": ["a.txt"]}])
    );
    repo.sessions(&["merge", "one", "--squash"]).ok();
    one.write("a.txt", "one again\n");
    assert_eq!(
        [&conflicts(&repo, "one")["base"], &conflicts(&repo, "two")["base"]].map(Value::to_string),
        ["[]", r#"["a.txt"]"#]
    );
}

#[test]
fn a_deletion_has_not_landed_because_the_file_was_renamed() {
    let repo = Repo::new();
    repo.add(&["one"]).remove("a.txt").commit("Delete");
    repo.sh("git mv a.txt z.txt; git commit -qm Rename");
    assert_eq!(repo.session("one")["merged"], false);
    repo.sessions(&["merge", "one"]).fails().says("conflicts with main");
}
