//! Tests that need the library's private modules, and are therefore compiled into it.

#[cfg(test)]
mod fuzzing;
#[cfg(test)]
mod openapi;
pub mod parsers;
#[cfg(test)]
mod settings;
#[cfg(test)]
mod trees;
