//! The blocks of one reply, in order: show, ask, run, checkpoint, and gather the results.

use serde::{Deserialize, Serialize};

use super::event::{Event, Outcome, Proposal};
use super::frontend::Approval;
use super::turn::Turn;
use super::{Ending, Error, Result, Session};
use crate::blocks::{self, Action, Block, Flaw, result};
use crate::context::Masker;
use crate::conversation::{Finish, Message, TurnStatus, title_from};
use crate::prompt;
use crate::support::text;
use crate::workspace::{Layout, Mode};

const JOURNAL: &str = "step";

/// How far the blocks of a reply have come. It is on disk before a block starts, so that after a
/// crash no finished block's result is lost and none runs twice.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Journal {
    /// Which reply this is about.
    reply: String,
    results: Vec<String>,
    /// The block after those has started.
    running: bool,
    /// One of those did not succeed.
    failed: bool,
}

/// One block on its way.
pub(super) struct Step<'a> {
    pub proposal: Proposal,
    pub turn: &'a mut Turn,
    journal: &'a mut Journal,
}

/// When a block needs the user's word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ask {
    Never,
    /// Unless they have said yes beforehand, with `-y` or `a`.
    Usually,
    Always,
}

/// On whose word a block runs.
#[derive(PartialEq, Eq)]
pub(super) enum Permit {
    Confirmed,
    Unattended,
    /// The user saved this content in a diff tool.
    Saved(Vec<u8>),
}

pub(super) enum Next {
    Done(Done),
    /// The user rewrote the block's body.
    Again(String),
    /// There was nobody to ask.
    Unanswered,
}

/// What came of a block.
pub(super) struct Done {
    pub outcome: Outcome,
    pub exit: Option<i32>,
    /// One line for the user.
    pub summary: String,
    /// For the model.
    pub text: String,
}

impl Done {
    pub fn new(outcome: Outcome, summary: impl Into<String>, text: impl Into<String>) -> Self {
        Self { outcome, exit: None, summary: summary.into(), text: text.into() }
    }

    pub fn element(&self, header: &str) -> String {
        let status = match self.outcome {
            Outcome::Ok | Outcome::Failed if self.exit.is_some() => None,
            Outcome::Ok => Some("ok"),
            Outcome::Failed => Some("failed"),
            Outcome::Declined => Some("declined"),
            Outcome::Skipped => Some("skipped"),
            Outcome::Interrupted => Some("interrupted"),
        };
        result::element(header, self.exit, status, &self.text)
    }
}

impl Session {
    /// `None` when the results are ready for the model.
    pub(super) async fn run_blocks(
        &mut self,
        reply: &blocks::Reply,
        turn: &mut Turn,
    ) -> Result<Option<Ending>> {
        let mut journal = self.journal();
        self.report_cut_off(&reply.blocks, &mut journal);
        let mut ending = self.settings.dry_run.then_some(Ending::Done);
        for (index, block) in reply.blocks.iter().enumerate().skip(journal.results.len()) {
            let Some(done) = self.run_block(block, turn, &mut journal).await? else {
                let unattended = match block.action {
                    Action::Host => ", or pass -y and --no-sandbox",
                    Action::Background => ", or pass -y and --net",
                    Action::Tool(_) => ", or name the tool under `allow` in the assistant's file",
                    _ if self.settings.yes => "",
                    _ => ", or pass -y",
                };
                self.warn(&format!(
                    "Not run: there is no terminal to ask at. Confirm it with aish -r{unattended}."
                ));
                return Ok(Some(Ending::NeedsUser));
            };
            if done.outcome == Outcome::Interrupted {
                ending = Some(Ending::Interrupted);
            }
            journal.failed |= done.outcome != Outcome::Ok && !self.settings.dry_run;
            journal.running = false;
            journal.results.push(done.element(&block.action.header()));
            if index + 1 < reply.blocks.len() {
                self.thread.save(JOURNAL, &journal)?;
            }
        }
        if reply.invented {
            journal.results.push(result::note(&prompt!("agent/invented")));
        }
        self.append(Message::results(journal.results.join("\n")))?;
        Ok(ending)
    }

