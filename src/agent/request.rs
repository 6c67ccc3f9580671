//! What the model is sent: the system prompt, and as much of the history as fits.

use std::time::Duration;

use super::turn::Turn;
use super::{Result, Session};
use crate::context::Subject;
use crate::context::history::{self, History, Kind, Source};
use crate::conversation::Thread;
use crate::model::{Message, Model};
use crate::prompt;
use crate::support::home::fingerprint;
use crate::support::text::{self, tokens};
use crate::workspace::Mode;

/// Assumed for a model whose window is unknown.
const USUAL_WINDOW: u64 = 128_000;
/// The most that is set aside for a reply, unless the user asks for more.
const LONGEST_REPLY: usize = 32_000;
/// However low `--max-prompt-tokens` is, the project's rules get the room that this window gives them.
const LEAST_DESCRIBED_WINDOW: usize = 8192;

/// One request's content.
#[derive(PartialEq)]
pub(super) struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub max_output_tokens: Option<u64>,
}

impl Prompt {
    fn history_tokens(&self) -> usize {
        self.messages.iter().map(history::message_tokens).sum()
    }
}

/// What `/context` shows, in tokens.
pub struct Filling {
    pub parts: Vec<(String, usize)>,
    pub limit: usize,
    pub window: Option<u64>,
}

impl Session {
    /// The next request. `overflowed` is the last one, if the server said that it was too long.
    pub(super) async fn prompt(
        &mut self,
        model: &Model,
        turn: &mut Turn,
        overflowed: Option<&Prompt>,
    ) -> Result<Prompt> {
        let limit = self.prompt_limit(model);
        let most = overflowed.map_or(usize::MAX, |prompt| prompt.history_tokens() * 2 / 3);
        let room = |system: &str| limit.saturating_sub(tokens(system)).min(most);
        let mut system = self.system_prompt(model).await?;
        if self.history(model, turn).tokens() > room(&system) {
            // The provider's cache is about to be lost anyway.
            self.state.system_fingerprint.clear();
            system = self.system_prompt(model).await?;
            self.compact(model, turn, room(&system)).await?;
        }
        let messages = self.history(model, turn).messages(room(&system));
        let mut prompt = Prompt { system, messages, max_output_tokens: None };
        let size = tokens(&prompt.system) + prompt.history_tokens();
        if size > limit && turn.replies == 0 && overflowed.is_none() {
            self.warn(&format!(
                "The system prompt and your message are never cut, so this request has about {}, over the limit of {}.",
                text::count(size, "token"),
                text::thousands(limit as u64)
            ));
        }
        // Servers refuse a request whose reply could outgrow the window, or the model's own limit.
        let free =
            model.window().map_or(u64::MAX, |window| window.saturating_sub(size as u64).max(window / 8));
        let free = free.min(model.max_output().unwrap_or(u64::MAX));
        prompt.max_output_tokens = self.settings.max_completion_tokens.map(|most| u64::from(most).min(free));
        Ok(prompt)
    }

    /// The most tokens that a request should have, which leaves room for the reply.
    pub(super) fn prompt_limit(&self, model: &Model) -> usize {
        if model.is_replay() {
            return usize::MAX / 4;
        }
        let asked = self.settings.max_prompt_tokens.map(|most| most as usize);
        let Some(window) = model.window().or(asked.is_none().then_some(USUAL_WINDOW)) else {
            return asked.unwrap_or_default();
        };
        let window = window as usize;
        let reply = self.settings.max_completion_tokens.map(|most| (most as usize).min(window / 2));
        (window - reply.unwrap_or(LONGEST_REPLY.min(window / 6))).min(asked.unwrap_or(usize::MAX))
    }

