//! The input is a line typed in the REPL, and also, split at its spaces, the program's arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use aish::agent::Launch;
use aish::agent::event::{Event, Proposal};
use aish::agent::frontend::{Approval, Frontend};
use aish::commands::{self, Line};
use aish::settings::{Assignment, Settings, Source, Trust};
use aish::support::home::Home;
use aish::support::user::{Level, Progress, User};
use aish::ui::cli::arguments;

static LAUNCH: LazyLock<Launch> = LazyLock::new(|| {
    let folder = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds"));
    let home = Home::under(&folder.join("no-home"));
    let trust = Trust::new(&home, false);
    Launch { home, folder, trust, flags: Vec::new(), front: Arc::new(Absent), servers: Vec::new() }
});

pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    match commands::parse(&text, false, &LAUNCH) {
        Line::Message(message) => assert_eq!(message.trim(), text.trim()),
        Line::Options(options) => {
            assign(options.into_iter().filter_map(|(option, text)| Some(Assignment { option, text: text? })))
        }
        _ => {}
    }
    let pasted = commands::parse(&text, true, &LAUNCH);
    assert!(matches!(pasted, Line::Message(_) | Line::Empty) || commands::holds_key(&text));

    let words = bytes.split(|byte| *byte == b' ').map(|word| OsStr::from_bytes(word).to_owned());
    let words: Vec<OsString> = ["aish".into()].into_iter().chain(words).collect();
    if let Ok(matches) = arguments::parse(arguments::command(), words.clone()) {
        assign(arguments::flags(&matches));
        // The message is a run of the words as they were given.
        let message: Vec<OsString> = arguments::words(&matches).into_iter().map(Into::into).collect();
        assert!(message.is_empty() || words.windows(message.len()).any(|run| run == message), "{message:?}");
    }
}

fn assign(assignments: impl IntoIterator<Item = Assignment>) {
    let mut settings = Settings::default();
    if settings.assign(Source::Explicit, assignments).is_ok() {
        // A conversation can be resumed with whatever it was allowed to remember.
        let remembered = settings.to_remember();
        assert!(Settings::default().add_remembered(&remembered).is_ok(), "{remembered:?}");
    }
}

/// Parsing a line shows nothing and asks nothing.
struct Absent;

#[async_trait::async_trait]
impl User for Absent {
    fn notice(&self, _: Level, _: &str) {
        unreachable!()
    }

    fn progress(&self, _: Option<Progress>) {
        unreachable!()
    }

    async fn confirm(&self, _: &str) -> Option<bool> {
        unreachable!()
    }

    async fn choose(&self, _: &str, _: &[String]) -> Option<usize> {
        unreachable!()
    }

    async fn secret(&self, _: &str) -> Option<String> {
        unreachable!()
    }
}

#[async_trait::async_trait]
impl Frontend for Absent {
    fn can_ask(&self) -> bool {
        false
    }

    fn emit(&self, _: Event) {
        unreachable!()
    }

    async fn approve(&self, _: &Proposal, _: Option<&str>) -> Approval {
        unreachable!()
    }
}
