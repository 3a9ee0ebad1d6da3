//! Tests that need the library's private modules, and are therefore compiled into it.

#[cfg(test)]
mod fuzzing;
pub mod parsers;
#[cfg(test)]
mod settings;
#[cfg(test)]
mod trees;
