//! The `write`, `edit` and `read` blocks.
