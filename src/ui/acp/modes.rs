//! The editor's mode menu, which stands for `-y` and `--plan`.

use agent_client_protocol::v1::schema::{SessionMode, SessionModeState};

use crate::agent::Session;
use crate::settings::{Assignment, Opt};

/// Id, name and description. An id other than `ask` is the option that the mode turns on.
const MODES: [(&str, &str, &str); 3] = [
    ("ask", "Ask", "Ask before each block"),
    ("yes", "Auto", "Run confined blocks without asking"),
    ("plan", "Plan", "Look and plan only"),
];

pub fn current(session: &Session) -> &'static str {
    match (session.settings.plan, session.settings.yes) {
        (true, _) => "plan",
        (false, true) => "yes",
        (false, false) => "ask",
    }
}

pub fn state(session: &Session) -> SessionModeState {
    let modes = MODES.map(|(id, name, description)| SessionMode::new(id, name).description(description));
    SessionModeState::new(current(session), modes.into())
}

/// What choosing a mode sets. `None` when there is no such mode.
pub fn options(mode: &str) -> Option<Vec<Assignment>> {
    MODES.iter().find(|(id, ..)| *id == mode)?;
    let switch = |long| {
        Some(Assignment {
            option: Opt::named(long)?,
            text: if long == mode { "on" } else { "off" }.to_owned(),
        })
    };
    ["yes", "plan"].into_iter().map(switch).collect()
}
