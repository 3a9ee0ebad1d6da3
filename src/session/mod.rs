//! Sessions: their records and worktrees.
//!
//! A [`Session`] is the small part of a record, which hooks read and update. The conversation, which
//! can be large, is its [`State`]. [`Store`] keeps both.

mod copies;
mod journal;
mod model;
mod names;
mod needed;
mod state;
mod store;

pub use model::{Checkout, Phase, Session, Stage};
pub use needed::Needed;
pub use state::{MAX_STATE_SIZE, State};
pub use store::{Listing, Store};
