//! From a name such as `anthropic:claude-sonnet` to a model that can be asked.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use super::catalog::{self, Price};
use super::complete::Model;
use super::config::{Api, Config};
use super::error::Error;
use super::keys::Keys;
use super::local::{self, Local};
use super::replay::{self, Replay};
use super::services::{PRESETS, Service, variable};
use super::wire::openai::Endpoint;
use super::wire::{self, Provider, Target};
use crate::support::home::{self, Home, tilde};
use crate::support::sync::lock;
use crate::support::text;

/// Secrets that aish uses besides the providers' own keys.
const OTHER_SECRETS: [&str; 3] = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "HF_TOKEN"];

/// Shorter values, such as `none` or `ollama`, are placeholders that would mask ordinary words.
const MIN_SECRET_LENGTH: usize = 8;

/// Cheap to make and to clone: nothing is read or started before it is needed.
#[derive(Clone)]
pub struct Models {
    pub(super) home: Arc<Home>,
    pub(super) config: Arc<Config>,
    pub(super) keys: Arc<Keys>,
    /// One model for each name, so that all its users share a local server or a replay's position.
    resolved: Arc<Mutex<HashMap<String, Model>>>,
}

impl Models {
    pub fn new(home: &Home, config: Config) -> Self {
        Self {
            home: Arc::new(home.clone()),
            config: Arc::new(config),
            keys: Arc::new(Keys::new(home)),
            resolved: Arc::default(),
        }
    }

    pub fn resolve(&self, spec: &str) -> Result<Model, Error> {
        let target = self.target(spec)?;
        let name = target.spec();
        let mut resolved = lock(&self.resolved);
        if let Some(model) = resolved.get(&name) {
            return Ok(model.clone());
        }
        let provider: Box<dyn Provider> = match target.service.api {
            Api::Chat => Box::new(wire::chat::Chat),
            Api::Responses => Box::new(wire::responses::Responses),
            Api::Anthropic => Box::new(wire::anthropic::Anthropic),
            Api::Bedrock => Box::<wire::bedrock::Bedrock>::default(),
            Api::Ollama => Box::new(wire::ollama::Ollama::new(&target)?),
            Api::Local => Box::new(Local::new(&target.model, &self.home)?),
            Api::Replay => Box::new(Replay::new(&target.model, &self.home)?),
        };
        let model = Model::new(target, provider);
        resolved.insert(name, model.clone());
        Ok(model)
    }

    /// A model for embeddings, transcripts or speech, such as `openai:whisper-1`.
    pub fn endpoint(&self, spec: &str) -> Result<Endpoint, Error> {
        Endpoint::new(self.target(spec)?)
    }

    /// Short names and `PROVIDER:` prefixes, for completion.
    pub fn suggestions(&self) -> Vec<String> {
        let providers = self.providers().into_iter().map(|provider| format!("{provider}:"));
        catalog::aliases().map(str::to_owned).chain(providers).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn providers(&self) -> Vec<String> {
        let own = self.config.providers.keys().map(|name| name.to_ascii_lowercase());
        let own = own.filter(|name| PRESETS.iter().all(|preset| preset.name != name));
        PRESETS.iter().map(|preset| preset.name.to_owned()).chain(own).collect()
    }

    /// The provider that issued a key, where its first characters tell.
    pub(super) fn issuer(key: &str) -> Option<&'static str> {
        let mut presets = PRESETS.iter().filter(|preset| !preset.key_prefix.is_empty());
        presets.find(|preset| key.trim().starts_with(preset.key_prefix)).map(|preset| preset.name)
    }

    /// Saves a key and uses it from now on. Returns what to tell the user.
    pub fn set_key(&self, provider: &str, key: &str) -> Result<String, Error> {
        let service = self.service(provider)?;
        let name = &service.name;
        if matches!(service.api, Api::Local | Api::Replay) {
            return Err(Error::Setup(format!("{name} takes no key; name the provider that the key is for")));
        }
        if let Some(issuer) = Self::issuer(key).filter(|issuer| issuer != name && service.needs_key()) {
            return Err(Error::Setup(format!(
                "that is a key for {issuer}, not {name}; use /set-key {issuer}"
            )));
        }
        self.keys.set(&service, key)?;
        let mut saved = format!("Saved the {name} key in {}.", tilde(&self.keys.path()));
        if variable(&service.key_variable).is_some() {
            saved += &format!(" In later runs {} comes first, until you unset it.", service.key_variable);
        }
        Ok(saved)
    }

