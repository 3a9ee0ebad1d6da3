//! The paths that may differ from the stat cache, as a tree that a scan follows downwards.

use std::collections::BTreeMap;

use super::watcher::Change;
use crate::git::Folding;

/// A scan does not go this deep, and a deeper tree would be dropped by as deep a recursion.
const MAX_DEPTH: usize = 1024;

/// An event may spell a name otherwise than the index does. Where that is another file, it costs one more look.
const ANY_SPELLING: Folding = Folding::CaseAndForm;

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
                        names.entry(ANY_SPELLING.key(name).into_owned()).or_insert(ChangedPaths::Only(BTreeMap::new()))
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
            _ if self.is_none() => self,
            ChangedPaths::Only(names) => names.get(&*ANY_SPELLING.key(name)).unwrap_or(&NONE),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, ChangedPaths::Only(names) if names.is_empty())
    }
}
