//! Tests of the real binary, with real git, bash and terminal, and a scripted model on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr, clippy::new_without_default)]

mod acp;
mod assistants;
mod batch;
mod context;
mod conversations;
mod edits;
mod faults;
pub mod harness;
mod models;
mod session;
mod shell;
mod terminal;
mod voice;
mod web;
mod workspace;
