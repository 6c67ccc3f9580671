//! Bringing over a repository that a block created or cloned.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use crate::support::files::At;
use crate::workspace::error::Result;
use crate::workspace::files::folder::{Next, copy_file, remove_all, walk};

/// History and state. Hooks, and anything else that git would run, stay behind.
const TAKEN: &[&str] = &[
    "HEAD",
    "index",
    "packed-refs",
    "shallow",
    "objects",
    "refs",
    "logs",
    "reftable",
    "info/exclude",
    "info/sparse-checkout",
    "lfs/objects",
];

/// Apart from `config`, the places in a `.git` folder from which git takes commands or further settings.
pub const COMMAND_SOURCES: &[&str] = &["hooks", "config.worktree", "commondir", "modules"];

/// Settings that name no command, as their section and their last part.
#[rustfmt::skip]
const HARMLESS: &[(&str, &[&str])] = &[
    ("core", &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "precomposeunicode", "symlinks",
        "autocrlf", "eol", "sparsecheckout", "sparsecheckoutcone",
    ]),
    ("extensions", &["objectformat", "refstorage", "partialclone"]),
    ("remote", &["url", "fetch", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "merge"]),
    ("user", &["name", "email"]),
];

/// Copies a `.git` folder without whatever would make the user's git run a block's commands, unconfined.
pub fn copy_without_commands(from: &Path, to: &Path) -> Result<()> {
    let mut outcome = fs::create_dir(to).at("create", to);
    walk(from, |path, meta| {
        let name = path.trim_prefix(from);
        let is_taken = TAKEN.iter().any(|taken| name.starts_with(taken));
        if outcome.is_err() {
            return Next::Stop;
        } else if meta.kind.is_dir()
            && (is_taken || TAKEN.iter().any(|taken| Path::new(taken).starts_with(name)))
        {
            outcome = fs::create_dir(to.join(name)).at("copy", path);
            return Next::Enter;
        } else if meta.kind.is_file() && is_taken {
            outcome = copy_file(path, &to.join(name)).at("copy", path);
        }
        Next::Skip
    });
    outcome?;
    let config = from.join("config");
    if config.is_file() {
        copy_settings(&config, &to.join("config")).map_err(std::io::Error::other).at("copy", &config)?;
    }
    Ok(())
}

/// The same for a `.git` folder that stays where it is.
pub fn disarm(folder: &Path) -> Result<()> {
    let (config, harmless) = (folder.join("config"), folder.join("config.harmless"));
    for path in COMMAND_SOURCES.iter().map(|name| folder.join(name)).chain([harmless.clone()]) {
        remove_all(&path).at("remove", &path)?;
    }
    fs::write(&harmless, "").at("write", &harmless)?;
    if config.is_file() {
        copy_settings(&config, &harmless).map_err(std::io::Error::other).at("read", &config)?;
    }
    Ok(remove_all(&config).and_then(|()| fs::rename(&harmless, &config)).at("write", &config)?)
}

fn copy_settings(from: &Path, to: &Path) -> Result<(), git2::Error> {
    let (from, mut to) = (git2::Config::open(from)?, git2::Config::open(to)?);
    let mut settings = from.entries(None)?;
    while let Some(setting) = settings.next().transpose()? {
        let name = setting.name_bytes().to_str_lossy();
        let value = if setting.has_value() { setting.value_bytes().to_str_lossy() } else { "true".into() };
        let (section, last) =
            (name.split('.').next().unwrap_or_default(), name.rsplit('.').next().unwrap_or_default());
        // An address such as `ext::command` names a program.
        if HARMLESS.iter().any(|(known, keys)| *known == section && keys.contains(&last))
            && !value.contains("::")
        {
            to.set_multivar(&name, "^$", &value)?;
        }
    }
    Ok(())
}
