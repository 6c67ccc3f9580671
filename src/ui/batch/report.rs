//! What `aish gen` shows: the plan, progress, each reply as it is saved, and the totals.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use crate::agent::event::{self, Tokens};
use crate::agent::frontend::Frontend;
use crate::batch::{Draft, Estimate, Event, Item, Status};
use crate::conversation::{Finish, Record};
use crate::model::Role;
use crate::support::home::tilde;
use crate::support::sync::lock;
use crate::support::text::{self, count, thousands};
use crate::support::user::{Level, Progress};

pub struct Report {
    front: Arc<dyn Frontend>,
    is_json: bool,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// When the run began, and how many requests it expects.
    run: Option<(Instant, usize)>,
    was_declined: bool,
    /// How the replies stood that the run leaves alone.
    left: Vec<Status>,
    saved: usize,
    accepted: usize,
    combined: usize,
    cleaned: usize,
    failed: Vec<String>,
    skipped: Vec<String>,
    spent: Record,
}

impl Report {
    pub fn new(front: Arc<dyn Frontend>, is_json: bool) -> Self {
        Self { front, is_json, tally: Mutex::default() }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(&self.tally)
    }

    /// Prints a line, with `--json` only.
    pub fn json(&self, event: &impl Serialize) {
        if self.is_json
            && let Ok(line) = serde_json::to_string(event)
        {
            // A reader that has gone is no reason to abandon the work.
            _ = writeln!(std::io::stdout().lock(), "{line}");
        }
    }

    fn say(&self, text: &str) {
        if !self.is_json {
            self.front.notice(Level::Info, text);
        }
    }

    pub fn plan(&self, items: &[Item], is_listed: bool) {
        self.tally().left =
            items.iter().filter(|item| !item.runs && !item.skip).map(|item| item.status).collect();
        let running: Vec<&Item> = items.iter().filter(|item| item.runs).collect();
        if self.is_json {
            let Estimate { requests, input_tokens, output_tokens, cost } = Estimate::of(items);
            self.json(&json!({
                "type": "plan", "requests": requests, "input_tokens": input_tokens, "output_tokens": output_tokens,
                "cost": cost, "prompts": items,
            }));
        } else if is_listed && !running.is_empty() {
            let header = ["prompt", "reply", "model", "tokens in", "out", "cost"].map(str::to_owned).into();
            self.front
                .emit(event::Event::Table { header, rows: running.iter().map(|item| row(item)).collect() });
        }
        let mut unknown: BTreeMap<&str, &Path> = BTreeMap::new();
        for item in &running {
            item.unknown.into_iter().flatten().for_each(|tag| _ = unknown.entry(tag).or_insert(item.path));
        }
        if !unknown.is_empty() {
            let tags = text::list(unknown.iter().map(|(tag, path)| format!("{tag} ({})", path.display())), 5);
            self.front
                .notice(Level::Warning, &format!("Sent as written, since no variable has the name: {tags}"));
        }
        if items.is_empty() {
            self.say("There are no prompts here.");
        }
    }

    pub fn estimate(&self, estimate: Estimate, loose: Option<&Path>) {
        if let Some(folder) = loose {
            self.say(&format!(
                "{} has no .aillyrc, and every text file in it counts as a prompt.",
                tilde(folder)
            ));
        }
        let (input, output) = (thousands(estimate.input_tokens), thousands(estimate.output_tokens));
        let (requests, cost) = (count(estimate.requests, "request"), text::cost(estimate.cost));
        self.say(&format!("{requests} · about {input} tokens in, {output} out · {cost}"));
    }

    pub fn draft(&self, path: &Path, draft: &Draft) {
        let model = draft.model.as_ref().map(|model| model.name());
        if self.is_json {
            let messages = draft.messages.iter().map(|it| json!({"role": it.role, "text": it.text}));
            return self.json(&json!({
                "type": "prompt", "path": path.to_string_lossy(), "model": model, "temperature": draft.temperature,
                "max_tokens": draft.max_tokens, "system": draft.system, "messages": messages.collect::<Vec<_>>(),
            }));
        }
        let mut shown = format!("=== {} · {}", path.display(), model.unwrap_or("no model yet"));
        shown.extend(draft.temperature.map(|temperature| format!(" · temperature {temperature}")));
        shown.extend(draft.max_tokens.map(|most| format!(" · maxTokens {most}")));
        shown.extend((!draft.system.is_empty()).then(|| format!("\n--- system\n{}", draft.system)));
        for message in &draft.messages {
            let role = if message.role == Role::User { "user" } else { "assistant" };
            shown += &format!("\n--- {role}\n{}", message.text);
            shown.extend(message.media.iter().map(|media| format!("\n(with {})", media.name)));
        }
        // Not through the terminal's layout, which would wrap it.
        _ = writeln!(std::io::stdout().lock(), "{}", text::visible(&shown));
    }

