//! A reply has the same blocks however it streams, and when it is read again from disk.

use aish::blocks::{Piece, Reader, parse, result};

pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let whole = streamed(&[&text]);
    for chunks in crate::divisions(&text) {
        assert_eq!(streamed(&chunks), whole);
    }

    let reply = parse(&text);
    assert!(text.starts_with(&reply.text));
    assert_eq!(parse(&reply.text).blocks, reply.blocks);

    // No output can close its result.
    assert_eq!(result::element(&text, Some(0), None, &text).matches("</result>").count(), 1);
}

fn streamed(chunks: &[&str]) -> (Vec<Piece>, bool) {
    let (mut reader, mut pieces) = (Reader::default(), Vec::new());
    let mut show = |piece| match (pieces.last_mut(), piece) {
        (Some(Piece::Text(text)), Piece::Text(more)) => text.push_str(&more),
        (_, piece) => pieces.push(piece),
    };
    chunks.iter().for_each(|chunk| reader.push(chunk, &mut show));
    reader.flush(&mut show);
    (pieces, reader.invented())
}
