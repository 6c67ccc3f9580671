//! Front ends: consumers of the same events.

pub mod acp;
mod batch;
pub mod cli;
mod json;
mod repl;
mod signals;
pub mod terminal;
pub mod voice;
pub mod web;
