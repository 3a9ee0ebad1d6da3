//! Installing, upgrading and uninstalling.

mod launchers;
mod relink;
mod script;
mod uninstall;
mod upgrade;
