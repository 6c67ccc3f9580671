//! Folders as plain bytes: what is in them, what changed, and a store for their contents.
//!
//! Nothing here runs git or its filters, so what is read is exactly what is on disk.

pub mod entry;
pub mod folder;
pub mod ignores;
pub mod repoint;
pub mod scan;
pub mod snapshot;
pub mod store;
