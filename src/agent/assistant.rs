//! The assistant that a conversation is using, and its `tool` blocks.

use std::time::Duration;

use super::event::Outcome;
use super::session::first_root;
use super::step::{Ask, Done, Next, Step};
use super::{Error, Launch, Result, Session};
use crate::assistants::{self, Answer, Assistant, Assistants, Toolbox};
use crate::model::Models;
use crate::settings::Source;
use crate::support::user::Level;
use crate::workspace::Projects;

pub(super) struct Acting {
    pub assistant: Assistant,
    pub toolbox: Toolbox,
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
        let assistant = Assistants::new(&launch.home, first_root(projects)).get(name)?;
        if let Some((file, lines)) = assistant.trust_request()?
            && !launch.trust.check(file, &lines, &*launch.front).await
        {
            return Err(Error::NeedsUser(format!("@{name} came with the project, and is not trusted")));
        }
        let toolbox = Toolbox::new(&assistant, &launch.servers, &launch.home, models.key_variables());
        Ok(Self { assistant, toolbox })
    }
}

impl Session {
    pub fn assistant(&self) -> &Assistant {
        &self.acting.assistant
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
        let done = |answer: Answer| {
            let (outcome, summary) =
                if answer.ok { (Outcome::Ok, "done") } else { (Outcome::Failed, "failed") };
            Next::Done(Done::new(outcome, summary, answer.text))
        };
        let call = match self.acting.toolbox.check(name, &step.proposal.body) {
            Ok(call) => call,
            Err(answer) => {
                self.show(step);
                return Ok(done(answer));
            }
        };
        if let Err(next) = self.permit(step, if call.allowed { Ask::Never } else { Ask::Always }).await {
            return Ok(next);
        }
        let layout = self.start_block(step).await?;
        let timeout = Duration::from_secs(self.settings.timeout.into());
        Ok(done(self.acting.toolbox.call(call, &layout.start, timeout, &self.cancel).await))
    }
}
