//! End-to-end tests: acp.
