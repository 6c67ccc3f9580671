//! Options from every source, with the later source winning.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::file::{File, config_path};
use super::{Error, OPTIONS, Opt, Trust, Values};
use crate::support::home::Home;
use crate::support::user::User;

/// Where a value came from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Default,
    Config,
    Project,
    Environment,
    /// Kept by the conversation being resumed.
    Remembered,
    /// A flag, or typed in the REPL.
    Explicit,
}

#[derive(Clone)]
pub struct Assignment {
    pub option: &'static Opt,
    pub text: String,
}

/// Dereferences to the [`Values`].
#[derive(Clone, Default)]
pub struct Settings {
    values: Values,
    /// Every assignment so far, weakest first.
    assignments: Vec<(Source, Assignment)>,
    sections: Table,
    /// Whether the project names a test that the user has not accepted.
    pub untrusted_test: bool,
}

impl Deref for Settings {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.values
    }
}

impl Settings {
    /// The user's own layers: `config.toml`, `AISH_*` variables and `flags`.
    pub fn of_user(home: &Home, flags: &[Assignment]) -> Result<Self, Error> {
        let config = File::read(&config_path(home))?;
        let mut settings = Self { sections: config.sections, ..Self::default() };
        settings.assign(Source::Config, config.assignments)?;
        let variables = OPTIONS.iter().filter_map(|option| {
            let text = std::env::var(option.variable()).ok().filter(|text| !text.is_empty())?;
            Some(Assignment { option, text })
        });
        settings.assign(Source::Environment, variables)?;
        settings.assign(Source::Explicit, flags.iter().cloned())?;
        Ok(settings)
    }

    /// Adds the `.aish.toml` in `root`, in place of any other project's, as far as the user trusts it.
    pub async fn add_project(&mut self, root: &Path, trust: &Trust, user: &dyn User) -> Result<(), Error> {
        let path = root.join(".aish.toml");
        let File { assignments, sections } = File::read(&path)?;
        let has_test = assignments.iter().any(|assignment| assignment.option.long == "test");
        let (assignments, trusted) = screen(assignments, &sections.to_string(), &path, trust, user).await;
        self.untrusted_test = has_test && !trusted;
        if trusted {
            for (name, section) in sections {
                match (self.sections.get_mut(&name), section) {
                    (Some(Value::Table(own)), Value::Table(more)) => own.extend(more),
                    (_, section) => _ = self.sections.insert(name, section),
                }
            }
        }
        self.assignments.retain(|(source, _)| *source != Source::Project);
        self.assign(Source::Project, assignments)
    }

    /// Takes what a conversation remembers, in place of any other's.
    /// A conversation from elsewhere, named by `foreign`, needs trust as a project does.
    pub async fn add_remembered(
        &mut self,
        remembered: &BTreeMap<String, String>,
        foreign: Option<&Path>,
        trust: &Trust,
        user: &dyn User,
    ) -> Result<(), Error> {
        let mut assignments: Vec<Assignment> = remembered
            .iter()
            .filter_map(|(name, text)| Some(Assignment { option: Opt::named(name)?, text: text.clone() }))
            .filter(|assignment| assignment.option.remembered)
            .collect();
        if let Some(folder) = foreign {
            assignments = screen(assignments, "", folder, trust, user).await.0;
        }
        self.assignments.retain(|(source, _)| *source != Source::Remembered);
        self.assign(Source::Remembered, assignments)
    }

    /// Makes what the conversation remembers win over flags and toggles, as when switching to it.
    pub fn forget_explicit(&mut self, remembered: impl Fn(&Opt) -> bool) {
        self.assignments.retain(|(source, old)| *source != Source::Explicit || !remembered(old.option));
    }

    /// What a conversation should keep. What files set is left to them, so that later edits count.
    pub fn to_remember(&self) -> BTreeMap<String, String> {
        let kept =
            OPTIONS.iter().filter(|option| option.remembered && self.source(option.long) > Source::Project);
        kept.map(|option| (option.long.to_owned(), option.show(self))).collect()
    }

    /// Applies all of `assignments`, or none if one is wrong.
    pub fn assign(
        &mut self,
        source: Source,
        assignments: impl IntoIterator<Item = Assignment>,
    ) -> Result<(), Error> {
        let mut all = self.assignments.clone();
        all.extend(assignments.into_iter().map(|assignment| (source, assignment)));
        all.sort_by_key(|(source, _)| *source);
        let mut values = Values::default();
        for (source, Assignment { option, text }) in &all {
            // Folders add up within a source, so only the strongest source may name any.
            if all.iter().any(|(other, later)| other > source && later.option.long == option.long) {
                continue;
            }
            let spelled =
                if *source == Source::Environment { option.variable() } else { format!("--{}", option.long) };
            option.set(&mut values, text, &spelled)?;
        }
        (self.values, self.assignments) = (values, all);
        Ok(())
    }

    /// Where the option with this long name got its value.
    pub fn source(&self, long: &str) -> Source {
        let latest = self.assignments.iter().rfind(|(_, assignment)| assignment.option.long == long);
        latest.map_or(Source::Default, |(source, _)| *source)
    }

    /// The `[providers]` and `[prices]` tables.
    pub fn sections<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.sections
            .clone()
            .try_into()
            .map_err(|error| Error::Section(error.to_string().trim().replace('\n', " ")))
    }
}

/// Drops the assignments that need trust unless the user gives it, and says whether they did.
async fn screen(
    mut assignments: Vec<Assignment>,
    sections: &str,
    origin: &Path,
    trust: &Trust,
    user: &dyn User,
) -> (Vec<Assignment>, bool) {
    let is_risky = |assignment: &Assignment| assignment.option.needs_trust(&assignment.text);
    let line = |risky: &Assignment| format!("{} = {}\n", risky.option.long, risky.text);
    let shown =
        assignments.iter().filter(|assignment| is_risky(assignment)).map(line).collect::<String>() + sections;
    let trusted = trust.check(origin, &shown, user).await;
    assignments.retain(|assignment| trusted || !is_risky(assignment));
    (assignments, trusted)
}
