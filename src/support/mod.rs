//! Plumbing that every other module may use. It imports nothing from them.

pub mod change;
pub mod files;
pub mod front_matter;
pub mod git;
pub mod home;
pub mod log;
pub mod prompt;
pub mod root;
pub mod sync;
pub mod text;
pub mod user;
