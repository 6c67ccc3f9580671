//! Runs the jobs, as many at once as their history and the limit allow, and saves each reply as it comes.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::Path;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;

use super::error::{Error, Result};
use super::plan::{Action, Mode, Status};
use super::read::{Batch, Job};
use crate::conversation::{self, Chain, Finish, Record, Reply};
use crate::model::{self, Delta, Fault};
use crate::support::files::{self, At, Lock};

/// After this many failures in a row that are not a prompt's fault, a model is not asked again.
const PATIENCE: u32 = 5;

/// Paths are those of prompts, relative to the root.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Started {
        path: String,
    },
    /// More of a reply.
    Text {
        path: String,
        text: String,
    },
    /// What has streamed for this prompt is void.
    Restart {
        path: String,
    },
    /// `reply` is the file that holds it.
    Saved {
        path: String,
        reply: String,
        record: Record,
    },
    /// A stale reply was marked fresh.
    Accepted {
        path: String,
    },
    /// The prompt and its reply are now one file.
    Combined {
        path: String,
    },
    /// The reply went to `.replaced`.
    Cleaned {
        path: String,
    },
    Failed {
        path: String,
        error: String,
    },
    /// Not sent, because the prompt at `after` failed.
    Skipped {
        path: String,
        after: String,
    },
}

type OnEvent<'a> = &'a (dyn Fn(Event) + Sync);

#[derive(Clone, Copy)]
struct Task {
    group: usize,
    at: usize,
    action: Action,
    inputs: Chain,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Queued,
    Done,
    Failed,
}

/// How far one folder has come.
struct Lane {
    states: Vec<State>,
    /// Every job before this one is over.
    next: usize,
    /// The fingerprint of those jobs, as they ended up.
    history: Chain,
    /// The first of them that failed.
    failed: Option<String>,
    lock: Option<Lock>,
}

struct Run<'a> {
    batch: &'a mut Batch,
    mode: Mode,
    on_event: OnEvent<'a>,
    lanes: Vec<Lane>,
    ready: VecDeque<Task>,
    /// For each model, its failures in a row and the prompt of the last.
    troubles: HashMap<String, (u32, String)>,
    spent: Record,
}

impl Batch {
    /// Fails only if it cannot start, or reaches `--max-cost`. What goes wrong with a prompt is an event.
    pub async fn run(&mut self, mode: Mode, limit: usize, on_event: OnEvent<'_>) -> Result<()> {
        self.prepare_models(mode).await?;
        let services = self.services.clone();
        let mut run = Run::new(self, mode, on_event);
        let mut flying = FuturesUnordered::new();
        loop {
            while flying.len() < limit.max(1)
                && run.cost_limit().is_none()
                && let Some(task) = run.ready.pop_front()
            {
                let Some((draft, model, path)) = run.begin(task) else { continue };
                let services = &services;
                flying.push(async move {
                    let stream = |delta: Delta| match delta {
                        Delta::Text(text) => {
                            on_event(Event::Text { path: path.clone(), text: text.to_owned() })
                        }
                        Delta::Restart => on_event(Event::Restart { path: path.clone() }),
                        Delta::Reasoning(_) => {}
                    };
                    (task, services.send(&draft, &model, &stream).await)
                });
            }
            match flying.next().await {
                Some((task, reply)) => run.finish(task, reply),
                None => return run.cost_limit().filter(|_| !run.ready.is_empty()).map_or(Ok(()), Err),
            }
        }
    }

    /// Any question or download comes first, and not once for each request in flight.
    async fn prepare_models(&mut self, mode: Mode) -> Result<()> {
        let mut names: Vec<_> = self
            .items(mode)
            .iter()
            .filter(|item| item.runs)
            .map(|item| item.model.map(str::to_owned))
            .collect();
        names.sort();
        names.dedup();
        for name in names {
            let model = match name {
                Some(name) => self.services.models.resolve(&name)?,
                None => self.default_model.insert(self.services.ask_for_model().await?).clone(),
            };
            model.prepare(&*self.services.user).await?;
        }
        Ok(())
    }

    /// Takes away the replies among the paths, except those that are context only.
    pub fn clean(&mut self, on_event: OnEvent<'_>) -> Result<()> {
        let root = &self.source.root;
        for group in &mut self.groups {
            let _lock = conversation::lock(&group.path)?;
            for job in group.jobs.iter_mut().filter(|job| job.is_open && job.exchange().reply.is_some()) {
                job.prompt.exchange.replace_reply(None, files::write_atomic)?;
                let path = &job.exchange().path;
                on_event(Event::Cleaned { path: path.trim_prefix(root).display().to_string() });
            }
        }
        Ok(())
    }
}

