//! Reads a tree of prompt folders: each prompt with its settings, variables and reply.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use super::error::{Error, Result};
use super::keys::Keys;
use super::prompt_file::{self, PromptFile, Writer};
use super::scope::{Findings, Gate, Scope};
use super::{Exchange, Message, names};
use crate::support::files;

/// Below this many files, starting threads costs more than it saves.
const MANY: usize = 400;

/// Which tree to read, and what the command line adds to it.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Absolute, and free of links, as are `out` and `only`.
    pub root: PathBuf,
    /// Where the replies are, if not beside the prompts.
    pub out: Option<PathBuf>,
    /// Files and folders. If there are any, only their folders' prompts are read.
    pub only: Vec<PathBuf>,
    /// 1 is the root alone.
    pub max_depth: Option<usize>,
    pub system: String,
    pub keys: Keys,
    /// Relative to the root.
    pub view_files: Vec<PathBuf>,
    /// Files beyond the root that the user lets the tree read.
    pub accepted: Vec<PathBuf>,
    /// Whether to act as if the root had `parent: always`.
    pub climbs: bool,
    /// Whether to read what `.gitignore` and `.aishignore` files exclude.
    pub with_ignored: bool,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// In natural order, the root first.
    pub folders: Vec<Folder>,
    /// The `.aillyrc` files, views and folders that could not be read.
    pub errors: Vec<Error>,
    pub findings: Findings,
}

#[derive(Debug, Default)]
pub struct Folder {
    pub path: PathBuf,
    pub scope: Scope,
    pub prompts: Vec<Prompt>,
    /// The prompts and replies that could not be read, and are left out.
    pub errors: Vec<Error>,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    /// The message has its variables filled in.
    pub exchange: Exchange,
    pub keys: Keys,
    /// Double braces that name no variable.
    pub unknown: Vec<String>,
}

impl Prompt {
    /// A new reply is as private as its prompt.
    pub fn writer(&self) -> Writer {
        let is_private = |file: std::fs::Metadata| file.permissions().mode() & 0o077 == 0;
        let is_new = !self.exchange.reply_path.exists();
        if is_new && self.exchange.path.metadata().is_ok_and(is_private) {
            files::write_private
        } else {
            files::write_atomic
        }
    }
}

impl Source {
    /// Whether `path` is, or is inside, one of the paths that were asked for.
    pub fn covers(&self, path: &Path) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| path.starts_with(only))
    }

    fn needs(&self, folder: &Path) -> bool {
        self.covers(folder) || self.only.iter().any(|only| only.parent() == Some(folder) && !only.is_dir())
    }

    pub fn reply_path(&self, prompt: &Path) -> PathBuf {
        match (&self.out, prompt.strip_prefix(&self.root)) {
            (Some(out), Ok(relative)) => names::reply_path(&out.join(relative)),
            _ => names::reply_path(prompt),
        }
    }
}

impl Tree {
    pub fn read(source: &Source) -> Self {
        let gate = Gate { root: &source.root, accepted: &source.accepted, findings: Mutex::default() };
        let mut tree = Self::default();
        match Scope::new(source, &gate) {
            Ok(given) => tree.read_folders(source, &given, &gate),
            Err(error) => tree.errors.push(error),
        }
        tree.findings = gate.findings.into_inner().unwrap_or_default();
        tree.findings.outside.sort();
        tree.findings.outside.dedup();
        tree
    }

    fn read_folders(&mut self, source: &Source, given: &Scope, gate: &Gate) {
        let mut scopes: BTreeMap<PathBuf, Scope> = BTreeMap::new();
        let mut read = Vec::new();
        for (path, mut files) in self.list(source) {
            let inherited = path.parent().and_then(|parent| scopes.get(parent)).unwrap_or(given);
            // The other folders' `.aillyrc` files matter only for the views that they name.
            let matters = source.covers(&path) || source.only.iter().any(|only| only.starts_with(&path));
            let scope = inherited.enter(&path, gate).unwrap_or_else(|error| {
                self.errors.extend(matters.then_some(error));
                inherited.clone()
            });
            if source.needs(&path) {
                files.sort_unstable_by(|a, b| names::natural(&a.to_string_lossy(), &b.to_string_lossy()));
                let one = |name: &OsString| {
                    let file = path.join(name);
                    (read_prompt(&file, source, &scope, gate), file)
                };
                let results: Vec<_> = if files.len() < MANY {
                    files.iter().map(one).collect()
                } else {
                    files.par_iter().map(one).collect()
                };
                read.push((path.clone(), scope.clone(), results));
            }
            scopes.insert(path, scope);
        }
        let mut views = HashSet::new();
        gate.note(|findings| views.extend(findings.views.iter().cloned()));
        for (path, scope, results) in read {
            let (mut prompts, mut errors) = (Vec::with_capacity(results.len()), Vec::new());
            for (result, _) in
                results.into_iter().filter(|(_, file)| views.is_empty() || !views.contains(file))
            {
                let (prompt, error) = result.unwrap_or_else(|error| (None, Some(error)));
                prompts.extend(prompt);
                errors.extend(error);
            }
            self.folders.push(Folder { path, scope, prompts, errors });
        }
    }

