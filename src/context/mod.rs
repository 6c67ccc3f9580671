//! What the model is shown: the project, search results and attachments, with secrets masked.
//!
//! ```ignore
//! let masker = Masker::new(&folders);          // the environment, and the folders' .env files
//! masker.add("OPENAI_API_KEY", &stored_key);
//! masker.refresh(&folders);                    // after a step that may have changed a .env file
//! let safe = masker.mask(&result);
//!
//! let subject = Subject { projects, start, window, home };
//! let (text, fingerprint) = (subject.describe(&masker), subject.fingerprint());
//! if subject.fingerprint() != fingerprint { /* describe again */ }
//! ```

pub mod attach;
mod describe;
pub mod excerpt;
mod git;
pub mod history;
mod kinds;
mod mentions;
mod scope;
pub mod search;
mod secrets;
pub mod walk;

pub use describe::Subject;
pub use kinds::is_worth_reading;
pub use mentions::mentions;
pub use scope::{PathError, Place, Scope};
pub use secrets::Masker;
