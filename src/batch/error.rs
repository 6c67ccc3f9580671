//! Why a batch cannot start, or a prompt failed.

use std::path::PathBuf;

use crate::support::files::FileError;
use crate::support::text;
use crate::{conversation, model, settings};

/// How many faulty files an error names.
const MOST_NAMED: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Format(#[from] conversation::Error),
    #[error(transparent)]
    File(#[from] FileError),
    /// A batch has no `/retry`.
    #[error("{}", .0.to_string().replace("then /retry", "then run it again"))]
    Model(#[from] model::Error),
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error("{}\nNothing was sent.", each_on_a_line(.0))]
    Unreadable(Vec<conversation::Error>),
    #[error("{}: {cause}", path.display())]
    BadModel { path: PathBuf, cause: Box<model::Error> },
    #[error("nothing was sent, since the folder's settings are not trusted")]
    Untrusted,
    #[error("stopped at --max-cost, having spent {}; run it again to go on", text::cost(Some(*.0)))]
    CostReached(f64),
    #[error(
        "stopped, since --max-cost cannot count a model whose price is unknown; give one under [prices] in config.toml"
    )]
    CostUnknown,
    /// The command line asks for what cannot be done.
    #[error("{0}")]
    Usage(String),
    #[error("the plugin {0}")]
    Plugin(String),
    /// The model answered, but not with something to keep.
    #[error("{0}")]
    Reply(String),
    #[error("{} changed on disk meanwhile, and was left as it is; the other version is in {}", path.display(), aside.display())]
    Changed { path: PathBuf, aside: PathBuf },
    #[error("{} changed on disk meanwhile, and was left as it is; run the edit again", .0.display())]
    Moved(PathBuf),
}

impl Error {
    /// The process's exit status.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Settings(_)
            | Self::Unreadable(_)
            | Self::BadModel { .. }
            | Self::Usage(_)
            | Self::Model(model::Error::Setup(_)) => 2,
            Self::Untrusted
            | Self::CostReached(_)
            | Self::CostUnknown
            | Self::Model(model::Error::NeedsUser(_)) => 3,
            _ => 1,
        }
    }
}

fn each_on_a_line(errors: &[conversation::Error]) -> String {
    let mut lines: Vec<String> = errors.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    if errors.len() > MOST_NAMED {
        lines.push(format!("The same goes for {} more.", text::count(errors.len() - MOST_NAMED, "file")));
    }
    lines.join("\n")
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
