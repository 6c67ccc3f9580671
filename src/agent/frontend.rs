//! What the turn loop needs from a front end.

use super::event::{Event, Proposal};
use crate::support::change::FileChange;
use crate::support::user::User;

/// The answer to "run this block?".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    Yes,
    /// Yes, and to the confined blocks in the rest of this turn.
    All,
    /// With the user's reason, if they gave one.
    No(Option<String>),
    /// The user rewrote the block's body. It is shown and asked about again.
    Body(String),
    /// The user saved these bytes as the file's new content. They apply as they are.
    Saved(Vec<u8>),
    Interrupted,
    /// There is nobody to ask.
    Unanswered,
}

#[async_trait::async_trait]
pub trait Frontend: User {
    fn emit(&self, event: Event);

    /// Whether there is somebody to ask. If so, a question with no answer was interrupted.
    fn can_ask(&self) -> bool;

    /// Asks about the block that [`Event::Block`] just showed. `diff_tool` is `--editor`.
    async fn approve(&self, block: &Proposal, diff_tool: Option<&str>) -> Approval;

    /// Shows one file of `/diff` in `--editor`. False when this front end cannot.
    async fn compare(&self, _change: &FileChange, _diff_tool: &str) -> bool {
        false
    }

    /// Lets the user rewrite `text` in their editor. `None` when they cannot, or gave up.
    async fn edit(&self, _text: &str, _extension: &str) -> Option<String> {
        None
    }

    /// Leaves the terminal, in its ordinary mode, to another program until the guard drops.
    /// `None` when this front end has no terminal.
    fn lend_terminal(&self) -> Option<Box<dyn Send + '_>> {
        None
    }
}
