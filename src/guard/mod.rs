//! The guard: a checkpoint before git destroys anything.
