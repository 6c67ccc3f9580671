//! The command line, built from the option table.

use std::ffi::OsString;

use clap::builder::PossibleValuesParser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::settings::{Assignment, OPTIONS, Opt};

const AFTER_HELP: &str = "\
Examples:
  aish                          open the shell in this folder
  aish fix the failing test     run one turn and exit
  git diff | aish review this   attach piped input
  aish -r                       resume the latest conversation here
  aish MERGE                    bring its work into this folder

The shell's commands work here too: aish /help lists them.";

const MESSAGE: &str = "message";

/// More than every option with its value. Trying each word of a long message would take very long.
const MOST_WORDS_AFTER_MESSAGE: usize = 100;

pub fn command() -> Command {
    let switch = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
    };
    let shell = Arg::new("shell")
        .value_name("SHELL")
        .required(true)
        .value_parser(value_parser!(clap_complete::Shell));
    let trust = switch("trust", "accept the project's settings for this run");
    let acp = Command::new("acp")
        .about("Serve an editor over the Agent Client Protocol")
        .arg(&trust)
        .args(OPTIONS.iter().map(flag));
    Command::new("aish")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(AFTER_HELP)
        .override_usage("aish [OPTIONS] [MESSAGE]...\n       aish <COMMAND>")
        .disable_help_subcommand(true)
        .args_override_self(true)
        .max_term_width(100)
        .arg(
            Arg::new(MESSAGE)
                .value_name("MESSAGE")
                .help("what you want")
                .num_args(1..)
                .trailing_var_arg(true),
        )
        .arg(switch("interactive", "run the turn, then stay in the shell").short('i'))
        .arg(switch("resume", "resume this folder's latest conversation").short('r'))
        .arg(Arg::new("thread").long("thread").value_name("ID").help("resume by id, title or folder"))
        .arg(switch("reset", "start a new conversation").conflicts_with_all(["resume", "thread"]))
        .arg(switch("status", "show where things stand").short('s').conflicts_with(MESSAGE))
        .arg(switch("merge", "merge when the turn ends well"))
        .arg(trust)
        .arg(switch("json", "print events, one JSON object a line").conflicts_with("interactive"))
        .args(OPTIONS.iter().map(flag))
        .subcommand(<crate::ui::batch::Args as clap::Args>::augment_args(Command::new("gen")))
        .subcommand(<crate::ui::web::Args as clap::Args>::augment_args(Command::new("serve")))
        .subcommand(acp)
        .subcommand(Command::new("completions").about("Print the completion script for a shell").arg(shell))
        .subcommand(Command::new("manpage").about("Print the manual page"))
}

fn flag(option: &Opt) -> Arg {
    let flag = Arg::new(option.long).long(option.long).short(option.short).help(option.help);
    match option.value {
        // `--yes=off` overrides a config file.
        None => flag.num_args(0..=1).require_equals(true).default_missing_value("on").value_name("off"),
        Some(name) if option.choices.is_empty() => flag.value_name(name).action(ArgAction::Append),
        Some(name) => {
            flag.value_name(name).ignore_case(true).value_parser(PossibleValuesParser::new(option.choices))
        }
    }
}

/// Options may come before a message or after it. Inside one they are just words.
pub fn parse(mut command: Command, mut arguments: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let matches = match command.try_get_matches_from_mut(&arguments) {
        Ok(matches) => matches,
        Err(error) => {
            return with_dashed_message(command, arguments.clone())
                .ok_or_else(|| with_tip(error, &arguments));
        }
    };
    if let Some(problem) = misplaced(&matches) {
        return Err(command.error(ErrorKind::ArgumentConflict, problem));
    }
    let start = arguments.len() - words(&matches).len();
    if arguments[..start].iter().any(|argument| argument == "--") {
        return Ok(matches);
    }
    let ends_message = |at: &usize| {
        let alone = arguments[..1].iter().chain(&arguments[*at..]);
        arguments[*at].len() > 1
            && arguments[*at].as_encoded_bytes().starts_with(b"-")
            && (arguments[*at - 1] != "--commit" || arguments[*at] != "-m")
            && command
                .try_get_matches_from_mut(alone)
                .is_ok_and(|rest| words(&rest).is_empty() && rest.subcommand().is_none())
    };
    let earliest = arguments.len().saturating_sub(MOST_WORDS_AFTER_MESSAGE).max(start + 1);
    let Some(end) = (earliest..arguments.len()).find(ends_message) else { return Ok(matches) };
    // As in `aish explain apt install -y`. Either guess could run or send what the user did not mean to.
    let (first, option) = (arguments[start].to_string_lossy(), arguments[end].to_string_lossy());
    let is_sentence = end - start > 1 && first != "MERGE" && !first.starts_with('/');
    if is_sentence && (!option.starts_with("--") || option == "--yes") {
        let text =
            format!("is {option} for aish, or part of the message? Put it first, or quote the message");
        return Err(command.error(ErrorKind::ArgumentConflict, text));
    }
    arguments[start..].rotate_left(end - start);
    command.try_get_matches_from_mut(arguments)
}

/// In `aish serve this folder on port 80`, the first word was not meant as a subcommand.
fn with_tip(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let are_words = arguments.iter().all(|argument| !argument.as_encoded_bytes().starts_with(b"-"));
    if are_words && error.kind() == ErrorKind::UnknownArgument {
        let tip = "to send these words as a message, put them in quotes";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// An option before a subcommand that would be ignored, so that aish did something other than it was told.
fn misplaced(matches: &ArgMatches) -> Option<String> {
    let name = matches.subcommand_name()?;
    let is_given = |long: &&str| matches.value_source(long) == Some(ValueSource::CommandLine);
    let (own, tip): (&[&str], _) = match name {
        "gen" => (&["dry-run", "plan"], "; --summary and --print-prompt show what would run"),
        _ => (&["json"], ""),
    };
    if let Some(long) = own.iter().copied().find(is_given) {
        return Some(format!("--{long} does not apply to aish {name}{tip}"));
    }
    let long = ["interactive", "resume", "thread", "reset", "status", "merge"].into_iter().find(is_given)?;
    Some(format!("--{long} cannot come before {name}; if {name} starts a message, put the message in quotes"))
}

/// A quoted message such as `"- first point"` only looks like an option.
fn with_dashed_message(command: Command, mut arguments: Vec<OsString>) -> Option<ArgMatches> {
    let at = arguments.iter().position(|argument| {
        let text = argument.to_string_lossy();
        text.starts_with('-') && text.split('=').next().is_some_and(|name| name.contains(char::is_whitespace))
    })?;
    let message = arguments.remove(at);
    arguments.extend(["--".into(), message]);
    command.try_get_matches_from(arguments).ok().filter(|matches| words(matches).len() == 1)
}

pub fn words(matches: &ArgMatches) -> Vec<String> {
    matches.get_many(MESSAGE).into_iter().flatten().cloned().collect()
}

pub fn flags(matches: &ArgMatches) -> Vec<Assignment> {
    let given = |option: &'static Opt| {
        let values = matches.get_many::<String>(option.long).into_iter().flatten();
        values.map(move |text| Assignment { option, text: text.clone() })
    };
    OPTIONS.iter().flat_map(given).collect()
}