    /// `None` when there was nobody to ask.
    async fn run_block(
        &mut self,
        block: &Block,
        turn: &mut Turn,
        journal: &mut Journal,
    ) -> Result<Option<Done>> {
        let mut step = Step { proposal: self.propose(&block.action, &block.body), turn, journal };
        let mut done = loop {
            match self.attempt(block, &mut step).await {
                Ok(Next::Done(done)) => break done,
                Ok(Next::Again(body)) => step.proposal = Proposal { body, change: None, ..step.proposal },
                Ok(Next::Unanswered) => return Ok(None),
                Err(Error::Interrupted) => break interrupted(),
                Err(Error::Shell(crate::shell::Error::Nul)) => {
                    break Done::new(Outcome::Failed, "not run", prompt!("shell/nul-byte"));
                }
                Err(error) => return Err(error),
            }
        };
        if step.journal.running {
            self.checkpoint(&step.proposal);
        }
        if step.proposal.body != block.body {
            done.text = format!("{}\n{}", prompt!("agent/user-edited", body = step.proposal.body), done.text);
        }
        Ok(Some(self.announce(step.proposal.id, done)))
    }

    async fn attempt(&mut self, block: &Block, step: &mut Step<'_>) -> Result<Next> {
        let changes_nothing = matches!(block.action, Action::Shell | Action::Read | Action::Find);
        let refusal = match block.flaw {
            _ if step.journal.failed => Some((Outcome::Skipped, "skipped", prompt!("agent/skipped"))),
            Some(Flaw::Unfinished) => {
                Some((Outcome::Failed, "not run: never closed", prompt!("agent/unfinished")))
            }
            Some(Flaw::Ambiguous) => {
                Some((Outcome::Failed, "not written: unclear end", prompt!("agent/ambiguous")))
            }
            None if self.settings.plan && !changes_nothing => Some((
                Outcome::Failed,
                "not run: --plan is on; typing --plan turns it off",
                prompt!("agent/plan-refusal"),
            )),
            None if block.action.is_script() || matches!(block.action, Action::Tool(_)) => {
                let text =
                    Masker::mask_in(&step.proposal.body).map(|mask| prompt!("agent/mask", mask = mask));
                text.map(|text| (Outcome::Failed, "not run: it holds a secret's mask", text))
            }
            None => None,
        };
        if let Some((outcome, summary, text)) = refusal {
            self.show(step);
            return Ok(Next::Done(Done::new(outcome, summary, text)));
        }
        match &block.action {
            Action::Shell => self.shell_block(step).await,
            Action::Host => self.host_block(step).await,
            Action::Background => self.background_block(step).await,
            Action::Write(path) => self.edit_block(step, crate::edits::Kind::Write, path).await,
            Action::Edit(path) => self.edit_block(step, crate::edits::Kind::Edit, path).await,
            Action::Read => self.read_block(step).await,
            Action::Find => self.find_block(step).await,
            Action::Tool(name) => self.tool_block(step, name).await,
        }
    }

    pub(super) fn propose(&mut self, action: &Action, body: &str) -> Proposal {
        self.blocks_shown += 1;
        let (id, header, body) = (self.blocks_shown, action.header(), body.to_owned());
        Proposal { id, kind: action.into(), header, body, change: None, warning: None }
    }

    pub(super) fn show(&self, step: &Step<'_>) {
        self.front.emit(Event::Block(step.proposal.clone()));
    }

    /// Shows the block, and asks if need be. An `Err` is what comes of a block that may not run.
    pub(super) async fn permit(&self, step: &mut Step<'_>, ask: Ask) -> Result<Permit, Next> {
        // With no undo, a yes given beforehand is enough only from someone who has also dropped the sandbox.
        let no_way_back = self.projects.mode == Mode::InPlace { undo: false } && !self.settings.no_sandbox;
        let said_yes = step.turn.yes_to_all || self.settings.yes && !no_way_back;
        if ask == Ask::Usually && self.settings.yes && !said_yes {
            step.proposal
                .warning
                .get_or_insert("There is no undo in this folder, so -y still asks.".to_owned());
        }
        self.show(step);
        if self.settings.dry_run {
            return Err(Next::Done(Done::new(Outcome::Skipped, "not run (-x)", prompt!("agent/not-run"))));
        } else if ask == Ask::Never || ask == Ask::Usually && said_yes {
            return Ok(Permit::Unattended);
        }
        let approval = self.front.approve(&step.proposal, self.settings.editor.as_deref());
        match self.cancel.run_until_cancelled(approval).await.unwrap_or(Approval::Interrupted) {
            Approval::Yes => Ok(Permit::Confirmed),
            Approval::All => {
                step.turn.yes_to_all = true;
                Ok(Permit::Confirmed)
            }
            Approval::Saved(content) => Ok(Permit::Saved(content)),
            Approval::No(reason) => {
                let text = prompt!("agent/declined", reason = reason.unwrap_or_default());
                Err(Next::Done(Done::new(Outcome::Declined, "declined", text)))
            }
            Approval::Body(body) => Err(Next::Again(body)),
            Approval::Interrupted => Err(Next::Done(interrupted())),
            Approval::Unanswered => Err(Next::Unanswered),
        }
    }

