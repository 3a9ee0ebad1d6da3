//! `share/config.toml` has every setting.

use crate::support::Repo;

/// With the two settings whose default depends on something else.
fn example() -> String {
    include_str!("../../share/config.toml").replace("\n#keep_days", "\nkeep_days").replace("\n#min_free", "\nmin_free")
}

#[test]
fn it_has_every_key() {
    let repo = Repo::new();
    repo.sandbox.settings("zzz = 1");
    let complaint = repo.milestone(&["list"]).fails().stderr;
    let mut known: Vec<_> = complaint.split_once("the settings are ").unwrap().1.trim().split(", ").collect();

    let table: toml::Table = toml::from_str(&example()).unwrap();
    let sections = table.iter().filter_map(|(section, keys)| Some((section, keys.as_table()?)));
    let mut shown: Vec<_> =
        sections.flat_map(|(section, keys)| keys.keys().map(move |key| format!("{section}.{key}"))).collect();
    known.sort();
    shown.sort();
    assert_eq!(shown, known);
}