impl<'a> Run<'a> {
    fn new(batch: &'a mut Batch, mode: Mode, on_event: OnEvent<'a>) -> Self {
        let lanes = batch.groups.iter().map(|group| Lane {
            states: vec![State::Waiting; group.jobs.len()],
            next: 0,
            history: group.start,
            failed: None,
            lock: None,
        });
        let lanes = lanes.collect();
        let (ready, troubles, spent) = Default::default();
        let mut run = Self { batch, mode, on_event, lanes, ready, troubles, spent };
        for group in 0..run.lanes.len() {
            for at in 0..run.lanes[group].states.len() {
                if !run.batch.groups[group].jobs[at].has_history() {
                    let task = run.consider(group, at);
                    run.ready.extend(task);
                }
            }
            let task = run.advance(group);
            run.ready.extend(task);
        }
        run
    }

    /// Why no further request may start, if that is so.
    fn cost_limit(&self) -> Option<Error> {
        let most = self.batch.services.settings.max_cost?;
        match self.spent.cost {
            Some(spent) => (spent >= most).then_some(Error::CostReached(spent)),
            None => self.spent.is_unpriced().then_some(Error::CostUnknown),
        }
    }

    fn job(&self, task: Task) -> &Job {
        &self.batch.groups[task.group].jobs[task.at]
    }

    fn path(&self, task: Task) -> String {
        self.batch.relative(&self.job(task).exchange().path).display().to_string()
    }

    /// Decides about a job whose history, if it has any, is final.
    fn consider(&mut self, group: usize, at: usize) -> Option<Task> {
        let (folder, lane) = (&self.batch.groups[group], &self.lanes[group]);
        let job = &folder.jobs[at];
        let inputs = folder.inputs(job, lane.history);
        let blocker = lane.failed.clone().filter(|_| job.has_history());
        let status = match self.batch.status(job, inputs) {
            Status::Fresh if blocker.is_some() => Status::Stale,
            status => status,
        };
        let task = Task { group, at, action: job.action(status, self.mode), inputs };
        let state = match blocker {
            _ if task.action == Action::Leave
                && !(job.exchange().reply.is_some() && self.should_combine(job)) =>
            {
                State::Done
            }
            Some(after) if task.action != Action::Leave => {
                (self.on_event)(Event::Skipped { path: self.path(task), after });
                State::Failed
            }
            _ => State::Queued,
        };
        self.lanes[group].states[at] = state;
        (state == State::Queued).then_some(task)
    }

    /// Moves past the jobs that are over, and returns the next one if it was waiting for them.
    fn advance(&mut self, group: usize) -> Option<Task> {
        loop {
            let lane = &mut self.lanes[group];
            let at = lane.next;
            match lane.states.get(at) {
                None => {
                    lane.lock = None;
                    return None;
                }
                Some(State::Queued) => return None,
                Some(State::Waiting) => match self.consider(group, at) {
                    None => continue,
                    task => return task,
                },
                Some(state) => {
                    let exchange = self.batch.groups[group].jobs[at].exchange();
                    if *state == State::Failed {
                        lane.failed
                            .get_or_insert_with(|| self.batch.relative(&exchange.path).display().to_string());
                    }
                    (lane.history, lane.next) = (lane.history.after(exchange), at + 1);
                }
            }
        }
    }

    /// Does a task that needs no request, or returns the request.
    fn begin(&mut self, task: Task) -> Option<(super::Draft, model::Model, String)> {
        let model = self.batch.model(self.job(task)).cloned();
        let trouble = model.as_ref().and_then(|model| self.troubles.get(model.name()));
        if let Some((PATIENCE.., after)) = trouble {
            (self.on_event)(Event::Skipped { path: self.path(task), after: after.clone() });
            self.settle(task, State::Failed);
            return None;
        }
        let result = self.take_lock(task).and_then(|()| match task.action {
            Action::Leave => self.combine(task).map(|()| None),
            Action::Accept => self.accept(task).map(|()| None),
            _ => self.batch.draft(&self.batch.groups[task.group], task.at, task.action).map(Some),
        });
        match (result, model) {
            (Ok(Some(draft)), Some(model)) => {
                (self.on_event)(Event::Started { path: self.path(task) });
                Some((draft, model, self.path(task)))
            }
            (result, _) => {
                self.conclude(task, result.map(drop));
                None
            }
        }
    }

