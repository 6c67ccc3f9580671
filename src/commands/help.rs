//! `-h` and `/status`.

use super::{all, line, saved};
use crate::agent::event::Event;
use crate::agent::{Ending, Result, Session};
use crate::settings::{OPTIONS, Opt};
use crate::support::home::tilde;
use crate::support::text;
use crate::workspace::{self, Mode};

pub async fn help(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let option = |option: &Opt| {
        let short = option.short.map_or("    ".to_owned(), |letter| format!("-{letter}, "));
        vec![format!("{short}--{}", option.long), value(session, option), option.help.to_owned()]
    };
    let header = ["option", "now", "type one to change it"].map(str::to_owned).to_vec();
    session.front.emit(Event::Table { header, rows: OPTIONS.iter().map(option).collect() });

    let row = |name: &str, help: &str| vec![name.trim_end().to_owned(), help.to_owned()];
    let mut rows: Vec<_> =
        all().map(|command| row(&format!("{} {}", command.name, command.usage), command.help)).collect();
    rows.push(row(":CMD, !CMD", "run your own command in the worktree"));
    rows.push(row("@NAME MESSAGE", "switch to an assistant"));
    rows.extend(
        saved::all(&session.launch.home).iter().map(|(name, prompt)| row(name, &prompt.description())),
    );
    rows.extend(line::OF_THE_FRONT_END.map(|(name, help)| row(name, help)));
    session.front.emit(Event::Table { header: row("command", ""), rows });
    Ok(Ending::Done)
}

/// An option's value as it is in effect.
pub fn value(session: &Session, option: &Opt) -> String {
    match option.long {
        "model" => session.named_model().unwrap_or("none").to_owned(),
        "project" => text::list(session.projects.list.iter().map(|project| tilde(&project.root)), 8),
        _ => option.show(&session.settings),
    }
}

pub async fn status(session: &mut Session, _: Vec<String>) -> Result<Ending> {
    let (thread, total) = (&session.thread, session.thread.total());
    let conversation = match thread.is_saved() {
        true => format!("{} · {}", thread.id(), thread.meta().title),
        false => "new".to_owned(),
    };
    let holds = match session.desk.is_open() && !session.settings.no_sandbox {
        true => Some(session.shell().await?.confinement_holds().await),
        false => None,
    };
    let sandbox = match holds {
        _ if session.settings.no_sandbox => "off".to_owned(),
        None => "on; checked before the first block".to_owned(),
        Some(Ok(())) => "on".to_owned(),
        Some(Err(reason)) => format!("not available: {reason}"),
    };
    let unmerged = session.unmerged().await?;
    let unmerged = unmerged.paths.iter().chain(&unmerged.left_behind).map(|path| path.to_string_lossy());
    let unmerged = Some(text::list(unmerged, 8)).filter(|names| !names.is_empty());
    let worktree = match session.desk.is_open() && session.projects.mode == Mode::Worktree {
        true => Some(tilde(&session.desk.ready(&session.cancel).await?.start)),
        false => None,
    };
    let (input, output) = (text::thousands(total.input_tokens), text::thousands(total.output_tokens));
    let rows = [
        ("model", Some(session.named_model().unwrap_or("not chosen yet").to_owned())),
        ("assistant", Some(session.assistant().name.clone())),
        ("working", Some(session.place())),
        ("worktree", worktree),
        ("sandbox", Some(sandbox)),
        ("unmerged", Some(unmerged.unwrap_or("nothing".to_owned()))),
        ("test", session.settings.test.clone()),
        ("conversation", Some(conversation)),
        ("saved in", thread.is_saved().then(|| tilde(thread.folder()))),
        (
            "used",
            thread.is_saved().then(|| format!("{input} in · {output} out · {}", text::cost(total.cost))),
        ),
        (
            "disk",
            Some(format!(
                "{} of worktrees and checkpoints",
                text::size(workspace::disk_usage(&session.launch.home))
            )),
        ),
    ];
    let rows = rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])).collect();
    session.front.emit(Event::Table { header: Vec::new(), rows });
    Ok(Ending::Done)
}
