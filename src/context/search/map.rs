//! A map of a project's main definitions: those that the most other files use.
//!
//! Making it takes the index, so it is made in the background and kept. A prompt only ever reads it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::index::{self, Document};
use super::terms::{self, Term};
use crate::context::kinds::Role;
use crate::context::walk::Folder;
use crate::support::home::Home;
use crate::support::root::Root;
use crate::support::text::{tokens, visible};

const MOST_FILES: usize = 300;
const NAMES_PER_FILE: usize = 8;
/// The main definitions change slowly, so a map this young is not made again.
const FRESH_FOR: Duration = Duration::from_mins(10);

fn file(home: &Home, project: &Path) -> PathBuf {
    super::cache_folder(home, project).join("map")
}

pub fn refresh(home: &Home, project: &Path) {
    let made = std::fs::metadata(file(home, project)).and_then(|file| file.modified());
    if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age < FRESH_FOR)) {
        return;
    }
    let cache = super::cache_folder(home, project).join(super::INDEX);
    let documents = index::update(&Root::in_place(project), &cache, &|_| true).unwrap_or_default();
    super::save(&file(home, project), lines(&documents).concat().as_bytes());
}

/// As much of the kept map as fits, without the files that have gone or been ignored since.
pub fn read(home: &Home, project: &Path, mut budget: usize) -> Option<String> {
    let map = std::fs::read_to_string(file(home, project)).ok()?;
    let fits = |line: &&str| budget.checked_sub(tokens(line)).map(|left| budget = left).is_some();
    let mut lines: Vec<&str> = map.lines().take_while(fits).collect();
    lines.sort_unstable();
    let paths: Vec<&Path> =
        lines.iter().map(|line| Path::new(line.rsplit_once(": ").unwrap_or_default().0)).collect();
    let mut listed = Folder::root(&Root::in_place(project))?.lists(&paths).into_iter();
    lines.retain(|_| listed.next().unwrap_or_default());
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// `path: Name Name`, the most used file first.
fn lines(documents: &[Document]) -> Vec<String> {
    let sources = documents.iter().filter(|document| Role::of(document.path()) == Role::Source);
    let sources: Vec<(&Document, Vec<(&str, Term)>)> = sources
        .map(|document| (document, document.definitions().map(|name| (name, terms::whole(name))).collect()))
        .collect();
    // For each name: how often it is defined, and how many files mention it.
    let mut uses = FxHashMap::<Term, (f32, f32)>::default();
    sources.iter().flat_map(|(_, names)| names).for_each(|(_, term)| uses.entry(*term).or_default().0 += 1.0);
    for term in documents.iter().flat_map(Document::terms) {
        uses.entry(term).and_modify(|(_, mentions)| *mentions += 1.0);
    }
    let worth = |(name, term): &(&str, Term)| {
        let (definitions, mentions) = uses[term];
        // A name of one word is mostly met as an ordinary word, and a private one is not for other files.
        let is_distinct = terms::of_word(name).len() > 1 && !name.starts_with('_');
        (mentions / definitions).ln_1p() * if is_distinct { 1.0 } else { 0.4 }
    };
    let line = |(document, names): (&Document, Vec<(&str, Term)>)| {
        let mut ranked: Vec<(f32, &str)> = names.iter().map(|name| (worth(name), name.0)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        ranked.dedup_by_key(|(_, name)| *name);
        ranked.truncate(NAMES_PER_FILE);
        let (worths, names): (Vec<f32>, Vec<&str>) = ranked.into_iter().unzip();
        let path = document.path().to_str().filter(|path| !names.is_empty() && !path.contains('\n'))?;
        Some((worths.iter().sum::<f32>(), format!("{}: {}\n", visible(path), names.join(" "))))
    };
    let mut lines: Vec<(f32, String)> = sources.into_iter().filter_map(line).collect();
    lines.sort_by(|a, b| b.0.total_cmp(&a.0));
    lines.into_iter().take(MOST_FILES).map(|(_, line)| line).collect()
}
