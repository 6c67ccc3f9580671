//! Commands about what the model sees.

use super::{ANY, Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::support::text;

pub const COMMANDS: &[Command] = &[
    command!("/add", "PATH...", 1..=ANY, Latest, add, "attach files, folders, images or PDFs"),
    command!("/drop", "[PATH...]", 0..=ANY, Latest, remove, "stop sending attachments"),
    command!("/context", "", 0..=0, Look, context, "what fills the model's window"),
    command!("/compact", "", 0..=0, Latest, compact, "summarise the conversation so far"),
];

async fn add(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let added = session.add_files(&words).await?;
    let tokens = text::count(added.iter().map(|(_, tokens)| tokens).sum(), "token");
    let names = text::list(added.iter().map(|(name, _)| name), 10);
    session.report(format!("Added {names} (about {tokens}) to your next message."));
    Ok(Ending::Done)
}

async fn remove(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let dropped = session.drop_files(&words).await?;
    match (dropped.is_empty(), words.is_empty()) {
        (false, _) => session.report(format!("Dropped {}.", text::list(dropped, 10))),
        (true, true) => session.report("Nothing is attached."),
        (true, false) => {
            return Err(Error::Usage(format!("{} is not attached; /drop alone drops all", words.join(", "))));
        }
    }
    Ok(Ending::Done)
}

async fn context(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let filling = session.filling().await?;
    let total: usize = filling.parts.iter().map(|(_, tokens)| tokens).sum();
    let row = |(name, tokens): (String, usize)| {
        vec![name, text::thousands(tokens as u64), format!("{}%", tokens * 100 / filling.limit.max(1))]
    };
    let parts = filling.parts.iter().filter(|(_, tokens)| *tokens > 0).cloned();
    let rows = parts.chain([("total".to_owned(), total)]).map(row).collect();
    session.front.emit(Event::Table { header: ["part", "tokens", "share"].map(Into::into).into(), rows });
    let window = filling.window.map_or("not known".to_owned(), text::thousands);
    session.report(format!(
        "These are estimates. aish compacts at {}; the model's window is {window}.",
        text::count(filling.limit, "token")
    ));
    Ok(Ending::Done)
}

async fn compact(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let tokens = session.compact_now().await?;
    session.report(match tokens {
        (before, after) if before == after => "There is nothing to compact.".to_owned(),
        (before, after) => {
            let [before, after] = [before, after].map(|tokens| text::thousands(tokens as u64));
            format!(
                "Compacted the conversation from about {before} tokens to {after}. Its files keep everything."
            )
        }
    });
    Ok(Ending::Done)
}
