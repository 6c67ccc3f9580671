//! Which variables hold credentials, and how `.env` files spell them.

use std::ops::Range;
use std::path::Path;

use super::shapes;

const SECRET_ENDINGS: [&str; 19] = [
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "JWT",
    "PASS",
    "PWD",
    "PW",
    "AUTH",
    "CREDENTIAL",
    "CREDENTIALS",
    "SALT",
    "PAT",
    "PASSWORDS",
    "TOKENS",
];
/// Last words that make a name describe a secret instead of holding one, as in `TOKEN_URL`.
const PLAIN_ENDINGS: [&str; 26] = [
    "FILE",
    "PATH",
    "DIR",
    "URL",
    "URI",
    "NAME",
    "TYPE",
    "MODE",
    "HOST",
    "PORT",
    "USER",
    "USERNAME",
    "SOCK",
    "TTL",
    "LENGTH",
    "SIZE",
    "HEADER",
    "PREFIX",
    "ALGORITHM",
    "PROVIDER",
    "METHOD",
    "DOMAIN",
    "REGION",
    "TIMEOUT",
    "EXPIRY",
    "ID",
];
/// Words before `KEY` that make it the name of a column or an entry.
const PLAIN_KEYS: [&str; 8] =
    ["PUBLIC", "SORT", "PARTITION", "FOREIGN", "CACHE", "ROUTING", "RANGE", "LOOKUP"];
const SWITCHES: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "none", "null", "undefined"];

/// Which values count as secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Named,
    NamedOrRandom,
}

/// Where a value counts as a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Anywhere,
    /// Only after its name, for a password such as `postgres` that is also an ordinary word.
    Assigned,
}

impl Reach {
    pub fn covers(self, name: &str, text: &str, at: &Range<usize>) -> bool {
        let is_assigned = || {
            let before = text[..at.start].trim_end_matches([' ', '"', '\'']);
            let target = before.strip_suffix(['=', ':']).map(|rest| rest.trim_end_matches([' ', '"', '\'']));
            target.is_some_and(|target| target.ends_with(name))
                && !text[at.end..].starts_with(|c: char| c.is_alphanumeric())
        };
        self == Self::Anywhere || is_assigned()
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// The `NAME=value` pairs of a `.env` file or of YAML, TOML or JSON, commented-out ones included, without their quotes.
pub fn assignments(text: &str) -> Vec<(&str, &str)> {
    let mut pairs = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        offset += line.len();
        let Some((name, value)) = line.split_once(['=', ':']) else { continue };
        let name = name.trim_start_matches(['#', ' ', '\t', '-']);
        let name = name.trim_prefix("export ").trim();
        let value = value.trim_start_matches([' ', '\t']);
        if name.is_empty() || !name.chars().all(is_name_char) {
            continue;
        }
        let quoted = quoted(&text[offset - value.len()..]);
        let value = match quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or_default().trim()) {
            ">" | ">-" | "|" | "|-" => text[offset..].lines().next().unwrap_or_default(),
            value => value,
        };
        pairs.push((name, value));
    }
    // Those inside a line, as in `{"name": "value"}` and `names = ["one", "two"]`.
    for (at, _) in text.match_indices(['=', ':']) {
        let before = text[..at].trim_end_matches([' ', '"']);
        let name = &before[before.trim_end_matches(is_name_char).len()..];
        let mut rest = text[at + 1..].trim_start_matches(' ');
        let is_list = rest.starts_with('[');
        rest = if is_list { rest[1..].trim_start() } else { rest };
        while let Some(value) = quoted(rest).filter(|_| !name.is_empty()) {
            pairs.push((name, value));
            rest =
                rest[value.len() + 2..].strip_prefix(',').filter(|_| is_list).map_or_default(str::trim_start);
        }
    }
    pairs
}

