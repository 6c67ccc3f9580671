//! What a session says about itself when it opens.

use super::Session;
use super::event::Event;
use crate::conversation::Kind;
use crate::support::home::tilde;
use crate::support::text;
use crate::workspace::{self, Mode};

impl Session {
    /// Where blocks run: `worktree of ~/code/shop`.
    pub fn place(&self) -> String {
        let folders = text::list(self.projects.list.iter().map(|project| tilde(&project.root)), 3);
        match self.projects.mode {
            Mode::Worktree => format!("worktree of {folders}"),
            Mode::InPlace { undo: true } => format!("in place in {folders}"),
            Mode::InPlace { undo: false } => format!("in place in {folders}, with no undo"),
        }
    }

    /// Shows the last turns again: what the user said, and the reply that ended each.
    pub fn recall(&self, turns: usize) {
        let all = self.thread.turns();
        for turn in &all[all.len().saturating_sub(turns)..] {
            if turn.message.kind == Kind::Typed {
                self.front.emit(Event::Recalled { from_user: true, text: turn.message.text.clone() });
            }
            if let Some(reply) = turn.exchanges.iter().rev().find_map(|exchange| exchange.reply.as_ref()) {
                self.front.emit(Event::Recalled { from_user: false, text: reply.text.clone() });
            }
        }
    }

    /// Names this project's other conversations that have unmerged work.
    pub fn mention_other_work(&self) {
        const MOST: usize = 3;
        let mut others = workspace::with_unmerged(&self.launch.home, &self.projects);
        others.retain(|(id, unmerged)| id != self.thread.id() && !unmerged.is_empty());
        for (id, unmerged) in others.iter().take(MOST) {
            let files = text::count(unmerged.files(), "unmerged file");
            self.inform(&format!("\"{}\" has {files}: aish --thread {id}", self.store.title(id)));
        }
        if others.len() > MOST {
            self.inform(&format!("{} more have unmerged work: /thread-list", others.len() - MOST));
        }
    }
}
