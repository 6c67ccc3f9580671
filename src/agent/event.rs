//! Everything that a front end can be told. `--json` prints these as they are.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::support::change::FileChange;
use crate::support::text;
use crate::support::user::{Level, Progress};

/// No text in an event is escaped or styled: that is the front end's job.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A request is on its way.
    Request {
        model: String,
    },
    /// More of the model's reasoning.
    Reasoning {
        text: String,
    },
    /// More of the reply's Markdown, without the blocks that act.
    Text {
        text: String,
    },
    /// A block that acts has opened in the stream. `header` is the fence's, such as `sh` or `edit a.rs`.
    Draft {
        kind: BlockKind,
        header: String,
    },
    /// One more line of that block, without its newline.
    DraftLine {
        text: String,
    },
    /// What has streamed since `Request` is void: the reply starts again.
    Restart,
    /// The reply is over, complete or not.
    ReplyEnd,
    /// A block is next. A question, its output and its result may follow.
    Block(Proposal),
    /// The block is running.
    Started {
        id: u64,
    },
    /// More of a running block's output, as it was written, escape sequences included.
    Output {
        id: u64,
        text: String,
    },
    /// What came of a block. `summary` is one line, such as `exit 101 · 1.2 s`; `text` went to the model.
    Result {
        id: u64,
        outcome: Outcome,
        exit: Option<i32>,
        summary: String,
        text: String,
    },
    /// The turn is over. `cost` is `None` when the price is unknown.
    TurnEnd {
        seconds: f64,
        usage: Tokens,
        cost: Option<f64>,
    },
    /// What has not reached the user's folder yet. Never sent for nothing.
    Unmerged {
        files: usize,
        added: usize,
        removed: usize,
    },
    /// A saved message, shown again.
    Recalled {
        from_user: bool,
        text: String,
    },
    /// A command's answer.
    Report {
        text: String,
    },
    /// A command's answer, in columns. `header` may be empty.
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// One file of `/diff`.
    Diff(FileChange),
    Notice {
        level: Level,
        text: String,
    },
    Progress(Progress),
    /// The last event of a run.
    Done {
        thread: Option<String>,
        path: Option<PathBuf>,
        changed: Vec<String>,
        usage: Tokens,
        cost: Option<f64>,
    },
}

/// `input` counts the cached tokens too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    /// What is said after a turn: `4.1 s`, `3,204 in (2,816 cached)`, `212 out`, `$0.005`.
    pub fn facts(self, seconds: f64, cost: Option<f64>) -> [String; 4] {
        let cached = match self.cached {
            0 => String::new(),
            cached => format!(" ({} cached)", text::thousands(cached)),
        };
        [
            text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default()),
            format!("{} in{cached}", text::thousands(self.input)),
            format!("{} out", text::thousands(self.output)),
            text::cost(cost),
        ]
    }
}

/// [`Event::Unmerged`] in words.
pub fn unmerged(files: usize, added: usize, removed: usize) -> String {
    format!("{} changed (+{added} -{removed}), not in your folder yet", text::count(files, "file"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Shell,
    Host,
    Background,
    Write,
    Edit,
    Read,
    Find,
    Tool,
}

/// A block exactly as it will run.
#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub id: u64,
    pub kind: BlockKind,
    pub header: String,
    pub body: String,
    /// What a `write` or `edit` would do.
    pub change: Option<FileChange>,
    /// What the user should know before saying yes, such as that the block is unconfined.
    pub warning: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    Declined,
    /// Not run: a dry run, nobody to ask, or an earlier block failed.
    Skipped,
    Interrupted,
}