    pub fn start(&self, requests: usize) {
        self.tally().run = Some((Instant::now(), requests));
    }

    pub fn event(&self, event: Event) {
        self.json(&event);
        let mut tally = self.tally();
        match event {
            Event::Text { .. } | Event::Restart { .. } => return,
            Event::Started { .. } => {}
            Event::Saved { path, reply, record } => {
                tally.saved += 1;
                tally.spent.add(&record);
                self.say(&format!("wrote {reply}"));
                if record.finish == Finish::Length {
                    let advice = "raise maxTokens, or name it with --continue";
                    let text = format!("The token limit cut the reply to {path} short; {advice}.");
                    self.front.notice(Level::Warning, &text);
                }
            }
            Event::Accepted { .. } => tally.accepted += 1,
            Event::Combined { .. } => tally.combined += 1,
            Event::Cleaned { .. } => tally.cleaned += 1,
            Event::Failed { path, error } => {
                if !self.is_json {
                    self.front.notice(Level::Error, &format!("{path}: {error}"));
                }
                tally.failed.push(path);
            }
            Event::Skipped { path, .. } => tally.skipped.push(path),
        }
        if let (Some((_, expected @ 1..)), false) = (tally.run, self.is_json) {
            let over = (tally.saved + tally.failed.len() + tally.skipped.len()).min(expected);
            let label = format!("{} of {}", thousands(over as u64), count(expected, "prompt"));
            self.front.progress(Some(Progress { label, fraction: Some(over as f64 / expected as f64) }));
        }
    }

    pub fn spend(&self, record: &Record) {
        self.tally().spent.add(record);
    }

    pub fn decline(&self) {
        self.tally().was_declined = true;
    }

    pub fn was_declined(&self) -> bool {
        self.tally().was_declined
    }

    pub fn has_failures(&self) -> bool {
        !self.tally().failed.is_empty()
    }

    /// Sums up a run, however it ended.
    pub fn finish(&self, was_interrupted: bool) {
        self.front.progress(None);
        let tally = self.tally();
        if tally.cleaned > 0 {
            self.say(&format!("Moved the replies of {} to .replaced.", count(tally.cleaned, "prompt")));
        }
        let Some((start, _)) = tally.run else { return };
        let left = |status| tally.left.iter().filter(|it| **it == status).count();
        let counts = [
            (tally.saved, "generated"),
            (tally.accepted, "accepted"),
            (tally.combined, "combined"),
            (left(Status::Fresh), "up to date"),
            (left(Status::Edited), "edited and kept"),
            (left(Status::Stale).saturating_sub(tally.accepted), "stale and kept"),
        ];
        let counts = counts.iter().filter(|(number, _)| *number > 0);
        let counts: Vec<String> =
            counts.map(|(number, what)| format!("{} {what}", thousands(*number as u64))).collect();
        if !counts.is_empty() {
            self.say(&counts.join(" · "));
        }
        if tally.saved > 0 && !self.is_json {
            let (seconds, cost) = (start.elapsed().as_secs_f64(), tally.spent.cost);
            self.front.emit(event::Event::TurnEnd { seconds, usage: usage(&tally.spent), cost });
        }
        for (paths, what) in [(&tally.failed, "failed"), (&tally.skipped, "skipped after a failure")] {
            if !paths.is_empty() && !self.is_json {
                let names = text::list(paths, 10);
                self.front
                    .notice(Level::Warning, &format!("{} {what}: {names}", thousands(paths.len() as u64)));
            }
        }
        if was_interrupted {
            self.say("Interrupted. The finished replies are saved, and aish gen goes on from there.");
        }
    }

    /// The last line of `--json`.
    pub fn done(&self) {
        let tally = self.tally();
        self.json(&json!({
            "type": "done", "generated": tally.saved, "failed": tally.failed.len(), "skipped": tally.skipped.len(),
            "usage": usage(&tally.spent), "cost": tally.spent.cost,
        }));
    }
}

fn row(item: &Item) -> Vec<String> {
    vec![
        item.path.display().to_string(),
        format!("{:?}", item.status).to_lowercase(),
        item.model.unwrap_or_default().to_owned(),
        thousands(item.input_tokens),
        thousands(item.output_tokens),
        text::cost(item.cost),
    ]
}

fn usage(spent: &Record) -> Tokens {
    Tokens { input: spent.input_tokens, cached: spent.cached_tokens, output: spent.output_tokens }
}
