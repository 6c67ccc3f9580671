//! Text as search terms: identifiers whole and in their parts, stemmed and hashed.

use std::hash::BuildHasher;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxBuildHasher;

pub type Term = u32;

/// Anything longer is data, not a name.
const LONGEST_WORD: usize = 64;

/// Rare enough in code to look telling, though they are not.
const STOP_WORDS: [&str; 32] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "do", "does", "for", "from", "how", "in", "is", "it",
    "its", "of", "on", "or", "should", "that", "the", "this", "to", "we", "what", "when", "where", "which",
    "why", "with",
];

/// Identifiers and words. In scripts that are written without spaces, each character is one.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = runs.flat_map(move |run| run.split_inclusive(stands_alone)).flat_map(move |word| {
        let last = word.char_indices().next_back().filter(|(_, c)| stands_alone(*c));
        <[&str; 2]>::from(word.split_at(last.map_or(word.len(), |(at, _)| at)))
    });
    words.filter(|word| (1..=LONGEST_WORD).contains(&word.len()))
}

/// `parseHTTPHeader_v2` is `parse`, `HTTP`, `Header`, `v2`.
fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for run in word.split('_').filter(|run| !run.is_empty()) {
        let (bytes, mut start) = (run.as_bytes(), 0);
        for at in 1..bytes.len() {
            let ends_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym) {
                parts.push(&run[start..at]);
                start = at;
            }
        }
        parts.push(&run[start..]);
    }
    parts
}

fn stem(part: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&part.to_lowercase()).into_owned()
}

fn term(parts: &[&str]) -> Term {
    (FxBuildHasher.hash_one(parts.iter().map(|part| stem(part)).collect::<String>()) >> 16) as Term
}

/// The term of a whole identifier, which is the same for `round_total` and `RoundedTotals`.
pub fn whole(word: &str) -> Term {
    term(&parts(word))
}

/// The terms of one word: its parts, and itself if it has several.
pub fn of_word(word: &str) -> Vec<Term> {
    let mut terms: Vec<Term> = parts(word).into_iter().map(|part| term(&[part])).collect();
    if terms.len() > 1 {
        terms.push(whole(word));
    }
    terms
}

/// A query's distinct terms, in sorted order. Neighbouring words count as one identifier too.
pub fn of_query(query: &str) -> Vec<Term> {
    const MOST_WORDS: usize = 200;
    let all: Vec<&str> = words(query).take(MOST_WORDS).collect();
    let telling = |word: &&str| !STOP_WORDS.iter().any(|stop| stop.eq_ignore_ascii_case(word));
    let words: Vec<&str> =
        if all.iter().any(telling) { all.into_iter().filter(telling).collect() } else { all };
    let pairs = words.windows(2).map(|pair| whole(&pair.join("_")));
    let mut terms: Vec<Term> = words.iter().flat_map(|word| of_word(word)).chain(pairs).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_at_case_and_underscores() {
        assert_eq!(parts("parseHTTPHeader_v2"), ["parse", "HTTP", "Header", "v2"]);
        assert_eq!(
            words("a.b_c(é) 购物cart车").collect::<Vec<_>>(),
            ["a", "b_c", "é", "购", "物", "cart", "车"]
        );
    }

    #[test]
    fn a_phrase_meets_the_identifier_in_any_style() {
        let query = of_query("the carts totalled");
        for word in ["cart_total", "CartTotal", "CART_TOTAL"] {
            assert!(of_word(word).iter().all(|term| query.contains(term)), "{word}");
        }
    }
}
