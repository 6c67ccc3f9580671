//! Prices, context windows and short names of well-known models.

use serde::Deserialize;

use super::types::Usage;

/// One model a line; its header gives the columns, the source and the date.
const TABLE: &str = include_str!("catalog.tsv");

/// A short name, its provider, and the model it stands for there. The first provider listed is its default.
const ALIASES: &[(&str, &str, &str)] =
    &[("claude-sonnet", "anthropic", "claude-sonnet-4-5"), ("gpt", "openai", "gpt-5")];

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
    pub price: Option<Price>,
    pub window: Option<u64>,
    pub max_output: Option<u64>,
}

pub fn facts(provider: &str, model: &str) -> Facts {
    let wanted = format!("{provider}:{model}\t");
    let Some(row) = TABLE.lines().find_map(|line| line.strip_prefix(&wanted)) else {
        return Facts::default();
    };
    let mut cells = row.split('\t').map(|cell| cell.parse::<f64>().ok());
    let [input, cached, cache_write, output, window, max_output] = [(); 6].map(|()| cells.next().flatten());
    Facts {
        price: input.zip(output).map(|(input, output)| Price { input, output, cached, cache_write }),
        window: window.map(|tokens| tokens as u64),
        max_output: max_output.map(|tokens| tokens as u64),
    }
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
