//! The loop: ask the model, run its blocks, send back the results, until a reply has no block.

use std::time::Instant;

use super::event::{Event, Tokens};
use super::{Ending, Error, Result, Session};
use crate::blocks::{self, result};
use crate::context::history::History;
use crate::conversation::{self, Finish, Kind, Message, Record, TurnStatus};
use crate::prompt;
use crate::support::text;

/// After this many replies in a row that were cut short, another try would only cost more.
const MAX_CUT_REPLIES: u32 = 3;

/// A reply with more is a model caught in a loop.
const MAX_BLOCKS: usize = 500;

/// More than any model takes, and well under what a conversation can read back from its files.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// Tokens and money, over some replies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub usage: Tokens,
    priced: f64,
    has_unknown_price: bool,
}

impl Spent {
    pub fn cost(&self) -> Option<f64> {
        (!self.has_unknown_price).then_some(self.priced)
    }

    pub(super) fn add(&mut self, record: &Record) {
        self.usage.input += record.input_tokens;
        self.usage.cached += record.cached_tokens;
        self.usage.output += record.output_tokens;
        self.priced += record.cost.unwrap_or(0.0);
        self.has_unknown_price |= record.cost.is_none();
    }
}

#[derive(Default)]
pub(super) struct Turn {
    pub spent: Spent,
    /// The user answered `a`.
    pub yes_to_all: bool,
    /// Where the checkpoints stood before the first block.
    pub files_at_start: Option<u64>,
    /// Where they stood when the test last failed.
    files_at_failure: Option<u64>,
    pub replies: u32,
    /// The messages so far, as the model is sent them.
    pub history: Option<History>,
    cut_replies: u32,
}

impl Session {
    /// Runs a turn for something that the user said.
    pub async fn send(&mut self, text: &str) -> Result<Ending> {
        if text.len() > MAX_MESSAGE_BYTES {
            return Err(Error::Usage(format!(
                "the message is larger than {} MiB; save it in the project, and name the file instead",
                MAX_MESSAGE_BYTES >> 20
            )));
        }
        self.prepare_turn().await?;
        let media = self.attachments(text).await?;
        self.close_step()?;
        if self.last_status().is_none() {
            // A turn that was killed could not record it.
            self.record_files().await?;
        }
        if let Some(note) = self.change_of_plan() {
            self.note(&note)?;
        }
        self.append(Message { media, ..Message::typed(text) })?;
        if !std::mem::take(&mut self.state.added).is_empty() {
            self.save_state()?;
        }
        self.run_turn().await
    }

    /// Goes on with the last turn from wherever it stopped.
    pub async fn recover(&mut self) -> Result<Ending> {
        self.prepare_turn().await?;
        if self.thread.exchanges().last().is_some_and(|last| last.reply.is_none())
            && let Some(note) = self.change_of_plan()
        {
            self.append(Message::results(result::note(&note)))?;
            self.save_state()?;
        }
        self.run_turn().await
    }

    /// What to tell the model, if `--plan` has been turned on or off since it last heard.
    fn change_of_plan(&mut self) -> Option<String> {
        let plan = self.settings.plan;
        (std::mem::replace(&mut self.state.planning, plan) != plan)
            .then(|| if plan { prompt!("agent/plan-on") } else { prompt!("agent/plan-off") })
    }

    /// Asks again for the last reply. The old one stays recoverable.
    pub async fn retry(&mut self) -> Result<Ending> {
        self.thread.refresh()?;
        let last = self.thread.exchanges().last().ok_or(conversation::Error::Empty)?;
        if let Some(old) = last.reply.as_ref().filter(|_| !self.step_has_begun()) {
            self.state.unrecorded.get_or_insert_with(Record::default).add(&old.record);
            self.thread.remove_reply()?;
            self.save_state()?;
        }
        self.close_step()?;
        self.recover().await
    }

    /// Whether the last turn stopped short of its answer.
    pub fn is_unfinished(&self) -> bool {
        let is_open = self.thread.exchanges().last().is_some_and(|last| last.reply.is_none());
        is_open || self.thread.turns().last().is_some_and(|turn| turn.status() != Some(TurnStatus::Completed))
    }

    pub fn was_interrupted(&self) -> bool {
        self.last_status() == Some(TurnStatus::Interrupted)
    }

