//! `aish` with no subcommand: one turn, one command, or the REPL.

use std::io::{self, IsTerminal, Read};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::ArgMatches;

use super::arguments;
use crate::agent::event::Event;
use crate::agent::frontend::Frontend;
use crate::agent::{Ending, Error, Launch, Result, Session, Which};
use crate::commands::{self, Line, Needs};
use crate::conversation::{Location, Store};
use crate::prompt;
use crate::shell::{Limits, Trimmer};
use crate::support::files::At;
use crate::support::text;
use crate::support::user::Level;
use crate::ui::json::Json;
use crate::ui::repl::Repl;
use crate::ui::signals::Signals;
use crate::ui::terminal::{Mode, Terminal};
use crate::ui::voice::Speaker;
use crate::workspace::{self, MergeOptions};

/// How much of piped input the model gets, half from its start and half from its end.
const PIPED: Limits = Limits { lines: 4000, bytes: 200_000 };

/// How long piped input may take before aish says what it is waiting for.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn run(matches: &ArgMatches) -> io::Result<u8> {
    // `aish @koder` names who to talk to, and has nothing to say yet.
    let has_message = match &arguments::words(matches)[..] {
        [word] => !word.strip_prefix('@').is_some_and(crate::assistants::is_name),
        words => !words.is_empty(),
    };
    let is_bare = !has_message && !matches.get_flag("status") && !matches.get_flag("json");
    let is_repl = matches.get_flag("interactive") || is_bare && io::stdin().is_terminal();
    let terminal = Terminal::new(if is_repl { Mode::Repl } else { Mode::OneTurn });
    let front: Arc<dyn Frontend> = match matches.get_flag("json") {
        true => Arc::new(Json { questions: terminal.clone() }),
        false => terminal.clone(),
    };
    let failed = |error: Error| {
        front.notice(Level::Error, &error.to_string());
        error.exit_status()
    };
    let (mut session, line) = match open(matches, front.clone(), is_repl).await {
        Ok(opened) => opened,
        Err(error) => {
            let status = failed(error);
            front.emit(done(None).await);
            return Ok(status);
        }
    };
    let mut signals = Signals::listen(terminal.clone())?;
    let status = if is_repl && terminal.can_ask() {
        Repl { session: &mut session, terminal, signals: &mut signals }.run(line).await;
        0
    } else {
        let speaker = Speaker::listen(&session, &terminal);
        let ending = signals.guard(session.begin(), one_turn(&mut session, line)).await;
        if let Some(speaker) = speaker {
            signals.guard(session.cancel.clone(), session.cancel.run_until_cancelled(speaker.finish())).await;
        }
        ending.map_or(1, |ending| ending.map_or_else(failed, Ending::exit_status))
    };
    session.close().await;
    front.emit(done(Some(&session)).await);
    Ok(signals.exit_status(status))
}

async fn open(
    matches: &ArgMatches,
    front: Arc<dyn Frontend>,
    is_repl: bool,
) -> Result<(Session, Option<Line>)> {
    let launch = Launch::here(arguments::flags(matches), matches.get_flag("trust"), front)?;
    let line = match first_line(matches, &launch)? {
        Line::Mistake(text) => return Err(Error::Usage(text)),
        Line::Empty if matches.get_flag("reset") && !is_repl => {
            Some(commands::parse("--reset", false, &launch))
        }
        Line::Empty => None,
        line => Some(line),
    };
    let which = which(matches, line.as_ref(), &launch).await?;
    if line.is_none() && !is_repl && matches!(which, Which::New) {
        return Err(Error::Usage("no message, and no terminal to type one at; try aish --help".to_owned()));
    }
    let mut session = Session::open(launch, which).await?;
    session.always_test = matches.get_flag("merge");
    if session.always_test && is_repl {
        return Err(Error::Usage("--merge is for a single turn; in the shell, type MERGE".to_owned()));
    } else if session.always_test && session.settings.untrusted_test && session.settings.test.is_none() {
        let text =
            "--merge would skip the project's test, which is not trusted; pass --trust, or your own --test";
        return Err(Error::NeedsUser(text.to_owned()));
    }
    Ok((session, line))
}

/// The words of the command line, with any piped input.
fn first_line(matches: &ArgMatches, launch: &Launch) -> Result<Line> {
    let words =
        if matches.get_flag("status") { vec!["/status".to_owned()] } else { arguments::words(matches) };
    // The shell has split a command's arguments already, so they must not be split again.
    let line = match commands::parse(&shell_words::join(&words), false, launch) {
        command @ Line::Command(..) => command,
        _ => commands::parse(&words.join(" "), false, launch),
    };
    let message = match &line {
        _ if io::stdin().is_terminal() => return Ok(line),
        Line::Empty => "",
        Line::Message(text) | Line::Saved(_, text) => text,
        _ => return Ok(line),
    };
    let input = piped_input(launch.front.clone()).at("read", "the piped input".as_ref())?;
    let attached = prompt!("agent/piped", message = message, input = input.trim_end());
    Ok(match line {
        _ if input.trim().is_empty() => line,
        Line::Empty => Line::Message(input.trim_end().to_owned()),
        Line::Saved(prompt, _) => Line::Saved(prompt, attached),
        _ => Line::Message(attached),
    })
}

