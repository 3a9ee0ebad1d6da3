//! The paths that may differ from the stat cache, as a tree that a scan follows downwards.

use std::collections::BTreeMap;

use super::watcher::Change;

/// A scan does not go this deep, and a deeper tree would be dropped by as deep a recursion.
const MAX_DEPTH: usize = 1024;

pub enum ChangedPaths {
    /// This path and everything below it.
    All,
    Only(BTreeMap<Vec<u8>, ChangedPaths>),
}

static NONE: ChangedPaths = ChangedPaths::Only(BTreeMap::new());

impl ChangedPaths {
    /// Without a list of changes, everything is suspect.
    pub fn among(changes: Option<&[Change]>) -> ChangedPaths {
        let Some(changes) = changes else { return ChangedPaths::All };
        let mut top = ChangedPaths::Only(BTreeMap::new());
        for change in changes {
            let mut here = &mut top;
            for name in change.path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).take(MAX_DEPTH) {
                here = match here {
                    ChangedPaths::Only(names) => {
                        names.entry(name.to_vec()).or_insert(ChangedPaths::Only(BTreeMap::new()))
                    }
                    all => all,
                };
            }
            *here = ChangedPaths::All;
        }
        top
    }

    pub fn below(&self, name: &[u8]) -> &ChangedPaths {
        match self {
            ChangedPaths::All => self,
            ChangedPaths::Only(names) => names.get(name).unwrap_or(&NONE),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, ChangedPaths::Only(names) if names.is_empty())
    }
}
