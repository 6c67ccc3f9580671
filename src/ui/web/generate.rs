//! What generating would cost, and the run itself, as a stream of JSON lines.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::PoisonError;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, future, stream};
use http::{StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::site::{Answer, Refusal, Shared};
use crate::batch::{Estimate, Event, Mode, Status};
use crate::conversation::Record;
use crate::support::sync::lock;
use crate::support::text;

const REQUESTS_AT_ONCE: usize = 5;

#[derive(Deserialize)]
pub struct Wish {
    /// `None` for all that is missing or stale.
    path: Option<PathBuf>,
    /// How many replies the user agreed to.
    #[serde(default)]
    count: usize,
}

#[derive(Serialize)]
pub struct Plan {
    title: String,
    detail: String,
    count: usize,
}

pub async fn plan(State(site): Shared, Json(wish): Json<Wish>) -> Answer<Json<Plan>> {
    let batch = site.batch(wish.path.as_deref()).await?;
    let items = batch.items(Mode::Update);
    let Estimate { requests, input_tokens, output_tokens, cost } = Estimate::of(&items);
    let running = items.iter().filter(|item| item.runs);
    let models: std::collections::BTreeSet<_> = running.clone().filter_map(|item| item.model).collect();
    let (input, output) = (text::thousands(input_tokens), text::thousands(output_tokens));
    let cautions = [
        (running.clone().any(|item| item.status == Status::Edited), "Your edited reply moves to .replaced."),
        (batch.loose_folder().is_some(), "This folder has no .aillyrc, so it may not be meant for prompts."),
    ];
    let facts = [
        text::list(running.map(|item| item.path.to_string_lossy()), 4),
        text::list(models, 3),
        format!("About {input} tokens in and {output} out · {}", text::cost(cost)),
        site.messages.take(),
    ];
    let cautions = cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution));
    let lines = facts.iter().map(String::as_str).filter(|line| !line.is_empty()).chain(cautions);
    let detail = lines.collect::<Vec<_>>().join("\n");
    let title = match requests {
        0 if wish.path.is_some() => "This file is context only, and is never generated.".to_owned(),
        0 => "Nothing is missing or stale.".to_owned(),
        _ => format!("Generate {}?", replies(requests)),
    };
    Ok(Json(Plan { title, detail, count: requests }))
}

/// The run lives in the response, so it stops when the page hangs up.
pub async fn run(State(site): Shared, Json(wish): Json<Wish>) -> Answer<Response> {
    let mut batch = site.batch(wish.path.as_deref()).await?;
    if batch.estimate(Mode::Update).requests > wish.count {
        return Err(Refusal::new(
            StatusCode::CONFLICT,
            "There is more to generate than you were shown. Try again.",
        ));
    }
    let (sender, mut reports) = mpsc::unbounded_channel();
    let work = async move {
        let tally = Mutex::new(Tally::default());
        let on_event = |event| {
            let report = lock(&tally).report(event);
            _ = report.map(|report| sender.send(report));
        };
        let outcome = batch.run(Mode::Update, REQUESTS_AT_ONCE, &on_event).await;
        let mut tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        tally.failures.extend(outcome.err().map(|error| error.to_string()));
        _ = sender.send(tally.summary(&site.messages.take()));
        None
    };
    let lines = stream::select(
        stream::once(work).filter_map(future::ready),
        stream::poll_fn(move |cx| reports.poll_recv(cx)),
    );
    let body =
        Body::from_stream(lines.map(|line: Value| Ok::<_, std::convert::Infallible>(format!("{line}\n"))));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

#[derive(Default)]
struct Tally {
    saved: usize,
    spent: Record,
    failures: Vec<String>,
}

impl Tally {
    fn report(&mut self, event: Event) -> Option<Value> {
        let (path, key, value) = match event {
            Event::Text { path, text } => (path, "text", text),
            Event::Started { path } | Event::Restart { path } => (path, "state", "writing".to_owned()),
            Event::Saved { path, record, .. } => {
                self.saved += 1;
                self.spent.add(&record);
                (path, "state", "fresh".to_owned())
            }
            Event::Failed { path, error } => {
                self.failures.push(format!("{path}: {error}"));
                (path, "state", "failed".to_owned())
            }
            _ => return None,
        };
        Some(json!({"path": path, key: value}))
    }

    fn summary(&self, messages: &str) -> Value {
        let done = format!("Generated {} · {}", replies(self.saved), text::cost(self.spent.cost));
        let lines =
            [&*done].into_iter().filter(|_| self.saved > 0).chain(self.failures.iter().map(String::as_str));
        let notice = lines.chain([messages]).collect::<Vec<_>>().join("\n");
        json!({"notice": notice.trim(), "failed": !self.failures.is_empty()})
    }
}

fn replies(count: usize) -> String {
    if count == 1 { "1 reply".to_owned() } else { format!("{} replies", text::thousands(count as u64)) }
}
