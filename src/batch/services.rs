//! What a batch borrows from the rest of aish: models, masking, trust and the user.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::error::{Error, Result};
use super::request::Draft;
use crate::context::Masker;
use crate::conversation::{Finish, Keys, Record, Reply};
use crate::model::{self, Delta, Effort, Flow, Model, Models, Request};
use crate::settings::{Assignment, Settings, Trust};
use crate::support::home::Home;
use crate::support::log;
use crate::support::user::SharedUser;

#[derive(Clone)]
pub struct Services {
    pub(super) home: Home,
    pub(super) settings: Settings,
    pub(super) models: Models,
    pub(super) trust: Trust,
    pub(super) user: SharedUser,
    pub(super) masker: Arc<Masker>,
}

impl Services {
    /// With the user's settings, and those of the project that holds `root`.
    pub async fn load(
        home: &Home,
        flags: &[Assignment],
        trust: Trust,
        user: SharedUser,
        root: &Path,
    ) -> Result<Self> {
        let mut settings = Settings::of_user(home, flags)?;
        log::set_level(settings.log_level.as_deref());
        let project = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        settings.add_project(project, &trust, &*user).await?;
        let models = Models::new(home, settings.sections()?);
        let masker = Masker::new(&[root.to_owned(), project.to_owned()]);
        for key in models.key_values() {
            masker.add("API_KEY", &key);
        }
        Ok(Self { home: home.clone(), settings, models, trust, user, masker: Arc::new(masker) })
    }

    /// The model that these settings name, or `None` for the user's default.
    pub(super) fn spec(&self, keys: &Keys) -> Option<String> {
        let provider = |spec: &str| Some(spec.split_once(':')?.0.to_ascii_lowercase());
        match (&keys.engine, &keys.model) {
            (None, model) => model.clone(),
            (Some(_), Some(model))
                if provider(model).is_some_and(|it| self.models.providers().contains(&it)) =>
            {
                Some(model.clone())
            }
            (Some(engine), Some(model)) => Some(format!("{engine}:{model}")),
            (Some(engine), None) => {
                let default = self.settings.model.as_deref().and_then(provider);
                (default != Some(engine.to_ascii_lowercase())).then(|| format!("{engine}:"))
            }
        }
    }

    /// `None` when the user has no model yet.
    pub(super) async fn default_model(&self) -> Result<Option<Model>> {
        let spec = match &self.settings.model {
            Some(spec) => Some(spec.clone()),
            None => self.models.default_spec().await?,
        };
        Ok(spec.map(|spec| self.models.resolve(&spec)).transpose()?)
    }

    pub(super) async fn ask_for_model(&self) -> Result<Model> {
        // The tour's replies would be saved as answers to the user's prompts.
        Ok(self.models.resolve(&self.models.first_run(&*self.user, false).await?)?)
    }

    pub(super) fn effort(&self) -> Option<Effort> {
        Effort::chosen(self.settings.effort.as_deref(), self.settings.think)
    }

    pub(super) fn max_tokens(&self, keys: &Keys) -> Option<u64> {
        keys.max_tokens.or(self.settings.max_completion_tokens).map(u64::from)
    }

    /// Sends a request. A reply that is empty or withheld is an error; one cut short is not.
    pub(super) async fn send(
        &self,
        draft: &Draft,
        model: &Model,
        on_delta: &(dyn Fn(Delta) + Sync),
    ) -> Result<Reply> {
        let request = Request {
            system: &draft.system,
            messages: &draft.messages,
            temperature: draft.temperature,
            max_output_tokens: draft.max_tokens,
            effort: self.effort(),
        };
        let fallback = self.settings.fallback.as_deref().map(|spec| self.models.resolve(spec)).transpose()?;
        let start = Instant::now();
        let mut pass_on = |delta: Delta| {
            on_delta(delta);
            Flow::Continue(())
        };
        let completion = model.complete(&request, fallback.as_ref(), &*self.user, &mut pass_on).await?;
        let finish = match (completion.finish, completion.text.trim().is_empty()) {
            (model::Finish::Filtered, _) => {
                return Err(Error::Reply("the service withheld the reply".to_owned()));
            }
            (model::Finish::Length, true) => {
                return Err(Error::Reply("the token limit came before any text; raise maxTokens".to_owned()));
            }
            (_, true) => return Err(Error::Reply("the model's reply was empty".to_owned())),
            (model::Finish::Length, false) => Finish::Length,
            (_, false) => Finish::Complete,
        };
        let record = Record {
            model: completion.model,
            input_tokens: completion.usage.input,
            cached_tokens: completion.usage.cached,
            output_tokens: completion.usage.output,
            cost: completion.cost,
            seconds: start.elapsed().as_secs_f64(),
            finish,
            ..Record::default()
        };
        Ok(Reply { text: completion.text, record })
    }
}
