//! Options, keys, and going on with a turn.

use super::{Command, command, help};
use crate::agent::{Ending, Error, Result, Session};
use crate::settings::{Assignment, Opt};

pub const COMMANDS: &[Command] = &[
    command!("/retry", "", 0..=0, Latest, retry, "ask for the last reply again"),
    command!("/run-recover", "", 0..=0, Latest, recover, "go on with a turn that stopped"),
    command!("/set-key", "[PROVIDER] [KEY]", 0..=2, Nothing, set_key, "save a key; asks for it unseen"),
    command!("/status", "", 0..=0, Look, help::status, "where things stand (also -s)"),
    command!("/help", "", 0..=0, Look, help::help, "this list (also -h)"),
];

/// A switch without a value toggles; any other option without one is only shown.
pub async fn set_options(
    session: &mut Session,
    options: Vec<(&'static Opt, Option<String>)>,
) -> Result<Ending> {
    let assignment = |(option, value): &(&'static Opt, Option<String>)| {
        let toggled = || if option.show(&session.settings) == "on" { "off" } else { "on" }.to_owned();
        Some(Assignment { option, text: value.clone().or_else(|| option.is_switch().then(toggled))? })
    };
    let assignments: Vec<Assignment> = options.iter().filter_map(assignment).collect();
    if !assignments.is_empty() {
        session.set_options(assignments).await?;
    }
    for (option, _) in options {
        session.report(format!("--{} {}", option.long, help::value(session, option)));
    }
    Ok(Ending::Done)
}

async fn retry(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    session.retry().await
}

async fn recover(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    session.thread.refresh()?;
    if session.is_unfinished() {
        return session.recover().await;
    }
    session.report("Nothing to recover: the last turn finished.");
    Ok(Ending::Done)
}

async fn set_key(session: &mut Session, mut words: Vec<String>) -> Result<Ending> {
    let providers = session.models.providers();
    let named = words.first().map(|word| word.to_lowercase()).filter(|word| providers.contains(word));
    if named.is_none() && words.len() == 2 {
        // The first word is not repeated: it may be the key.
        return Err(Error::Usage(format!(
            "usage: /set-key [PROVIDER] [KEY]; the providers are {}",
            providers.join(", ")
        )));
    }
    let key = match words.drain(usize::from(named.is_some())..).next() {
        Some(key) => Some(key),
        None => session.front.secret("Key (not shown)").await,
    };
    let key = key.filter(|key| !key.trim().is_empty());
    let key = key.ok_or(Error::NeedsUser(
        "no key was given, so none was saved; /set-key KEY needs no question".to_owned(),
    ))?;
    session.masker.add("API_KEY", key.trim());
    let provider = match named {
        Some(provider) => provider,
        None => session.models.owner_of(&key, session.named_model(), &*session.front).await?,
    };
    session.report(session.models.set_key(&provider, &key)?);
    let in_use = session.named_model().and_then(|spec| session.models.resolve(spec).ok());
    if let Some(model) = in_use.filter(|model| model.provider() != provider) {
        let name = if session.models.resolve(&provider).is_ok() { "" } else { ":NAME" };
        session.report(format!("The model is still {}; -m {provider}{name} switches.", model.name()));
    }
    Ok(Ending::Done)
}