fn piped_input(front: Arc<dyn Frontend>) -> io::Result<String> {
    // A script may hand down a pipe that nobody ever closes.
    let (_reading, ended) = mpsc::channel::<()>();
    let waiting = front.clone();
    std::thread::spawn(move || {
        if ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            waiting.notice(
                Level::Info,
                "Waiting for the piped input to end. If there is none, add < /dev/null.",
            );
        }
    });
    let (mut trimmer, mut buffer, mut stdin) = (Trimmer::new(PIPED), vec![0; 1 << 16], io::stdin().lock());
    // No byte becomes more than three.
    let (mut decoder, mut text) = (encoding_rs::UTF_8.new_decoder(), vec![0; 4 * buffer.len()]);
    loop {
        let length = stdin.read(&mut buffer)?;
        let (.., written, _) = decoder.decode_to_utf8(&buffer[..length], &mut text, length == 0);
        trimmer.push(&text[..written]);
        if length == 0 {
            let input = trimmer.finish();
            if input.cut {
                front.notice(Level::Warning, "The piped input is long, so the model gets only its start and end. For all of it, save it in the project and name the file.");
            }
            return Ok(input.text);
        }
    }
}

async fn which(matches: &ArgMatches, line: Option<&Line>, launch: &Launch) -> Result<Which> {
    let needs = match line {
        None | Some(Line::Message(_)) => None,
        Some(Line::Command(command, _)) => Some(command.needs),
        Some(_) => Some(Needs::Latest),
    };
    let location = match (matches.get_one::<String>("thread"), needs) {
        (Some(query), _) => Some(Store::new(&launch.home).find(query)?),
        (None, None) if matches.get_flag("resume") => launch.latest()?.or_else(|| {
            launch.front.notice(Level::Info, "This folder has no conversation yet, so this is a new one.");
            None
        }),
        (None, None | Some(Needs::Nothing)) => None,
        (None, Some(_)) if matches.get_flag("reset") => None,
        (None, Some(Needs::Work)) => with_work(launch, line).await?,
        (None, Some(_)) => launch.latest()?,
    };
    let only_looks = matches!(needs, Some(Needs::Look | Needs::Nothing)) && !matches.get_flag("interactive");
    Ok(location.map_or(Which::New, if only_looks { Which::Look } else { Which::Resume }))
}

/// The conversation with unmerged work, asking if there are several; else the latest.
async fn with_work(launch: &Launch, line: Option<&Line>) -> Result<Option<Location>> {
    let store = Store::new(&launch.home);
    let mut work = workspace::with_unmerged(&launch.home, &launch.projects()?);
    // `MERGE PATH` means a conversation that has the path, even as a file that a plain MERGE leaves.
    let named = match line {
        Some(Line::Command(_, words)) => words.first(),
        _ => None,
    };
    match named.filter(|name| work.iter().any(|(_, unmerged)| unmerged.mentions(name))) {
        Some(name) => work.retain(|(_, unmerged)| unmerged.mentions(name)),
        None => work.retain(|(_, unmerged)| !unmerged.is_empty()),
    }
    let describe = |(id, unmerged): &(String, workspace::Unmerged)| {
        format!("{id}  {} ({})", store.title(id), text::count(unmerged.files(), "file"))
    };
    let choices: Vec<String> = work.iter().map(describe).collect();
    let chosen = match work.len() {
        0 => return launch.latest(),
        1 => Some(0),
        _ => launch.front.choose("Several conversations have unmerged work. Which one?", &choices).await,
    };
    let Some((id, _)) = chosen.and_then(|chosen| work.get(chosen)) else {
        let choices = choices.join("\n  ");
        return Err(Error::NeedsUser(format!(
            "several conversations have unmerged work; name one with --thread:\n  {choices}"
        )));
    };
    if choices.len() == 1 && launch.latest()?.is_some_and(|latest| latest.id != *id) {
        launch
            .front
            .notice(Level::Info, &format!("The unmerged work is an earlier conversation's: {}", choices[0]));
    }
    Ok(Some(store.find(id)?))
}

async fn one_turn(session: &mut Session, line: Option<Line>) -> Result<Ending> {
    let is_new = matches!(line, Some(Line::Message(_))) && !session.thread.is_saved();
    let ending = match line {
        Some(Line::Exit | Line::Clear) => {
            return Err(Error::Usage("that command is for the REPL; run aish".to_owned()));
        }
        Some(line) => commands::run(session, line).await?,
        None if session.awaits_answer() => session.recover().await?,
        None => {
            session.recall(3);
            session.mention_unmerged().await?;
            Ending::Done
        }
    };
    if is_new {
        session.mention_other_work();
    }
    if ending == Ending::Done && session.always_test && !session.unmerged().await?.is_empty() {
        return session.merge(MergeOptions::default()).await;
    }
    Ok(ending)
}

async fn done(session: Option<&Session>) -> Event {
    let unmerged = match session {
        Some(session) => session.unmerged().await.unwrap_or_default(),
        None => workspace::Unmerged::default(),
    };
    let thread = session.map(|session| &session.thread).filter(|thread| thread.is_saved());
    let spent = session.map_or_default(|session| session.spent);
    Event::Done {
        thread: thread.map(|thread| thread.id().to_owned()),
        path: thread.map(|thread| thread.folder().to_string_lossy().into_owned().into()),
        changed: unmerged.paths.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
        usage: spent.usage,
        cost: spent.cost(),
    }
}
