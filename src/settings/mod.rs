//! The option table, its layers, and project trust.
//!
//! [`Settings::of_user`] reads the user's layers and [`Settings::add_project`] the project's. Typed values
//! are fields, such as `settings.yes`. The table behind them is [`OPTIONS`].

mod file;
mod layers;
mod options;
mod trust;
mod value;

use std::path::PathBuf;

pub use file::save_to_config;
pub use layers::{Assignment, Settings, Source};
pub use options::{OPTIONS, Opt, Values};
pub use trust::Trust;

use crate::support::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{}, line {line}: {problem}", path.display())]
    InFile { path: PathBuf, line: usize, problem: String },
    #[error("in the [providers] or [prices] settings: {0}")]
    Section(String),
    /// `name` is the option as it was spelled: `--timeout`, `AISH_TIMEOUT`.
    #[error("{name} takes {expected}, not {value:?}")]
    Value { name: String, value: String, expected: String },
}
