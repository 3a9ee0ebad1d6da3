//! No tree is written that git would reject.

use git_milestone::repo::{self, Item, Location, Mode, Oid};

use crate::support::Repo;

#[test]
fn whatever_the_entries_a_tree_is_refused_or_git_accepts_it() {
    let sandboxed = Repo::new();
    let repo = repo::Repo::open(Location::discover(&sandboxed.root).unwrap()).unwrap();
    let (blob, tree) = (repo.write_blob("x").unwrap(), Oid::parse(sandboxed.rev("HEAD^{tree}")).unwrap());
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
    sandboxed.git(&["fsck", "--strict", "--no-dangling"]).ok();
}

#[test]
fn untracked_names_that_git_fsck_rejects_are_named_and_left_alone() {
    let repo = Repo::new();
    repo.write("x/.gitmodules/file", "x").write("y/.gitattributes/file", "y").write("back\\slash", "fine");
    repo.sh(r"ln -s a.txt 'z\.gitmodules'");
    let saved = repo.milestone(&["save", "odd"]).ok();
    saved.says("x/.gitmodules").says("y/.gitattributes").says("z\\");
    repo.fsck();
    repo.remove("back\\slash").milestone(&["restore", "odd"]).ok();
    assert_eq!(repo.sh(r"cat x/.gitmodules/file y/.gitattributes/file 'back\slash'"), "xyfine");
}
