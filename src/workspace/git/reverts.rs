//! Work that takes back the user's uncommitted changes.
//!
//! A model that wants to drop its own attempt reaches for `git checkout FILE` or `git reset --hard`. In a
//! worktree that began with the user's uncommitted lines, those go too.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::Git;
use crate::workspace::Workspace;
use crate::workspace::combine::merge_text;
use crate::workspace::error::Result;
use crate::workspace::files::entry::{Changes, Entry, Kind};

/// How many committed files are held in memory at once.
const BATCH: usize = 256;

impl Workspace {
    /// The files in which these changes put something that the user has not committed back as it is in HEAD.
    pub(in crate::workspace) fn reverts(&self, changes: &Changes) -> Result<Vec<PathBuf>> {
        let is_repository =
            |folder: &&Path| self.slot.real.folders.get(*folder).is_some_and(|folder| folder.repository);
        let file = |entry: Option<Entry>| entry.filter(|entry| entry.kind == Kind::File);
        let mut by_repository: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
        for (path, change) in changes.iter().filter(|(path, _)| !path.as_os_str().as_bytes().contains(&b'\n'))
        {
            let top = path.ancestors().skip(1).find(is_repository);
            if let (Some(top), Some(before), Some(after)) = (top, file(change.before), file(change.after)) {
                by_repository.entry(top).or_default().push((path, before, after));
            }
        }
        let mut reverts = Vec::new();
        for (top, files) in by_repository {
            for batch in files.chunks(BATCH) {
                let names = batch.iter().map(|(path, ..)| path.strip_prefix(top).unwrap_or(path));
                for ((path, before, after), head) in
                    batch.iter().zip(committed(&self.real.top.join(top), names))
                {
                    if let (Some(head), Some(user), Some(work)) =
                        (head, self.content(before)?, self.content(after)?)
                        && takes_back([&head, &user, &work])
                    {
                        reverts.push(path.to_path_buf());
                    }
                }
            }
        }
        Ok(reverts)
    }
}

/// Each file as HEAD has it. Nothing, if git cannot read the repository.
fn committed<'a>(top: &Path, names: impl Iterator<Item = &'a Path>) -> Vec<Option<Vec<u8>>> {
    let asked: Vec<u8> =
        names.flat_map(|name| [b"HEAD:", name.as_os_str().as_bytes(), b"\n"].concat()).collect();
    let output = Git::new(top, &["cat-file", "--batch=%(objectsize)"]).fed(&asked).unwrap_or_default();
    let (mut rest, mut files) = (output.as_slice(), Vec::new());
    while let Some((header, body)) = rest.split_once_str("\n") {
        let bytes = header.to_str().ok().and_then(|size| body.get(..size.parse().ok()?));
        rest = body.get(bytes.map_or(0, |bytes| bytes.len() + 1)..).unwrap_or_default();
        files.push(bytes.map(<[u8]>::to_vec));
    }
    files
}

/// Whether the user's change can be made to the work once more, with effect. Lines that only moved do not count.
fn takes_back(versions: [&[u8]; 3]) -> bool {
    // Git may have converted the line endings on the way out.
    let [head, user, work] = versions.map(|text| text.replace("\r\n", "\n"));
    fn lines(text: &[u8]) -> FxHashSet<&[u8]> {
        text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
    }
    head != user
        && (head == work
            || merge_text(&head, &work, &user)
                .is_some_and(|(again, clean)| clean && lines(&again) != lines(&work)))
}
