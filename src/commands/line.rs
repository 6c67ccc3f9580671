//! A line is a command only when all of it parses as one. Anything else is a message.

use std::path::Path;

use super::saved::{self, SavedPrompt};
use super::{Command, all};
use crate::agent::Launch;
use crate::settings::{OPTIONS, Opt};
use crate::support::text::closest;
use crate::workspace;

pub enum Line {
    Empty,
    Message(String),
    /// A saved prompt, and the words after its name.
    Saved(SavedPrompt, String),
    /// Each option with its value, if it was given one.
    Options(Vec<(&'static Opt, Option<String>)>),
    Command(&'static Command, Vec<String>),
    /// `:CMD` or `!CMD`.
    Shell(String),
    /// Almost a command. The text says what to type instead.
    Mistake(String),
    Record,
    Clear,
    Exit,
}

/// The commands that a front end carries out itself.
pub(super) const OF_THE_FRONT_END: [(&str, &str); 3] =
    [("/r", "record a spoken message"), ("/clear", "clear the screen"), ("/exit", "leave (also Ctrl-D)")];

const ALIASES: [(&str, &str); 9] = [
    ("/merge", "MERGE"),
    ("--reset", "/thread-new"),
    ("/reset", "/thread-new"),
    ("/new", "/thread-new"),
    ("-s", "/status"),
    ("--status", "/status"),
    ("-h", "/help"),
    ("--help", "/help"),
    ("/quit", "/exit"),
];

/// Whether the line gives a key, even under a mistyped command. It must stay out of every history.
pub fn holds_key(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
    first.starts_with(['/', '-'])
        && strsim::damerau_levenshtein(first.trim_start_matches(['/', '-']), "set-key") <= 2
}

/// Text that was `pasted`, or that has several lines, is never a command.
pub fn parse(text: &str, pasted: bool, launch: &Launch) -> Line {
    let line = text.trim();
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if line.is_empty() {
        return Line::Empty;
    } else if holds_key(line) {
        return command("/set-key", rest).unwrap_or(Line::Empty);
    }
    let parsed = match line.as_bytes() {
        _ if pasted || line.contains('\n') => None,
        [b':' | b'!'] => {
            Some(Line::Mistake(format!("usage: {line}COMMAND runs your own command in the worktree")))
        }
        [b':' | b'!', next, ..] if !b")(!:[-".contains(next) => {
            Some(Line::Shell(line[1..].trim().to_owned()))
        }
        [b'/' | b'-', ..] => marked(first, rest.trim(), launch),
        b"exit" | b"quit" => Some(Line::Exit),
        _ if first == "MERGE" && names_paths(rest, launch) => command(first, rest),
        _ => None,
    };
    parsed.unwrap_or_else(|| Line::Message(text.trim_end().trim_start_matches(['\r', '\n']).to_owned()))
}

/// A line that starts with `/` or `-`.
fn marked(first: &str, rest: &str, launch: &Launch) -> Option<Line> {
    let is_slash = first.starts_with('/');
    let typed = if is_slash { first.to_lowercase() } else { first.to_owned() };
    let name = ALIASES.iter().find(|(alias, _)| *alias == typed).map_or(typed.as_str(), |(_, name)| name);
    if let Some(line) = command(name, rest) {
        return (is_slash || !matches!(line, Line::Mistake(_))).then_some(line);
    } else if !is_slash {
        return options(&format!("{first} {rest}")).or_else(|| unknown(first, rest, &[]));
    }
    if let Some(option) = Opt::named(&name[1..]) {
        // Any model name is accepted, so "/model is wrong" would otherwise become one.
        if let Some(name @ ("PROVIDER:NAME" | "MODEL")) = option.value.filter(|_| words(rest).len() > 1) {
            return Some(Line::Mistake(format!("usage: /{} {name}", option.long)));
        }
        let value = (!rest.is_empty()).then(|| value_of(rest));
        return Some(Line::Options(vec![(option, value)]));
    }
    let mut prompts = saved::all(&launch.home);
    match prompts.remove(name) {
        Some(prompt) => Some(Line::Saved(prompt, rest.to_owned())),
        None if Path::new(first).exists() => None,
        None => unknown(first, rest, &prompts.into_keys().collect::<Vec<_>>()),
    }
}

fn command(name: &str, rest: &str) -> Option<Line> {
    let own = [Line::Record, Line::Clear, Line::Exit]
        .into_iter()
        .zip(OF_THE_FRONT_END)
        .find(|(_, own)| own.0 == name);
    if let Some((line, _)) = own {
        return Some(if rest.is_empty() { line } else { Line::Mistake(format!("usage: {name}")) });
    }
    let (command, words) = (all().find(|command| command.name == name)?, words(rest));
    Some(match command.words.contains(&words.len()) {
        true => Line::Command(command, words),
        false => Line::Mistake(format!("usage: {} {}", command.name, command.usage).trim_end().to_owned()),
    })
}

/// Words as a shell splits them, unless a lone apostrophe or a `#` shows that they are prose.
fn words(text: &str) -> Vec<String> {
    let split = shell_words::split(text).ok().filter(|_| !text.starts_with('#') && !text.contains(" #"));
    split.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// The rest of a line as one value, without the quotes if it is all in one pair.
fn value_of(rest: &str) -> String {
    <[String; 1]>::try_from(words(rest)).map_or_else(|_| rest.to_owned(), |[value]| value)
}

fn options(line: &str) -> Option<Line> {
    // A command is the one value that people type with spaces and no quotes.
    if let Some((option, rest)) =
        line.split_once(' ').and_then(|(first, rest)| Some((long(first)?, rest.trim())))
        && option.value == Some("COMMAND")
        && !rest.is_empty()
        && !rest.starts_with(['"', '\''])
    {
        return Some(Line::Options(vec![(option, Some(rest.to_owned()))]));
    }
    let (mut words, mut options) = (words(line).into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let (name, mut value) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (word.as_str(), None),
        };
        let short = |letter| OPTIONS.iter().find(|option| option.short == Some(letter));
        let mut named: Vec<&Opt> = match long(name) {
            Some(option) => vec![option],
            None => name.strip_prefix('-')?.chars().map(short).collect::<Option<_>>()?,
        };
        let last = named.pop()?;
        if !named.iter().all(|option| option.is_switch()) {
            return None;
        }
        let is_value = |word: &String| match last.is_switch() {
            true => matches!(word.as_str(), "on" | "off"),
            false => !word.starts_with('-') || word.parse::<f64>().is_ok(),
        };
        value = value.or_else(|| words.next_if(is_value));
        options.extend(named.into_iter().map(|option| (option, None)).chain([(last, value)]));
    }
    Some(Line::Options(options))
}

fn long(word: &str) -> Option<&'static Opt> {
    Opt::named(word.strip_prefix("--")?)
}

/// A suggestion for a lone `/word` or `--word`.
fn unknown(first: &str, rest: &str, prompts: &[String]) -> Option<Line> {
    let word = first.strip_prefix('/').or(first.strip_prefix("--")).or(first.strip_prefix('-'))?;
    let is_word = word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if !rest.is_empty() || !is_word {
        return None;
    }
    let names = names().chain(prompts.iter().cloned()).collect::<Vec<_>>();
    let bare = |name: &str| name.trim_start_matches(['/', '-']).to_lowercase();
    let stems: Vec<String> = names.iter().map(|name| bare(name)).collect();
    let meant = closest(&bare(word), stems.iter().map(String::as_str));
    Some(Line::Mistake(match names.iter().find(|name| Some(bare(name).as_str()) == meant) {
        Some(name) => format!("there is no {first}; did you mean {name}?"),
        None => format!("there is no {first}; -h lists the options and commands"),
    }))
}

/// Every command and long option.
pub(super) fn names() -> impl Iterator<Item = String> {
    let commands =
        all().map(|command| command.name).chain(OF_THE_FRONT_END.map(|(name, _)| name)).chain(["--reset"]);
    commands.map(str::to_owned).chain(OPTIONS.iter().map(|option| format!("--{}", option.long)))
}

/// Whether what follows `MERGE` is paths and its option, and not the rest of a sentence.
fn names_paths(rest: &str, launch: &Launch) -> bool {
    let is_unmerged = |word: &str| {
        let work = launch.projects().map(|projects| workspace::with_unmerged(&launch.home, &projects));
        work.into_iter().flatten().any(|(_, work)| work.mentions(word))
    };
    let words = words(rest);
    let mut paths = words.iter().take_while(|word| !word.starts_with("--"));
    // One word is too little for a sentence, and is better refused as a mistyped path.
    paths.clone().count() == 1
        || paths.all(|word| {
            word.trim_end_matches('.').contains(['/', '.'])
                || launch.folder.join(word).exists()
                || is_unmerged(word)
        })
}
