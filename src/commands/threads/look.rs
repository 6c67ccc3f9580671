//! The commands that only show conversations.

use crate::agent::event::Event;
use crate::agent::{Ending, Error, Result, Session};
use crate::conversation::{Exchange, Kind, Part, Summary, Thread, Turn, TurnStatus, title_from};
use crate::support::home::tilde;
use crate::support::text::{self, thousands};
use crate::workspace;

const LISTED: usize = 20;

fn table(session: &Session, header: &[&str], rows: Vec<Vec<String>>, otherwise: &str) -> Result<Ending> {
    if rows.is_empty() {
        session.report(otherwise);
    } else {
        session
            .front
            .emit(Event::Table { header: header.iter().map(|&name| name.to_owned()).collect(), rows });
    }
    Ok(Ending::Done)
}

/// Short enough for a column.
fn cost(dollars: Option<f64>) -> String {
    if dollars.is_some() { text::cost(dollars) } else { "-".to_owned() }
}

pub fn title(summary: &Summary) -> &str {
    if summary.meta.title.is_empty() { "(untitled)" } else { &summary.meta.title }
}

/// `2 files`, or nothing.
pub fn unmerged(session: &Session, id: &str) -> Option<String> {
    let work = workspace::unmerged(&session.launch.home, id)?;
    Some(text::count(work.files(), "file"))
}

/// The most recent conversations, then any older ones of this project with unmerged work.
pub fn recent(session: &Session, everywhere: bool, most: usize) -> Result<Vec<Summary>> {
    let mut summaries = session.store.list((!everywhere).then(|| session.root()), most)?;
    for (id, _) in workspace::with_unmerged(&session.launch.home, &session.projects) {
        if summaries.iter().all(|summary| summary.location.id != id) {
            summaries.extend(session.store.by_id(&id).map(|location| session.store.summary(location)));
        }
    }
    Ok(summaries)
}

pub async fn list(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let (mut everywhere, mut most) = (false, LISTED);
    for word in &words {
        match word.parse() {
            Ok(number @ 1..) => most = number,
            _ if word.trim_start_matches('-').eq_ignore_ascii_case("all") => everywhere = true,
            _ => return Err(Error::Usage("usage: /thread-list [all] [N]".to_owned())),
        }
    }
    // So that the last checkpoint is in the table.
    session.unmerged().await?;
    let summaries = recent(session, everywhere, most)?;
    let row = |summary: &Summary| {
        let id = &summary.location.id;
        let mut row = vec![
            if id == session.thread.id() { format!("{id} *") } else { id.clone() },
            text::age(summary.updated),
            title(summary).to_owned(),
            summary.turns.to_string(),
            cost(summary.cost),
            unmerged(session, id).unwrap_or_default(),
        ];
        row.extend(everywhere.then(|| summary.meta.projects.first().map_or_default(|root| tilde(root))));
        row
    };
    let header = ["id", "used", "title", "turns", "cost", "unmerged", "project"];
    let none = if everywhere {
        "No conversations yet."
    } else {
        "None in this project; /thread-list all shows the others."
    };
    table(session, &header[..6 + usize::from(everywhere)], summaries.iter().map(row).collect(), none)?;
    if summaries.len() >= most {
        let total = session.store.count((!everywhere).then(|| session.root()))?;
        if total > summaries.len() {
            let scope = if everywhere { " all" } else { "" };
            let older = thousands((total - summaries.len()) as u64);
            session.inform(&format!("{older} older: /thread-list{scope} {total}, or /thread-search WORDS"));
        }
    }
    Ok(Ending::Done)
}

pub async fn which(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let thread = &session.thread;
    if !thread.is_saved() && thread.exchanges().is_empty() {
        session.report("A new conversation, with no messages yet.");
        return Ok(Ending::Done);
    }
    let summary = thread.summary();
    let rows = [
        ("id", thread.id().to_owned()),
        ("title", title(&summary).to_owned()),
        ("folder", tilde(thread.folder())),
        ("works in", session.place()),
        (
            "used",
            format!(
                "{} · {} · {}",
                text::age(summary.updated),
                text::count(summary.turns, "turn"),
                text::cost(summary.cost)
            ),
        ),
    ];
    table(session, &[], rows.map(|(name, value)| vec![name.to_owned(), value]).into(), "")
}

