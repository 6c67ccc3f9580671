//! `aish gen`: generates the missing and stale replies in a tree of prompt folders. It never prints.
//!
//! ```text
//! let services = Services::load(&home, &flags, trust, user, &root).await?;
//! let source = Source { root, only: vec![file], ..Source::default() };   // naming a file regenerates it
//! let mut batch = Batch::read(source, None, services).await?;
//! for item in batch.items(Mode::Update) { item.path; item.status }       // fresh, stale, edited, missing
//! let Estimate { requests, input_tokens, cost, .. } = batch.estimate(Mode::Update);
//! batch.run(Mode::Update, 5, &|event| show(event)).await?;               // drop the future to stop
//!
//! let Texts { prompt, reply, .. } = batch::texts(&root, &file)?;         // for an editor
//! batch::save(&root, &file, Part::Reply, &edited, &reply)?;              // refused if `reply` is out of date
//! ```

mod editing;
mod error;
mod line_edit;
mod plan;
mod plugin;
mod read;
mod request;
mod run;
mod services;

pub use editing::{Texts, save, texts};
pub use error::Error;
pub use line_edit::{LineEdit, Lines};
pub use plan::{Estimate, Item, Mode, Status};
pub use plugin::Plugin;
pub use read::Batch;
pub use request::Draft;
pub use run::Event;
pub use services::Services;

pub use crate::conversation::{Part, Source};
