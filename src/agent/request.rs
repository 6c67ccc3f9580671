//! What the model is sent: the system prompt and the history.

use super::session::roots;
use super::{Result, Session};
use crate::context::Subject;
use crate::model::{Message, Model};
use crate::prompt;
use crate::support::home::fingerprint;
use crate::workspace::Mode;

/// Assumed for a model whose window is unknown.
const USUAL_WINDOW: u64 = 128_000;

impl Session {
    pub(super) async fn context(&mut self, model: &Model) -> Result<(String, Vec<Message>)> {
        let system = self.system_prompt(model).await?;
        let messages = self.thread.exchanges().iter().flat_map(|exchange| {
            let reply = exchange.reply.as_ref().map(|reply| Message::assistant(reply.text.as_str()));
            std::iter::once(Message::user(exchange.message.for_model())).chain(reply)
        });
        Ok((system, messages.collect()))
    }

    /// Stays the same, byte for byte, while what it was built from does, so that the provider's cache hits.
    async fn system_prompt(&mut self, model: &Model) -> Result<String> {
        let subject = Subject {
            projects: roots(&self.projects),
            start: self.projects.start.clone(),
            window: model.window().unwrap_or(USUAL_WINDOW) as usize,
            home: self.launch.home.clone(),
        };
        let place = match self.projects.mode {
            Mode::Worktree => prompt!("agent/worktree"),
            Mode::InPlace { .. } => prompt!("agent/in-place"),
        };
        let [instructions, tools] = self.assistant_prompt().await?;
        let mut parts = vec![instructions, prompt!("agent/system", place = place), tools];
        let built_from = fingerprint((parts.concat() + &subject.fingerprint()).as_bytes());
        if self.thread.system().is_none() || self.state.system_fingerprint != built_from {
            parts.push(subject.describe(&self.masker).text);
            parts.retain(|part| !part.is_empty());
            self.thread.set_system(&parts.join("\n\n"))?;
            self.state.system_fingerprint = built_from;
            self.save_state()?;
        }
        Ok(self.thread.system().unwrap_or_default())
    }
}
