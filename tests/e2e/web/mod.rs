//! End-to-end tests: web.
