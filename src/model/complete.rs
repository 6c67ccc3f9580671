//! One reply from a model, however many tries it takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, timeout};

use super::catalog::{Facts, Price};
use super::config::Api;
use super::error::{Error, Failure, Fault};
use super::log::Log;
use super::reasoning::{self, Splitter};
use super::retry::Tries;
use super::types::{Completion, Delta, Finish, Flow, Request, Usage};
use super::wire::{Piece, Provider, Target};
use crate::support::text;
use crate::support::user::{Level, User};

const MAX_REPLY_BYTES: usize = 16 << 20;
/// However short, each line takes time to show and memory to compare.
const MAX_REPLY_LINES: usize = 500_000;
/// Events in a row with no text in them. At ten a second, this is nearly three hours.
const MAX_EMPTY_EVENTS: u64 = 100_000;
/// How long to wait for the token counts, which come after the reply's end.
const LINGER: Duration = Duration::from_secs(1);

pub type OnDelta<'a> = dyn FnMut(Delta<'_>) -> Flow + Send + 'a;

/// Clones share one connection pool, local server or replay, and may all be used at once.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    name: String,
    target: Target,
    provider: Box<dyn Provider>,
    /// The window that an overflow error named; 0 before any has.
    reported_window: AtomicU64,
    /// Whether a reply may begin inside reasoning, with no tag to say so.
    starts_in_thought: AtomicBool,
    /// Whether the last request went to the fallback.
    was_down: AtomicBool,
}

impl Model {
    pub(super) fn new(target: Target, provider: Box<dyn Provider>) -> Self {
        // The llama-server that `local:` starts always marks reasoning.
        let is_marked = matches!(target.service.api, Api::Local | Api::Replay);
        let starts_in_thought = (!is_marked && reasoning::may_start_in_thought(&target.model)).into();
        Self(Arc::new(Shared {
            name: target.spec(),
            target,
            provider,
            reported_window: 0.into(),
            starts_in_thought,
            was_down: false.into(),
        }))
    }

