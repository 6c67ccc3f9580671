//! Moving paths between the user's folder and the worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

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

/// Rewrites each relative path that climbs from `work` right out of the worktree and down to something beside the
/// project, so that it leads there from `real`. npm writes those, since it resolves `../library` first.
pub fn reclimb(text: &[u8], work: &Path, real: &Path, beside: &Path) -> Option<Vec<u8>> {
    let shared = |a: &Path, b: &Path| a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let route = |from: &Path, to: &Path| -> Vec<u8> {
        let shared = shared(from, to);
        let up = from.iter().skip(shared).map(|_| OsStr::new(".."));
        up.chain(to.iter().skip(shared)).collect::<PathBuf>().into_os_string().into_vec()
    };
    let from = route(work, beside);
    // A shorter climb may well be meant as it is.
    if is_binary(text)
        || !text.contains_str(&from)
        || work.iter().count() - shared(work, beside) <= real.iter().count() - shared(real, beside)
    {
        return None;
    }
    let (mut changed, mut done) = (Vec::new(), 0);
    for start in text.find_iter(&from) {
        let rest = text[start + from.len()..].strip_prefix(b"/").unwrap_or_default();
        let name = rest
            .split(|byte| byte.is_ascii_whitespace() || b"/\"',".contains(byte))
            .next()
            .unwrap_or_default();
        if !text[..start].ends_with(b"../")
            && !name.is_empty()
            && name != b".."
            && beside.join(OsStr::from_bytes(name)).exists()
        {
            changed.extend_from_slice(&text[done..start]);
            changed.extend(route(real, beside));
            done = start + from.len();
        }
    }
    (done > 0).then(|| [&changed, &text[done..]].concat())
}
