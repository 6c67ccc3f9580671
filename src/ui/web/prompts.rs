//! The tree of prompts, and one prompt beside its reply.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::render::html::{Html, badge, encoded, html};
use super::render::markdown::markdown;
use super::render::transcript::usage;
use super::site::{Answer, Shared, inside};
use crate::batch::{self, Item, Mode, Part, Status, Texts};
use crate::support::text;

/// More links than these make a browser crawl.
const MOST_LISTED: usize = 20_000;
const STOP: &str = "<button data-action='stop' hidden>Stop</button>";

#[derive(Deserialize)]
pub struct Named {
    path: PathBuf,
}

#[derive(Deserialize)]
pub struct Edit {
    path: PathBuf,
    side: Part,
    text: String,
    /// The text that the edit began from.
    seen: String,
}

pub async fn list(State(site): Shared) -> Answer {
    let batch = site.batch(None).await?;
    let items = batch.items(Mode::Update);
    if items.len() > MOST_LISTED {
        let files = text::count(items.len(), "text file");
        return Ok(html!(
            "<p class='empty'>{} are too many to list.\nRun aish serve on one folder of prompts.</p>",
            files
        ));
    } else if items.is_empty() {
        return Ok(html!("<p class='empty'>No prompts yet.\nEach text file in this folder is one.</p>"));
    }
    Ok(html!(
        "<div class='items'>{}</div><footer><button class='primary' data-action='generate' data-key='G'>Generate all</button>{}\
         <button data-action='export' data-key='x' data-route='/export/folder' data-name='{}.html'>Export</button></footer>",
        tree(&items),
        Html::trusted(STOP.to_owned()),
        site.launch.folder.file_name().unwrap_or_default().display(),
    ))
}

/// `items` come folder by folder, parents first.
fn tree(items: &[Item]) -> Html {
    let (mut tree, mut open) = (Html::default(), Path::new(""));
    for item in items.iter().map(Some).chain([None]) {
        let folder = item.and_then(|item| item.path.parent()).unwrap_or(Path::new(""));
        let shared = open.iter().zip(folder).take_while(|(a, b)| a == b).count();
        open.iter().skip(shared).for_each(|_| tree.push(html!("</div></details>")));
        for name in folder.iter().skip(shared) {
            tree.push(html!("<details open><summary class='name'>{}</summary><div>", name.display()));
        }
        open = folder;
        tree.push(item.map_or_default(link));
    }
    tree
}

fn link(item: &Item) -> Html {
    let state = match item.status {
        _ if item.skip => "context",
        Status::Fresh => "fresh",
        Status::Stale => "stale",
        Status::Edited => "edited",
        Status::Missing => "missing",
    };
    let (path, name) = (item.path.to_string_lossy(), item.path.file_name().unwrap_or_default().display());
    html!(
        "<a href='#prompt?path={}' data-path='{}'><span class='name'>{}</span>{}</a>",
        encoded(&path),
        path,
        name,
        badge(state)
    )
}

pub async fn view(State(site): Shared, Query(Named { path }): Query<Named>) -> Answer {
    let Texts { prompt, reply, record } = batch::texts(&site.launch.folder, inside(&path)?)?;
    let path = path.display();
    // HTML changes some characters and drops a first newline, so the exact text also goes along as JSON.
    let editor = |side: &str, attribute: &str, text: &str| {
        let seen = serde_json::Value::from(text);
        let attribute = Html::trusted(attribute.to_owned());
        html!(
            "<textarea name='{0}' aria-label='{0}' data-path='{1}' data-seen='{2}' {3}>\n{4}</textarea>",
            side,
            path,
            seen,
            attribute,
            text
        )
    };
    let rendered =
        if reply.is_empty() { html!("<p class='empty'>No reply yet.</p>") } else { markdown(&reply) };
    Ok(html!(
        "<header class='bar' data-path='{0}'><h1 class='name'>{0}</h1><span class='badge' hidden></span><span class='push'></span>\
         <button data-action='save' disabled>Save</button>\
         <button class='primary' data-action='generate' data-key='g' data-path='{0}'>Generate</button>{1}</header>\
         <div class='panes' data-path='{0}'><section class='pane'><header><h2>Prompt</h2></header>{2}</section>\
         <section class='pane'><header><h2>Reply</h2><span class='name aside'>{3}</span>\
         <button class='quiet push' data-action='edit' data-key='r'><span>Edit</span><span>Done</span></button></header>\
         <div class='rendered' tabindex='0'>{4}</div>{5}</section></div>",
        path,
        Html::trusted(STOP.to_owned()),
        editor("prompt", "data-key='e'", &prompt),
        usage(&record),
        rendered,
        editor("reply", "hidden", &reply),
    ))
}

/// Answers with the text as it now stands on disk.
pub async fn save(State(site): Shared, Json(edit): Json<Edit>) -> Answer<Json<String>> {
    let (root, path) = (&site.launch.folder, inside(&edit.path)?);
    batch::save(root, path, edit.side, &edit.text, &edit.seen).map_err(|error| site.refusal(error))?;
    let saved = batch::texts(root, path)?;
    Ok(Json(if edit.side == Part::Prompt { saved.prompt } else { saved.reply }))
}
