//! Secrets that can be told by their look. Plain scans, so that start-up compiles no pattern.

use std::ops::Range;

use memchr::memmem;

use super::Found;
use crate::support::home::fingerprint;

/// What a token is called, how it may start, and its least length.
const TOKENS: [(&str, &[&str], usize); 14] = [
    ("api-key", &["sk-", "gsk_", "xai-", "pplx-", "r8_"], 32),
    ("aws-key", &["AKIA", "ASIA", "ABSK"], 20),
    ("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 30),
    ("gitlab-token", &["glpat-", "glrt-", "gldt-"], 25),
    ("google-key", &["AIza", "GOCSPX-", "ya29."], 35),
    ("slack-token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], 24),
    ("stripe-key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], 24),
    ("huggingface-token", &["hf_"], 33),
    ("npm-token", &["npm_"], 40),
    ("pypi-token", &["pypi-AgE"], 50),
    ("sendgrid-key", &["SG."], 60),
    ("service-token", &["dop_v1_", "shpat_", "hvs.", "lin_api_", "sbp_", "dckr_pat_", "tskey-"], 30),
    ("age-key", &["AGE-SECRET-KEY-1"], 60),
    ("jwt", &["eyJ"], 40),
];
const EXAMPLE_PASSWORDS: [&str; 6] = ["%s", "pass", "passwd", "password", "pw", "pwd"];
const PARAMETERS: [&str; 4] = ["password", "pwd", "AccountKey", "SharedAccessKey"];
const LONGEST_PASSWORD: usize = 256;
const SHORTEST_TOKEN: usize = 20;
/// A full line of a key has at least this many characters; names in code seldom do.
const KEY_LINE: usize = 40;
/// Room between a key's lines for quotes, a file name from `grep`, or encryption headers.
const KEY_GAP: usize = 160;

pub fn find(text: &str, found: &mut Vec<Found>) {
    // The digest tells two secrets of one kind apart. A password may be guessable, so it gets less of it.
    let mut add = |kind: &str, digits: usize, at: Range<usize>| {
        let label = format!("{kind}-{}", &fingerprint(text[at.clone()].as_bytes())[..digits]);
        found.push(Found { at, label });
    };
    for word in runs(text, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        if word.len() >= SHORTEST_TOKEN
            && let Some((kind, at)) = token(&text[word.clone()])
        {
            add(kind, 6, word.start + at.start..word.start + at.end);
        }
    }
    key_lines(text).into_iter().for_each(|at| add("private-key", 6, at));
    passwords(text).for_each(|at| add("password", 2, at));
}

/// The longest stretches of `text` whose bytes are all `wanted`. The `n` of a `\n` starts none.
fn runs(text: &str, wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|&byte| wanted(byte))?;
        end = start + bytes[start..].iter().take_while(|&&byte| wanted(byte)).count();
        let is_escape = bytes[..start].ends_with(b"\\") && b"nrt".contains(&bytes[start]);
        Some(start + usize::from(is_escape)..end)
    })
}

fn token(word: &str) -> Option<(&'static str, Range<usize>)> {
    // A dash before it is a diff's, and a dot after it ends the sentence.
    let start = word.len() - word.trim_start_matches(['-', '.']).len();
    let word = word[start..].trim_end_matches('.');
    TOKENS.iter().find_map(|&(kind, prefixes, shortest)| {
        let prefix = prefixes.iter().find(|prefix| word.starts_with(**prefix))?;
        let is_dotted = kind == "jwt" || prefix.ends_with('.');
        let token = if is_dotted { word } else { word.split('.').next()? };
        let body = &token[prefix.len()..];
        let is_plausible = match kind {
            "jwt" => body.matches('.').count() >= 2,
            "aws-key" if *prefix != "ABSK" => {
                body.len() == 16
                    && body.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            }
            // Names such as `hf_hub_download_with_retries` are made of short words.
            _ => body.split(['-', '_', '.']).any(|part| {
                part.len() >= 20 || part.len() >= 8 && !part.bytes().all(|byte| byte.is_ascii_lowercase())
            }),
        };
        (is_plausible && token.len() >= shortest).then_some((kind, start..start + token.len()))
    })
}

