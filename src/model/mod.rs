//! Model services behind one trait.
//!
//! ```text
//! let models = Models::new(&home, config);
//! let spec = match models.default_spec().await? {
//!     Some(spec) => spec,
//!     None => models.first_run(user, true).await?,
//! };
//! let model = models.resolve(&spec)?;
//! let request = Request { system: "...", messages: &[Message::user("hi")], ..Request::default() };
//! let reply = model.complete(&request, None, user, &mut |delta| Flow::Continue(())).await?;
//! if reply.finish.is_whole() { /* its blocks may run */ }
//! ```

mod catalog;
mod complete;
mod config;
mod error;
mod first_run;
pub mod http;
mod keys;
mod local;
mod log;
pub mod reasoning;
mod registry;
mod replay;
mod retry;
mod services;
mod types;
mod wire;

pub use catalog::Price;
pub use complete::{Model, OnDelta};
pub use config::Config;
pub use error::{Error, Failure, Fault};
pub use registry::Models;
pub use types::{Completion, Delta, Effort, Finish, Flow, Media, Message, Request, Role, Usage};
pub use wire::frames::Framer;
pub use wire::openai::Endpoint;
