//! End-to-end tests: shell.
