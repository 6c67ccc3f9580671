//! Ranked search of a project's code and prose, and the map of its definitions.
//!
//! [`Search::open`] brings the index up to date, which blocks. Then any number of queries can follow.

mod commits;
mod definitions;
mod index;
pub(super) mod map;
mod meaning;
mod passage;
mod rank;
mod terms;

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::commits::Commit;
use self::index::Document;
pub use self::passage::Passage;
use self::rank::Ranking;
use super::{Masker, Scope, excerpt};
use crate::model::{self, Endpoint};
use crate::support::files;
use crate::support::home::{Home, fingerprint, project_key};
use crate::support::root::Root;

const INDEX: &str = "index";
/// Reciprocal rank fusion: the larger, the less a first place in one ranking outweighs the other ranking.
const FUSION: f32 = 10.0;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the project has more than {0}, too many to search; leave some out in .aishignore")]
    TooMany(String),
}

struct Project {
    root: Root,
    documents: Vec<Document>,
    commits: Vec<Commit>,
}

pub struct Search {
    scope: Scope,
    projects: Vec<Project>,
    home: Home,
}

/// How much to show.
#[derive(Clone, Copy)]
pub struct Amount {
    pub files: usize,
    pub lines: usize,
}

impl Search {
    /// Over the files for which `keep` holds, given their paths from the project's root.
    pub fn open(home: &Home, scope: Scope, keep: &(dyn Fn(&Path) -> bool + Sync)) -> Result<Self, Error> {
        let project = |root: &Root| {
            let cache = cache_folder(home, &root.real);
            let (documents, commits) = rayon::join(
                || index::update(root, &cache.join(INDEX), keep),
                || commits::recent(&root.real, &cache.join("commits")),
            );
            Ok(Project { root: root.clone(), documents: documents?, commits })
        };
        Ok(Self {
            projects: scope.roots.iter().map(project).collect::<Result<_, _>>()?,
            scope,
            home: home.clone(),
        })
    }

    /// Ranks by the query's words alone, and not by the projects' commits.
    pub fn without_commits(mut self) -> Self {
        self.projects.iter_mut().for_each(|project| project.commits.clear());
        self
    }

    /// The files that fit, best first.
    pub fn paths(&self, query: &str) -> impl Iterator<Item = &Path> {
        let documents = self.documents();
        self.rank(query).order.into_iter().map(move |index| documents[index].1.path())
    }

    /// The best passage of each of the best files.
    pub fn by_words(&self, query: &str, amount: Amount, masker: &Masker) -> Vec<Passage> {
        let ranking = self.rank(query);
        self.passages(ranking.order.iter().map(|index| (*index, 0)), &ranking, amount, masker)
    }

    /// Like [`Self::by_words`], fused with the ranking that an embedding model gives.
    pub async fn by_meaning(
        &self,
        query: &str,
        amount: Amount,
        masker: &Masker,
        endpoint: &Endpoint,
    ) -> Result<Vec<Passage>, model::Error> {
        let (ranking, documents) = (self.rank(query), self.documents());
        let place = |at: usize| 1.0 / (FUSION + at as f32);
        let mut scores: FxHashMap<usize, (f32, usize)> =
            ranking.order.iter().enumerate().map(|(at, index)| (*index, (place(at), 0))).collect();
        let others = (0..documents.len()).filter(|index| !scores.contains_key(index));
        let order: Vec<usize> = ranking.order.iter().copied().chain(others).collect();
        let key = |(root, document): (&Root, &Document)| {
            FxBuildHasher.hash_one((&root.real, document.path(), document.stamp))
        };
        let keys: Vec<u64> = order.iter().map(|index| key(documents[*index])).collect();
        let project = self.projects.first().map_or(&self.scope.cwd, |project| &project.root.real);
        let cache = cache_folder(&self.home, project).join(&fingerprint(endpoint.name().as_bytes())[..16]);
        let read = |file: usize| self.read(documents[order[file]], masker);
        for (at, found) in
            meaning::rank(endpoint, &cache, &masker.mask(query), &keys, read).await?.iter().enumerate()
        {
            let (score, line) = scores.entry(order[found.file]).or_default();
            (*score, *line) = (*score + place(at), found.line);
        }
        let mut fused: Vec<_> = scores.into_iter().collect();
        fused.sort_by(|(a, (a_score, _)), (b, (b_score, _))| b_score.total_cmp(a_score).then(a.cmp(b)));
        Ok(self.passages(fused.into_iter().map(|(index, (_, line))| (index, line)), &ranking, amount, masker))
    }

    fn documents(&self) -> Vec<(&Root, &Document)> {
        self.projects
            .iter()
            .flat_map(|project| project.documents.iter().map(|document| (&project.root, document)))
            .collect()
    }

    fn rank(&self, query: &str) -> Ranking {
        let projects: Vec<_> =
            self.projects.iter().map(|project| (&project.documents[..], &project.commits[..])).collect();
        rank::rank(&projects, &terms::of_query(query))
    }

    /// A file's name and its masked text.
    fn read(&self, (root, document): (&Root, &Document), masker: &Masker) -> (String, String) {
        let name = self.scope.within(root, document.path()).label();
        let text = index::read(&self.scope, root, document.path()).unwrap_or_default();
        let text = masker.mask_file(&name, &text).into_owned();
        (name, text)
    }

    /// `best` gives each document with the line to show if none of its lines holds a word of the query.
    fn passages(
        &self,
        best: impl Iterator<Item = (usize, usize)>,
        ranking: &Ranking,
        amount: Amount,
        masker: &Masker,
    ) -> Vec<Passage> {
        let documents = self.documents();
        let passage = |(index, line): (usize, usize)| {
            let (name, text) = self.read(documents[index], masker);
            let range = passage::best(documents[index].1, &text, &ranking.weights, amount.lines);
            let range = range.unwrap_or(line..line + amount.lines);
            let lines =
                text.lines().skip(range.start).take(range.len()).map(|line| excerpt::clip(line).into_owned());
            Passage { name, first_line: range.start + 1, lines: lines.collect() }
        };
        best.take(amount.files).collect::<Vec<_>>().into_par_iter().map(passage).collect()
    }
}

/// Shared by a project and its worktrees, whose files have the same times.
fn cache_folder(home: &Home, project: &Path) -> PathBuf {
    home.cache.join("search").join(project_key(project))
}

/// A cache that cannot be written only costs time.
fn save(cache: &Path, bytes: &[u8]) {
    let folder = cache.parent().unwrap_or(cache);
    if let Err(error) = files::private_dir(folder).and_then(|()| files::write_private(cache, bytes)) {
        tracing::debug!("{error}");
    }
}
