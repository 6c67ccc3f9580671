//! Ranking by embeddings, which are kept so that each part of a file is sent only once.

use std::path::Path;

use bytes::{Buf, BufMut};
use rustc_hash::FxHashMap;

use crate::model::{self, Endpoint};

/// Fits the smallest window among common embedding models.
const CHUNK_BYTES: usize = 800;
const CHUNKS_PER_FILE: usize = 64;
const CHUNKS_PER_REQUEST: usize = 64;
/// The most that one search sends. A large project is covered over several, best matches first.
const CHUNKS_PER_SEARCH: usize = 1024;

/// A part of a file: its first line, from 0, and its direction, scaled to bytes.
type Chunk = (u32, Vec<u8>);

/// The best part of a file.
pub struct Match {
    /// Its place among the keys.
    pub file: usize,
    pub line: usize,
    similarity: f32,
}

/// Orders files by meaning. `keys` stand for their contents, in the order in which to embed any that are
/// new, and `read` gives a file's name and masked text.
pub async fn rank(
    endpoint: &Endpoint,
    cache: &Path,
    query: &str,
    keys: &[u64],
    read: impl Fn(usize) -> (String, String),
) -> Result<Vec<Match>, model::Error> {
    let query = query[..query.floor_char_boundary(CHUNK_BYTES)].to_owned();
    let query = direction(&endpoint.embed(&[query]).await?.concat());
    let mut known = load(cache, query.len());
    let mut wanted: Vec<(u64, u32, String)> = Vec::new();
    for (file, key) in keys.iter().enumerate().filter(|(_, key)| !known.contains_key(key)) {
        if wanted.len() >= CHUNKS_PER_SEARCH {
            break;
        }
        let (name, text) = read(file);
        wanted
            .extend(chunks(&text).into_iter().map(|(line, chunk)| (*key, line, format!("{name}\n{chunk}"))));
    }
    for batch in wanted.chunks(CHUNKS_PER_REQUEST) {
        let texts: Vec<String> = batch.iter().map(|(.., text)| text.clone()).collect();
        for ((key, line, _), vector) in batch.iter().zip(endpoint.embed(&texts).await?) {
            known
                .entry(*key)
                .or_default()
                .extend((vector.len() == query.len()).then(|| (*line, direction(&vector))));
        }
    }
    if !wanted.is_empty() {
        store(cache, query.len(), keys.iter().filter_map(|key| known.get_key_value(key)));
    }
    let best = |(file, key): (usize, &u64)| {
        let rate =
            |(line, vector): &Chunk| Match { file, line: *line as usize, similarity: cosine(vector, &query) };
        known.get(key)?.iter().map(rate).max_by(|a, b| a.similarity.total_cmp(&b.similarity))
    };
    let mut matches: Vec<Match> = keys.iter().enumerate().filter_map(best).collect();
    matches.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    Ok(matches)
}

/// At least one, so that a file with no text is still known by its name.
fn chunks(text: &str) -> Vec<(u32, String)> {
    let mut chunks = vec![(0, String::new())];
    for (number, line) in (0..).zip(text.lines()) {
        let line = line.trim();
        let line = &line[..line.floor_char_boundary(CHUNK_BYTES - 1)];
        match chunks.last_mut() {
            Some((_, chunk)) if chunk.len() + line.len() < CHUNK_BYTES => chunk.extend([line, "\n"]),
            _ => chunks.push((number, format!("{line}\n"))),
        }
    }
    chunks.truncate(CHUNKS_PER_FILE);
    chunks
}

fn direction(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::EPSILON, |largest, part| largest.max(part.abs()));
    vector.iter().map(|part| ((part / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).map(|(a, b)| i64::from(a.cast_signed()) * i64::from(b.cast_signed())).sum::<i64>()
            as f32
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

/// The width, then a key, a line and a direction for each chunk.
fn store<'a>(cache: &Path, width: usize, files: impl Iterator<Item = (&'a u64, &'a Vec<Chunk>)>) {
    let mut bytes = (width as u32).to_be_bytes().to_vec();
    for (key, (line, vector)) in files.flat_map(|(key, chunks)| chunks.iter().map(move |chunk| (key, chunk)))
    {
        bytes.put_u64(*key);
        bytes.put_u32(*line);
        bytes.extend(vector);
    }
    super::save(cache, &bytes);
}

fn load(cache: &Path, width: usize) -> FxHashMap<u64, Vec<Chunk>> {
    let (bytes, mut known) =
        (std::fs::read(cache).unwrap_or_default(), FxHashMap::<u64, Vec<Chunk>>::default());
    for mut record in
        bytes.strip_prefix(&(width as u32).to_be_bytes()).unwrap_or_default().chunks_exact(12 + width)
    {
        known.entry(record.get_u64()).or_default().push((record.get_u32(), record.to_vec()));
    }
    known
}
