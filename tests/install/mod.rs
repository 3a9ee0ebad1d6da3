//! Installing, upgrading and uninstalling.

mod launchers;
mod script;
mod uninstall;
mod upgrade;