    fn finish(&mut self, task: Task, reply: Result<Reply>) {
        let model = self.batch.model(self.job(task)).map_or_default(|model| model.name().to_owned());
        match &reply {
            Err(Error::Model(error))
                if !matches!(error.fault(), Some(Fault::Rejected | Fault::Overflow { .. })) =>
            {
                let failures = self.troubles.get(&model).map_or(0, |(failures, _)| *failures);
                self.troubles.insert(model, (failures + 1, self.path(task)));
            }
            _ => _ = self.troubles.remove(&model),
        }
        let result = reply.and_then(|reply| {
            self.spent.add(&reply.record);
            self.save(task, reply)
        });
        self.conclude(task, result);
    }

    fn conclude(&mut self, task: Task, result: Result<()>) {
        if let Err(error) = &result {
            (self.on_event)(Event::Failed { path: self.path(task), error: error.to_string() });
        }
        self.settle(task, if result.is_ok() { State::Done } else { State::Failed });
    }

    fn settle(&mut self, task: Task, state: State) {
        self.lanes[task.group].states[task.at] = state;
        // A folder under way goes first: it is the longest path, and it holds a lock.
        if let Some(next) = self.advance(task.group) {
            self.ready.push_front(next);
        }
    }

    /// Locks the folder that the replies go to, making it if `--out` calls for that.
    fn take_lock(&mut self, task: Task) -> Result<()> {
        if self.lanes[task.group].lock.is_none() {
            let replies = self.batch.source.reply_path(&self.job(task).exchange().path);
            let folder = replies.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder).at("create", folder)?;
            self.lanes[task.group].lock = Some(conversation::lock(folder)?);
        }
        Ok(())
    }

    fn save(&mut self, task: Task, new: Reply) -> Result<()> {
        let job = self.job(task);
        let (record, exchange) = (new.record.clone(), job.exchange());
        let continued = exchange.reply.as_ref().filter(|_| task.action == Action::Continue);
        let mut reply = continued.map_or_else(|| new.clone(), |old| joined(old, &new));
        reply.seal(task.inputs);
        reply.record.options = self.batch.options(job);
        if continued.is_some_and(Reply::is_edited) {
            reply.record.written = None;
        }
        if exchange.reply_changed().unwrap_or(true) {
            let aside = conversation::set_aside(&exchange.reply_path, &reply.text)?;
            return Err(Error::Changed { path: exchange.reply_path.clone(), aside });
        }
        let should_combine = self.should_combine(job);
        let job = &mut self.batch.groups[task.group].jobs[task.at];
        let write = job.prompt.writer();
        if should_combine {
            job.prompt.exchange.reply = Some(reply);
            job.prompt.exchange.combine()?;
        } else {
            job.prompt.exchange.replace_reply(Some(reply), write)?;
        }
        let reply = self.batch.relative(&self.job(task).exchange().reply_path).display().to_string();
        (self.on_event)(Event::Saved { path: self.path(task), reply, record });
        Ok(())
    }

    fn accept(&mut self, task: Task) -> Result<()> {
        let options = self.batch.options(self.job(task));
        let prompt = &mut self.batch.groups[task.group].jobs[task.at].prompt;
        if !prompt.exchange.reply_changed()?
            && let Some(reply) = &mut prompt.exchange.reply
        {
            reply.record.inputs = Some(task.inputs.hex());
            reply.record.options = options.or(reply.record.options.take());
            prompt.exchange.write_reply(prompt.writer())?;
            (self.on_event)(Event::Accepted { path: self.path(task) });
        }
        self.combine(task)
    }

    /// With `--out` the prompts are not to be touched, and a saved message stays as it is.
    fn should_combine(&self, job: &Job) -> bool {
        let is_in_place = self.batch.source.out.is_none() && !job.exchange().is_saved;
        job.is_open && job.prompt.keys.combined && !job.exchange().is_combined() && is_in_place
    }

    fn combine(&mut self, task: Task) -> Result<()> {
        if self.should_combine(self.job(task)) && !self.job(task).exchange().reply_changed()? {
            self.batch.groups[task.group].jobs[task.at].prompt.exchange.combine()?;
            (self.on_event)(Event::Combined { path: self.path(task) });
        }
        Ok(())
    }
}

/// A reply and its continuation, as one.
fn joined(old: &Reply, new: &Reply) -> Reply {
    let text = match old.record.finish {
        Finish::Complete => format!("{}\n\n{}", old.text.trim_end(), new.text.trim_start_matches('\n')),
        _ => format!("{}{}", old.text, new.text),
    };
    let mut record = new.record.clone();
    record.add(&old.record);
    Reply { text, record }
}
