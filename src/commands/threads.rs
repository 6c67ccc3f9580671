//! Commands about conversations.

use super::{ANY, Command, command};
use crate::agent::{Ending, Result, Session, Which};

pub const COMMANDS: &[Command] = &[
    command!("/thread-new", "[TITLE]", 0..=ANY, Nothing, new, "start a conversation (also --reset)"),
    command!("/thread-switch", "[ID]", 1..=ANY, Nothing, switch, "go to another"),
];

async fn new(session: &mut Session, title: Vec<String>) -> Result<Ending> {
    session.switch(Which::New).await?;
    session.thread.update(|meta| meta.title = title.join(" "))?;
    session.report("New conversation.");
    session.mention_other_work();
    Ok(Ending::Done)
}

async fn switch(session: &mut Session, query: Vec<String>) -> Result<Ending> {
    session.switch(Which::Resume(session.store.find(&query.join(" "))?)).await?;
    session.thread.touch()?;
    session.recall(3);
    session.mention_unmerged().await?;
    Ok(Ending::Done)
}