    /// Whether resuming has a message to answer, or blocks to run.
    pub fn awaits_answer(&self) -> bool {
        let Some(last) = self.thread.exchanges().last() else { return false };
        let broke = matches!(self.last_status(), None | Some(TurnStatus::Failed));
        match &last.reply {
            None => broke || last.message.kind == Kind::Typed,
            Some(_) => !self.open_blocks().is_empty(),
        }
    }

    pub(super) fn last_status(&self) -> Option<TurnStatus> {
        self.thread.turns().last().and_then(conversation::Turn::status)
    }

    /// Saves a message, masked, with the notes that were waiting for it.
    pub(super) fn append(&mut self, message: Message) -> Result<()> {
        self.note_survey()?;
        let (text, notes) = (self.masker.mask(&message.text).to_string(), self.state.notes.join("\n"));
        self.thread.append(Message { text, notes, ..message })?;
        if !self.state.notes.is_empty() {
            self.state.notes.clear();
            self.save_state()?;
        }
        Ok(())
    }

    async fn prepare_turn(&mut self) -> Result<()> {
        self.reread()?;
        let model = self.model().await?;
        self.remember(Some(&model))?;
        if self.thread.exchanges().is_empty() {
            // The system prompt is about to describe the project as it is, so its changes are no news.
            self.follows_quietly = true;
            Ok(())
        } else if self.desk.is_open() || self.has_used_files() {
            self.follow_user().await
        } else {
            // Rather than wait for a worktree to tell what has changed, describe the project again.
            self.state.system_fingerprint.clear();
            Ok(())
        }
    }

    /// Prepares the worktree and the map. Call it once a request or a prompt is out, or it competes for the cores.
    pub fn work_while_waiting(&mut self) {
        if std::mem::take(&mut self.follows_quietly) {
            self.desk.follow_quietly();
        } else if !self.desk.is_open() {
            self.desk.start();
        }
        self.start_survey();
    }

    pub(super) fn has_used_files(&self) -> bool {
        self.thread.exchanges().iter().any(|exchange| exchange.message.kind == Kind::Results)
    }

    async fn run_turn(&mut self) -> Result<Ending> {
        let (started, mut turn) = (Instant::now(), Turn::default());
        let ending = match self.steps(&mut turn).await {
            Err(Error::Interrupted) => Ok(Ending::Interrupted),
            ending => ending,
        };
        let recorded = self.thread.set_status(match ending {
            Ok(Ending::Done) => TurnStatus::Completed,
            Ok(Ending::NeedsUser) => TurnStatus::Stopped,
            Ok(Ending::Interrupted) => TurnStatus::Interrupted,
            Ok(Ending::Failed) | Err(_) => TurnStatus::Failed,
        });
        match ending {
            Ok(Ending::Interrupted) => self.inform("Interrupted."),
            Ok(Ending::Done) if self.settings.plan => {
                self.inform("To have a plan carried out, turn --plan off and say so.")
            }
            _ => {}
        }
        if turn.replies > 0 || turn.spent.usage.output > 0 {
            let Spent { usage, .. } = turn.spent;
            self.front.emit(Event::TurnEnd {
                seconds: started.elapsed().as_secs_f64(),
                usage,
                cost: turn.spent.cost(),
            });
        }
        let mentioned = self.mention_unmerged().await;
        let ending = ending?;
        recorded?;
        self.record_files().await?;
        mentioned.map(|_| ending)
    }

