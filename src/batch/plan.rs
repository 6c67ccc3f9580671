//! Which replies are up to date, and what a run would do about the others.

use std::path::Path;

use serde::Serialize;

use super::Draft;
use super::read::{Batch, Group, Job};
use crate::conversation::{Chain, Context, Exchange};
use crate::model::{Model, Usage};
use crate::support::text;

/// A guess at the tokens in a reply that has never been generated.
const TYPICAL_REPLY: u64 = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fresh,
    /// Something that went into the reply has changed, or is about to.
    Stale,
    /// The user changed the reply, or aish did not write it.
    Edited,
    Missing,
}

/// What to do with replies that exist. Missing ones are always generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Regenerate the stale ones, and those of files that were named.
    Update,
    Overwrite,
    NoOverwrite,
    /// Mark the stale ones fresh.
    Keep,
    /// Have the model add to each.
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Leave,
    Accept,
    Generate,
    Continue,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item<'a> {
    /// Relative to the root.
    #[serde(serialize_with = "lossy")]
    pub path: &'a Path,
    pub status: Status,
    /// Whether it is context only, and never generated.
    pub skip: bool,
    /// Whether the run would send a request for it.
    pub runs: bool,
    /// About how many tokens that request would have.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub model: Option<&'a str>,
    pub cost: Option<f64>,
    /// Double braces in its prompt or system text that name no variable.
    #[serde(skip)]
    pub unknown: [&'a [String]; 2],
}

fn lossy<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub requests: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` when a model's price is unknown.
    pub cost: Option<f64>,
}

impl Estimate {
    pub fn of(items: &[Item]) -> Self {
        let running = || items.iter().filter(|item| item.runs);
        Self {
            requests: running().count(),
            input_tokens: running().map(|item| item.input_tokens).sum(),
            output_tokens: running().map(|item| item.output_tokens).sum(),
            cost: running().map(|item| item.cost).sum::<Option<f64>>().map(f64::abs),
        }
    }
}

impl Draft {
    pub fn estimate(&self) -> Estimate {
        let texts = self.messages.iter().map(|message| &*message.text).chain([self.system.as_str()]);
        let input = texts.map(|text| text::tokens(text) as u64).sum();
        let output = TYPICAL_REPLY.min(self.max_tokens.unwrap_or(u64::MAX));
        Estimate {
            requests: 1,
            input_tokens: input,
            output_tokens: output,
            cost: cost(self.model.as_ref(), input, output),
        }
    }
}

fn cost(model: Option<&Model>, input: u64, output: u64) -> Option<f64> {
    Some(model?.price()?.of(Usage { input, output, ..Usage::default() }))
}

impl Job {
    pub fn exchange(&self) -> &Exchange {
        &self.prompt.exchange
    }

    pub fn has_history(&self) -> bool {
        self.prompt.keys.context == Context::Conversation && !self.prompt.keys.isolated
    }

    pub fn action(&self, status: Status, mode: Mode) -> Action {
        match (mode, status) {
            _ if !self.is_open => Action::Leave,
            (_, Status::Missing) | (Mode::Overwrite, _) | (Mode::Update, Status::Stale) => Action::Generate,
            (Mode::Update, _) if self.is_named => Action::Generate,
            (Mode::Keep, Status::Stale) => Action::Accept,
            (Mode::Continue, _) => Action::Continue,
            _ => Action::Leave,
        }
    }
}

impl Group {
    /// The fingerprint of a job's system text, history and prompt. `history` is that of the jobs before it.
    pub fn inputs(&self, job: &Job, history: Chain) -> Chain {
        let before = match job.prompt.keys.context {
            Context::None => Chain::of(""),
            _ if job.prompt.keys.isolated => self.start,
            Context::Folder => self.with_files().1,
            Context::Conversation => history,
        };
        before.then(&job.exchange().message.for_model())
    }
}

impl Batch {
    /// The fingerprint of all else that goes into a reply. `None` while the model is unknown.
    pub(super) fn options(&self, job: &Job) -> Option<String> {
        let keys = &job.prompt.keys;
        let setting = |value: Option<serde_json::Value>| value.unwrap_or_default().to_string();
        let options = [
            self.model(job)?.name(),
            &setting(keys.temperature.map(Into::into)),
            &setting(self.services.max_tokens(keys).map(Into::into)),
            &setting(self.services.effort().and_then(|effort| serde_json::to_value(effort).ok())),
            job.passages.as_deref().unwrap_or_else(String::as_str),
        ];
        Some(Chain::of(&options.join("\n")).hex())
    }

    pub(super) fn status(&self, job: &Job, inputs: Chain) -> Status {
        let Some(reply) = &job.exchange().reply else { return Status::Missing };
        // A reply from the REPL has no options to compare: it had its own model and limits.
        let options_differ = || {
            let recorded = reply.record.options.as_ref().filter(|_| job.is_open);
            recorded.is_some_and(|recorded| self.options(job).is_some_and(|now| now != *recorded))
        };
        if reply.is_edited() {
            Status::Edited
        } else if reply.record.inputs != Some(inputs.hex()) || options_differ() {
            Status::Stale
        } else {
            Status::Fresh
        }
    }

    /// Each prompt among the paths, in order, and what a run in this mode would do with it.
    pub fn items(&self, mode: Mode) -> Vec<Item<'_>> {
        self.groups.iter().flat_map(|group| self.plan(group, mode)).map(|(_, item)| item).collect()
    }

    pub fn estimate(&self, mode: Mode) -> Estimate {
        Estimate::of(&self.items(mode))
    }

    /// Each item with its place in the group.
    pub(super) fn plan<'a>(&'a self, group: &'a Group, mode: Mode) -> Vec<(usize, Item<'a>)> {
        let tokens = |text: &str| text::tokens(text) as u64;
        let (mut history, mut history_tokens, mut will_change) = (group.start, 0, false);
        let is_covered = self.source.covers(&group.path);
        let mut items = Vec::with_capacity(group.jobs.len());
        for (at, job) in group.jobs.iter().enumerate() {
            let (keys, exchange) = (&job.prompt.keys, job.exchange());
            let status = match self.status(job, group.inputs(job, history)) {
                Status::Fresh if will_change && job.has_history() => Status::Stale,
                status => status,
            };
            let action = job.action(status, mode);
            let runs = matches!(action, Action::Generate | Action::Continue);
            let prompt = tokens(&exchange.message.text) + tokens(&exchange.message.notes);
            let old_reply = exchange.reply.as_ref().map(|reply| tokens(&reply.text));
            let output =
                old_reply.unwrap_or(TYPICAL_REPLY).min(self.services.max_tokens(keys).unwrap_or(u64::MAX));
            let input = tokens(group.system_for(keys))
                + if job.has_history() { history_tokens } else { 0 }
                + tokens(job.passages.as_deref().unwrap_or_default())
                + prompt
                + old_reply.filter(|_| action == Action::Continue).unwrap_or(0);
            if is_covered || job.is_named {
                let model = self.model(job);
                let item = Item {
                    path: self.relative(&exchange.path),
                    status,
                    skip: keys.skip,
                    runs,
                    input_tokens: input,
                    output_tokens: output,
                    model: model.map(|model| model.name()),
                    cost: cost(model, input, output),
                    unknown: [&job.prompt.unknown, &group.scope.unknown],
                };
                items.push((at, item));
            }
            history = history.after(exchange);
            history_tokens += prompt + if runs { output } else { old_reply.unwrap_or(0) };
            will_change |= runs;
        }
        items
    }
}
