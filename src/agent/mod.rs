//! The turn loop. It emits typed events, asks through a trait, and never prints.
//!
//! A [`Session`] is one conversation with its settings, worktree and shell. A message flows through
//! `turn` (the loop), `request` (context), `reply` (the stream) and `step` (each block in its order).

mod assistant;
mod attach;
mod caveats;
mod compact;
mod desk;
mod error;
pub mod event;
mod file_blocks;
pub mod frontend;
mod merge;
mod options;
mod outline;
mod reply;
mod request;
mod scripts;
mod search;
mod session;
mod step;
mod turn;

pub use error::{Ending, Error, Result};
pub use session::{Launch, Session, Which};
pub use turn::Spent;
