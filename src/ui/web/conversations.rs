//! The project's conversations, and one's transcript.

use axum::extract::{Query, State};
use serde::Deserialize;

use super::render::html::{Html, badge, encoded, html};
use super::render::transcript::transcript;
use super::site::{Answer, Shared, Site};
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
    let bar = bar(&site, &thread.summary(), false);
    Ok(html!("{}<div class='scroll' tabindex='0'>{}{}</div>", bar, problems, transcript(&thread)))
}

/// The heading that a conversation's two views share.
pub fn bar(site: &Site, summary: &Summary, on_changes: bool) -> Html {
    let id = &summary.location.id;
    html!(
        "<header class='bar'><h1 class='name'>{0}</h1><span class='aside'>{1}</span><div class='tabs push'>\
         <a href='#conversation?id={2}' data-key='t' aria-current='{3}'>Transcript</a>\
         <a href='#changes?id={2}' data-key='d' aria-current='{4}'>Unmerged work · {5}</a></div>\
         <button data-action='export' data-key='x' data-route='/export/conversation?id={2}' data-name='{2}.html'>Export</button></header>",
        summary.meta.title,
        figures(summary),
        encoded(id),
        !on_changes,
        on_changes,
        unmerged_files(site, id),
    )
}

pub fn figures(summary: &Summary) -> String {
    format!("{} · {}", text::count(summary.turns, "turn"), text::cost(summary.cost))
}

fn unmerged_files(site: &Site, id: &str) -> usize {
    workspace::unmerged(&site.launch.home, id).map_or(0, |work| work.paths.len())
}
