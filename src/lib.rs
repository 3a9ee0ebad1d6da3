//! An undo button.
