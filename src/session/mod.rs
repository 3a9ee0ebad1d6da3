//! Sessions: their records and worktrees.
