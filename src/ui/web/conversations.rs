//! The project's conversations, and one's transcript and checkpoints.

use std::path::PathBuf;

use axum::extract::{Query, State};
use serde::Deserialize;

use super::render::html::{Html, badge, encoded, html};
use super::render::transcript::transcript;
use super::site::{Answer, Shared, Site};
use crate::context::Masker;
use crate::conversation::Summary;
use crate::support::text;
use crate::workspace;

const MOST_LISTED: usize = 500;

#[derive(Deserialize)]
pub struct Named {
    pub id: String,
}

pub async fn list(State(site): Shared) -> Answer {
    let ids = site.conversations()?;
    if ids.is_empty() {
        return Ok(html!(
            "<p class='empty'>No conversations yet.\nRun aish in this folder to start one.</p>"
        ));
    }
    let link = |id: &String| {
        let summary = site.store.summary(site.store.by_id(id)?);
        Some(html!(
            "<a href='#conversation?id={}'><span class='name'>{}</span>{}<span class='aside'>{} · {}</span></a>",
            encoded(id),
            summary.meta.title,
            if unmerged_files(&site, id) > 0 { badge("unmerged") } else { Html::default() },
            text::age(summary.updated),
            figures(&summary),
        ))
    };
    let mut links: Html = ids.iter().take(MOST_LISTED).filter_map(link).collect();
    if ids.len() > MOST_LISTED {
        links.push(html!(
            "<p class='aside'>These are the latest {}; /thread-search finds the rest.</p>",
            MOST_LISTED
        ));
    }
    Ok(html!("<div class='items'>{}</div>", links))
}

pub async fn view(State(site): Shared, Query(Named { id }): Query<Named>) -> Answer {
    let mut thread = site.store.read(&site.conversation(&id)?)?;
    let problems: Html =
        thread.take_problems().iter().map(|it| html!("<p class='conflict'>{}</p>", it)).collect();
    let bar = bar(&site, &thread.summary(), "conversation");
    Ok(html!(
        "{}<div class='scroll' tabindex='0'>{}{}</div>",
        bar,
        problems,
        transcript(&thread, &Masker::new(&thread.meta().projects))
    ))
}

/// The latest first, each with the command that would take it back.
pub async fn checkpoints(State(site): Shared, Query(Named { id }): Query<Named>) -> Answer {
    let summary = site.store.summary(site.conversation(&id)?);
    let steps = workspace::checkpoints(&site.launch.home, &id)?;
    let step = |((label, paths), back): (&(String, Vec<PathBuf>), usize)| {
        html!(
            "<li><code class='name'>{}</code><kbd class='push'>/undo {}</kbd><span class='aside'>{}</span></li>",
            text::visible(label),
            back,
            text::visible(&text::list(paths.iter().map(|path| path.to_string_lossy()), 8)),
        )
    };
    let steps = match steps.is_empty() {
        true => html!("<p class='empty'>No step has changed a file.</p>"),
        false => html!(
            "<ol class='transcript steps'>{}</ol>",
            steps.iter().rev().zip(1..).map(step).collect::<Html>()
        ),
    };
    Ok(html!("{}<div class='scroll' tabindex='0'>{}</div>", bar(&site, &summary, "checkpoints"), steps))
}

/// The heading that a conversation's views share.
pub fn bar(site: &Site, summary: &Summary, shown: &str) -> Html {
    let (id, work) = (encoded(&summary.location.id), unmerged_files(site, &summary.location.id));
    let work = if work == 0 { "Unmerged work".to_owned() } else { format!("Unmerged work · {work}") };
    let views = [
        ("conversation", 't', "Transcript"),
        ("checkpoints", 'c', "Checkpoints"),
        ("changes", 'd', work.as_str()),
    ];
    let tab = |(view, key, label): (&str, char, &str)| {
        html!(
            "<a href='#{}?id={}' data-key='{}' aria-current='{}'>{}</a>",
            view,
            id,
            key,
            view == shown,
            label
        )
    };
    html!(
        "<header class='bar'><h1 class='name'>{0}</h1><span class='aside'>{1}</span><div class='tabs push'>{2}</div>\
         <button data-action='export' data-key='x' data-route='/export/conversation?id={3}' data-name='{3}.html'>Export</button></header>",
        summary.meta.title,
        figures(summary),
        views.into_iter().map(tab).collect::<Html>(),
        id,
    )
}

pub fn figures(summary: &Summary) -> String {
    format!("{} · {}", text::count(summary.turns, "turn"), text::cost(summary.cost))
}

fn unmerged_files(site: &Site, id: &str) -> usize {
    workspace::unmerged(&site.launch.home, id).map_or(0, |work| work.paths.len())
}
