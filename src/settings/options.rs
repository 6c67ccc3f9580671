//! The one table behind flags, config keys, `AISH_*` variables, REPL toggles, `-h` and completion.

use std::path::PathBuf;

use super::Error;
use super::value::{Value, switch};

/// Which of an option's values a project may set only once the user trusts it.
#[derive(Clone, Copy)]
enum Risk {
    None,
    Always,
    WhenOn,
    WhenOff,
    /// A model that is not just a name at a service that the user has set up.
    Model,
}

pub struct Opt {
    pub long: &'static str,
    pub short: Option<char>,
    /// What its value is called; `None` for a switch.
    pub value: Option<&'static str>,
    /// The only values that it takes, if it takes few.
    pub choices: &'static [&'static str],
    pub help: &'static str,
    /// Whether a conversation keeps it when resumed.
    pub remembered: bool,
    risk: Risk,
    set: fn(&mut Values, &str) -> Result<(), &'static str>,
    show: fn(&Values) -> String,
}

const PLAIN: Opt = Opt {
    long: "",
    short: None,
    value: None,
    choices: &[],
    help: "",
    remembered: false,
    risk: Risk::None,
    set: |_, _| Ok(()),
    show: |_| String::new(),
};

macro_rules! options {
    ($($field:ident: $type:ty = $default:expr, $long:literal, $help:literal, { $($key:ident: $setting:expr),* };)*) => {
        /// Every option's current value.
        #[derive(Clone, Debug)]
        pub struct Values {
            $(#[doc = $help] pub $field: $type,)*
        }

        impl Default for Values {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        pub static OPTIONS: &[Opt] = &[$(Opt {
            long: $long,
            help: $help,
            set: |values, text| values.$field.set(text),
            show: |values| values.$field.show(),
            $($key: $setting,)*
            ..PLAIN
        },)*];
    };
}

options! {
    model: Option<String> = None, "model", "the model",
        { short: Some('m'), value: Some("PROVIDER:NAME"), remembered: true, risk: Risk::Model };
    fallback: Option<String> = None, "fallback", "the model to use when that one is down",
        { value: Some("MODEL"), remembered: true, risk: Risk::Model };
    project: Vec<PathBuf> = Vec::new(), "project", "a project folder; repeat for several",
        { short: Some('p'), value: Some("PATH"), risk: Risk::Always };
    yes: bool = false, "yes", "run confined blocks without asking",
        { short: Some('y'), risk: Risk::WhenOn };
    dry_run: bool = false, "dry-run", "show blocks, run none",
        { short: Some('x'), risk: Risk::WhenOff };
    plan: bool = false, "plan", "look and plan only; change nothing",
        { risk: Risk::WhenOff };
    think: bool = false, "think", "let the model reason first",
        { short: Some('t'), remembered: true };
    effort: Option<String> = None, "effort", "how much it reasons",
        { value: Some("LEVEL"), choices: &["none", "low", "medium", "high"], remembered: true };
    test: Option<String> = None, "test", "work until this command passes",
        { value: Some("COMMAND"), remembered: true, risk: Risk::Always };
    editor: Option<String> = None, "editor", "review diffs in meld, vimdiff, ...",
        { short: Some('e'), value: Some("TOOL"), risk: Risk::Always };
    no_worktree: bool = false, "no-worktree", "work in the real folder",
        { remembered: true, risk: Risk::WhenOn };
    no_sandbox: bool = false, "no-sandbox", "drop confinement",
        { risk: Risk::WhenOn };
    net: bool = false, "net", "network for unconfirmed blocks",
        { risk: Risk::WhenOn };
    timeout: u32 = 600, "timeout", "the longest that a block may run",
        { value: Some("SECONDS"), remembered: true };
    max_steps: u32 = 50, "max-steps", "the most replies in a turn",
        { value: Some("N"), remembered: true };
    max_cost: Option<f64> = None, "max-cost", "the most that a turn may cost",
        { value: Some("USD"), remembered: true, risk: Risk::Always };
    output_lines: u32 = 200, "output-lines", "lines of output that the model gets",
        { value: Some("N"), remembered: true };
    max_prompt_tokens: Option<u32> = None, "max-prompt-tokens", "the largest request",
        { value: Some("N"), remembered: true };
    max_completion_tokens: Option<u32> = None, "max-completion-tokens", "the longest reply",
        { value: Some("N"), remembered: true };
    truncate_last_messages: Option<u32> = None, "truncate-last-messages", "send only the last N messages",
        { value: Some("N"), remembered: true };
    embedding_model: Option<String> = None, "embedding-model", "adds meaning to project search",
        { value: Some("MODEL"), risk: Risk::Always };
    voice_model: Option<String> = None, "voice-model", "transcribes /r",
        { value: Some("MODEL"), risk: Risk::Always };
    voice_auto_send: bool = false, "voice-auto-send", "send a transcript at once",
        { risk: Risk::WhenOn };
    talk: bool = false, "talk", "speak replies",
        { risk: Risk::WhenOn };
    talk_model: Option<String> = None, "talk-model", "speaks in place of the system's voice",
        { value: Some("MODEL"), risk: Risk::Always };
    log_level: Option<String> = Some("warn".to_owned()), "log-level", "how much aish logs",
        { value: Some("LEVEL"), choices: &["off", "error", "warn", "info", "debug", "trace"] };
}

impl Opt {
    /// By long name, in any letter case, with `_` or `-`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.replace('_', "-");
        OPTIONS.iter().find(|option| option.long.eq_ignore_ascii_case(&name))
    }

    pub fn is_switch(&self) -> bool {
        self.value.is_none()
    }

    pub fn variable(&self) -> String {
        format!("AISH_{}", self.long.replace('-', "_").to_ascii_uppercase())
    }

    pub fn show(&self, values: &Values) -> String {
        (self.show)(values)
    }

    /// `spelled` is how to name the option in an error.
    pub(super) fn set(&self, values: &mut Values, text: &str, spelled: &str) -> Result<(), Error> {
        let refusal = |expected| Error::Value { name: spelled.to_owned(), value: text.to_owned(), expected };
        let choice = self.choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
        if choice.is_none() && !self.choices.is_empty() {
            return Err(refusal(format!("one of {}", self.choices.join(", "))));
        }
        (self.set)(values, choice.unwrap_or(&text)).map_err(|expected| refusal(expected.to_owned()))
    }

    /// Whether a project needs the user's trust to give this option this value.
    pub fn needs_trust(&self, text: &str) -> bool {
        match self.risk {
            Risk::None => false,
            Risk::Always => true,
            Risk::WhenOn => switch(text) != Some(false),
            Risk::WhenOff => switch(text) != Some(true),
            Risk::Model => {
                let text = text.trim().to_ascii_lowercase();
                text.starts_with("local") || text.starts_with("replay") || text.contains("://")
            }
        }
    }
}
