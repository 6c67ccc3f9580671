//! Small conversions for text that people read.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::{Duration, SystemTime};

/// Spells out characters that a terminal would obey or hide. Newlines and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !is_hidden(c) => shown.push(c),
            '\0'..='\x1f' | '\x7f' => shown.extend(['^', char::from(c as u8 ^ 0x40)]),
            _ => _ = write!(shown, "<U+{:04X}>", u32::from(c)),
        }
    }
    Cow::Owned(shown)
}

fn is_hidden(c: char) -> bool {
    // Beyond control codes: zero-width spaces, line separators, bidirectional overrides and tags.
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// `3,204`
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 file`, `2 files`
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number as u64), if number == 1 { "" } else { "s" })
}

/// `512 B`, `1.5 MB`
pub fn size(bytes: u64) -> String {
    let units = [("GB", 1e9), ("MB", 1e6), ("KB", 1e3)];
    match units.iter().find(|(_, scale)| bytes as f64 >= *scale) {
        Some((unit, scale)) => format!("{:.1} {unit}", bytes as f64 / scale),
        None => format!("{bytes} B"),
    }
}

/// `12 ms`, `4.1 s`, `3 min 5 s`
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// `just now`, `5 min ago`, `3 days ago`
pub fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} h ago", minutes / 60),
        minutes => format!("{} ago", count((minutes / 1440) as usize, "day")),
    }
}

/// `$0.005`, `$1.20`, or `cost unknown`
pub fn cost(dollars: Option<f64>) -> String {
    match dollars {
        None => "cost unknown".to_owned(),
        Some(dollars) if dollars <= 0.0 => "$0".to_owned(),
        Some(dollars) if dollars < 0.001 => "<$0.001".to_owned(),
        Some(dollars) if dollars < 1.0 => format!("${dollars:.3}"),
        Some(dollars) => format!("${dollars:.2}"),
    }
}

/// `a, b, c and 4 more`
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => named.join(", "),
        rest => format!("{} and {} more", named.join(", "), thousands(rest as u64)),
    }
}

/// A Markdown fence that nothing in `text` can close.
pub fn fence_for(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}

/// A name without the quotes that models put around one with spaces.
pub fn unquoted(name: &str) -> &str {
    let name = name.trim();
    let inside = ['"', '\'', '`'].iter().find_map(|&quote| name.strip_circumfix(quote, quote));
    inside.unwrap_or(name)
}

/// About how many tokens a model counts in `text`, erring high for code and for non-Latin scripts.
pub fn tokens(text: &str) -> usize {
    (text.len() * 2).div_ceil(7)
}

/// The name closest to a mistyped one, if any is close.
pub fn closest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(typed, name), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
