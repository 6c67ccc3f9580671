//! Where a project's `.env` files and their kind are. Git ignores them, so ignore rules cannot guide the search.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// The search opens no more folders once it has seen this many entries.
const MAX_ENTRIES: usize = 20_000;
const NOT_THE_USERS: [&str; 6] = [".git", "node_modules", "target", "vendor", ".venv", "__pycache__"];

const NAMES: [&str; 5] = [".envrc", ".npmrc", ".pypirc", ".dev.vars", "credentials"];
const ENDINGS: [&str; 3] = [".env", ".tfvars", ".tfvars.json"];
/// Password managers name their exports after themselves.
const WORDS: [&str; 9] = [
    "secret",
    "secrets",
    "credentials",
    "passwords",
    "accesskeys",
    "rootkey",
    "bitwarden",
    "lastpass",
    "keepass",
];
const SETTINGS: [&str; 11] =
    ["csv", "xml", "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "txt"];

/// `.env.local`, `prod.tfvars`, `client_secret.json` and the like, but not the examples that projects commit.
pub fn holds_secrets(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let name = ["~", ".bak", ".old", ".orig", ".backup"]
        .iter()
        .fold(name.as_str(), |name, end| name.trim_suffix(end));
    let says_so = |(stem, extension): (&str, &str)| {
        SETTINGS.contains(&extension)
            && stem.split(|c: char| !c.is_ascii_alphabetic()).any(|word| WORDS.contains(&word))
    };
    (name.starts_with(".env.")
        || NAMES.contains(&name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.rsplit_once('.').is_some_and(says_so))
        && !["example", "sample", "template", "dist"].iter().any(|word| name.contains(word))
}

/// The files of secrets at most `depth` folders below `roots`, the shallowest first.
pub fn near(roots: &[PathBuf], depth: usize) -> Vec<PathBuf> {
    let mut waiting: VecDeque<_> = roots.iter().map(|root| (0, root.clone())).collect();
    let (mut found, mut seen) = (Vec::new(), 0);
    while let Some((level, folder)) =
        waiting.pop_front().filter(|(level, _)| *level == 0 || seen < MAX_ENTRIES)
    {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            seen += 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(name.to_str().is_some_and(holds_secrets).then(|| (level, entry.path())));
            } else if level < depth && !NOT_THE_USERS.iter().any(|skipped| name == *skipped) {
                waiting.push_back((level + 1, entry.path()));
            }
        }
    }
    // The order numbers the masks of values that share a name.
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

/// Links are followed, since this only ever hides things.
pub fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(encoding_rs::UTF_8.decode(&fs::read(path).ok()?).0.into_owned())
}
