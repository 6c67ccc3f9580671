//! End-to-end tests: assistants.
