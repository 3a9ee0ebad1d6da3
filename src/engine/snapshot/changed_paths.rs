//! The paths that may differ from the stat cache, as a tree that a scan follows downwards.

use std::collections::BTreeMap;

use super::watcher::Change;

/// A scan does not go this deep, and a deeper tree would be dropped by as deep a recursion.
const MAX_DEPTH: usize = 1024;

pub enum Suspects {
    /// This path and everything below it.
    All,
    Only(BTreeMap<Vec<u8>, Suspects>),
}

static NONE: Suspects = Suspects::Only(BTreeMap::new());

impl Suspects {
    /// Without a list of changes, everything is suspect.
    pub fn among(changes: Option<&[Change]>) -> Suspects {
        let Some(changes) = changes else { return Suspects::All };
        let mut top = Suspects::Only(BTreeMap::new());
        for change in changes {
            let mut here = &mut top;
            for name in change.path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).take(MAX_DEPTH) {
                here = match here {
                    Suspects::Only(names) => names.entry(name.to_vec()).or_insert(Suspects::Only(BTreeMap::new())),
                    all => all,
                };
            }
            *here = Suspects::All;
        }
        top
    }

    pub fn below(&self, name: &[u8]) -> &Suspects {
        match self {
            Suspects::All => self,
            Suspects::Only(names) => names.get(name).unwrap_or(&NONE),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Suspects::Only(names) if names.is_empty())
    }
}
