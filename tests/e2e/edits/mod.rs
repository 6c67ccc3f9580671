//! End-to-end tests: edits.