    async fn steps(&mut self, turn: &mut Turn) -> Result<Ending> {
        let mut reply = self.unfinished_reply();
        loop {
            let (read, finish) = match reply.take() {
                Some(unfinished) => unfinished,
                None if self.reached_limit(turn) => return Ok(Ending::NeedsUser),
                None => {
                    let reply = self.ask_model(turn).await?;
                    turn.replies += 1;
                    reply
                }
            };
            let ending = match finish {
                // Silence does not say that the work is done, so `--merge` must not take it. A test can say so.
                Finish::Complete if read.text.trim().is_empty() && self.settings.test.is_none() => {
                    Some(Ending::NeedsUser)
                }
                Finish::Complete if read.blocks.is_empty() => self.test(turn).await?,
                Finish::Complete if read.blocks.len() > MAX_BLOCKS => Some(self.refuse_blocks()?),
                Finish::Complete => self.run_blocks(&read, turn).await?,
                _ => self.cut_short(&read, finish, turn)?,
            };
            turn.cut_replies = if finish == Finish::Complete { 0 } else { turn.cut_replies + 1 };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    /// The last reply, if nothing has come of it yet.
    fn unfinished_reply(&self) -> Option<(blocks::Reply, Finish)> {
        let reply = self.thread.exchanges().last()?.reply.as_ref()?;
        Some((blocks::parse(&reply.text), reply.record.finish))
    }

    fn reached_limit(&self, turn: &Turn) -> bool {
        let limit = match self.settings.max_cost {
            _ if turn.replies >= self.settings.max_steps => {
                format!("after {} (--max-steps)", text::count(turn.replies as usize, "step"))
            }
            Some(most) if turn.spent.priced >= most => {
                format!("at {} (--max-cost)", text::cost(Some(turn.spent.priced)))
            }
            Some(_) if turn.spent.has_unknown_price => {
                "because --max-cost needs this model's price; add it under [prices] in config.toml".to_owned()
            }
            _ => return false,
        };
        self.warn(&format!("Stopped {limit}. /run-recover goes on."));
        true
    }

    fn refuse_blocks(&mut self) -> Result<Ending> {
        self.warn(&format!(
            "The reply has more than {MAX_BLOCKS} blocks, so none ran. /run-recover goes on."
        ));
        self.append(Message::results(result::note(&prompt!("agent/too-many-blocks", most = MAX_BLOCKS))))?;
        Ok(Ending::NeedsUser)
    }

    /// Nothing runs from a reply that is not whole. If it meant to act, the model gets to try again.
    fn cut_short(&mut self, reply: &blocks::Reply, finish: Finish, turn: &Turn) -> Result<Option<Ending>> {
        let cause = match finish {
            Finish::Length => "the token limit",
            Finish::Interrupted => "the user",
            _ => "the service",
        };
        let told = prompt!("agent/cut-short", cause = cause);
        let just_asked = turn.replies > 0;
        if just_asked {
            let effect = if reply.blocks.is_empty() { "" } else { ", so nothing in it ran" };
            self.warn(&format!("The reply was cut off by {cause}{effect}."));
        }
        self.append(Message::results(result::note(&told)))?;
        let gives_up = reply.blocks.is_empty() || turn.cut_replies + 1 >= MAX_CUT_REPLIES;
        Ok((just_asked && gives_up).then_some(Ending::NeedsUser))
    }

    /// Runs `--test` once the model has finished. `None` when a failure has gone back to it.
    async fn test(&mut self, turn: &mut Turn) -> Result<Option<Ending>> {
        let settings = &self.settings;
        let command = settings.test.clone().filter(|_| !settings.dry_run && !settings.plan);
        let Some(command) = command.filter(|_| self.always_test || turn.files_at_start.is_some()) else {
            return Ok(Some(Ending::Done));
        };
        if self.always_test {
            // What is tested must be what a merge would leave, with the edits that the user made meanwhile.
            self.follow_user().await?;
        }
        let files = self.files_now().await?;
        if !self.always_test && turn.files_at_failure.is_none() && turn.files_at_start == Some(files) {
            return Ok(Some(Ending::Done));
        }
        let Some(failure) = self.run_test(&command, turn).await? else { return Ok(Some(Ending::Done)) };
        let advice = result::note(&prompt!("agent/test-failed", command = command));
        self.append(Message::results(format!("{failure}\n{advice}")))?;
        if turn.files_at_failure == Some(files) {
            self.warn("The test still fails, and the model changed nothing since it last ran.");
            return Ok(Some(Ending::NeedsUser));
        }
        turn.files_at_failure = Some(self.files_now().await?);
        Ok(None)
    }

    /// Notes how the last turn left the files, for `/thread-fork`. It never waits for a new worktree.
    async fn record_files(&mut self) -> Result<()> {
        let exchanges = self.thread.exchanges().len();
        if self.desk.is_open() && exchanges > 0 {
            let position = self.desk.run(|workspace| Ok(workspace.position())).await?;
            if position != self.thread.checkpoint(exchanges) {
                self.thread.set_checkpoint(position)?;
            }
        }
        Ok(())
    }

    /// The latest checkpoint.
    pub(super) async fn files_now(&self) -> Result<u64> {
        self.desk.ready(&self.cancel).await?;
        self.desk.run(|workspace| Ok(workspace.position())).await
    }
}
