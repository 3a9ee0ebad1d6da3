//! What the watcher needs of the system.
