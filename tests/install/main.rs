//! Installing, upgrading and uninstalling.

#[path = "../support/mod.rs"]
mod support;

mod script;
mod uninstall;
mod upgrade;
