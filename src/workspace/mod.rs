//! The worktree, its checkpoints, and MERGE.
