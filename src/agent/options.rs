//! Options that change while a conversation runs, and the model that they choose.

use super::desk::Desk;
use super::session::adopt;
use super::{Error, Result, Session};
use crate::model::Model;
use crate::settings::{Assignment, Opt, Settings, Source};
use crate::support::log;
use crate::workspace::{self, Mode, Projects};

impl Session {
    /// Applies options typed in the REPL: all of them, or none.
    pub async fn set_options(&mut self, assignments: Vec<Assignment>) -> Result<()> {
        let sets = |long: &str| assignments.iter().any(|assignment| assignment.option.long == long);
        let mut settings = self.settings.clone();
        settings.forget(Source::Explicit, |option| sets(option.long));
        settings.assign(Source::Explicit, assignments.clone())?;
        for (long, spec) in [("model", &settings.model), ("fallback", &settings.fallback)] {
            spec.as_deref().filter(|_| sets(long)).map(|spec| self.models.resolve(spec)).transpose()?;
        }
        if sets("project") || settings.no_worktree != self.settings.no_worktree {
            self.move_projects(&mut settings).await?;
        }
        log::set_level(settings.log_level.as_deref());
        self.settings = settings;
        self.remember(None)
    }

    async fn move_projects(&mut self, settings: &mut Settings) -> Result<()> {
        let launch = self.launch.clone();
        let folders =
            if settings.project.is_empty() { &self.thread.meta().projects } else { &settings.project };
        let mut projects = Projects::discover(folders, &launch.folder, settings.no_worktree)?;
        settings.add_project(projects.first(), &launch.trust, &*launch.front).await?;
        self.unmerged().await?;
        let moves = projects.mode != self.projects.mode || projects.roots() != self.projects.roots();
        if moves
            && self.projects.mode != Mode::Worktree
            && !workspace::checkpoints(&launch.home, self.thread.id())?.is_empty()
            && self.ask("What was done in place can then no longer be undone. Go on?").await? != Some(true)
        {
            return Err(Error::NeedsUser(
                "nothing was changed; /thread-new first keeps that undo".to_owned(),
            ));
        }
        adopt(&mut self.thread, &mut projects, settings, &launch.home)?;
        self.close().await;
        self.desk = Desk::new(&launch.home, &projects, self.thread.id(), launch.front);
        self.projects = projects;
        Ok(())
    }

    /// The model that has been named, by whatever means. One that the user chose wins over the assistant's.
    pub fn named_model(&self) -> Option<&str> {
        let chosen = self.settings.source("model") >= Source::Remembered;
        self.acting.assistant.model.as_deref().filter(|_| !chosen).or(self.settings.model.as_deref())
    }

    /// The model to ask. With none named it looks for keys and servers, and then asks the user.
    pub async fn model(&mut self) -> Result<Model> {
        if let Some(spec) = self.named_model() {
            return Ok(self.models.resolve(spec)?);
        }
        let spec = self.cancel.run_until_cancelled(self.find_model()).await.ok_or(Error::Interrupted)??;
        let assignment = Opt::named("model").map(|option| Assignment { option, text: spec.clone() });
        self.settings.assign(Source::Default, assignment)?;
        self.models.key_values().iter().for_each(|key| self.masker.add("API_KEY", key));
        Ok(self.models.resolve(&spec)?)
    }

    async fn find_model(&self) -> Result<String> {
        match self.models.default_spec().await? {
            Some(spec) => Ok(spec),
            None => Ok(self.models.first_run(&*self.front, true).await?),
        }
    }

    /// Saves the options that the conversation keeps, with the model that it is using.
    pub(super) fn remember(&mut self, model: Option<&Model>) -> Result<()> {
        let mut kept = self.settings.to_remember();
        kept.values_mut().for_each(|value| *value = self.masker.mask(value).into_owned());
        if let Some(model) = model.map(Model::name).or(self.named_model()) {
            kept.insert("model".to_owned(), model.to_owned());
        }
        // Whatever set it: checkpoints made in place are of no use in a worktree, nor the other way round.
        kept.extend(
            Opt::named("no-worktree").map(|option| (option.long.into(), option.show(&self.settings))),
        );
        Ok(self.thread.update(|meta| meta.settings = kept)?)
    }
}
