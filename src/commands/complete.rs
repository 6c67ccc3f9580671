//! What Tab offers, other than paths.

use super::{line, saved};
use crate::agent::Session;
use crate::assistants::Assistants;
use crate::conversation::Store;
use crate::model::Models;
use crate::settings::{OPTIONS, Opt};
use crate::support::home::Home;

/// Holds no lists: it reads them when Tab is pressed.
pub struct Completer {
    home: Home,
    store: Store,
    models: Models,
    assistants: Assistants,
}

impl Completer {
    pub fn new(session: &Session) -> Self {
        let home = session.launch.home.clone();
        let assistants = Assistants::new(&home, session.root());
        Self { home, store: session.store.clone(), models: session.models.clone(), assistants }
    }

    /// The words that could stand in place of the last one in `before`, the line up to the cursor.
    pub fn complete(&self, before: &str) -> Vec<String> {
        let (earlier, word) = before.rsplit_once(' ').unwrap_or(("", before));
        let previous = earlier.split_whitespace().next_back().unwrap_or_default();
        let mut words = match previous {
            "" if word.is_empty() => Vec::new(),
            "" if word.starts_with('@') => {
                self.assistants.names().iter().map(|name| format!("@{name}")).collect()
            }
            "" if word.starts_with('/') => {
                let options = OPTIONS.iter().map(|option| format!("/{}", option.long));
                // Every option has this spelling too, but would crowd a list of the commands.
                let options = options.filter(|_| word.len() > 2);
                line::names().chain(saved::all(&self.home).into_keys()).chain(options).collect()
            }
            "" => line::names().collect(),
            _ if word.starts_with('-') && earlier.starts_with('-') => line::names().collect(),
            _ if word.starts_with('-') && earlier.starts_with("MERGE") => vec!["--commit".to_owned()],
            "/thread-switch" | "/thread-delete" | "/thread-recall" => {
                self.store.ids(None).unwrap_or_default()
            }
            "/assistant-info" | "/assistant-uninstall" => self.assistants.names(),
            "/set-key" => self.models.providers(),
            _ => option(previous).map_or_default(|option| self.values(option)),
        };
        words.retain(|candidate| candidate.starts_with(word));
        words
    }

    fn values(&self, option: &Opt) -> Vec<String> {
        match option.value {
            Some("PROVIDER:NAME" | "MODEL") => self.models.suggestions(),
            _ => option.choices.iter().map(|choice| (*choice).to_owned()).collect(),
        }
    }
}

fn option(word: &str) -> Option<&'static Opt> {
    let short =
        || OPTIONS.iter().find(|option| option.short.is_some_and(|letter| word == format!("-{letter}")));
    word.strip_prefix("--").or(word.strip_prefix('/')).and_then(Opt::named).or_else(short)
}
