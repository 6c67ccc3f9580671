//! A project's recent commits. Their subjects say in plain words what each file is for.

use std::path::Path;

use git2::{Commit as GitCommit, Repository};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::terms::{self, Term};

const MOST_COMMITS: usize = 1000;
/// A commit that changes more says little about any one file.
const MOST_FILES: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    id: String,
    parent: Option<String>,
    /// Of its subject, in order.
    pub terms: Vec<Term>,
    /// From the project's root.
    pub paths: Vec<String>,
}

/// Newest first. libgit2 reads them, so nothing in the repository's config can run.
pub fn recent(project: &Path, cache: &Path) -> Vec<Commit> {
    let Ok(repository) = Repository::discover(project) else { return Vec::new() };
    let inside = repository.workdir().and_then(|top| project.strip_prefix(top).ok()).unwrap_or(Path::new(""));
    let cached: Vec<Commit> =
        serde_json::from_slice(&std::fs::read(cache).unwrap_or_default()).unwrap_or_default();
    let newest = cached.first().map(|commit| commit.id.clone());
    let mut known: FxHashMap<String, Commit> =
        cached.into_iter().map(|commit| (commit.id.clone(), commit)).collect();
    let mut get = |id: &str| {
        known
            .remove(id)
            .or_else(|| read(&repository, &repository.find_commit(id.parse().ok()?).ok()?, inside))
    };
    let head = repository.head().ok().and_then(|head| head.target()).map(|id| id.to_string());
    let first = head.as_deref().and_then(&mut get);
    let commits: Vec<Commit> =
        std::iter::successors(first, |commit| get(commit.parent.as_deref()?)).take(MOST_COMMITS).collect();
    if head != newest {
        super::save(cache, &serde_json::to_vec(&commits).unwrap_or_default());
    }
    commits
}

fn read(repository: &Repository, commit: &GitCommit<'_>, inside: &Path) -> Option<Commit> {
    let parent = commit.parent(0).ok();
    let mut paths = Vec::new();
    if let Some(parent) = &parent {
        let diff = repository
            .diff_tree_to_tree(Some(&parent.tree().ok()?), Some(&commit.tree().ok()?), None)
            .ok()?;
        let changed = diff.deltas().filter(|_| diff.deltas().len() <= MOST_FILES);
        paths.extend(changed.filter_map(|delta| {
            Some(delta.new_file().path()?.strip_prefix(inside).ok()?.to_str()?.to_owned())
        }));
    }
    // A merge's own subject names a branch; the line after it says what the branch did.
    let message = String::from_utf8_lossy(commit.message_bytes());
    let subject: Vec<&str> = message.lines().take(if commit.parent_count() > 1 { 3 } else { 1 }).collect();
    let parent = parent.map(|parent| parent.id().to_string());
    Some(Commit { id: commit.id().to_string(), parent, terms: terms::of_query(&subject.join(" ")), paths })
}
