//! Moving paths between the user's folder and the worktree.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::support::files::is_binary;

/// Moves a path from the first root of a pair to the second, if it lies in one.
pub fn reroot<'a>(path: Vec<u8>, mut pairs: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>) -> Vec<u8> {
    let moved = pairs.find_map(|(from, to)| {
        let rest = path.strip_prefix(from.as_os_str().as_bytes())?;
        rest.first().is_none_or(|next| *next == b'/').then(|| [to.as_os_str().as_bytes(), rest].concat())
    });
    moved.unwrap_or(path)
}

/// The same for every path in a text. `None` if it has none. `/code/shop` is not part of `/code/shop-admin`.
pub fn repoint<'a>(text: &[u8], pairs: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>) -> Option<Vec<u8>> {
    pairs.filter(|_| !is_binary(text)).fold(None, |changed, (from, to)| {
        let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
        replace(changed.as_deref().unwrap_or(text), from, to).or(changed)
    })
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Option<Vec<u8>> {
    let is_part_of_a_name =
        |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    let (mut changed, mut done) = (Vec::new(), 0);
    for start in text.find_iter(from) {
        if !is_part_of_a_name(text[..start].last()) && !is_part_of_a_name(text.get(start + from.len())) {
            changed.extend_from_slice(&text[done..start]);
            changed.extend_from_slice(to);
            done = start + from.len();
        }
    }
    (done > 0).then(|| [&changed, &text[done..]].concat())
}
