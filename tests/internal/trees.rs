//! No tree is written that git would reject.

use crate::git::{Git, Item, Location, Mode, Oid, Repo, Tree};

#[test]
fn whatever_the_entries_a_tree_is_refused_or_git_accepts_it() {
    let directory = tempfile::tempdir().unwrap();
    Git::plumbing(directory.path()).args(["init", "--quiet", "--template="]).run().unwrap();
    let repo = Repo::open(Location::at(directory.path()).unwrap()).unwrap();
    let blob = repo.write_blob("x").unwrap();
    let tree = repo.write_tree(&Tree::from([("x".into(), Item::file(blob))])).unwrap().unwrap();
    let other_hash = Oid::parse("1".repeat(if blob.as_bytes().len() == 20 { 64 } else { 40 })).unwrap();
    let link = |oid| Item { mode: Mode::Gitlink, oid };
    let symlink = Item { mode: Mode::Symlink, oid: blob };
    let (good_names, good_items) =
        (["a", "a.b", "a-", "a0", "a.b.c", "b"], [Item::file(blob), Item::tree(tree), symlink]);
    let bad_names = ["", ".", "..", ".git", "a/b", "a\0b"];
    let bad_items = [link(other_hash), link(repo.null_oid()), Item::file(other_hash)];

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut entries: Vec<(&str, Item)> = (0..random.usize(1..5))
            .map(|_| (random.choice(good_names).unwrap(), random.choice(good_items).unwrap()))
            .collect();
        let has_duplicate =
            entries.iter().any(|(name, _)| entries.iter().filter(|(other, _)| other == name).count() > 1);
        let flaw = match random.u8(..8) {
            0 => Some((random.choice(bad_names).unwrap(), good_items[0])),
            1 => Some(("c", random.choice(bad_items).unwrap())),
            2 => Some((".gitmodules", symlink)),
            _ => None,
        };
        entries.extend(flaw);
        let written =
            repo.write_tree_unless(entries.iter().map(|(name, item)| (name.as_bytes(), *item)).collect(), &[]);
        assert_eq!(written.is_err(), has_duplicate || flaw.is_some(), "{entries:?}");
    }
    repo.flush().unwrap();
    repo.git(["fsck", "--strict", "--no-dangling"]).run().unwrap();
}
