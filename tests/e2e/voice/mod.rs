//! End-to-end tests: voice.
