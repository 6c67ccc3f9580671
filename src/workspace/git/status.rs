//! What git has of the user's files, and what only their folder has.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Git, records};
use crate::workspace::error::Result;
use crate::workspace::files::entry::Paths;

/// How many committed files to hold in memory at once.
pub const BATCH: usize = 256;

/// Which of these files differ from HEAD, in the folder or in the index.
pub fn uncommitted(top: &Path, names: &Paths) -> Result<Paths> {
    let status = [
        "--no-optional-locks",
        "--literal-pathspecs",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "-uall",
        "--",
    ];
    let mut git = Git::new(top, &status);
    // Matching many names costs more than looking at everything.
    if names.len() <= 100 {
        git = names.iter().fold(git, Git::arg);
    }
    let status = git.output()?;
    let mut dirty: Paths = records(&status)
        .filter_map(|line| line.get(3..))
        .map(|name| OsStr::from_bytes(name).into())
        .collect();
    // Status keeps quiet about files marked assume-unchanged or skip-worktree, which often hold private edits.
    let flags = Git::new(top, &["ls-files", "-v", "-z"]).output()?;
    let marked = records(&flags).filter(|line| !line.starts_with(b"H")).filter_map(|line| line.get(2..));
    dirty.extend(
        marked.map(|name| PathBuf::from(OsStr::from_bytes(name))).filter(|name| names.contains(name)),
    );
    Ok(dirty)
}

/// [`committed`] asks for one name a line.
pub fn can_ask_for(name: &Path) -> bool {
    !name.as_os_str().as_bytes().contains(&b'\n')
}

/// Each file as a commit has it. Nothing, if git cannot read the repository.
pub fn committed<'a>(
    top: &Path,
    commit: &str,
    names: impl Iterator<Item = &'a Path>,
) -> Vec<Option<Vec<u8>>> {
    let asked: Vec<u8> = names
        .flat_map(|name| [commit.as_bytes(), b":", name.as_os_str().as_bytes(), b"\n"].concat())
        .collect();
    let output = Git::new(top, &["cat-file", "--batch=%(objectsize)"]).fed(&asked).unwrap_or_default();
    let (mut rest, mut files) = (output.as_slice(), Vec::new());
    while let Some((header, body)) = rest.split_once_str("\n") {
        let bytes = header.to_str().ok().and_then(|size| body.get(..size.parse().ok()?));
        rest = body.get(bytes.map_or(0, |bytes| bytes.len() + 1)..).unwrap_or_default();
        files.push(bytes.map(<[u8]>::to_vec));
    }
    files
}
