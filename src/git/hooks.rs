//! Hooks that are set in the config, as `hook.<name>.event` and `hook.<name>.command`.

use std::collections::BTreeSet;

use super::Repo;
use super::config::Config;
use crate::base::BytePath;

/// The name of every hook that is set for some event.
pub fn names(config: &Config) -> BTreeSet<&[u8]> {
    config.named_in("hook").filter(|(_, field, _)| *field == b"event").map(|(name, ..)| name).collect()
}

impl Repo {
    /// The shell commands that are set for an event, in the order of the config.
    pub fn configured_hooks(&self, event: &str) -> Vec<BytePath> {
        let mut names: Vec<&[u8]> = Vec::new();
        for (name, _, entry) in self.config.named_in("hook").filter(|(_, field, _)| *field == b"event") {
            let value = entry.value.as_deref().unwrap_or_default();
            // An empty value takes back the events before it.
            if value.is_empty() || value == event.as_bytes() {
                names.retain(|known| *known != name);
                names.extend((!value.is_empty()).then_some(name));
            }
        }
        let last = |name: &[u8], field: &[u8]| {
            self.config.named_in("hook").filter(|found| (found.0, found.1) == (name, field)).last().map(|found| found.2)
        };
        let is_enabled = |name: &[u8]| last(name, b"enabled").and_then(|entry| entry.boolean()) != Some(false);
        names.retain(|name| is_enabled(name) && is_enabled(event.as_bytes()));
        names.into_iter().filter_map(|name| last(name, b"command")?.value.clone()).collect()
    }
}
