//! How code that never prints reaches the person, whatever the front end.

use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// How far a long job has come. Each report replaces the one before.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Progress {
    pub label: String,
    /// Between 0 and 1, when the size of the job is known.
    pub fraction: Option<f64>,
}

/// Text passed here is plain: the front end escapes and styles it.
#[async_trait::async_trait]
pub trait User: Send + Sync {
    fn notice(&self, level: Level, text: &str);

    /// `None` says that the job is over.
    fn progress(&self, progress: Option<Progress>);

    /// A yes-or-no question. Lines before the last describe what is being decided.
    /// `None` when there is nobody to ask, or they interrupted.
    async fn confirm(&self, question: &str) -> Option<bool>;

    /// The index of one of `choices`.
    async fn choose(&self, question: &str, choices: &[String]) -> Option<usize>;

    /// A line that is neither shown nor kept in any history.
    async fn secret(&self, question: &str) -> Option<String>;
}

pub type SharedUser = Arc<dyn User>;

/// For work that nobody watches.
pub struct Nobody;

#[async_trait::async_trait]
impl User for Nobody {
    fn notice(&self, _: Level, text: &str) {
        tracing::debug!("{text}");
    }

    fn progress(&self, _: Option<Progress>) {}

    async fn confirm(&self, _: &str) -> Option<bool> {
        None
    }

    async fn choose(&self, _: &str, _: &[String]) -> Option<usize> {
        None
    }

    async fn secret(&self, _: &str) -> Option<String> {
        None
    }
}