/// Each cell of a CSV file, with its column's name.
pub fn cells(text: &str) -> impl Iterator<Item = (&str, &str)> {
    fn split(line: &str) -> impl Iterator<Item = &str> {
        let mut is_quoted = false;
        let cells = line.split(move |c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        });
        cells.map(|cell| cell.strip_circumfix('"', '"').unwrap_or(cell))
    }
    let mut lines = text.lines();
    let columns: Vec<&str> = lines.next().map_or_default(|line| split(line).collect());
    lines.flat_map(move |line| columns.iter().copied().zip(split(line)).collect::<Vec<_>>())
}

/// What lies between the quote that opens `text` and its partner, which may be on a later line.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    let inside = &text[1..];
    let closes = |at: &usize| quote != '"' || !inside[..*at].ends_with('\\');
    inside.match_indices(quote).map(|(at, _)| at).find(closes).map(|end| &inside[..end])
}

/// The parts of a variable's value that are secret. None of them spans lines.
pub fn secrets<'a>(name: &str, value: &'a str, rule: Rule) -> Vec<(&'a str, Reach)> {
    if !name.chars().all(is_name_char) {
        return Vec::new();
    }
    let passwords = shapes::passwords(value).map(|at| &value[at]);
    let strong = passwords.filter(|password| reach_of_credential(password) == Some(Reach::Anywhere));
    let mut secrets: Vec<_> = strong.map(|password| (password, Reach::Anywhere)).collect();
    let is_named = names_a_secret(name);
    for line in value.lines().map(str::trim).filter(|line| !line.starts_with("-----")) {
        if is_named && !is_reference(line) {
            secrets.extend(reach_of_credential(line).map(|reach| (line, reach)));
        } else if rule == Rule::NamedOrRandom {
            // Any name may hold a key, and a webhook's address holds one in its path.
            let parts = line.split(|c: char| !c.is_ascii_alphanumeric() && !"+_-".contains(c));
            secrets.extend(parts.filter(|part| looks_random(part)).map(|part| (part, Reach::Anywhere)));
        }
    }
    secrets
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.rsplit(['_', '-', '.']);
    let last = words.next().unwrap_or_default();
    // The first six also end run-together names, such as `PGPASSWORD` and `APIKEY`.
    let ends_secret =
        SECRET_ENDINGS.contains(&last) || SECRET_ENDINGS[..6].iter().any(|end| last.ends_with(end));
    let holds_secret = words.any(|word| ["SECRET", "PASSWORD", "TOKEN"].contains(&word));
    let is_plain_key =
        PLAIN_KEYS.iter().any(|word| name.strip_suffix("_KEY").is_some_and(|it| it.ends_with(word)));
    let is_public = name == "PWD" || name.starts_with("GIT_CONFIG_") || is_plain_key;
    !is_public && (ends_secret || holds_secret && !PLAIN_ENDINGS.contains(&last))
}

/// A path or another variable: where a secret is, not what it is.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    ["./", "../", "~/", "${", "$("].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.starts_with('/') && (value.contains('.') || Path::new(value).exists())
}

/// How widely to mask a value whose name says that it is a credential.
pub fn reach_of_credential(value: &str) -> Option<Reach> {
    let is_number = value.chars().all(|c| c.is_ascii_digit());
    let is_words = value.chars().all(|c| c.is_ascii_lowercase() || "_-".contains(c));
    let shortest_anywhere = if is_words || is_number { 12 } else { 7 };
    if value.len() < if is_number { 6 } else { 4 }
        || SWITCHES.iter().any(|word| value.eq_ignore_ascii_case(word))
    {
        return None;
    }
    Some(if value.len() >= shortest_anywhere { Reach::Anywhere } else { Reach::Assigned })
}

/// Long, and changing between letters and digits or between cases far more often than names do.
fn looks_random(text: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = text.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let longest_word = text.split(['-', '_']).map(str::len).max().unwrap_or(0);
    text.len() >= 20 && longest_word >= 12 && changes * 10 >= text.len() * 3
}