    /// The environment variables that may hold a key, set or not.
    pub fn key_variables(&self) -> Vec<String> {
        let built_in = PRESETS.iter().map(|preset| preset.key_variable).chain(OTHER_SECRETS);
        let own = self.config.providers.values().filter_map(|own| own.key_variable.as_deref());
        built_in.chain(own).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    /// Every key in the environment or saved, for masking.
    pub fn key_values(&self) -> Vec<String> {
        let set = self.key_variables().into_iter().filter_map(|name| variable(&name));
        set.chain(self.keys.saved()).filter(|key| key.len() >= MIN_SECRET_LENGTH).collect()
    }

    pub(super) fn service(&self, name: &str) -> Result<Service, Error> {
        Service::find(name, &self.config)?.ok_or_else(|| {
            let providers = self.providers();
            Error::Setup(match text::closest(name, providers.iter().map(String::as_str)) {
                Some(meant) => format!("there is no provider `{name}`; did you mean {meant}?"),
                None => format!("there is no provider `{name}`; use one of {}", providers.join(", ")),
            })
        })
    }

    fn target(&self, spec: &str) -> Result<Target, Error> {
        let (service, name) = self.split(spec.trim())?;
        let name = if name.is_empty() { service.preset.default_model } else { name };
        if name.is_empty() && service.preset.name.is_empty() {
            return Err(Error::Setup(format!("name one of its models too, as in {}:NAME", service.name)));
        }
        let name = catalog::expand(&service.name, name);
        // A saved name must mean the same from any folder.
        let is_path = match service.api {
            Api::Local => local::is_file(name),
            Api::Replay => !replay::is_built_in(name),
            _ => false,
        };
        let model = if is_path { tilde(&home::resolve(&home::expand_tilde(name))) } else { name.to_owned() };
        let mut facts = catalog::facts(&service.name, &model);
        facts.window = service.window.or(facts.window);
        let names = [&format!("{}:{model}", service.name), spec, &model];
        if let Some((name, price)) = names.into_iter().find_map(|name| self.config.prices.get_key_value(name))
        {
            if !price.is_valid() {
                return Err(Error::Setup(format!("the prices of {name} in config.toml must be 0 or more")));
            }
            (facts.price, facts.long_price) = (Some(*price), None);
        } else if service.is_free() && !model.ends_with("cloud") {
            facts.price = Some(Price::default());
        }
        Ok(Target { service, model, facts, keys: self.keys.clone() })
    }

    pub(super) fn split<'a>(&self, spec: &'a str) -> Result<(Service, &'a str), Error> {
        let (provider, name) = spec.split_once(':').unwrap_or((spec, ""));
        if let Some(service) = Service::find(provider, &self.config)? {
            return Ok((service, name.trim()));
        }
        if let Some(provider) = catalog::provider_of(spec).filter(|_| name.is_empty()) {
            return Ok((self.service(provider)?, spec));
        }
        // Someone who has pointed `openai` at a server of their own means the models on it.
        let openai = self.service("openai")?;
        match name {
            "" if spec.ends_with(':') => Ok((self.service(provider)?, name)),
            "" if openai.is_moved() && !spec.is_empty() => Ok((openai, spec)),
            "" => Err(Error::Setup(match text::closest(spec, catalog::aliases()) {
                Some(meant) => format!("there is no model `{spec}`; did you mean {meant}?"),
                None => format!("name the provider of `{spec}` too, as in ollama:{spec} or openai:{spec}"),
            })),
            // Ollama's names have a colon of their own.
            _ => self.service(provider).map(|service| (service, name)).map_err(|unknown| {
                Error::Setup(format!(
                    "{unknown}\nIf it is all one name, put its provider first: ollama:{spec}"
                ))
            }),
        }
    }
}
