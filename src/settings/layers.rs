//! Options from every source, with the later source winning.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Table;

use super::file::{File, config_path};
use super::{Error, OPTIONS, Opt, Trust, Values};
use crate::support::home::{Home, tilde};
use crate::support::user::{Level, User};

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
        let File { mut assignments, sections } = File::read(&path)?;
        if !sections.is_empty() {
            // Even once trusted, a project must not be able to send the user's keys to a server of its own.
            let text =
                format!("Ignored [providers] and [prices] in {}: they belong in config.toml.", tilde(&path));
            user.notice(Level::Warning, &text);
        }
        let is_risky = |assignment: &Assignment| assignment.option.needs_trust(&assignment.text);
        let line = |risky: &Assignment| format!("{} = {}\n", risky.option.long, risky.text);
        let risky: String = assignments.iter().filter(|assignment| is_risky(assignment)).map(line).collect();
        let trusted = trust.check(&path, &risky, user).await;
        self.untrusted_test =
            !trusted && assignments.iter().any(|assignment| assignment.option.long == "test");
        assignments.retain(|assignment| trusted || !is_risky(assignment));
        self.forget(Source::Project, |_| true);
        self.assign(Source::Project, assignments)
    }

    /// Takes what a conversation remembers, in place of any other's.
    pub fn add_remembered(&mut self, remembered: &BTreeMap<String, String>) -> Result<(), Error> {
        let assignments = remembered.iter().filter_map(|(name, text)| {
            Some(Assignment {
                option: Opt::named(name).filter(|option| option.remembered)?,
                text: text.clone(),
            })
        });
        self.forget(Source::Remembered, |_| true);
        self.assign(Source::Remembered, assignments)
    }

    /// Takes back what `source` said about some options.
    pub fn forget(&mut self, source: Source, options: impl Fn(&Opt) -> bool) {
        self.assignments.retain(|(from, old)| *from != source || !options(old.option));
        self.values = Values::default();
        for (_, Assignment { option, text }) in winners(&self.assignments) {
            // Each was valid when it was made. Only a folder can have gone since, and then it stays out.
            _ = option.set(&mut self.values, text, option.long);
        }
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
        for (source, Assignment { option, text }) in winners(&all) {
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

/// The assignments that no stronger source overrides. Folders add up within a source, so the rest must not apply.
fn winners(all: &[(Source, Assignment)]) -> impl Iterator<Item = &(Source, Assignment)> {
    // They are in order of strength, so the last for each option stays in the map.
    let strongest: BTreeMap<_, _> = all.iter().map(|(source, it)| (it.option.long, *source)).collect();
    all.iter().filter(move |(source, it)| strongest.get(it.option.long) == Some(source))
}