/// The base64 lines next to a private key's first or last line. Either may have been trimmed away.
fn key_lines(text: &str) -> Vec<Range<usize>> {
    let is_marker = |at: &usize| ["-----", " BLOCK-----"].iter().any(|end| text[*at..].starts_with(end));
    let markers = memmem::find_iter(text.as_bytes(), "PRIVATE KEY").map(|at| at + "PRIVATE KEY".len());
    let markers: Vec<usize> = markers.filter(is_marker).collect();
    if markers.is_empty() {
        return Vec::new();
    }
    let mut groups: Vec<Vec<Range<usize>>> = Vec::new();
    for run in runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)) {
        let previous = groups.last().and_then(|group| group.last());
        let is_near = previous.is_some_and(|previous| run.start - previous.end <= KEY_GAP);
        let is_last_line = || {
            let after =
                text[run.end..].trim_start_matches(['\r', '\n', '\\', 'n', 'r', ' ', '\t', '"', '\'', '+']);
            run.len() >= 4 && after.starts_with("-----END")
        };
        match groups.last_mut() {
            Some(group) if is_near && (run.len() >= KEY_LINE || is_last_line()) => group.push(run),
            _ if run.len() >= KEY_LINE => groups.push(vec![run]),
            _ => {}
        }
    }
    // Unlike a digest or a long name.
    let is_mixed = |run: &Range<usize>| {
        let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
        classes.iter().all(|class| text.as_bytes()[run.clone()].iter().any(class))
    };
    groups.retain(|group| {
        let (start, end) = (group[0].start, group[group.len() - 1].end);
        let next = markers.partition_point(|&marker| marker + KEY_GAP < start);
        markers.get(next).is_some_and(|&marker| marker <= end + KEY_GAP) && group.iter().any(is_mixed)
    });
    groups.concat()
}

/// The passwords in addresses and connection strings, apart from a template's placeholders.
pub fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    url_passwords(text).chain(password_parameters(text)).chain(mysql_passwords(text)).filter(|at| {
        let password = &text[at.clone()];
        !(password.is_empty()
            || password.starts_with(['$', '{', '*'])
            || password.starts_with("#{")
            || EXAMPLE_PASSWORDS.iter().any(|example| password.eq_ignore_ascii_case(example)))
    })
}

/// As in `?user=a&password=b`, `User Id=a;Password=b` and `dbname=a password=b`.
fn password_parameters(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'=', text.as_bytes()).filter_map(|at| {
        let (before, name) =
            text[..at].split_at(text[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
        PARAMETERS.iter().find(|word| name.eq_ignore_ascii_case(word))?;
        let rest = &text[at + 1..];
        let rest = &rest[..rest.floor_char_boundary(LONGEST_PASSWORD)];
        let lead = before.strip_suffix("; ").map_or(before.chars().next_back(), |_| Some(';'))?;
        let ends = |c: char| c.is_whitespace() || "\"'`<>[];".contains(c) || c == '&' && "?&".contains(lead);
        let password = rest.split(ends).next().filter(|value| !value.starts_with(['/', '=']))?;
        let is_in_string = match lead {
            '?' | '&' | ';' => true,
            '"' | '\'' => rest[password.len()..].starts_with(';'),
            // Unlike a call's arguments, libpq's have no commas.
            ' ' => before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_PASSWORD))..]
                .rsplit([' ', '"', '\'', '\n'])
                .nth(1)
                .is_some_and(|word| {
                    !word.ends_with(',')
                        && ["host=", "port=", "user=", "dbname="].iter().any(|name| word.starts_with(name))
                }),
            _ => false,
        };
        is_in_string.then_some(at + 1..at + 1 + password.len())
    })
}

/// As in Go's `user:password@tcp(host)/database`.
fn mysql_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), "@tcp(").filter_map(|at| {
        let login = text[..at].rsplit(|c: char| c.is_whitespace() || "\"'`=(".contains(c)).next()?;
        Some(at - login.split_once(':')?.1.len()..at)
    })
}

/// The password in each `scheme://user:password@host`.
fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), "://").filter_map(|at| {
        let start = at + "://".len();
        let authority = text[start..].split(|c: char| c.is_whitespace() || "/\"'`<>[]".contains(c)).next()?;
        let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        let start = start + user.len() + 1;
        Some(start..start + password.len())
    })
}
