//! End-to-end tests: session.
