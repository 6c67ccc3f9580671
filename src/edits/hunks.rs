//! The body of an `edit` block.

use super::Problem;
use crate::blocks::hunk_marker as marker;

pub struct Hunk<'a> {
    /// Counted from 1.
    pub number: usize,
    pub search: Vec<&'a str>,
    pub replace: Vec<&'a str>,
}

/// Anything that could be read in two ways, such as a second divider, is an error.
pub fn parse(body: &str) -> Result<Vec<Hunk<'_>>, Problem> {
    let mut hunks = Vec::new();
    let mut lines = body.lines().zip(1..);
    while let Some((opening, opened_at)) = lines.find(|(line, _)| !line.trim().is_empty()) {
        let length = Some(marker(opening, '<', "SEARCH").ok_or(Problem::Malformed { line: opened_at })?);
        let mut hunk = Hunk { number: hunks.len() + 1, search: Vec::new(), replace: Vec::new() };
        let mut divided = false;
        loop {
            let (text, line) = lines.next().ok_or(Problem::Malformed { line: opened_at })?;
            let divides = marker(text, '=', "") == length;
            let closes = marker(text, '>', "REPLACE") == length;
            match divided {
                false if divides => divided = true,
                true if closes => break,
                _ if divides || closes || marker(text, '<', "SEARCH") == length => {
                    return Err(Problem::Malformed { line });
                }
                false => hunk.search.push(text),
                true => hunk.replace.push(text),
            }
        }
        hunks.push(hunk);
    }
    if hunks.is_empty() { Err(Problem::Malformed { line: 1 }) } else { Ok(hunks) }
}
