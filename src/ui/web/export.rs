//! A folder or a conversation as one HTML file, with no script and nothing to load.

use std::path::Path;

use axum::extract::{Query, State};

use super::conversations::{Named, figures};
use super::render::Document;
use super::render::html::{Html, html};
use super::render::markdown::markdown;
use super::render::transcript::{transcript, usage};
use super::site::{Answer, Shared};
use crate::batch;
use crate::context::Masker;
use crate::conversation::{Exchange, Source, Thread, Tree};
use crate::support::text;

pub async fn of_folder(State(site): Shared) -> Answer {
    folder(&site.launch.folder)
}

pub async fn of_conversation(State(site): Shared, Query(Named { id }): Query<Named>) -> Answer {
    Ok(conversation(&site.store.read(&site.conversation(&id)?)?))
}

pub fn conversation(thread: &Thread) -> Html {
    let masker = Masker::new(&thread.meta().projects);
    document(&masker.mask(&thread.meta().title), &figures(&thread.summary()), &transcript(thread, &masker))
}

pub fn folder(root: &Path) -> Answer {
    let mut tree = Tree::read(&Source { root: root.to_owned(), ..Source::default() });
    tree.errors.extend(tree.folders.iter_mut().flat_map(|folder| std::mem::take(&mut folder.errors)));
    if let Some(error) = tree.errors.into_iter().next() {
        return Err(batch::Error::Usage(error.to_string()).into());
    }
    let masker = Masker::new(&[root.to_owned()]);
    let section = |Exchange { path, message, reply, .. }: &Exchange| {
        let reply = reply.as_ref().map(|reply| {
            html!(
                "{}<footer><span>{}</span></footer>",
                markdown(&masker.mask(&reply.text)),
                usage(&reply.record)
            )
        });
        html!(
            "<section class='turn'><h2>{}</h2><div class='message'>{}</div>{}</section>",
            path.trim_prefix(root).display(),
            masker.mask(message.text.trim_end()),
            reply.unwrap_or_default(),
        )
    };
    let prompts = tree.folders.iter().flat_map(|folder| &folder.prompts).map(|prompt| &prompt.exchange);
    let title = root.file_name().unwrap_or_default().to_string_lossy();
    Ok(document(&title, &text::count(prompts.clone().count(), "prompt"), &prompts.map(section).collect()))
}

fn document(title: &str, figures: &str, content: &Html) -> Html {
    let body = html!(
        "<article class='export'><h1>{}</h1><p class='aside'>{}</p>{}</article>",
        title,
        figures,
        *content
    );
    Document::new(title, &body, None).html
}
