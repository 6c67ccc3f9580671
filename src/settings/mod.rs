//! The option table, its layers, and project trust.
