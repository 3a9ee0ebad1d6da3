//! Installing, upgrading and uninstalling.

mod script;
mod uninstall;
mod upgrade;