    /// The last call before a block may change anything. A checkpoint follows it.
    pub(super) async fn start_block(&mut self, step: &mut Step<'_>) -> Result<Layout> {
        let layout = self.desk.ready(&self.cancel).await?;
        if layout.mode != Mode::Worktree {
            // Here the user's edits are in the same folder, and must not become part of this step.
            self.follow_user().await?;
        }
        if step.turn.files_at_start.is_none() {
            step.turn.files_at_start = Some(self.files_now().await?);
            self.note_caveats(&layout).await?;
        }
        step.journal.running = true;
        self.thread.save(JOURNAL, step.journal)?;
        self.front.emit(Event::Started { id: step.proposal.id });
        Ok(layout)
    }

    /// Returns at once: the checkpoint is made while the next request is under way.
    pub(super) fn checkpoint(&self, block: &Proposal) {
        if let Some(shell) = self.shell_in_use().filter(|_| block.change.is_none()) {
            self.masker.learn_from_script(&block.body, &shell.directory());
        }
        let command =
            block.body.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let label = command.filter(|_| block.change.is_none()).unwrap_or(&block.header);
        let label = format!("`{}`", title_from(&self.masker.mask(label)));
        self.desk.later(move |workspace| workspace.checkpoint(&label).map(drop));
    }

    /// Masks a result, and tells the front end of it.
    pub(super) fn announce(&self, id: u64, done: Done) -> Done {
        self.masker.search(&self.projects.roots());
        let text = self.masker.mask(&done.text).to_string();
        let Done { outcome, exit, .. } = done;
        self.front.emit(Event::Result {
            id,
            outcome,
            exit,
            summary: done.summary.clone(),
            text: text.clone(),
        });
        Done { text, ..done }
    }

    /// The blocks of the last reply, if their results have not been sent.
    pub(super) fn open_blocks(&self) -> Vec<Block> {
        let reply = self.thread.exchanges().last().and_then(|last| last.reply.as_ref());
        let reply = reply.filter(|reply| reply.record.finish == Finish::Complete);
        let reply = reply.filter(|_| self.last_status() != Some(TurnStatus::Completed));
        reply.map_or_default(|reply| blocks::parse(&reply.text).blocks)
    }

    pub(super) fn step_has_begun(&self) -> bool {
        let journal = self.journal();
        journal.running || !journal.results.is_empty()
    }

    /// Before a new message, tells the model what became of a reply that the last turn left open.
    pub(super) fn close_step(&mut self) -> Result<()> {
        let last = self.thread.exchanges().last().and_then(|last| last.reply.as_ref());
        if last.is_some_and(|reply| reply.record.finish == Finish::Interrupted) {
            return self.note(&prompt!("agent/interrupted"));
        }
        let blocks = self.open_blocks();
        if blocks.is_empty() {
            return Ok(());
        }
        let mut journal = self.journal();
        self.report_cut_off(&blocks, &mut journal);
        let not_run = Done::new(Outcome::Skipped, "", prompt!("agent/not-run"));
        let rest =
            blocks.iter().skip(journal.results.len()).map(|block| not_run.element(&block.action.header()));
        let results: Vec<String> = journal.results.iter().cloned().chain(rest).collect();
        self.append(Message::results(results.join("\n")))
    }

    fn report_cut_off(&self, blocks: &[Block], journal: &mut Journal) {
        let Some(block) = blocks.get(journal.results.len()).filter(|_| journal.running) else { return };
        let (header, start) = (block.action.header(), text::list(block.body.lines(), 1));
        self.warn(&format!(
            "This block was cut off when aish stopped, and is not run again: {header} │ {start}"
        ));
        journal.results.push(Done::new(Outcome::Interrupted, "", prompt!("agent/cut-off")).element(&header));
        (journal.running, journal.failed) = (false, true);
    }

    /// The journal of the last reply; an empty one if its blocks have not begun.
    fn journal(&self) -> Journal {
        let last = self.thread.exchanges().last();
        let name = last.and_then(|last| last.path.file_name()).unwrap_or_default().to_string_lossy();
        let time = last.and_then(|last| last.reply.as_ref()?.record.time.as_deref()).unwrap_or_default();
        let reply = format!("{name} {time}");
        let saved = self.thread.load::<Journal>(JOURNAL).ok().flatten();
        saved.filter(|saved| saved.reply == reply).unwrap_or(Journal { reply, ..Journal::default() })
    }
}

fn interrupted() -> Done {
    Done::new(Outcome::Interrupted, "not run", prompt!("agent/declined", reason = ""))
}
