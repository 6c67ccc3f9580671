//! MERGE, and the commands that show or take back unmerged work.

use std::path::PathBuf;

use super::{ANY, Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::support::change::FileChange;
use crate::support::home::{expand_tilde, without_dots};
use crate::workspace::{self, MergeOptions, Travel, Workspace, left_behind};

pub const COMMANDS: &[Command] = &[
    command!(
        "MERGE",
        "[PATH...] [--commit [MESSAGE]]",
        0..=ANY,
        Work,
        merge_words,
        "bring the work into your folder"
    ),
    command!("/diff", "[PATH...]", 0..=ANY, Work, diff, "show the unmerged work"),
    command!("/undo", "[N]", 0..=1, Latest, undo, "take back steps, or the last merge"),
    command!("/redo", "", 0..=0, Latest, redo, "bring back what was undone"),
    command!("/discard", "", 0..=0, Work, discard, "drop the unmerged work"),
];

async fn merge_words(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let mut parts = words.splitn(2, |word| word == "--commit");
    let typed = parts.next().unwrap_or_default();
    if let Some(option) = typed.iter().find(|word| word.starts_with("--")) {
        return Err(Error::Usage(format!(
            "MERGE has no {option}; usage: MERGE [PATH...] [--commit [MESSAGE]]"
        )));
    }
    // A conversation may be resumed in another folder than it began in.
    let (here, start) = (&session.launch.folder, &session.projects.start);
    let is_elsewhere = here != start && here.starts_with(session.projects.top());
    let paths =
        typed.iter().map(|path| if is_elsewhere { here.join(path) } else { expand_tilde(path) }).collect();
    let title = Some(session.thread.meta().title.as_str()).filter(|title| !title.is_empty());
    let message = |words: &[String]| match words {
        [] => title.unwrap_or("Merge work from aish").to_owned(),
        // As git has it.
        [flag, rest @ ..] if !rest.is_empty() && (flag == "-m" || flag == "--message") => rest.join(" "),
        words => words.join(" "),
    };
    let commit = parts.next().map(message);
    session.merge(MergeOptions { paths, commit, ..MergeOptions::default() }).await
}

async fn diff(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    if session.has_files() {
        session.follow_user().await?;
    }
    let unmerged = session.unmerged().await?;
    let wanted = paths_meant(session, &words, &unmerged.paths)?;
    let is_wanted = move |change: &FileChange| {
        wanted.is_empty() || wanted.iter().any(|path| change.path.starts_with(path))
    };
    if unmerged.is_empty() {
        session.report("Nothing is unmerged");
        session.mention_other_work();
    } else if let Some(tool) = &session.settings.editor {
        let mut changes = Vec::new();
        workspace::diff(&session.launch.home, session.thread.id(), |change| {
            changes.extend(Some(change).filter(&is_wanted))
        })?;
        for change in changes.into_iter().take_while(|_| !session.cancel.is_cancelled()) {
            if change.remark.is_some() || !session.front.compare(&change, tool).await {
                session.front.emit(Event::Diff(change));
            }
        }
    } else {
        let front = session.front.clone();
        let show = move |change| {
            if is_wanted(&change) {
                front.emit(Event::Diff(change))
            }
        };
        session.desk.run(move |workspace| workspace.diff(show)).await?;
    }
    left_behind(&unmerged.left_behind).into_iter().for_each(|line| session.inform(&line));
    Ok(Ending::Done)
}

/// Each word as a path among the `changed` ones, or above some. It may be from here, or as `/diff` shows it.
fn paths_meant(session: &Session, words: &[String], changed: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let top = session.projects.top();
    let meant = |word: &String| {
        let meanings =
            [&session.launch.folder, &top].map(|from| without_dots(&from.join(expand_tilde(word))));
        let mut meanings = meanings.iter().filter_map(|path| path.strip_prefix(&top).ok());
        let found = meanings.find(|meant| changed.iter().any(|path| path.starts_with(meant)));
        Ok(found.ok_or_else(|| workspace::Error::NoWorkAt(word.into()))?.to_owned())
    };
    words.iter().map(meant).collect()
}

async fn undo(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let steps = words.first().map_or(Some(1), |steps| steps.parse().ok().filter(|steps| *steps > 0));
    let steps = steps.ok_or(Error::Usage("usage: /undo [N]".to_owned()))?;
    travel(session, "undo", move |workspace| workspace.undo(steps)).await
}

async fn redo(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    travel(session, "redo", Workspace::redo).await
}

async fn discard(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    travel(session, "discard", Workspace::discard).await
}

/// Takes the files back or forth, and tells both the user and the model.
async fn travel(
    session: &mut Session,
    verb: &str,
    go: impl FnOnce(&mut Workspace) -> Result<Travel, workspace::Error> + Send + 'static,
) -> Result<Ending> {
    if !session.has_files() {
        session.report(format!("Nothing to {verb}"));
        session.mention_other_work();
        return Ok(Ending::Done);
    }
    session.desk.ready(&session.cancel).await?;
    let travel = session.desk.run(go).await?;
    session.report(travel.for_user());
    match travel.for_model() {
        Some(text) => session.note(&text).and_then(|()| session.make_latest())?,
        None => session.mention_other_work(),
    }
    session.pass_on_news().await?;
    session.mention_unmerged().await?;
    Ok(Ending::Done)
}
