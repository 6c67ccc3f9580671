//! `--json`: each event on a line of stdout.

use std::io::Write;
use std::sync::Arc;

use crate::agent::event::{Event, Proposal};
use crate::agent::frontend::{Approval, Frontend};
use crate::support::user::{Level, Progress, User};

/// Questions still go to the terminal, if there is one.
pub struct Json {
    pub questions: Arc<dyn Frontend>,
}

#[async_trait::async_trait]
impl Frontend for Json {
    fn can_ask(&self) -> bool {
        self.questions.can_ask()
    }

    fn emit(&self, event: Event) {
        if let Ok(mut line) = serde_json::to_vec(&event) {
            line.push(b'\n');
            // A reader that has gone is no reason to abandon the work.
            _ = std::io::stdout().lock().write_all(&line);
        }
    }

    async fn approve(&self, block: &Proposal, diff_tool: Option<&str>) -> Approval {
        self.questions.approve(block, diff_tool).await
    }

    async fn edit(&self, text: &str, extension: &str) -> Option<String> {
        self.questions.edit(text, extension).await
    }

    fn lend_terminal(&self) -> Option<Box<dyn Send + '_>> {
        self.questions.lend_terminal()
    }
}

#[async_trait::async_trait]
impl User for Json {
    fn notice(&self, level: Level, text: &str) {
        self.emit(Event::Notice { level, text: text.to_owned() });
    }

    fn progress(&self, progress: Option<Progress>) {
        progress.into_iter().for_each(|progress| self.emit(Event::Progress(progress)));
    }

    async fn confirm(&self, question: &str) -> Option<bool> {
        self.questions.confirm(question).await
    }

    async fn choose(&self, question: &str, choices: &[String]) -> Option<usize> {
        self.questions.choose(question, choices).await
    }

    async fn secret(&self, question: &str) -> Option<String> {
        self.questions.secret(question).await
    }
}