    /// The history, up to date. The files are read only between turns, so within one it only grows.
    pub(super) fn history<'a>(&mut self, model: &Model, turn: &'a mut Turn) -> &'a History {
        let history = turn.history.get_or_insert_with(|| {
            self.state.compaction.check(self.thread.exchanges());
            History::default()
        });
        // A replay finds its place by counting its replies.
        let last_messages = self.settings.truncate_last_messages.filter(|_| !model.is_replay());
        let problems = history.update(&Source {
            thread: &self.thread,
            compaction: &self.state.compaction,
            masker: &self.masker,
            last_messages: last_messages.map(|most| most as usize),
        });
        problems.iter().for_each(|problem| self.warn(problem));
        history
    }

    pub async fn filling(&mut self) -> Result<Filling> {
        self.reread()?;
        let model = self.model().await?;
        let system = match self.thread.system() {
            Some(system) => system,
            None => self.system_prompt(&model).await?,
        };
        let mut turn = Turn::default();
        let history = self.history(&model, &mut turn);
        let parts = [
            ("system prompt and project", tokens(&system)),
            ("summary", history.tokens_of(Kind::Summary)),
            ("your messages", history.tokens_of(Kind::Typed)),
            ("attachments", history.attached_tokens()),
            ("replies", history.tokens_of(Kind::Reply)),
            ("results", history.tokens_of(Kind::Results)),
        ];
        let added =
            self.added_files().await?.into_iter().map(|(name, tokens)| (format!("{name} (added)"), tokens));
        let parts = parts.into_iter().map(|(name, tokens)| (name.to_owned(), tokens)).chain(added).collect();
        Ok(Filling { parts, limit: self.prompt_limit(&model).min(u32::MAX as usize), window: model.window() })
    }

    pub(super) fn subject(&self, model: Option<&Model>) -> Subject {
        let asked = self.settings.max_prompt_tokens.map_or(usize::MAX, |most| most as usize);
        Subject {
            projects: self.projects.roots(),
            start: self.projects.start.clone(),
            window: (model.and_then(Model::window).unwrap_or(USUAL_WINDOW) as usize)
                .min(asked.max(LEAST_DESCRIBED_WINDOW)),
            home: self.launch.home.clone(),
        }
    }

    /// Stays the same, byte for byte, while what it was built from does, so that the provider's cache hits.
    async fn system_prompt(&mut self, model: &Model) -> Result<String> {
        let subject = self.subject(Some(model));
        let place = match self.projects.mode {
            Mode::Worktree => prompt!("agent/worktree"),
            Mode::InPlace { .. } => prompt!("agent/in-place"),
        };
        let [instructions, tools] = self.assistant_prompt().await?;
        let mut parts = vec![instructions, prompt!("agent/system", place = place), tools];
        let built_from = fingerprint((parts.concat() + &subject.fingerprint()).as_bytes());
        if self.thread.system().is_none() || self.state.system_fingerprint != built_from {
            parts.push(subject.describe(&self.masker));
            parts.extend(self.unmerged_caveat().await?);
            parts.retain(|part| !part.is_empty());
            self.thread.set_system(&self.masker.mask(&parts.join("\n\n")))?;
            self.state.system_fingerprint = built_from;
            self.save_state()?;
        }
        Ok(self.masker.mask(&self.thread.system().unwrap_or_default()).into_owned())
    }

    /// The description is of the user's folder, which the worktree may be ahead of.
    async fn unmerged_caveat(&self) -> Result<Option<String>> {
        if !self.has_used_files() {
            return Ok(None);
        }
        let paths = self.unmerged().await?.paths;
        let files = text::list(paths.iter().map(|path| path.to_string_lossy()), 30);
        Ok((!paths.is_empty()).then(|| prompt!("history/unmerged", files = files)))
    }
}

/// Whether so long has passed since the last reply that a new system prompt costs nothing extra.
pub(super) fn cache_has_expired(thread: &Thread) -> bool {
    let last = thread.exchanges().iter().rev().find_map(|exchange| exchange.reply.as_ref());
    last.is_some_and(|reply| {
        let is_brief =
            ["anthropic:", "bedrock:"].iter().any(|provider| reply.record.model.starts_with(provider));
        let lifetime = Duration::from_mins(if is_brief { 5 } else { 60 });
        let time = reply.record.time.as_deref().and_then(|time| humantime::parse_rfc3339_weak(time).ok());
        time.is_none_or(|time| time.elapsed().is_ok_and(|age| age > lifetime))
    })
}
