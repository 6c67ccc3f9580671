//! A conversation's unmerged work, and MERGE.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use http::StatusCode;
use serde::Deserialize;

use super::conversations::{Named, bar};
use super::messages::Messages;
use super::render::diff::side_by_side;
use super::render::html::{Html, badge, html};
use super::site::{Answer, Refusal, Shared, Site};
use crate::agent::{Ending, Error, Launch, Session, Which};
use crate::conversation;
use crate::support::change::FileChange;
use crate::support::home::fingerprint;
use crate::support::text::{self, visible};
use crate::workspace::{self, MergeOptions};

/// More rows than these make a browser crawl.
const MOST_ROWS: usize = 20_000;

#[derive(Deserialize)]
pub struct Wish {
    id: String,
    /// Of one file, or of all the work, as it was shown.
    version: String,
}

pub async fn view(State(site): Shared, Query(Named { id }): Query<Named>) -> Answer {
    let summary = site.store.summary(site.conversation(&id)?);
    let (mut files, mut versions, mut room) = (Html::default(), Vec::new(), MOST_ROWS);
    workspace::diff(&site.launch.home, &id, |change| {
        let version = version(&change);
        files.push(file(&change, &id, &version, &mut room));
        versions.push(version);
    })?;
    let held = workspace::unmerged(&site.launch.home, &id).unwrap_or_default().left_behind;
    let held = match text::list(held.iter().map(|path| path.to_string_lossy()), 8) {
        names if names.is_empty() => Html::default(),
        names => html!(
            "<p class='aside'>Ignored or too large, so merged only by name, with MERGE PATH: {}</p>",
            names
        ),
    };
    let work = match versions.len() {
        0 => html!("<div class='empty'>Nothing is unmerged.{}</div>", held),
        count => html!(
            "<div class='scroll files' tabindex='0'><div class='total'><span>{} changed, not in your folder yet</span>\
             <button class='primary push' data-action='merge' data-id='{}' data-version='{}'>MERGE all</button></div>{}{}</div>",
            text::count(count, "file"),
            id,
            version_of_all(&versions),
            files,
            held,
        ),
    };
    Ok(html!("{}{}", bar(&site, &summary, "changes"), work))
}

fn file(change: &FileChange, id: &str, version: &str, room: &mut usize) -> Html {
    let diff = side_by_side(change, room);
    let status = match (&change.moved_from, &change.before, &change.after) {
        (Some(from), ..) => {
            html!("{}<span class='aside name'>from {}</span>", badge("moved"), from.display())
        }
        (_, None, _) => badge("added"),
        (.., None) => badge("deleted"),
        _ => Html::default(),
    };
    html!(
        "<section class='file'><header><h2 class='name'>{0}</h2>{1}<span class='aside'>{2}</span>\
         <ins class='push'>+{3}</ins><del>−{4}</del>\
         <button data-action='merge' data-id='{5}' data-version='{6}' data-path='{0}' aria-label='MERGE {0}'>MERGE</button></header>{7}</section>",
        visible(&change.path.to_string_lossy()),
        status,
        change.remark.as_deref().unwrap_or_default(),
        diff.added,
        diff.removed,
        id,
        version,
        diff.table,
    )
}

fn version(change: &FileChange) -> String {
    let sides = [&change.before, &change.after].map(|side| side.as_deref().map(fingerprint));
    fingerprint(format!("{:?}", (&change.path, &change.moved_from, &change.remark, sides)).as_bytes())
}

fn version_of_all(versions: &[String]) -> String {
    fingerprint(versions.concat().as_bytes())
}

pub async fn merge(State(site): Shared, Json(wish): Json<Wish>) -> Answer<String> {
    // On a task of its own, so that closing the page cannot cut a merge short.
    let merged = tokio::spawn(async move {
        let messages = Arc::new(Messages::default());
        let outcome = in_session(&site, &wish, messages.clone()).await;
        outcome.map(|()| messages.take()).map_err(|refusal| refusal.after(&messages))
    });
    merged.await.map_err(std::io::Error::other)?
}

async fn in_session(site: &Site, wish: &Wish, messages: Arc<Messages>) -> Answer<()> {
    let launch = Launch { front: messages, ..site.launch.clone() };
    let mut session = match Session::open(launch, Which::Resume(site.conversation(&wish.id)?)).await {
        Err(Error::Conversation(conversation::Error::Locked { .. })) => {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "This conversation is open in another aish; type MERGE there.",
            ));
        }
        opened => opened?,
    };
    let outcome = merge_what_was_shown(&mut session, &wish.version).await;
    session.close().await;
    outcome
}

async fn merge_what_was_shown(session: &mut Session, shown: &str) -> Answer<()> {
    let top = session.projects.top();
    let list = move |workspace: &mut workspace::Workspace| {
        let mut files = Vec::new();
        workspace.diff(|change| files.push((version(&change), top.join(&change.path))))?;
        Ok(files)
    };
    let (versions, mut paths): (Vec<_>, Vec<_>) = session.desk.run(list).await?.into_iter().unzip();
    let paths = match versions.iter().position(|version| version == shown) {
        Some(index) => vec![paths.swap_remove(index)],
        None if version_of_all(&versions) == shown => Vec::new(),
        None => {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "The work has changed since it was shown. Look at it again.",
            ));
        }
    };
    match session.merge(MergeOptions { paths, ..MergeOptions::default() }).await? {
        Ending::Done => Ok(()),
        _ => Err(Refusal::new(StatusCode::CONFLICT, "Nothing was merged.")),
    }
}
