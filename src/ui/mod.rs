//! Front ends: consumers of the same events.

pub mod acp;
pub mod terminal;
pub mod voice;
pub mod web;
