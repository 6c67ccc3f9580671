//! Which files are prompts, and in what order.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

pub const SYSTEM: &str = ".aillyrc";
pub const REPLY_SUFFIX: &str = ".ailly.md";
const BACKUP_SUFFIXES: [&str; 8] = ["~", ".bak", ".backup", ".orig", ".rej", ".save", ".swp", ".tmp"];

/// Not hidden, not a reply, and not an editor's backup.
pub fn is_prompt(name: &str) -> bool {
    !(name.starts_with('.')
        || name.ends_with(REPLY_SUFFIX)
        || BACKUP_SUFFIXES.iter().any(|suffix| {
            name.get(name.len().saturating_sub(suffix.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(suffix))
        })
        || name.starts_with('#') && name.ends_with('#'))
}

pub fn reply_path(prompt: &Path) -> PathBuf {
    let mut path = prompt.as_os_str().to_owned();
    path.push(REPLY_SUFFIX);
    path.into()
}

/// `2.md` before `10.md`, whatever the case.
pub fn natural(a: &str, b: &str) -> Ordering {
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

/// The same for each part of two paths, so that a folder comes just before its children.
pub fn natural_paths(a: &Path, b: &Path) -> Ordering {
    let mut orders = a.iter().zip(b).map(|(a, b)| natural(&a.to_string_lossy(), &b.to_string_lossy()));
    orders.find(|order| order.is_ne()).unwrap_or_else(|| a.cmp(b))
}

/// Each character in lower case, and each run of digits by its value.
fn pieces(mut rest: &str) -> impl Iterator<Item = (char, usize, &str)> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            rest = &rest[first.len_utf8()..];
            return Some((first.to_lowercase().next().unwrap_or(first), 0, ""));
        }
        rest = after;
        let value = digits.trim_start_matches('0');
        Some(('0', value.len(), value))
    })
}

/// A name for a message that sorts after `last`.
pub fn after(last: Option<&str>) -> String {
    let Some(last) = last else { return "0001.md".to_owned() };
    let next =
        |digits: &str| Some(format!("{:01$}", digits.parse::<u64>().ok()?.checked_add(1)?, digits.len()));
    if let Some(number) = next(&last[..last.bytes().take_while(u8::is_ascii_digit).count()]) {
        return format!("{number}.md");
    }
    let stem = last.rsplit_once('.').map_or(last, |(stem, _)| stem);
    let base = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    match next(&stem[base.len()..]) {
        Some(number) => format!("{base}{number}.md"),
        None => format!("{stem}_0001.md"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn backups_are_not_prompts() {
        let names = ["1.md~", "#1.md#", "1.md.bak", "1.BAK", "1.md.orig", "1.md.save", "bak.md", "é"];
        assert_eq!(names.into_iter().filter(|name| is_prompt(name)).collect::<Vec<_>>(), ["bak.md", "é"]);
    }

    #[test]
    fn numbers_sort_by_value_and_letters_without_case() {
        let mut names = ["b.md", "10.md", "ch10.md", "A.md", "2.md", "Ch9.md", "003.md"];
        names.sort_by(|a, b| natural(a, b));
        assert_eq!(names, ["2.md", "003.md", "10.md", "A.md", "b.md", "Ch9.md", "ch10.md"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_next_name_sorts_last(last in "[a-cZé0-9_ -][a-cZ0-9_. -]{0,24}") {
            prop_assert_eq!(natural(&last, &after(Some(&last))), Ordering::Less);
        }
    }
}
