//! Plumbing that every other module may use. It imports nothing from them.

pub mod change;
pub mod files;
pub mod front_matter;
pub mod home;
pub mod log;
pub mod prompt;
pub mod text;
pub mod user;
