//! What a file's path says about it.

const OPAQUE_ENDINGS: [&str; 30] = [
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
    ".env",
];

/// False for lock files, bundles, media and credentials, which are never shown or searched unasked.
pub fn is_worth_reading(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    !OPAQUE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !super::secrets::is_env_file(name)
}
