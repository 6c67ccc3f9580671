//! Whatever the file and the hunk, the bytes around an edit never change.

use aish::context::Masker;
use aish::edits::{self, Kind};

use super::hunk;

const PIECES: [&[u8]; 14] = [
    b"a",
    b"b()",
    b" ",
    b"    ",
    b"\t",
    b"}",
    b"\r ",
    b"\x0c",
    b"\xe9",
    b"\x82\xa0",
    b"\xf0\x9f",
    "é".as_bytes(),
    "😀".as_bytes(),
    "\u{fffd}".as_bytes(),
];

#[test]
fn untouched_bytes_never_change() {
    let (mut random, mut applied) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..5000 {
        let pieces = &PIECES[..random.usize(2..=PIECES.len())];
        let count = random.usize(1..12);
        let (start, bom) = (random.usize(..count), if random.bool() { "\u{feff}" } else { "" });
        let end = random.usize(start + 1..=count);
        // The tag makes the lines to edit the only ones that match, however loosely.
        let line = |index: usize| {
            let mut line: Vec<u8> =
                (0..random.usize(..5)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            line.extend(if index == start { "TAG" } else { "." }.bytes());
            line.extend(["\n", "\r\n", ""][random.usize(..if index + 1 == count { 3 } else { 2 })].bytes());
            line
        };
        let lines: Vec<Vec<u8>> = (0..count).map(line).collect();
        let (head, tail) = ([bom.as_bytes(), &lines[..start].concat()].concat(), lines[end..].concat());
        let before = [&head[..], &lines[start..end].concat(), &tail].concat();

        let (indent, space) = (["", "  "][random.usize(..2)], ["", " "][random.usize(..2)]);
        let quoted = String::from_utf8_lossy(&lines[start..end].concat()).into_owned();
        let search: Vec<String> = quoted.lines().map(|line| format!("{indent}{line}{space}")).collect();
        let mut replace: Vec<String> = search.iter().filter(|_| random.bool()).cloned().collect();
        replace.insert(random.usize(..=replace.len()), format!("{indent}NEW"));
        let body = hunk(&search.join("\n"), &replace.join("\n"));

        let case = format!("{}\n{body}", before.escape_ascii());
        let after = match edits::rewrite(Kind::Edit, "a", &before, &body, &Masker::default()) {
            Err(edits::Problem::Encoding) => continue,
            other => other.expect(&case).bytes,
        };
        let middle = after.strip_circumfix(&head[..], &tail[..]).expect(&case);
        let trimmed = |line: &str| line.trim_end().to_owned();
        let written: Vec<_> = String::from_utf8_lossy(middle).lines().map(trimmed).collect();
        assert_eq!(
            written,
            replace.iter().map(|line| trimmed(&line[indent.len()..])).collect::<Vec<_>>(),
            "{case}"
        );
        assert_eq!(after.ends_with(b"\n"), before.ends_with(b"\n"), "{case}");
        applied += 1;
    }
    assert!(applied > 4800, "{applied}");
}
