//! Prices, context windows and short names of well-known models.

use serde::Deserialize;

use super::types::Usage;

/// One model a line; its header gives the columns, the source and the date.
const TABLE: &str = include_str!("models.tsv");

/// A short name, its provider, and the model it stands for there. The first provider listed is its default.
const ALIASES: &[(&str, &str, &str)] = &[
    ("claude-sonnet", "anthropic", "claude-sonnet-5-5"),
    ("claude-opus", "anthropic", "claude-opus-5-5"),
    ("claude-haiku", "anthropic", "claude-haiku-5-5"),
    ("claude-sonnet", "bedrock", "global.anthropic.claude-sonnet-5-5"),
    ("claude-opus", "bedrock", "global.anthropic.claude-opus-5-5"),
    ("claude-haiku", "bedrock", "global.anthropic.claude-haiku-5-5"),
    ("gpt", "openai", "gpt-6.2-sol"),
    ("gpt-luna", "openai", "gpt-6-luna"),
    ("gemini-flash", "gemini", "gemini-flash-latest"),
    ("gemini-pro", "gemini", "gemini-pro-latest"),
    ("qwen", "local", "unsloth/Qwen3.5-4B-GGUF"),
];

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For tokens read from the cache; `input` when unset.
    pub cached: Option<f64>,
    /// For tokens written to the cache; `input` when unset.
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let plain = usage.input.saturating_sub(usage.cached + usage.cache_written);
        let parts = [
            (plain, self.input),
            (usage.cached, self.cached.unwrap_or(self.input)),
            (usage.cache_written, self.cache_write.unwrap_or(self.input)),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6
    }

    pub(super) fn is_valid(&self) -> bool {
        let rates = [Some(self.input), Some(self.output), self.cached, self.cache_write];
        rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    /// The price of a request whose prompt has more than this many tokens.
    pub long_price: Option<(u64, Price)>,
}

impl Facts {
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let long = self.long_price.filter(|(above, _)| usage.input > *above);
        Some(long.map(|(_, price)| price).or(self.price)?.of(usage))
    }
}

pub fn facts(provider: &str, model: &str) -> Facts {
    let row = TABLE.split_once(&format!("\n{provider}:{model}\t")).and_then(|(_, rest)| rest.lines().next());
    let cells: Vec<Option<f64>> = row.unwrap_or_default().split('\t').map(|cell| cell.parse().ok()).collect();
    let cell = |index: usize| cells.get(index).copied().flatten();
    let tokens = |index| cell(index).map(|tokens| tokens as u64);
    let price = |at| {
        Some(Price {
            input: cell(at)?,
            cached: cell(at + 1),
            cache_write: cell(at + 2),
            output: cell(at + 3)?,
        })
    };
    Facts { window: tokens(0), max_output: tokens(1), price: price(2), long_price: tokens(6).zip(price(7)) }
}

/// The model that a name stands for at a provider.
pub fn expand<'a>(provider: &str, name: &'a str) -> &'a str {
    let found = ALIASES.iter().find(|(alias, at, _)| *at == provider && is_called(alias, name));
    found.map_or(name, |(_, _, model)| model)
}

/// The provider of a model named without one.
pub fn provider_of(name: &str) -> Option<&'static str> {
    let families = [
        ("claude", "anthropic"),
        ("gpt-", "openai"),
        ("o3", "openai"),
        ("o4", "openai"),
        ("gemini-", "gemini"),
    ];
    let by_alias =
        ALIASES.iter().find(|(alias, ..)| is_called(alias, name)).map(|(_, provider, _)| *provider);
    by_alias
        .or_else(|| families.iter().find(|(start, _)| name.starts_with(start)).map(|(_, provider)| *provider))
}

pub fn aliases() -> impl Iterator<Item = &'static str> {
    ALIASES.iter().map(|(alias, ..)| *alias)
}

fn is_called(alias: &str, name: &str) -> bool {
    alias.eq_ignore_ascii_case(name) || alias.trim_start_matches("claude-").eq_ignore_ascii_case(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::services::PRESETS;

    #[test]
    fn every_short_name_and_default_has_a_price_and_a_window() {
        let defaults = PRESETS.iter().map(|preset| (preset.name, expand(preset.name, preset.default_model)));
        for (provider, model) in
            ALIASES.iter().map(|(_, provider, model)| (*provider, *model)).chain(defaults)
        {
            let Facts { price, window, .. } = facts(provider, model);
            let is_listed = !model.is_empty() && !matches!(provider, "local" | "replay" | "openrouter");
            assert_eq!(price.is_some() && window.is_some(), is_listed, "{provider}:{model}");
        }
    }

    #[test]
    fn each_kind_of_token_has_its_rate_and_long_prompts_their_own() {
        let price = Price { input: 2.0, output: 10.0, cached: Some(0.5), cache_write: Some(4.0) };
        let long = Price { input: 6.0, ..Price::default() };
        let facts = Facts { price: Some(price), long_price: Some((3_000_000, long)), ..Facts::default() };
        let usage =
            Usage { input: 3_000_000, cached: 1_000_000, cache_written: 1_000_000, output: 1_000_000 };
        assert_eq!(facts.cost(usage), Some(16.5));
        assert_eq!(facts.cost(Usage { input: 4_000_000, ..usage }), Some(24.0));
        assert_eq!(Facts::default().cost(usage), None);
    }
}
