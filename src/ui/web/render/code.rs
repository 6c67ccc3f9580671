//! A fenced block, under its heading.

use super::html::{Html, html};
use crate::support::text::visible;

pub fn code(header: &str, body: &str) -> Html {
    let caption = if header.is_empty() {
        Html::default()
    } else {
        html!("<figcaption>{}</figcaption>", visible(header))
    };
    let body = visible(body.trim_end_matches('\n'));
    let lines = if header.starts_with("edit ") { hunks(&body) } else { html!("{}", body) };
    html!("<figure class='code'>{}<pre>{}</pre></figure>", caption, lines)
}

/// Tints the two sides of each hunk. Every line is still shown, so a malformed edit can be read too.
fn hunks(body: &str) -> Html {
    let mut side = "marker";
    let line = |line: &str| {
        let markers = [("<<<<<<<", "removed"), ("=======", "added"), (">>>>>>>", "marker")];
        let opens = markers.into_iter().find(|(marker, _)| line.starts_with(marker));
        side = opens.map_or(side, |(_, side)| side);
        html!("<span class='{}'>{}\n</span>", if opens.is_some() { "marker" } else { side }, line)
    };
    body.lines().map(line).collect()
}
