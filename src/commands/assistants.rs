//! `@NAME` and the `/assistant-*` commands.

use super::Command;
use crate::agent::{Ending, Result, Session};
use crate::assistants::Assistants;

pub const COMMANDS: &[Command] = &[];

/// Sends a message, first switching to the assistant that it names, if it names one.
pub async fn send(session: &mut Session, text: &str) -> Result<Ending> {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let known = |name: &&str| {
        Assistants::new(&session.launch.home, session.root()).names().iter().any(|it| it == name)
    };
    let Some(name) = first.strip_prefix('@').filter(known) else { return session.send(text).await };
    session.switch_assistant(name).await?;
    if rest.trim().is_empty() { Ok(Ending::Done) } else { session.send(rest.trim_start()).await }
}
