//! What a file's path says about it.

use std::path::Path;

const OPAQUE_ENDINGS: [&str; 31] = [
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".svg",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
    ".ico",
    ".pdf",
    ".zip",
    ".gz",
    ".jar",
    ".woff",
    ".woff2",
    ".ttf",
    ".so",
    ".o",
    ".a",
    ".pyc",
    ".class",
    ".wasm",
    ".pem",
    ".key",
    ".tfstate",
    ".tfstate.backup",
];

/// False for lock files, bundles, media and credentials, which are never shown or searched unasked.
pub fn is_worth_reading(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    !OPAQUE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !super::secrets::holds_secrets(name)
}

/// What a file is for, as far as its path tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    /// Tests, fixtures, examples and other people's code.
    Test,
    Prose,
    /// A changelog, which holds the words of every change and the code of none.
    Log,
}

impl Role {
    pub fn of(path: &Path) -> Self {
        let path = path.to_string_lossy().to_ascii_lowercase();
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "txt"));
        let is_aside = |word: &str| {
            word.ends_with("test") && !word.ends_with("latest")
                || matches!(
                    word,
                    "tests" | "spec" | "testdata" | "fixtures" | "examples" | "vendor" | "third"
                )
        };
        match extension {
            "md" | "rst" | "txt" | "adoc"
                if ["change", "history", "news", "release"].iter().any(|log| stem.starts_with(log)) =>
            {
                Self::Log
            }
            _ if folders.split(['/', '_', '-']).chain(stem.split(['.', '_', '-'])).any(is_aside) => {
                Self::Test
            }
            "md" | "mdx" | "rst" | "txt" | "adoc" | "tex" => Self::Prose,
            _ => Self::Source,
        }
    }
}
