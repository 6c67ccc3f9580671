//! How often `find` ranks a file that a commit changed in its top five, given the commit's subject.
//!
//! Usage: `cargo bench --bench find -- REPOSITORY...`. Each is cloned as it was some commits ago, and the
//! commits since are the queries, so neither the files nor the history hold the answers.
#![allow(clippy::print_stdout)]

use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use aish::context::Scope;
use aish::context::search::Search;
use aish::support::home::Home;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COMMITS_BACK: usize = 300;
const MOST_FILES: usize = 10;
const TOP: usize = 5;

struct Query {
    subject: String,
    answers: Vec<PathBuf>,
}

fn main() -> Result<()> {
    println!(
        "| Repository | Files | Queries | Plain BM25 | `find` without commits | `find` |\n|---|---|---|---|---|---|"
    );
    let mut total = [0; 4];
    for repository in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let (files, counts) = measure(&repository)?;
        print_row(&repository, &files.to_string(), counts);
        total.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    print_row("all", "", total);
    Ok(())
}

fn print_row(name: &str, files: &str, [queries, hits @ ..]: [usize; 4]) {
    let shares = hits.map(|hits| format!("{:.1}%", 100.0 * hits as f64 / queries.max(1) as f64));
    println!("| {name} | {files} | {queries} | {} |", shares.join(" | "));
}

/// The number of files; then of queries, and of hits for each ranking.
fn measure(repository: &str) -> Result<(usize, [usize; 4])> {
    let scratch = tempfile::tempdir()?;
    let (home, clone) = (Home::under(scratch.path()), scratch.path().canonicalize()?.join("clone"));
    git(Path::new("."), &["clone", "-q", "--shared", "--no-checkout", repository, &clone.to_string_lossy()])?;
    let head = git(&clone, &["rev-parse", "HEAD"])?;
    git(&clone, &["checkout", "-q", "--detach", &format!("HEAD~{COMMITS_BACK}")])?;
    let plain = Plain::of(&clone)?;
    let range = format!("HEAD..{}", head.trim());
    let log = git(&clone, &["log", "--no-merges", "--reverse", "--name-only", "--format=%x00%s", &range])?;
    let query = |commit: &str| {
        let (subject, paths) = commit.split_once("\n\n")?;
        let changed = paths.lines().map(PathBuf::from).filter(|_| paths.lines().count() <= MOST_FILES);
        let answers: Vec<PathBuf> =
            changed.filter(|path| plain.paths.contains(path) && !is_bookkeeping(path)).collect();
        (!answers.is_empty()).then(|| Query { subject: subject.to_owned(), answers })
    };
    let queries: Vec<Query> = log.split('\0').filter_map(query).take(COMMITS_BACK).collect();
    let hits = |rank: &dyn Fn(&str) -> Vec<PathBuf>| {
        queries
            .iter()
            .filter(|query| rank(&query.subject).iter().any(|path| query.answers.contains(path)))
            .count()
    };
    let hits_of =
        |search: &Search| hits(&|query| search.paths(query).take(TOP).map(Path::to_owned).collect());
    let search = Search::open(&home, Scope::of(&clone), &|_| true)?;
    let with_commits = hits_of(&search);
    let counts =
        [queries.len(), hits(&|query| plain.rank(query)), hits_of(&search.without_commits()), with_commits];
    Ok((plain.paths.len(), counts))
}

/// Changed along with everything, so finding one proves nothing.
fn is_bookkeeping(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    ["change", "release-notes", "lock", "go.sum"].iter().any(|part| name.contains(part))
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git").args(arguments).current_dir(folder).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8_lossy_owned(output.stdout))
}

/// BM25 (k1 = 1.2, b = 0.75) over the lower-cased words of whole files.
#[derive(Default)]
struct Plain {
    paths: Vec<PathBuf>,
    lengths: Vec<f64>,
    /// For each word, its count in each file that holds it.
    postings: HashMap<String, HashMap<usize, f64>>,
}

impl Plain {
    fn of(folder: &Path) -> Result<Self> {
        let mut plain = Self::default();
        for path in git(folder, &["ls-files", "-z"])?.split('\0') {
            let Ok(text) = std::fs::read_to_string(folder.join(path)) else { continue };
            for word in words(&text) {
                *plain.postings.entry(word).or_default().entry(plain.paths.len()).or_default() += 1.0;
            }
            plain.lengths.push(words(&text).count() as f64);
            plain.paths.push(path.into());
        }
        Ok(plain)
    }

    fn rank(&self, query: &str) -> Vec<PathBuf> {
        let files = self.paths.len() as f64;
        let average = self.lengths.iter().sum::<f64>() / files;
        let mut scores: Vec<(f64, &PathBuf)> = self.paths.iter().map(|path| (0.0, path)).collect();
        for postings in words(query).filter_map(|word| self.postings.get(&word)) {
            let rarity = (1.0 + (files - postings.len() as f64 + 0.5) / (postings.len() as f64 + 0.5)).ln();
            for (file, count) in postings {
                scores[*file].0 +=
                    rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * self.lengths[*file] / average));
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        scores.into_iter().take(TOP).map(|(_, path)| path.clone()).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