    /// Each folder, parents first, with the names in it that may be prompts.
    fn list(&mut self, source: &Source) -> Vec<(PathBuf, Vec<OsString>)> {
        let mut folders: BTreeMap<PathBuf, Vec<OsString>> = BTreeMap::new();
        let out = source.out.clone().filter(|out| *out != source.root);
        let mut walk = ignore::WalkBuilder::new(&source.root);
        walk.standard_filters(!source.with_ignored)
            .hidden(true)
            .require_git(false)
            .max_depth(source.max_depth);
        if !source.with_ignored {
            walk.add_custom_ignore_filename(".aishignore");
        }
        // Ignore files above the root count within its repository, as they do for git. A home
        // folder whose `.gitignore` is `*` must not empty every prompt folder below it.
        walk.parents(!source.with_ignored && is_tracked_territory(&source.root));
        for entry in walk.filter_entry(move |entry| Some(entry.path()) != out.as_deref()).build() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.errors.extend(error.is_io().then_some(Error::Walk(error)));
                    continue;
                }
            };
            let Some(kind) = entry.file_type() else { continue };
            if kind.is_dir() {
                if source.max_depth.is_none_or(|most| entry.depth() < most) {
                    folders.insert(entry.into_path(), Vec::new());
                }
            } else if (kind.is_file() || kind.is_symlink() && entry.path().is_file())
                && let Some(names) = entry.path().parent().and_then(|parent| folders.get_mut(parent))
            {
                let name = entry.file_name();
                names.extend(names::is_prompt(&name.to_string_lossy()).then(|| name.to_owned()));
            }
        }
        let mut folders: Vec<_> = folders.into_iter().collect();
        folders.sort_by(|(a, _), (b, _)| names::natural_paths(a, b));
        folders
    }
}

/// Whether `root` is inside a repository that does not ignore it.
fn is_tracked_territory(root: &Path) -> bool {
    let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists()) else { return false };
    let ignores_root = |folder: &Path| {
        let (rules, _) = ignore::gitignore::Gitignore::new(folder.join(".gitignore"));
        rules.matched_path_or_any_parents(root, true).is_ignore()
    };
    !root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).any(ignores_root)
}

/// The prompt, unless the file is binary or empty, and what was wrong with its reply.
fn read_prompt(
    path: &Path,
    source: &Source,
    scope: &Scope,
    gate: &Gate,
) -> Result<(Option<Prompt>, Option<Error>)> {
    gate.check_link(path)?;
    let Some(PromptFile { mut head, text, inner_reply }) = PromptFile::read(path)? else {
        return Ok((None, None));
    };
    let mut view = scope.view();
    gate.add_variables(&mut view, &head, path)?;
    let (is_saved, mut unknown) = (head.aish.is_some(), Vec::new());
    view.is_off |= is_saved;
    let text =
        view.render(text, &mut unknown).map_err(|cause| Error::Template { path: path.to_owned(), cause })?;
    if text.trim().is_empty() && !is_saved {
        return Ok((None, None));
    }
    let (reply_path, reply) = if head.prompt.is_some() {
        (path.to_owned(), Ok(inner_reply))
    } else {
        let file = source.reply_path(path);
        gate.check_link(&file)?;
        let reply = prompt_file::read_reply(&file);
        (file, reply)
    };
    let (reply, error) = reply.map_or_else(|error| (None, Some(error)), |reply| (reply, None));
    let message = Message { text, ..head.aish.take().unwrap_or_default() };
    let exchange = Exchange { message, reply, is_saved, path: path.to_owned(), reply_path };
    Ok((Some(Prompt { exchange, keys: head.over(&scope.keys), unknown }), error))
}
