//! MERGE, and the commands that show or take back unmerged work.

use super::{ANY, Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::workspace::{MergeOptions, Travel};

pub const COMMANDS: &[Command] = &[
    command!(
        "MERGE",
        "[PATH...] [--commit [MESSAGE]]",
        0..=ANY,
        Work,
        merge_words,
        "bring the work into your folder"
    ),
    command!("/diff", "", 0..=0, Work, diff, "show the unmerged work"),
    command!("/undo", "[N]", 0..=1, Latest, undo, "take back steps, or the last merge"),
    command!("/redo", "", 0..=0, Latest, redo, "bring back what was undone"),
    command!("/discard", "", 0..=0, Work, discard, "drop the unmerged work"),
];

async fn merge_words(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let mut parts = words.splitn(2, |word| word == "--commit");
    let paths =
        parts.next().unwrap_or_default().iter().map(|path| session.launch.folder.join(path)).collect();
    let title = || session.thread.meta().title.clone();
    let commit = parts.next().map(|message| if message.is_empty() { title() } else { message.join(" ") });
    merge(session, MergeOptions { paths, commit, ..MergeOptions::default() }).await
}

pub async fn merge(session: &mut Session, options: MergeOptions) -> Result<Ending> {
    session.merge(options).await.map(|()| Ending::Done)
}

async fn diff(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    if session.unmerged().await?.is_empty() {
        session.report("Nothing is unmerged.");
        return Ok(Ending::Done);
    }
    let front = session.front.clone();
    session.desk.run(move |workspace| workspace.diff(|change| front.emit(Event::Diff(change)))).await?;
    Ok(Ending::Done)
}

async fn undo(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let steps = words.first().map_or(Some(1), |steps| steps.parse().ok().filter(|steps| *steps > 0));
    let steps = steps.ok_or(Error::Usage("usage: /undo [N]".to_owned()))?;
    let travel = session.desk.run(move |workspace| workspace.undo(steps)).await?;
    tell(session, &travel).await
}

async fn redo(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let travel = session.desk.run(|workspace| workspace.redo()).await?;
    tell(session, &travel).await
}

async fn discard(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let travel = session.desk.run(|workspace| workspace.discard()).await?;
    tell(session, &travel).await
}

async fn tell(session: &mut Session, travel: &Travel) -> Result<Ending> {
    session.report(travel.for_user());
    travel.for_model().map_or(Ok(()), |text| session.note(&text))?;
    session.mention_unmerged().await?;
    Ok(Ending::Done)
}
