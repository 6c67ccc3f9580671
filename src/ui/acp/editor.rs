//! The front end of one session: events become updates, and questions become permission requests.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::v1::schema::{
    ContentChunk, PermissionOptionKind as Kind, SessionId, SessionUpdate, ToolCall, ToolCallContent,
    ToolCallId, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};

use super::{calls, markdown};
use crate::agent::event::{BlockKind, Event, Outcome, Proposal};
use crate::agent::frontend::{Approval, Frontend};
use crate::shell::{Limits, Trimmer};
use crate::support::sync::lock;
use crate::support::text;
use crate::support::user::{Level, Progress, User};

/// Each update carries all of a call's content, so live output is sent this often, and only its end.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(200);
const LIVE_OUTPUT: Limits = Limits { lines: 1000, bytes: 8000 };

pub struct Editor {
    connection: ConnectionTo<Client>,
    /// Keeps call ids apart from those of an earlier run in the same conversation.
    run: u32,
    state: Mutex<State>,
    this: Weak<Self>,
}

#[derive(Default)]
struct State {
    session: Option<SessionId>,
    top: PathBuf,
    /// Only during a prompt can the editor be asked, or be relied on to show a message.
    prompting: bool,
    waiting: Vec<Event>,
    missed_question: bool,
    /// What separates the next words from the message so far.
    in_paragraph: bool,
    needs_gap: bool,
    call: Option<Call>,
    other_calls: u64,
}

/// The block that has been shown and has no result yet.
struct Call {
    id: ToolCallId,
    content: Vec<ToolCallContent>,
    output: String,
    update_due: bool,
}

/// An answer to a permission request.
enum Choice {
    Chosen(usize),
    Cancelled,
    Unanswered,
}

impl Editor {
    pub fn new(connection: ConnectionTo<Client>) -> Arc<Self> {
        let run = fastrand::u32(..);
        Arc::new_cyclic(|this| Self { connection, run, state: Mutex::default(), this: this.clone() })
    }

    /// Names the session, and the folder that its paths are relative to.
    pub fn serve(&self, session: SessionId, top: PathBuf) {
        let mut state = self.state();
        (state.session, state.top) = (Some(session), top);
        if state.missed_question {
            // They are about the answer that nobody could give. The question will be asked again.
            state.waiting.clear();
        }
    }

    /// Sends what `recall` emits as the conversation so far, followed by any news.
    pub fn replay(&self, recall: impl FnOnce()) {
        self.state().prompting = true;
        recall();
        self.send_waiting();
        self.state().prompting = false;
    }

    /// Says whether a question was missed since the last prompt.
    pub fn begin_prompt(&self) -> bool {
        let mut state = self.state();
        (state.prompting, state.in_paragraph, state.needs_gap) = (true, false, false);
        let missed = std::mem::take(&mut state.missed_question);
        drop(state);
        self.send_waiting();
        missed
    }

    pub fn end_prompt(&self, top: PathBuf) {
        let mut state = self.state();
        (state.prompting, state.top) = (false, top);
        if let Some(call) = state.call.take() {
            self.amend(&state, call.id, ToolCallUpdateFields::new().status(ToolCallStatus::Failed));
        }
    }

