//! Orders files by how well they fit a query.

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::commits::Commit;
use super::index::{Counts, Document, FIELDS};
use super::terms::Term;
use crate::context::kinds::Role;

/// BM25's saturation and length normalisation, for each field.
const K1: [f32; FIELDS] = [2.0, 9.0, 0.5, 0.5];
const B: [f32; FIELDS] = [0.6, 0.2, 0.7, 0.4];

// Fitted to commit subjects as docs/search.md says. Definitions weigh more than that fit asks, since a
// model names them far more often than a subject does.
const FIELD_WEIGHTS: [f32; FIELDS] = [2.9, 8.0, 3.6, 5.0];
const SIMILAR_COMMIT_WEIGHT: f32 = 1.2;
const ACTIVITY_WEIGHT: f32 = 0.5;

/// How rare a term is that `found` of `all` hold.
fn rarity(found: usize, all: usize) -> f32 {
    (1.0 + (all as f32 - found as f32 + 0.5) / (found as f32 + 0.5)).ln()
}

pub struct Ranking {
    /// Indexes of the documents that match at all, best first.
    pub order: Vec<usize>,
    /// How telling each of the query's terms is.
    pub weights: FxHashMap<Term, f32>,
}

/// `projects` are each project's documents and commits; the ranking counts the documents end to end.
pub fn rank(projects: &[(&[Document], &[Commit])], query: &[Term]) -> Ranking {
    let documents: Vec<&Document> = projects.iter().flat_map(|(documents, _)| *documents).collect();
    let look_up = |document: &&Document| -> Vec<(usize, Counts)> {
        query.iter().enumerate().filter_map(|(at, term)| Some((at, document.counts(*term)?))).collect()
    };
    let matches: Vec<_> = documents.par_iter().with_min_len(1000).map(look_up).collect();
    let mut found = vec![0; query.len()];
    matches.iter().flatten().for_each(|(at, _)| found[*at] += 1);
    let weights: Vec<f32> =
        found.iter().map(|found| if *found > 0 { rarity(*found, documents.len()) } else { 0.0 }).collect();
    // Scores grow with a query's length, but by less than in proportion, so that a long one outweighs the priors.
    let scale = weights.iter().sum::<f32>().sqrt().max(f32::EPSILON);
    let average: [f32; FIELDS] = std::array::from_fn(|field| {
        let lengths =
            documents.iter().map(|document| document.lengths[field] as f32).filter(|length| *length > 0.0);
        (lengths.clone().sum::<f32>() / lengths.count() as f32).max(1.0)
    });
    let pasts: Vec<_> = projects.iter().map(|(_, commits)| pasts(commits, query)).collect();
    let pasts = projects.iter().zip(&pasts).flat_map(|((documents, _), pasts)| {
        documents.iter().map(|document| {
            document.path().to_str().and_then(|path| pasts.get(path)).copied().unwrap_or_default()
        })
    });
    let mut scored = Vec::new();
    for (index, ((document, matches), past)) in documents.iter().zip(&matches).zip(pasts).enumerate() {
        if matches.is_empty() {
            continue;
        }
        let bm25 = |field: usize| {
            let norm =
                K1[field] * (1.0 - B[field] + B[field] * document.lengths[field] as f32 / average[field]);
            let term = |(at, counts): &(usize, Counts)| {
                weights[*at] * f32::from(counts[field]) / (f32::from(counts[field]) + norm)
            };
            matches.iter().map(term).sum::<f32>() / scale
        };
        let text: f32 = (0..FIELDS).map(|field| FIELD_WEIGHTS[field] * bm25(field)).sum();
        let history = SIMILAR_COMMIT_WEIGHT * past.similarity + ACTIVITY_WEIGHT * past.activity.ln_1p();
        scored.push((text + history + prior(document.path()), index));
    }
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    Ranking {
        order: scored.into_iter().map(|(_, index)| index).collect(),
        weights: query.iter().copied().zip(weights).collect(),
    }
}

fn prior(path: &Path) -> f32 {
    match Role::of(path) {
        Role::Source => 0.0,
        Role::Test => -0.8,
        Role::Prose => -1.0,
        Role::Log => -3.8,
    }
}

/// What the commits say of one file.
#[derive(Clone, Copy, Default)]
struct Past {
    /// How well the best of its commits' subjects fits the query.
    similarity: f32,
    /// Its commits, the recent ones counting most.
    activity: f32,
}

fn pasts<'a>(commits: &'a [Commit], query: &[Term]) -> FxHashMap<&'a str, Past> {
    let holds = |commit: &Commit, term: &Term| commit.terms.binary_search(term).is_ok();
    let weight = |term| match commits.iter().filter(|commit| holds(commit, term)).count() {
        0 => 0.0,
        found => rarity(found, commits.len()),
    };
    let weights: Vec<f32> = query.iter().map(weight).collect();
    let scale = weights.iter().sum::<f32>().sqrt().max(f32::EPSILON);
    let mut pasts = FxHashMap::<&str, Past>::default();
    for (age, commit) in commits.iter().enumerate() {
        let shared =
            query.iter().zip(&weights).filter(|(term, _)| holds(commit, term)).map(|(_, weight)| weight);
        let similarity = shared.sum::<f32>() / scale / (commit.paths.len() as f32).powf(0.25);
        for path in &commit.paths {
            let past = pasts.entry(path).or_default();
            past.similarity = past.similarity.max(similarity);
            past.activity += 1.0 / (1.0 + age as f32 / 200.0);
        }
    }
    pasts
}