    /// `PROVIDER:NAME`, which resolves to this model again.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn provider(&self) -> &str {
        &self.0.target.service.name
    }

    pub fn is_replay(&self) -> bool {
        self.0.target.service.api == Api::Replay
    }

    /// The most tokens that a prompt and its reply may have, if known. An overflow error can change it.
    pub fn window(&self) -> Option<u64> {
        let reported = Some(self.0.reported_window.load(Relaxed)).filter(|window| *window > 0);
        reported.or_else(|| self.0.provider.window()).or(self.0.target.facts.window)
    }

    /// The most tokens that a reply may have, if known.
    pub fn max_output(&self) -> Option<u64> {
        self.0.target.facts.max_output
    }

    pub fn price(&self) -> Option<Price> {
        self.0.target.facts.price
    }

    /// Does any set-up that needs the user or takes time, after which `window` is as good as it gets.
    /// `complete` calls it too. It is instant for hosted models, and from the second call on.
    pub async fn prepare(&self, user: &dyn User) -> Result<(), Error> {
        self.0.provider.prepare(&self.0.target, user).await
    }

    /// Streams one reply. Drop the future to cancel it.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        fallback: Option<&Model>,
        user: &dyn User,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<Completion, Error> {
        let mut spent = Spent { usage: Usage::default(), cost: Some(0.0) };
        let fallback = fallback.filter(|fallback| fallback.name() != self.name());
        // While a service stays down, each step gives it one try rather than waiting for it all over again.
        let was_down = fallback.is_some() && self.0.was_down.load(Relaxed);
        let tries = if was_down { Tries::one() } else { self.tries() };
        match (self.persist(request, tries, user, on_delta, &mut spent).await, fallback) {
            (Err(Error::Service { failure, .. }), Some(fallback)) if failure.fault == Fault::Down => {
                if !self.0.was_down.swap(true, Relaxed) {
                    let (name, spare) = (self.name(), fallback.name());
                    user.notice(
                        Level::Warning,
                        &format!("{name}: {failure}. Using {spare} until it is back."),
                    );
                }
                fallback.persist(request, fallback.tries(), user, on_delta, &mut spent).await
            }
            (result, _) => {
                self.0.was_down.store(false, Relaxed);
                result
            }
        }
    }

    /// An estimate of what a reply used that was stopped, or failed, after `bytes` had come.
    pub fn unfinished(&self, request: &Request<'_>, bytes: usize) -> Completion {
        let mut spent = Spent { usage: Usage::default(), cost: Some(0.0) };
        if bytes > 0 && !self.is_replay() {
            spent.add(&Attempt { bytes, ..Attempt::default() }, request, &self.0.target.facts);
        }
        let Spent { usage, cost } = spent;
        Completion { text: String::new(), finish: Finish::Cut, usage, cost, model: self.name().to_owned() }
    }

    fn tries(&self) -> Tries {
        Tries::new(self.0.target.service.retry)
    }

    async fn persist(
        &self,
        request: &Request<'_>,
        mut tries: Tries,
        user: &dyn User,
        on_delta: &mut OnDelta<'_>,
        spent: &mut Spent,
    ) -> Result<Completion, Error> {
        let target = &self.0.target;
        loop {
            self.prepare(user).await?;
            let key = target.key()?;
            let mut attempt = Attempt::default();
            let log = Log::request(target, request);
            let ended = self.stream(request, key.as_deref(), &mut attempt, on_delta).await;
            log.end(&ended, attempt.first_text, attempt.usage);
            if (ended.is_ok() || attempt.bytes > 0) && !self.is_replay() {
                spent.add(&attempt, request, &target.facts);
            }
            let failure = match ended {
                Ok(finish) => {
                    let (text, model) = (attempt.text, self.name().to_owned());
                    return Ok(Completion { text, finish, usage: spent.usage, cost: spent.cost, model });
                }
                Err(failure) => failure,
            };
            if let Fault::Overflow { window: Some(window) } = failure.fault {
                self.0.reported_window.store(window, Relaxed);
            }
            if attempt.bytes > 0 && failure.fault == Fault::Down {
                _ = on_delta(Delta::Restart);
            }
            tries.wait(target.tidy(failure), user).await.map_err(|failure| target.error(failure))?;
        }
    }

    async fn stream(
        &self,
        request: &Request<'_>,
        key: Option<&str>,
        attempt: &mut Attempt,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<Finish, Failure> {
        let Shared { target, provider, starts_in_thought, .. } = &*self.0;
        let mut pieces = target.patiently(provider.stream(target, key, request)).await??;
        let mut splitter = Splitter::default();
        let mut over: Option<Instant> = None;
        let failure = loop {
            // A result "invented" inside unmarked reasoning must not end the reply: the blocks before it
            // would run. So a model that may be reasoning is heard out, unseen.
            let unsure = starts_in_thought.load(Relaxed) && !attempt.reasoned;
            let is_over = attempt.finish.is_some() || attempt.cut && !unsure;
            over = is_over.then(|| over.unwrap_or_else(Instant::now));
            let next = match over {
                Some(since) if since.elapsed() >= LINGER => None,
                Some(since) => {
                    timeout(LINGER.saturating_sub(since.elapsed()), pieces.next()).await.unwrap_or(None)
                }
                None => target.patiently(pieces.next()).await.unwrap_or_else(|stall| Some(Err(stall))),
            };
            match next {
                Some(Ok(piece)) => {
                    // Text that keeps coming outranks a finish reason that came too early.
                    over.take_if(|_| !attempt.cut && matches!(piece, Piece::Text(_)));
                    attempt.take(piece, &mut splitter, on_delta)?;
                }
                Some(Err(failure)) => break (!is_over).then_some(failure),
                None if is_over => break None,
                None => break Some(Failure::new(Fault::Down, "the reply broke off before its end")),
            }
        };
        if let Some(failure) = failure {
            return Err(failure);
        }
        splitter.finish(&mut |delta| attempt.show(delta, on_delta));
        starts_in_thought.fetch_or(attempt.retracted, Relaxed);
        let unsure = starts_in_thought.load(Relaxed) && !attempt.reasoned;
        Ok(match attempt.finish {
            Some(finish) if !attempt.cut || unsure && finish != Finish::Stop => finish,
            _ => Finish::Cut,
        })
    }
}

