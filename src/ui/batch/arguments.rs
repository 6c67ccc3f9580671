//! The command line of `aish gen`. Names and meanings follow Ailly's.

use std::path::{Path, PathBuf};

use crate::batch::{Error, Lines, Mode, Source};
use crate::conversation::{Context, Keys, REPLY_SUFFIX};
use crate::support::home::resolve;

/// Generate the missing and stale replies in a folder of prompts
#[derive(clap::Args, Clone, Debug)]
#[command(group(clap::ArgGroup::new("mode").args(["overwrite", "no_overwrite", "keep", "go_on", "clean", "edit"])))]
pub struct Args {
    /// limit the run to these, relative to the root; naming a file regenerates it
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// the top folder [default: this one]
    #[arg(short, long, value_name = "FOLDER")]
    pub root: Option<PathBuf>,
    /// keep the replies here instead of beside the prompts
    #[arg(short, long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// one more turn, printed and not saved; - reads standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "clean")]
    pub prompt: Option<String>,
    /// system text that comes before any .aillyrc
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub system: Option<String>,
    /// send each prompt without history
    #[arg(short, long)]
    pub isolated: bool,
    /// what goes with a prompt: conversation, folder or none
    #[arg(short, long, value_name = "KIND")]
    pub context: Option<Context>,
    /// put each reply in its prompt's file
    #[arg(long, conflicts_with = "out")]
    pub combined: bool,
    /// a YAML or JSON file of variables; repeat for several
    #[arg(long, value_name = "FILE")]
    pub template_view: Vec<PathBuf>,
    /// how many levels to read; 1 is the root alone [default: all]
    #[arg(long, value_name = "N")]
    pub max_depth: Option<usize>,

    /// regenerate every reply, edited ones too
    #[arg(long)]
    pub overwrite: bool,
    /// generate only the missing replies
    #[arg(long)]
    pub no_overwrite: bool,
    /// accept stale replies as they are
    #[arg(long)]
    pub keep: bool,
    /// have the model add to each reply
    #[arg(long = "continue")]
    pub go_on: bool,
    /// move the replies to .replaced, and generate nothing
    #[arg(long, conflicts_with = "print_prompt")]
    pub clean: bool,
    /// rewrite --lines of one file as --prompt says
    #[arg(short, long, requires_all = ["lines", "prompt", "paths"])]
    pub edit: bool,
    /// A:B replaces A up to but not including B; A: inserts after A; :B inserts before B
    #[arg(short, long, value_name = "RANGE", requires = "edit", allow_hyphen_values = true)]
    pub lines: Option<Lines>,

    /// the provider, such as openai or bedrock [env: AILLY_ENGINE]
    #[arg(long, value_name = "PROVIDER")]
    pub engine: Option<String>,
    /// the model [env: AILLY_MODEL]
    #[arg(short, long, value_name = "NAME")]
    pub model: Option<String>,
    /// for models that take one
    #[arg(long, value_name = "NUMBER")]
    pub temperature: Option<f64>,
    /// rag adds passages from the root; a command adds what it prints [env: AILLY_PLUGIN]
    #[arg(long, value_name = "rag|COMMAND")]
    pub plugin: Option<String>,
    /// the most requests in flight
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=500))]
    pub request_limit: u16,

    /// list what would run, with tokens and cost, and ask
    #[arg(long)]
    pub summary: bool,
    /// show the requests, and send none
    #[arg(long)]
    pub print_prompt: bool,
    /// ask nothing
    #[arg(short, long)]
    pub yes: bool,
    /// accept the folder's settings for this run
    #[arg(long)]
    pub trust: bool,
    /// print events, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// how much aish logs; debug shows requests and timings
    #[arg(long, value_name = "LEVEL")]
    pub log_level: Option<String>,
}

/// A flag, or else Ailly's variable for it.
pub fn or_variable(flag: Option<&String>, name: &str) -> Option<String> {
    flag.cloned().or_else(|| std::env::var(name).ok()).filter(|value| !value.trim().is_empty())
}

impl Args {
    pub fn mode(&self) -> Mode {
        let modes = [
            (self.overwrite, Mode::Overwrite),
            (self.no_overwrite, Mode::NoOverwrite),
            (self.keep, Mode::Keep),
            (self.go_on, Mode::Continue),
        ];
        modes.into_iter().find(|(is_on, _)| *is_on).map_or(Mode::Update, |(_, mode)| mode)
    }

    pub fn source(&self) -> Result<Source, Error> {
        let root = resolve(self.root.as_deref().unwrap_or(Path::new(".")));
        if !root.is_dir() {
            return Err(Error::Usage(format!("the root {} is not a folder", root.display())));
        }
        let keys = Keys {
            isolated: self.isolated,
            combined: self.combined,
            context: self.context.unwrap_or(if self.edit { Context::Folder } else { Context::Conversation }),
            engine: or_variable(self.engine.as_ref(), "AILLY_ENGINE"),
            // The variable's model belongs to the variable's engine.
            model: or_variable(self.model.as_ref(), "AILLY_MODEL")
                .filter(|_| self.model.is_some() || !self.changes_engine()),
            temperature: self.temperature,
            ..Keys::default()
        };
        Ok(Source {
            only: self.paths.iter().map(|path| self.inside(&root, path)).collect::<Result<_, _>>()?,
            out: self.out.as_deref().map(resolve).filter(|out| *out != root),
            max_depth: self.max_depth,
            system: self.system.clone().unwrap_or_default(),
            view_files: self.template_view.clone(),
            keys,
            root,
            ..Source::default()
        })
    }

    fn changes_engine(&self) -> bool {
        self.engine.is_some()
            && or_variable(None, "AILLY_ENGINE").is_some_and(|other| self.engine != Some(other))
    }

    /// A reply's name stands for its prompt.
    fn inside(&self, root: &Path, typed: &Path) -> Result<PathBuf, Error> {
        let prompt = typed.to_str().and_then(|name| name.strip_suffix(REPLY_SUFFIX)).filter(|_| !self.edit);
        let path = root.join(prompt.map_or(typed, Path::new));
        // A prompt that is a link keeps its own name and place.
        let path = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if !path.is_dir() => resolve(folder).join(name),
            _ => resolve(&path),
        };
        let (typed, top) = (typed.display(), root.display());
        match (path.exists(), path.starts_with(root)) {
            (false, _) => {
                let tip =
                    if self.paths.len() > 1 { ". A message that starts with gen needs quotes" } else { "" };
                Err(Error::Usage(format!("there is no {typed} in {top}; paths are relative to --root{tip}")))
            }
            (_, false) => Err(Error::Usage(format!("{typed} is outside {top}; pass a --root that holds it"))),
            _ => Ok(path),
        }
    }
}
