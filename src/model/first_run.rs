//! Choosing a model when the user has named none.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;

use super::config::Api;
use super::error::Error;
use super::http;
use super::registry::Models;
use super::services::{PRESETS, Service};
use crate::settings::save_to_config;
use crate::support::home::tilde;
use crate::support::user::{Level, User};

const PROBED: [&str; 3] = ["ollama", "lmstudio", "llama-server"];
const PROBE_TIME: Duration = Duration::from_secs(2);

const NO_MODEL: &str = "aish needs a model. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key; \
    or start Ollama, LM Studio or llama-server; or use `-m local:` to run a model on this machine, \
    or `-m replay:tour` for a scripted tour.";

impl Models {
    /// The default model of the first provider with a key, else a model on a running server.
    pub async fn default_spec(&self) -> Result<Option<String>, Error> {
        for preset in PRESETS.iter().filter(|preset| !preset.default_model.is_empty()) {
            let service = self.service(preset.name)?;
            let is_own_server = service.api == Api::Chat && service.is_moved();
            if is_own_server && let Some(spec) = self.probe(service.clone()).await {
                return Ok(Some(spec));
            }
            if self.keys.get(&service)?.is_some() {
                return Ok(Some(format!("{}:{}", preset.name, preset.default_model)));
            }
        }
        let servers = PROBED.into_iter().map(|name| self.service(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(join_all(servers.into_iter().map(|service| self.probe(service)))
            .await
            .into_iter()
            .flatten()
            .next())
    }

    /// Offers to take a key, to run a model here, or perhaps to show the tour. Returns the model chosen,
    /// which is saved for later runs.
    pub async fn first_run(&self, user: &dyn User, with_tour: bool) -> Result<String, Error> {
        let choices = [
            "Paste an API key (Anthropic, OpenAI, OpenRouter, Gemini and others)",
            "Run a model on this machine (free and private; needs llama.cpp and a download of about 3.5 GB)",
            "Take a scripted tour first (no model)",
        ];
        let question = "No key or running model server was found. How should aish get a model?";
        let choices = choices.map(str::to_owned);
        let offered = if with_tour { &choices[..] } else { &choices[..2] };
        let chosen = match user.choose(question, offered).await {
            Some(0) => self.ask_for_key(user).await?,
            Some(1) => Some("local:".to_owned()),
            Some(_) => {
                user.notice(Level::Info, "Any message, such as hello, starts the tour.");
                Some("replay:tour".to_owned())
            }
            None => None,
        };
        let spec = chosen.ok_or_else(|| Error::NeedsUser(NO_MODEL.to_owned()))?;
        let model = self.resolve(&spec)?;
        if !model.is_replay() {
            // A choice that cannot be set up is not saved, so that the others are offered again.
            model.prepare(user).await?;
            let file = save_to_config(&self.home, "model", &spec)
                .map_err(|error| Error::Setup(error.to_string()))?;
            user.notice(Level::Info, &format!("Saved {spec} as your model, in {}.", tilde(&file)));
        }
        Ok(spec)
    }

    async fn ask_for_key(&self, user: &dyn User) -> Result<Option<String>, Error> {
        let Some(key) = user.secret("API key (hidden)").await else { return Ok(None) };
        let provider = self.owner_of(&key, None, user).await?;
        user.notice(Level::Info, &self.set_key(&provider, &key)?);
        Ok(Some(format!("{provider}:{}", self.service(&provider)?.preset.default_model)))
    }

    /// The provider that a key is for. Where neither the key nor the model in use settles it, the user is
    /// asked: a guess would send the key to the wrong service.
    pub async fn owner_of(&self, key: &str, in_use: Option<&str>, user: &dyn User) -> Result<String, Error> {
        let issuer = Self::issuer(key);
        let could_be_its = |service: &Service| {
            !service.is_free() && (service.is_moved() || service.preset.key_prefix.is_empty())
        };
        let in_use = in_use.and_then(|spec| Some(self.split(spec).ok()?.0)).filter(could_be_its);
        if let Some(owner) = issuer.map(str::to_owned).or(in_use.map(|service| service.name)) {
            return Ok(owner);
        }
        let mut names = self.providers();
        names.retain(|name| self.service(name).is_ok_and(|service| !service.is_free()));
        let chosen = user.choose("Whose key is it?", &names).await.map(|index| names.swap_remove(index));
        chosen.ok_or_else(|| Error::NeedsUser("say whose key it is: /set-key PROVIDER".to_owned()))
    }

    /// The first chat model that a server lists.
    async fn probe(&self, service: Service) -> Option<String> {
        let path = if service.api == Api::Ollama { "/v1/models" } else { "/models" };
        let mut request = http::client(&service.url).ok()?.get(format!("{}{path}", service.url));
        if let Some(key) = self.keys.get(&service).ok()? {
            request = request.bearer_auth(key);
        }
        let listing: Value = request.timeout(PROBE_TIME).send().await.ok()?.json().await.ok()?;
        let mut names = listing["data"].as_array()?.iter().filter_map(|model| model["id"].as_str());
        let name = names.find(|name| is_chat_model(name))?;
        Some(format!("{}:{name}", service.name))
    }
}

fn is_chat_model(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !["embed", "minilm", "bge-", "rerank", "whisper", "tts"].iter().any(|word| name.contains(word))
}
