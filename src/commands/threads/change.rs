//! The commands that start, leave, alter or delete a conversation.

use super::{look, number};
use crate::agent::{Ending, Error, Result, Session, Which};
use crate::conversation::{self, Location, Part, Summary};
use crate::prompt;
use crate::support::home::tilde;
use crate::support::text;
use crate::workspace::{self, Mode};

/// So that one key picks.
const OFFERED: usize = 9;

pub async fn new(session: &mut Session, title: Vec<String>) -> Result<Ending> {
    session.switch(Which::New).await?;
    session.thread.update(|meta| meta.title = one_line(&title))?;
    // Saved at once, so that `aish -r` goes on from here.
    session.thread.persist()?;
    session.report(format!("New conversation {}.", session.thread.id()));
    session.mention_other_work();
    Ok(Ending::Done)
}

fn one_line(words: &[String]) -> String {
    words.iter().flat_map(|word| word.split_whitespace()).collect::<Vec<_>>().join(" ")
}

pub async fn rename(session: &mut Session, title: Vec<String>) -> Result<Ending> {
    let title = session.masker.mask(&one_line(&title)).into_owned();
    if title.is_empty() {
        return Err(Error::Usage("usage: /thread-rename TITLE".to_owned()));
    }
    session.thread.update(|meta| meta.title.clone_from(&title))?;
    session.thread.persist()?;
    session.report(format!("Renamed to \"{title}\"."));
    Ok(Ending::Done)
}

pub async fn switch(session: &mut Session, query: Vec<String>) -> Result<Ending> {
    let location =
        if query.is_empty() { pick(session).await? } else { session.store.find(&query.join(" "))? };
    session.switch(Which::Resume(location)).await?;
    session.thread.touch()?;
    session.inform(&format!(
        "{} · {} · {}",
        session.thread.id(),
        look::title(&session.thread.summary()),
        session.place()
    ));
    session.recall(3);
    session.mention_unmerged().await?;
    if session.is_unfinished() {
        session.inform("Its last turn did not finish: /run-recover goes on.");
    }
    Ok(Ending::Done)
}

async fn pick(session: &Session) -> Result<Location> {
    let mut others = look::recent(session, false, OFFERED + usize::from(session.thread.is_saved()))?;
    others.retain(|summary| summary.location.id != session.thread.id());
    if others.is_empty() {
        return Err(Error::Usage(
            "this project has no other conversation; /thread-list all shows the rest".to_owned(),
        ));
    }
    let describe = |summary: &Summary| {
        let work = look::unmerged(session, &summary.location.id).map(|files| format!(" · {files} unmerged"));
        format!("{} · {}{}", look::title(summary), text::age(summary.updated), work.unwrap_or_default())
    };
    let choices: Vec<String> = others.iter().map(describe).collect();
    let chosen = session.cancel.run_until_cancelled(session.front.choose("Switch to:", &choices)).await;
    match chosen.ok_or(Error::Interrupted)?.and_then(|chosen| others.get(chosen)) {
        Some(summary) => Ok(summary.location.clone()),
        None => {
            Err(Error::NeedsUser("none was picked; /thread-switch ID names one from /thread-list".to_owned()))
        }
    }
}

pub async fn fork(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    session.reread()?;
    // Its last checkpoint must be on disk.
    session.unmerged().await?;
    let (original, home) = (&session.thread, &session.launch.home);
    let turns = original.turns();
    let turn = number(words.first(), turns.len(), "turn", "/run-list")?;
    let kept = turns.get(turn).map_or(original.exchanges().len(), |next| next.start);
    // With no turn named, what the user has done since the last one counts too.
    let position = if words.is_empty() { u64::MAX } else { original.checkpoint(kept) };
    let (from, has_worktree) = (original.id().to_owned(), session.projects.mode == Mode::Worktree);
    let fork = session.store.fork(original, kept)?.location().clone();
    if has_worktree {
        workspace::fork(home, &from, position, &fork.id)?;
    }
    session.switch(Which::Resume(fork)).await?;
    // The fork of a prompt folder has only now got a project to be listed under.
    session.thread.touch()?;
    session.report(format!("Forked {from} after turn {turn}. This is {}.", session.thread.id()));
    if !has_worktree {
        session.warn("aish works in place here, so the files did not branch.");
    } else if !session.unmerged().await?.is_empty() {
        session.desk.ready(&session.cancel).await?;
        session.mention_unmerged().await?;
    }
    if has_worktree {
        session.note(&prompt!("conversation/forked"))?;
    }
    Ok(Ending::Done)
}

pub async fn edit(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    session.reread()?;
    let parts = look::parts(&session.thread);
    let (at, part) = parts[number(words.first(), parts.len(), "message", "/message-list")? - 1];
    let exchange = &session.thread.exchanges()[at];
    let file = tilde(if part == Part::Prompt { &exchange.path } else { &exchange.reply_path });
    let old = exchange.written(part)?;
    let Some(new) = session.front.edit(&format!("{old}\n"), "md").await else {
        return Err(Error::NeedsUser(format!("nothing was changed; you can also edit {file} yourself")));
    };
    if new.trim_end() == old.trim_end() {
        session.report("No change.");
        return Ok(Ending::Done);
    }
    let new = session.masker.mask(new.trim_end()).into_owned();
    session.thread.edit(at, part, &new, &old)?;
    let is_last_message = part == Part::Prompt && at + 1 == session.thread.exchanges().len();
    session.report(format!("Saved {file}.{}", if is_last_message { " /retry asks again." } else { "" }));
    Ok(Ending::Done)
}

pub async fn delete(session: &mut Session, query: Vec<String>) -> Result<Ending> {
    let location = match &query[..] {
        [] if !session.thread.is_saved() => return Err(conversation::Error::Empty.into()),
        [] => session.thread.location().clone(),
        query => session.store.find(&query.join(" "))?,
    };
    let is_current = location == *session.thread.location();
    // Locked before asking, so that no more work can arrive after the answer.
    let lock = (!is_current || !session.thread.is_locked())
        .then(|| conversation::lock(&location.folder))
        .transpose()?;
    session.unmerged().await?;
    let summary = session.store.summary(location.clone());
    let name = format!("\"{}\" ({})", look::title(&summary), location.id);
    if let Some(files) = look::unmerged(session, &location.id) {
        let question =
            format!("{name} has unmerged work in {files}, which would be lost for good.\nDelete it?");
        match session.ask(&question).await? {
            Some(true) => {}
            Some(false) => return Ok(Ending::Done),
            None => {
                return Err(Error::NeedsUser(format!(
                    "{name} has unmerged work; MERGE or /discard it first"
                )));
            }
        }
    }
    if is_current {
        session.switch(Which::New).await?;
    }
    let _lock = lock.map_or_else(|| conversation::lock(&location.folder), Ok)?;
    workspace::remove(&session.launch.home, &location.id)?;
    crate::shell::forget(&session.launch.home, &location.id);
    session.store.delete(&location)?;
    session.report(match location.is_stored() {
        true => format!("Deleted {name}."),
        false => format!("Forgot {name}. Your files in {} are still there.", tilde(&location.folder)),
    });
    Ok(Ending::Done)
}
