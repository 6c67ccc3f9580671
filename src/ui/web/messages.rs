//! The front end that the page gives to the rest of aish. It gathers what is said, and answers no question.

use std::sync::Mutex;

use crate::agent::event::{Event, Proposal};
use crate::agent::frontend::{Approval, Frontend};
use crate::support::sync::lock;
use crate::support::user::{Level, Progress, User};

#[derive(Default)]
pub struct Messages(Mutex<Vec<String>>);

impl Messages {
    /// All that has been said since the last call, a line each.
    pub fn take(&self) -> String {
        std::mem::take(&mut *lock(&self.0)).join("\n")
    }
}

#[async_trait::async_trait]
impl Frontend for Messages {
    fn can_ask(&self) -> bool {
        false
    }

    fn emit(&self, event: Event) {
        if let Event::Report { text } = event {
            self.notice(Level::Info, &text);
        }
    }

    async fn approve(&self, _: &Proposal, _: Option<&str>) -> Approval {
        Approval::Unanswered
    }
}

#[async_trait::async_trait]
impl User for Messages {
    fn notice(&self, _: Level, text: &str) {
        let mut said = lock(&self.0);
        if !said.iter().any(|earlier| earlier == text) {
            said.push(text.to_owned());
        }
    }

    fn progress(&self, _: Option<Progress>) {}

    async fn confirm(&self, _: &str) -> Option<bool> {
        None
    }

    async fn choose(&self, _: &str, _: &[String]) -> Option<usize> {
        None
    }

    async fn secret(&self, _: &str) -> Option<String> {
        None
    }
}
