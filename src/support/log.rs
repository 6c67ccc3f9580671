//! `--log-level`: aish's own log lines, on stderr.

use std::sync::{Once, PoisonError, RwLock};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

static LEVEL: RwLock<LevelFilter> = RwLock::new(LevelFilter::WARN);

/// May be called again at any time. Libraries' own lines are left out, since they can hold keys.
pub fn set_level(level: Option<&str>) {
    let level = level.and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    *LEVEL.write().unwrap_or_else(PoisonError::into_inner) = level;
    static START: Once = Once::new();
    START.call_once(|| {
        let wanted = dynamic_filter_fn(|line, _| {
            line.target().starts_with("aish")
                && *line.level() <= *LEVEL.read().unwrap_or_else(PoisonError::into_inner)
        });
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(uptime());
        _ = tracing_subscriber::registry().with(lines.with_filter(wanted)).try_init();
    });
}