pub async fn recall(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    session.reread()?;
    let query = words.join(" ");
    // An id may be all digits, but is longer than any count of turns.
    let count =
        if query.is_empty() { Some(usize::MAX) } else { query.parse().ok().filter(|_| query.len() < 4) };
    let other = count.is_none().then(|| session.store.read(&session.store.find(&query)?)).transpose()?;
    let turns = other.as_ref().unwrap_or(&session.thread).turns();
    if turns.is_empty() {
        session.report("No messages yet.");
    }
    let shown = &turns[turns.len().saturating_sub(count.unwrap_or(usize::MAX))..];
    for Exchange { message, reply, .. } in shown.iter().flat_map(|turn| turn.exchanges) {
        if message.kind == Kind::Typed {
            session.front.emit(Event::Recalled { from_user: true, text: message.text.clone() });
        }
        if let Some(reply) = reply {
            session.front.emit(Event::Recalled { from_user: false, text: reply.text.clone() });
        }
    }
    Ok(Ending::Done)
}

pub async fn search(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let (store, words) = (session.store.clone(), words.join(" "));
    // On a thread of its own, so that Ctrl-C is heard.
    let searching = tokio::task::spawn_blocking(move || store.search(&words, LISTED + 1));
    let hits = session
        .cancel
        .run_until_cancelled(searching)
        .await
        .and_then(Result::ok)
        .ok_or(Error::Interrupted)??;
    let rows = hits.iter().take(LISTED).map(|hit| {
        let summary = &hit.summary;
        vec![
            summary.location.id.clone(),
            text::age(summary.updated),
            title(summary).to_owned(),
            hit.excerpt.clone(),
        ]
    });
    table(
        session,
        &["id", "used", "title", "match"],
        rows.collect(),
        "No conversation has all of those words.",
    )?;
    if hits.len() > LISTED {
        session.inform("Older ones match too; add a word.");
    }
    Ok(Ending::Done)
}

/// Each message and reply, in the order that they are numbered.
pub fn parts(thread: &Thread) -> Vec<(usize, Part)> {
    let both = |(at, exchange): (usize, &Exchange)| {
        std::iter::once((at, Part::Prompt)).chain(exchange.reply.is_some().then_some((at, Part::Reply)))
    };
    thread.exchanges().iter().enumerate().flat_map(both).collect()
}

pub async fn messages(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    session.reread()?;
    let row = |(number, (at, part)): (usize, (usize, Part))| {
        let Exchange { message, reply, path, reply_path, .. } = &session.thread.exchanges()[at];
        let (from, path, text) = match (part, reply) {
            (Part::Reply, Some(reply)) => ("model", reply_path, &reply.text),
            _ => (if message.kind == Kind::Typed { "you" } else { "results" }, path, &message.text),
        };
        let file = path.file_name().unwrap_or_default().display().to_string();
        vec![number.to_string(), from.to_owned(), file, title_from(text)]
    };
    let rows = (1..).zip(parts(&session.thread)).map(row).collect();
    table(session, &["#", "from", "file", "text"], rows, "No messages yet.")
}

pub async fn turns(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    session.reread()?;
    let turns = session.thread.turns();
    let row = |(number, turn): (usize, &Turn)| {
        let total = turn.total();
        let status = match turn.status() {
            Some(TurnStatus::Completed) => "completed",
            Some(TurnStatus::Stopped) => "stopped",
            Some(TurnStatus::Interrupted) => "interrupted",
            Some(TurnStatus::Failed) => "failed",
            None => "unfinished",
        };
        let steps = turn.exchanges.iter().filter(|exchange| exchange.reply.is_some()).count();
        let mut row = vec![number.to_string(), status.to_owned(), steps.to_string()];
        row.extend([total.input_tokens, total.cached_tokens, total.output_tokens].map(thousands));
        row.extend([cost(total.cost), title_from(&turn.message.text)]);
        row
    };
    let header = ["#", "status", "steps", "in", "cached", "out", "cost", "message"];
    table(session, &header, (1..).zip(&turns).map(row).collect(), "No turns yet.")
}