/// What one try has brought so far.
#[derive(Default)]
struct Attempt {
    text: String,
    /// Of text and reasoning together.
    bytes: usize,
    lines: usize,
    first_text: Option<Instant>,
    /// Since the last that brought any of those.
    empty_events: u64,
    usage: Usage,
    billed: Option<f64>,
    finish: Option<Finish>,
    cut: bool,
    reasoned: bool,
    retracted: bool,
}

impl Attempt {
    fn take(
        &mut self,
        piece: Piece,
        splitter: &mut Splitter,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<(), Failure> {
        let before = self.bytes;
        match piece {
            Piece::Text(text) => {
                self.bytes += text.len();
                self.lines += memchr::memchr_iter(b'\n', text.as_bytes()).count();
                if self.lines > MAX_REPLY_LINES {
                    let excess = format!("the reply passed {}", text::count(MAX_REPLY_LINES, "line"));
                    return Err(Failure::new(Fault::Rejected, excess));
                }
                splitter.push(&text, &mut |delta| self.show(delta, on_delta));
            }
            Piece::Reasoning(text) => {
                self.bytes += text.len();
                self.show(Delta::Reasoning(&text), on_delta);
            }
            // Counts are running totals, and an event may leave some out.
            Piece::Usage(usage) => {
                self.usage = Usage {
                    input: usage.input.max(self.usage.input),
                    cached: usage.cached.max(self.usage.cached),
                    cache_written: usage.cache_written.max(self.usage.cache_written),
                    output: usage.output.max(self.usage.output),
                };
            }
            Piece::Billed(dollars) => self.billed = Some(dollars),
            // A later, ordinary end does not undo a reply's being cut short.
            Piece::Finish(finish) => {
                self.finish = self.finish.filter(|first| !first.is_whole()).or(Some(finish))
            }
            Piece::Alive => {}
        }
        self.first_text = self.first_text.or_else(|| (self.bytes > 0).then(Instant::now));
        self.empty_events = if self.bytes > before { 0 } else { self.empty_events + 1 };
        let excess = if self.bytes > MAX_REPLY_BYTES {
            format!("the reply passed {} MiB", MAX_REPLY_BYTES >> 20)
        } else if self.empty_events > MAX_EMPTY_EVENTS {
            format!("{} events in a row held no text", text::thousands(MAX_EMPTY_EVENTS))
        } else {
            return Ok(());
        };
        Err(Failure::new(Fault::Rejected, excess))
    }

    fn show(&mut self, delta: Delta<'_>, on_delta: &mut OnDelta<'_>) {
        match delta {
            Delta::Restart => (self.text, self.cut, self.retracted) = (String::new(), false, true),
            _ if self.cut => return,
            Delta::Text(text) => self.text.push_str(text),
            Delta::Reasoning(_) => self.reasoned = true,
        }
        self.cut = on_delta(delta).is_break();
    }
}

/// What all tries have used.
struct Spent {
    usage: Usage,
    cost: Option<f64>,
}

impl Spent {
    fn add(&mut self, attempt: &Attempt, request: &Request<'_>, facts: &Facts) {
        let mut usage = attempt.usage;
        if usage.input == 0 {
            usage.input = request.tokens();
        }
        if usage.output == 0 || attempt.finish.is_none() {
            usage.output = usage.output.max(attempt.bytes.div_ceil(4) as u64);
        }
        self.usage += usage;
        let cost = attempt.billed.or(facts.cost(usage));
        self.cost = self.cost.zip(cost).map(|(before, cost)| before + cost);
    }
}