    pub fn update(&self, update: SessionUpdate) {
        self.send(&self.state(), update);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn send_waiting(&self) {
        let waiting = std::mem::take(&mut self.state().waiting);
        waiting.into_iter().for_each(|event| self.emit(event));
    }

    fn send(&self, state: &State, update: SessionUpdate) {
        if let Some(session) = state.session.clone() {
            // If the editor has gone, stdin is about to say so.
            _ = self.connection.send_notification(acp::SessionNotification::new(session, update));
        }
    }

    fn amend(&self, state: &State, id: ToolCallId, fields: ToolCallUpdateFields) {
        self.send(state, SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    fn say(&self, state: &mut State, markdown: &str) {
        let gap = if std::mem::take(&mut state.needs_gap) && state.in_paragraph { "\n\n" } else { "" };
        state.in_paragraph = true;
        self.send(
            state,
            SessionUpdate::AgentMessageChunk(ContentChunk::new(format!("{gap}{markdown}").into())),
        );
    }

    fn paragraph(&self, state: &mut State, markdown: &str) {
        state.needs_gap = true;
        self.say(state, markdown);
        state.needs_gap = true;
    }

    fn block_id(&self, block: u64) -> ToolCallId {
        format!("{:08x}-block-{block}", self.run).into()
    }

    fn other_id(&self, state: &mut State) -> ToolCallId {
        state.other_calls += 1;
        format!("{:08x}-{}", self.run, state.other_calls).into()
    }

    fn start_call(&self, state: &mut State, call: ToolCall) {
        let (id, content) = (call.tool_call_id.clone(), call.content.clone());
        state.call = Some(Call { id, content, output: String::new(), update_due: false });
        self.send(state, SessionUpdate::ToolCall(call));
    }

    /// The call that a block's event is about. The user's own `:CMD` was never shown as a block.
    fn call<'s>(&self, state: &'s mut State, block: u64) -> Option<&'s mut Call> {
        let id = self.block_id(block);
        if state.call.as_ref().is_none_or(|call| call.id != id) {
            self.start_call(state, ToolCall::new(id, "Your command").kind(acp::ToolKind::Execute));
        }
        state.call.as_mut()
    }

    fn output(&self, state: &mut State, block: u64, text: &str) {
        let Some(call) = self.call(state, block) else { return };
        call.output += text;
        call.output
            .drain(..call.output.ceil_char_boundary(call.output.len().saturating_sub(LIVE_OUTPUT.bytes)));
        if let (false, Some(editor)) = (std::mem::replace(&mut call.update_due, true), self.this.upgrade()) {
            tokio::spawn(async move {
                tokio::time::sleep(OUTPUT_INTERVAL).await;
                editor.send_output();
            });
        }
    }

    fn send_output(&self) {
        let mut state = self.state();
        let Some(call) = state.call.as_mut().filter(|call| call.update_due) else { return };
        call.update_due = false;
        let output = Trimmer::trim(call.output.as_bytes(), LIVE_OUTPUT).text;
        let (id, content) = (call.id.clone(), [call.content.clone(), vec![code(&output)]].concat());
        self.amend(&state, id, ToolCallUpdateFields::new().content(content));
    }

    fn result(&self, state: &mut State, block: u64, outcome: Outcome, summary: &str, text: &str) {
        self.call(state, block);
        let Some(Call { id, mut content, .. }) = state.call.take() else { return };
        // The text of a block that did not run, or of an edit that did, is only for the model.
        let is_edit = content.iter().any(|content| matches!(content, ToolCallContent::Diff(_)));
        if !text.is_empty() && (outcome == Outcome::Failed || outcome == Outcome::Ok && !is_edit) {
            content.push(code(text));
        }
        content.push(markdown::escaped(summary).into());
        let status = if outcome == Outcome::Ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        self.amend(state, id, ToolCallUpdateFields::new().status(status).content(content));
    }

    async fn ask(&self, call: ToolCall, options: &[(&str, Kind)]) -> Choice {
        let Some(session) = self.state().session.clone() else { return Choice::Unanswered };
        let offered = options.iter().enumerate().map(|(index, (name, kind))| {
            acp::PermissionOption::new(index.to_string(), text::visible(name), *kind)
        });
        let request = acp::RequestPermissionRequest::new(session, call.into(), offered.collect());
        match self.connection.send_request(request).block_task().await.map(|response| response.outcome) {
            Ok(acp::RequestPermissionOutcome::Selected(selected)) => {
                let index = selected.option_id.0.parse().ok().filter(|index| *index < options.len());
                index.map_or(Choice::Unanswered, Choice::Chosen)
            }
            Ok(_) => Choice::Cancelled,
            Err(_) => Choice::Unanswered,
        }
    }

    /// The protocol can ask only about a tool call, so a question becomes one.
    async fn question(&self, question: &str, options: &[(&str, Kind)]) -> Option<usize> {
        let (details, title) = question.trim_end().rsplit_once('\n').unwrap_or(("", question));
        let content = Vec::from_iter((!details.is_empty()).then(|| code(details)));
        let call = {
            let mut state = self.state();
            if !state.prompting {
                state.missed_question = true;
                return None;
            }
            let call = ToolCall::new(self.other_id(&mut state), text::visible(title)).content(content);
            self.send(&state, SessionUpdate::ToolCall(call.clone()));
            call
        };
        let id = call.tool_call_id.clone();
        let choice = self.ask(call, options).await;
        self.amend(&self.state(), id, ToolCallUpdateFields::new().status(ToolCallStatus::Completed));
        if let Choice::Chosen(index) = choice { Some(index) } else { None }
    }
}

fn code(text: &str) -> ToolCallContent {
    markdown::fenced("text", &text::visible(text)).into()
}

#[async_trait::async_trait]
impl Frontend for Editor {
    fn can_ask(&self) -> bool {
        self.state().prompting
    }

