//! Where a project's `.env` files are. Git ignores them, so ignore rules cannot guide the search.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// The search opens no more folders once it has seen this many entries.
const MAX_ENTRIES: usize = 20_000;
const NOT_THE_USERS: [&str; 6] = [".git", "node_modules", "target", "vendor", ".venv", "__pycache__"];

/// `.env`, `.env.local`, `prod.env` and `.envrc`, but not the examples that projects commit.
pub fn is_env_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    (name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc")
        && !["example", "sample", "template", "dist"].iter().any(|word| name.contains(word))
}

/// The `.env` files at most `depth` folders below `roots`, the shallowest first.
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
                found.extend(name.to_str().is_some_and(is_env_file).then(|| (level, entry.path())));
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
