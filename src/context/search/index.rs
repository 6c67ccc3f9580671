//! Each file's terms, kept in a cache file and made again only for files that changed.
//!
//! There is no inverted index: a query looks its few terms up in each file's sorted list, which takes
//! less time than listing the files does, and lets a changed file replace just its own record.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bytes::{Buf, BufMut, Bytes};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::terms::{self, Term};
use super::{Error, definitions};
use crate::context::walk::{Entry, Folder};
use crate::context::{Scope, excerpt, kinds};
use crate::support::root::Root;
use crate::support::text;

/// Changes with the layout, and with anything that changes which terms a file has.
const FORMAT: &[u8] = b"aish index 2\n";
pub const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 300_000;

/// Where a term can stand: in a file's text, its definitions, its name, and its folders' names.
pub const FIELDS: usize = 4;
const DEFINITIONS: usize = 1;

/// How often a term stands in each field, up to 255.
pub type Counts = [u8; FIELDS];

#[derive(Clone)]
pub struct Document {
    path: Bytes,
    pub stamp: u64,
    /// How many terms each field has.
    pub lengths: [u32; FIELDS],
    /// A big-endian term and its counts, for each term, in order.
    terms: Bytes,
    /// Separated by spaces.
    definitions: Bytes,
    /// The big-endian line of each.
    lines: Bytes,
}

impl Document {
    fn of(entry: &Entry, text: &str) -> Self {
        let (names, lines): (Vec<&str>, Vec<usize>) =
            definitions::find(&entry.path, text).into_iter().unzip();
        let definitions = names.join(" ");
        let name = entry.path.file_stem().unwrap_or_default().to_string_lossy();
        let folders = entry.path.parent().unwrap_or(&entry.path).to_string_lossy();
        let (mut counts, mut lengths) = (FxHashMap::<Term, Counts>::default(), [0; FIELDS]);
        for (field, text) in [text, &definitions, &name, &folders].into_iter().enumerate() {
            // Counted first, so that each distinct word is split and stemmed only once.
            let mut words = FxHashMap::<&str, u32>::default();
            terms::words(text).for_each(|word| *words.entry(word).or_default() += 1);
            for (word, times) in words {
                let mut terms = terms::of_word(word);
                // A definition counts for its whole name alone, and for much more if that has several words.
                if field == DEFINITIONS {
                    terms = vec![terms::whole(word); if terms.len() > 1 { 12 } else { 1 }];
                }
                for term in terms {
                    let count = &mut counts.entry(term).or_default()[field];
                    *count = count.saturating_add(times.try_into().unwrap_or(u8::MAX));
                    lengths[field] += times;
                }
            }
        }
        let mut records: Vec<[[u8; 4]; 2]> =
            counts.into_iter().map(|(term, counts)| [term.to_be_bytes(), counts]).collect();
        records.sort_unstable();
        Self {
            path: entry.path.as_os_str().as_bytes().to_vec().into(),
            stamp: entry.stamp,
            lengths,
            terms: records.into_flattened().into_flattened().into(),
            definitions: definitions.into(),
            lines: lines.into_iter().flat_map(|line| (line as u32).to_be_bytes()).collect(),
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        str::from_utf8(&self.definitions).unwrap_or_default().split_whitespace()
    }

    /// Each name with its line, from 0.
    pub fn placed_definitions(&self) -> impl Iterator<Item = (&str, usize)> {
        self.definitions().zip(self.lines.as_chunks().0.iter().map(|line| u32::from_be_bytes(*line) as usize))
    }

    fn records(&self) -> &[[[u8; 4]; 2]] {
        self.terms.as_chunks::<4>().0.as_chunks::<2>().0
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.records().iter().map(|[term, _]| Term::from_be_bytes(*term))
    }

    pub fn counts(&self, term: Term) -> Option<Counts> {
        let at = self.records().binary_search_by_key(&term, |[term, _]| Term::from_be_bytes(*term)).ok()?;
        Some(self.records()[at][1])
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.put_u64(self.stamp);
        self.lengths.iter().for_each(|length| out.put_u32(*length));
        for part in [&self.path, &self.terms, &self.definitions, &self.lines] {
            out.put_u32(part.len() as u32);
            out.extend_from_slice(part);
        }
    }

    fn read(from: &mut Bytes) -> Option<Self> {
        let (stamp, mut lengths) = (from.try_get_u64().ok()?, [0; FIELDS]);
        for length in &mut lengths {
            *length = from.try_get_u32().ok()?;
        }
        let mut part = || {
            let length = from.try_get_u32().ok()? as usize;
            (length <= from.len()).then(|| from.split_to(length))
        };
        Some(Self { stamp, lengths, path: part()?, terms: part()?, definitions: part()?, lines: part()? })
    }
}

/// The documents of one project, as its files are now.
pub fn update(
    root: &Root,
    cache: &Path,
    keep: &(dyn Fn(&Path) -> bool + Sync),
) -> Result<Vec<Document>, Error> {
    let (mut entries, known) =
        rayon::join(|| Folder::root(root).map_or_default(|root| root.files()), || load(cache));
    entries.retain(|entry| kinds::is_worth_reading(&entry.path.to_string_lossy()) && keep(&entry.path));
    if entries.len() > MAX_FILES {
        return Err(Error::TooMany(text::count(MAX_FILES, "file")));
    }
    let scope = Scope { roots: vec![root.clone()], cwd: root.work.clone() };
    let cached =
        |entry: &Entry| known.get(entry.path.as_os_str().as_bytes()).filter(|old| old.stamp == entry.stamp);
    let document = |entry: &Entry| match cached(entry) {
        Some(document) => (document.clone(), 0),
        None => {
            (Document::of(entry, &read(&scope, root, &entry.path).unwrap_or_default()), entry.size + 1000)
        }
    };
    let (documents, work): (Vec<Document>, Vec<u64>) = entries.par_iter().map(document).unzip();
    // A few changed files take less time to read again than the whole cache takes to write.
    if work.iter().sum::<u64>() > 10 * documents.len() as u64 {
        let mut bytes = FORMAT.to_vec();
        documents.iter().for_each(|document| document.write(&mut bytes));
        super::save(cache, &bytes);
    }
    Ok(documents)
}

/// `None` for a file that is binary, too large or gone. Such a file is still found by its name.
pub fn read(scope: &Scope, root: &Root, path: &Path) -> Option<String> {
    let bytes = scope.within(root, path).read_at_most(MAX_FILE_BYTES).ok()??;
    excerpt::text_of(&bytes).map(Into::into)
}

fn load(cache: &Path) -> FxHashMap<Bytes, Document> {
    let mut bytes = Bytes::from(std::fs::read(cache).unwrap_or_default());
    bytes.advance(if bytes.starts_with(FORMAT) { FORMAT.len() } else { bytes.len() });
    std::iter::from_fn(|| Document::read(&mut bytes))
        .map(|document| (document.path.clone(), document))
        .collect()
}
