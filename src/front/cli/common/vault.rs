//! What other commands say about the vault.

use crate::base::ago;
use crate::features::vault::{Lost, lost_around};
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, spelled, warn};

/// Where a repository was backed up and is now missing or new, says so.
pub fn mention_lost_repository() {
    let Some(Lost { standing, is_replaced, way_back }) = lost_around(&open::directory()) else { return };
    let (root, age) = (&standing.root, standing.last_good.map(ago).unwrap_or_default());
    warn(match is_replaced {
        true => format!("the repository in {root} is a new one; the vault has the earlier one, backed up {age}"),
        false => format!("the repository in {root} is gone; the vault has it, backed up {age}"),
    });
    hint(spelled(&way_back));
}
