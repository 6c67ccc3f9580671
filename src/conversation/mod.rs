//! The folder format that conversations and prompt folders share, and the store of conversations.
//!
//! ```text
//! let store = Store::new(&home);
//! let mut thread = match store.latest(&[&cwd])? {
//!     Some(found) => store.open(&found)?,                // locked until dropped
//!     None => store.create(Meta::default()),             // nothing on disk yet
//! };
//! thread.refresh()?;                                     // edits made by any other means
//! for problem in thread.take_problems() { warn(problem) }
//! if thread.system().is_none() { thread.set_system(&prompt)? }
//! thread.append(Message::typed("fix it"))?;
//! thread.set_reply(Reply { text, record: Record { model, ..Record::default() } })?;
//! thread.set_status(TurnStatus::Completed)?;
//! ```

mod chain;
mod editing;
mod error;
mod exchange;
pub mod head;
mod index;
mod keys;
mod lock;
mod meta;
mod names;
mod prompt_file;
mod scope;
mod store;
mod system;
mod template;
mod thread;
mod tree;
mod values;

pub use chain::Chain;
pub use editing::Part;
pub use error::Error;
pub use exchange::{Attachment, Exchange, Finish, Kind, Message, Record, Reply, Turn, TurnStatus};
pub use head::tidy;
pub use keys::{Context, Head, Keys};
pub use lock::lock;
pub use meta::{Meta, title_from};
pub use names::{REPLY_SUFFIX, SYSTEM};
pub use prompt_file::{PAGE_START, is_generated, set_aside, with_endings_of};
pub use scope::Scope;
pub use store::{Hit, Location, Store, Summary};
pub use template::View;
pub use thread::Thread;
pub use tree::{Folder, Prompt, Source, Tree};
