//! The assistant that a conversation is using, and its `tool` blocks.

use std::time::{Duration, Instant};

use super::event::{Event, Outcome};
use super::step::{Ask, Done, Next, Step};
use super::{Error, Launch, Result, Session};
use crate::assistants::{self, Answer, Assistant, Assistants, Toolbox};
use crate::conversation::title_from;
use crate::model::Models;
use crate::settings::Source;
use crate::shell::{Limits, Trimmer};
use crate::support::text;
use crate::support::user::Level;
use crate::workspace::Projects;

/// A schema is of no use with its middle left out, so it gets more room than a tool's output.
const SCHEMA: Limits = Limits { lines: 1000, bytes: 64_000 };

pub(super) struct Acting {
    pub assistant: Assistant,
    pub toolbox: Toolbox,
    /// What the user accepted, for one that came with the project.
    trusted: Option<String>,
}

impl Acting {
    /// A conversation still opens when its assistant has gone, or is no longer trusted.
    pub async fn resume(
        launch: &Launch,
        projects: &Projects,
        models: &Models,
        name: Option<&str>,
    ) -> Result<Self> {
        if let Some(name) = name {
            match Self::load(launch, projects, models, name).await {
                Ok(acting) => return Ok(acting),
                Err(error) => {
                    launch.front.notice(Level::Warning, &format!("{error}; using the default assistant"))
                }
            }
        }
        Self::load(launch, projects, models, assistants::DEFAULT).await
    }

    async fn load(launch: &Launch, projects: &Projects, models: &Models, name: &str) -> Result<Self> {
        let assistant = Assistants::new(&launch.home, projects.first()).get(name)?;
        let request = assistant.trust_request()?;
        if let Some((file, lines)) = &request
            && !launch.trust.check(file, lines, &*launch.front).await
        {
            return Err(Error::NeedsUser(format!("@{name} came with the project, and is not trusted")));
        }
        let toolbox =
            Toolbox::new(&assistant, &launch.servers, &launch.home, projects.first(), models.key_variables());
        let trusted = request.map(|(_, lines)| lines);
        Ok(Self { assistant, toolbox, trusted })
    }

    /// A merge, a pull or a block working in place can change a project's tools in mid-conversation.
    fn has_changed(&self) -> bool {
        !self.assistant.trust_request().is_ok_and(|now| now.map(|(_, lines)| lines) == self.trusted)
    }
}

impl Session {
    pub fn assistant(&self) -> &Assistant {
        &self.acting.assistant
    }

    pub fn assistants(&self) -> Assistants {
        Assistants::new(&self.launch.home, self.root())
    }

    /// Catches up with an install or uninstall of `name`, if that is the assistant in use.
    pub async fn reload_assistant(&mut self, name: &str) -> Result<()> {
        match self.assistants().get(name) {
            _ if name != self.assistant().name => Ok(()),
            Ok(_) => self.switch_assistant(name).await,
            Err(_) => self.switch_assistant(assistants::DEFAULT).await,
        }
    }

    pub async fn switch_assistant(&mut self, name: &str) -> Result<()> {
        let next = Acting::load(&self.launch, &self.projects, &self.models, name).await?;
        if next.assistant.model != self.acting.assistant.model {
            self.settings.forget(Source::Remembered, |option| option.long == "model");
        }
        std::mem::replace(&mut self.acting, next).toolbox.shutdown().await;
        let name = Some(self.assistant().name.clone()).filter(|name| name != assistants::DEFAULT);
        self.thread.update(|meta| meta.assistant = name)?;
        self.remember(None)
    }

    /// The assistant's part of the system prompt.
    pub(super) async fn assistant_prompt(&mut self) -> Result<[String; 2]> {
        if !self.acting.toolbox.is_listed() {
            let layout = self.desk.ready(&self.cancel).await?;
            self.acting.toolbox.list(&layout.start, &*self.front, &self.cancel).await;
        }
        Ok([self.assistant().instructions.clone(), self.acting.toolbox.section()])
    }

    pub(super) async fn tool_block(&mut self, step: &mut Step<'_>, name: &str) -> Result<Next> {
        let call = match self.acting.toolbox.check(name, &step.proposal.body) {
            Ok(call) => call,
            Err(answer) => {
                self.show(step);
                let summary = match answer.ok {
                    true => "described".to_owned(),
                    false => title_from(&self.masker.mask(&answer.text)),
                };
                return Ok(Next::Done(self.tool_result(&answer, &summary, SCHEMA)));
            }
        };
        step.proposal.warning = match (self.acting.has_changed(), call.allowed) {
            (true, _) => {
                Some("This tool runs outside the sandbox, and its files have changed since you trusted them.")
            }
            (_, false) => Some("This tool runs outside the sandbox."),
            _ => None,
        }
        .map(str::to_owned);
        let ask = if step.proposal.warning.is_some() { Ask::Always } else { Ask::Never };
        if let Err(next) = self.permit(step, ask).await {
            return Ok(next);
        }
        let layout = self.start_block(step).await?;
        let (start, timeout) = (Instant::now(), Duration::from_secs(self.settings.timeout.into()));
        let answer = self.acting.toolbox.call(call, &layout.start, timeout, &self.cancel).await;
        let answer = answer.ok_or(Error::Interrupted)?;
        let summary =
            format!("{} · {}", if answer.ok { "done" } else { "failed" }, text::duration(start.elapsed()));
        let limits = Limits::block(self.settings.output_lines as usize);
        let done = self.tool_result(&answer, &summary, limits);
        self.front.emit(Event::Output { id: step.proposal.id, text: format!("{}\n", done.text) });
        Ok(Next::Done(done))
    }

    /// Masks first: a secret that the cut went through would no longer be recognised.
    fn tool_result(&self, answer: &Answer, summary: &str, limits: Limits) -> Done {
        let text = Trimmer::trim(self.masker.mask(&answer.text).as_bytes(), limits).text;
        Done::new(if answer.ok { Outcome::Ok } else { Outcome::Failed }, summary, text)
    }
}