    fn emit(&self, event: Event) {
        let state = &mut *self.state();
        match event {
            Event::Progress(_) | Event::Draft { .. } | Event::DraftLine { .. } | Event::Done { .. } => {}
            _ if !state.prompting => state.waiting.push(event),
            Event::Request { .. } | Event::ReplyEnd => state.needs_gap = true,
            Event::Reasoning { text } => {
                self.send(state, SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())))
            }
            Event::Text { text } => self.say(state, &text),
            Event::Restart => self.paragraph(state, "*(the reply starts again)*"),
            Event::Block(block) => {
                self.start_call(state, calls::block(self.block_id(block.id), &block, &state.top))
            }
            Event::Started { id } => {
                self.amend(
                    state,
                    self.block_id(id),
                    ToolCallUpdateFields::new().status(ToolCallStatus::InProgress),
                );
            }
            Event::Output { id, text } => self.output(state, id, &text),
            Event::Result { id, outcome, summary, text, .. } => {
                self.result(state, id, outcome, &summary, &text)
            }
            Event::TurnEnd { seconds, usage, cost } => {
                self.paragraph(
                    state,
                    &format!("*{}*", markdown::escaped(&usage.facts(seconds, cost).join(" · "))),
                );
            }
            Event::Unmerged { files, added, removed } => {
                let changed = crate::agent::event::unmerged(files, added, removed);
                self.paragraph(state, &format!("{changed} · `/merge` · `/diff` · `/undo`"));
            }
            Event::Recalled { from_user: true, text } => {
                state.in_paragraph = false;
                self.send(state, SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())));
            }
            Event::Recalled { from_user: false, text } => self.paragraph(state, &text),
            Event::Report { text } => self.paragraph(state, &markdown::report(&text)),
            Event::Table { header, rows } => self.paragraph(state, &markdown::table(&header, &rows)),
            Event::Diff(change) => {
                let call = calls::change(self.other_id(state), &change, &state.top);
                self.send(state, SessionUpdate::ToolCall(call.status(ToolCallStatus::Completed)));
            }
            Event::Notice { text, .. } => self.paragraph(state, &markdown::escaped(&text)),
        }
    }

    async fn approve(&self, block: &Proposal, _diff_tool: Option<&str>) -> Approval {
        let call = calls::block(self.block_id(block.id), block, &self.state().top);
        let verb = if matches!(block.kind, BlockKind::Write | BlockKind::Edit) { "Apply" } else { "Run" };
        let all = "Yes to confined blocks for this turn";
        match self
            .ask(call, &[(verb, Kind::AllowOnce), (all, Kind::AllowAlways), ("No", Kind::RejectOnce)])
            .await
        {
            Choice::Chosen(0) => Approval::Yes,
            Choice::Chosen(1) => Approval::All,
            Choice::Chosen(_) => Approval::No(None),
            Choice::Cancelled => Approval::Interrupted,
            Choice::Unanswered => Approval::Unanswered,
        }
    }
}

#[async_trait::async_trait]
impl User for Editor {
    fn notice(&self, level: Level, text: &str) {
        self.emit(Event::Notice { level, text: text.to_owned() });
    }

    /// The editor has a spinner of its own.
    fn progress(&self, _: Option<Progress>) {}

    async fn confirm(&self, question: &str) -> Option<bool> {
        self.question(question, &[("Yes", Kind::AllowOnce), ("No", Kind::RejectOnce)])
            .await
            .map(|index| index == 0)
    }

    async fn choose(&self, question: &str, choices: &[String]) -> Option<usize> {
        let options = choices.iter().map(|choice| (choice.as_str(), Kind::AllowOnce));
        let options: Vec<_> = options.chain([("None of these", Kind::RejectOnce)]).collect();
        self.question(question, &options).await.filter(|index| *index < choices.len())
    }

    /// The protocol has no hidden input.
    async fn secret(&self, _: &str) -> Option<String> {
        None
    }
}
