//! `@NAME` and the `/assistant-*` commands.

use super::{Command, command};
use crate::agent::event::Event;
use crate::agent::{Ending, Result, Session};
use crate::assistants::{Assistant, Origin};
use crate::support::home::tilde;
use crate::support::text;

pub const COMMANDS: &[Command] = &[
    command!("/assistant-list", "", 0..=0, Look, list, "list the assistants"),
    command!("/assistant-info", "[NAME]", 0..=1, Look, info, "show one, and what it can run"),
    command!("/assistant-install", "SOURCE", 1..=1, Nothing, install, "add a file, folder or git URL"),
    command!("/assistant-uninstall", "NAME", 1..=1, Nothing, uninstall, "remove one of yours"),
];

/// Sends a message, first switching to the assistant that it names, if it names one.
pub async fn send(session: &mut Session, message: &str) -> Result<Ending> {
    let (first, rest) = message.split_once(char::is_whitespace).unwrap_or((message, ""));
    let Some(word) = first.strip_prefix('@').map(|word| word.trim_end_matches([',', ':'])) else {
        return session.send(message).await;
    };
    let (assistants, name) = (session.assistants(), word.to_lowercase());
    let names = assistants.names();
    if names.contains(&name) {
        session.switch_assistant(&name).await?;
        return match rest.trim_start() {
            "" => {
                session.inform(&format!("Switched to @{name}."));
                Ok(Ending::Done)
            }
            rest => session.send(rest).await,
        };
    }
    // `@src/main.rs` attaches a file, and `@Override` is just a word.
    if word == name && crate::assistants::is_name(word) && !session.projects.start.join(word).exists() {
        if rest.is_empty() || text::closest(word, names.iter().map(String::as_str)).is_some() {
            return Err(assistants.unknown(word).into());
        }
        session.inform(&format!("There is no assistant @{word}, so @{} answers.", session.assistant().name));
    }
    session.send(message).await
}

async fn list(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let assistants = session.assistants();
    let row = |name: String| {
        let label = format!("@{name}{}", if name == session.assistant().name { " (in use)" } else { "" });
        let assistant = assistants.get(&name).map_err(|error| session.warn(&error.to_string())).ok()?;
        let from = match assistant.origin {
            Origin::BuiltIn => "built in",
            Origin::User => "yours",
            Origin::Project => "project",
        };
        Some(vec![label, from.to_owned(), assistant.description])
    };
    let rows = assistants.names().into_iter().filter_map(row).collect();
    session.front.emit(Event::Table { header: ["name", "from", "description"].map(Into::into).into(), rows });
    Ok(Ending::Done)
}

async fn info(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let assistant = session.assistants().get(words.first().unwrap_or(&session.assistant().name))?;
    let facts = [
        ("name", Some(format!("@{}", assistant.name))),
        ("description", Some(assistant.description.clone()).filter(|text| !text.is_empty())),
        ("file", Some(place(&assistant))),
        ("model", assistant.model.clone()),
        ("temperature", assistant.temperature.map(|value| value.to_string())),
    ];
    let rows = facts.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])).collect();
    session.front.emit(Event::Table { header: Vec::new(), rows });
    // Not in the table, whose cells may be cut to fit.
    let powers: String = assistant.powers().iter().map(|power| format!("It {power}\n")).collect();
    session.report(format!("{powers}\n{}", assistant.instructions));
    Ok(Ending::Done)
}

async fn install(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let (assistants, source) = (session.assistants(), words.concat());
    let install = assistants.install(&source, &session.launch.folder, &*session.front);
    match session.cancel.run_until_cancelled(install).await.transpose()? {
        None => Ok(Ending::Interrupted),
        Some(None) => {
            session.report("Not installed.");
            Ok(Ending::Done)
        }
        Some(Some(assistant)) => {
            session.report(format!("Installed @{} as {}.", assistant.name, place(&assistant)));
            session.reload_assistant(&assistant.name).await.map(|()| Ending::Done)
        }
    }
}

async fn uninstall(session: &mut Session, words: Vec<String>) -> Result<Ending> {
    let name = words.concat().trim_start_matches('@').to_lowercase();
    let kept = session.assistants().uninstall(&name)?;
    session.report(format!("Uninstalled @{name}. Its files are now in {}.", tilde(&kept)));
    session.reload_assistant(&name).await.map(|()| Ending::Done)
}

fn place(assistant: &Assistant) -> String {
    assistant.file.as_deref().map_or("built in".to_owned(), tilde)
}
