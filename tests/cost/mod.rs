//! What the guard must not cost: writes to the index, loose objects, room on the disk, and needless words.

mod loops;
mod packs;
mod quiet;
mod reading;
mod room;
mod status;
