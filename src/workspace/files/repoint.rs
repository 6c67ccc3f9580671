//! Moving paths between the user's folder and the worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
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
    let is_part_of_a_name =
        |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    let is_whole =
        |before: &[u8], after: &[u8]| !is_part_of_a_name(before.last()) && !is_part_of_a_name(after.first());
    pairs.filter(|_| !is_binary(text)).fold(None, |changed, (from, to)| {
        replace(changed.as_deref().unwrap_or(text), from, to, is_whole).or(changed)
    })
}

/// Rewrites each relative path that climbs from `work` right out of the worktree and down to something beside the
/// project, so that it leads there from `real`. npm writes those, since it resolves `../library` first.
pub fn reclimb(text: &[u8], work: &Path, real: &Path, beside: &Path) -> Option<Vec<u8>> {
    let [from, to] = [work, real].map(|folder| route(folder, beside));
    let climb = |route: &Path| route.iter().take_while(|name| *name == "..").count();
    // A shorter climb may well be meant as it is.
    if is_binary(text) || climb(&from) <= climb(&to) {
        return None;
    }
    replace(text, &from, &to, |before, after| {
        let rest = after.strip_prefix(b"/").unwrap_or_default();
        let name = rest
            .split(|byte| byte.is_ascii_whitespace() || b"/\"',".contains(byte))
            .next()
            .unwrap_or_default();
        !before.ends_with(b"../")
            && !name.is_empty()
            && name != b".."
            && beside.join(OsStr::from_bytes(name)).exists()
    })
}

/// The relative path from one absolute folder to another.
fn route(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(from, to)| from == to).count();
    from.iter().skip(shared).map(|_| OsStr::new("..")).chain(to.iter().skip(shared)).collect()
}

/// Replaces `from` wherever `fits` accepts the text before and after it. `None` if that is nowhere.
fn replace(text: &[u8], from: &Path, to: &Path, fits: impl Fn(&[u8], &[u8]) -> bool) -> Option<Vec<u8>> {
    let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
    let (mut changed, mut done) = (Vec::new(), 0);
    for start in text.find_iter(from).filter(|&start| fits(&text[..start], &text[start + from.len()..])) {
        changed.extend_from_slice(&text[done..start]);
        changed.extend_from_slice(to);
        done = start + from.len();
    }
    (done > 0).then(|| [&changed, &text[done..]].concat())
}
