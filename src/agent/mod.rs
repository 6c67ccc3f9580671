//! The turn loop. It emits typed events, asks through a trait, and never prints.

pub mod event;
pub mod frontend;
