//! `share/config.toml` shows the defaults.

use crate::base::settings::{self, Settings};

#[test]
fn every_value_in_the_example_is_the_default() {
    let (root, example) = (tempfile::tempdir().unwrap(), include_str!("../../share/config.toml"));
    let example = example.replace("\n#keep_days", "\nkeep_days").replace("\n#min_free", "\nmin_free");
    std::fs::write(root.path().join(settings::REPOSITORY_FILE), example).unwrap();
    let mut expected = Settings::default();
    expected.retention.keep_days = Some(expected.retention.days());
    expected.retention.min_free_space = Some(1 << 30);
    // It sets every key, so the settings of whoever runs the tests do not show through.
    assert_eq!(settings::load(Some(root.path()), |_| true).settings, expected);
}
