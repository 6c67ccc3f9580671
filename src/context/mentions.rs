//! `@path` inside a message.

const PUNCTUATION: [char; 10] = ['.', ',', ';', ':', '!', '?', ')', ']', '"', '\''];
/// A message with more is a pasted list of something else.
const MAX_MENTIONS: usize = 200;

/// For each `@word`, the names that it may mean, the longest first. Code and piped input are passed over.
pub fn mentions(message: &str) -> Vec<Vec<&str>> {
    let mut is_fenced = false;
    let lines = message.lines().take_while(|line| *line != "<stdin>").filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        is_fenced ^= is_fence;
        !is_fence && !is_fenced
    });
    let prose = lines.flat_map(|line| line.split('`').step_by(2));
    let words = prose.flat_map(|text| {
        let starts_word =
            |at: usize| text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([,".contains(c));
        text.match_indices('@').filter(move |(at, _)| starts_word(*at)).map(|(at, _)| names(&text[at + 1..]))
    });
    words.take(MAX_MENTIONS).collect()
}

fn names(rest: &str) -> Vec<&str> {
    if let Some((quoted, _)) =
        ['"', '\''].iter().find_map(|&quote| rest.strip_prefix(quote)?.split_once(quote))
    {
        return vec![quoted];
    }
    let word = rest.split(char::is_whitespace).next().unwrap_or_default();
    let bare = word.trim_end_matches(PUNCTUATION);
    // `@a.rs's`, `@a.rs:12` and `@a.rs,@b.rs`.
    let stem = bare.split([':', ',', '\'']).next().unwrap_or_default();
    // `@.` and `@/` are more often punctuation, or an import's alias, than a whole folder.
    [word, bare, stem].into_iter().filter(|name| name.contains(char::is_alphanumeric)).collect()
}
