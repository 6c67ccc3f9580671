//! Lists a project's files, honouring `.gitignore` and `.aishignore` and never following a link.

use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use rustix::fs::{AtFlags, Dir, FileType};

use super::scope;
use crate::support::git::{self, GitDirs};
use crate::support::root::Root;

const MAX_IGNORE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 64;
/// Never worth a model's attention, even where nothing ignores them.
const ALWAYS_SKIPPED: [&str; 7] =
    ["node_modules", "site-packages", "__pycache__", ".venv", ".hg", ".jj", ".svn"];

/// Ignore files, innermost first.
struct Rules {
    matcher: Gitignore,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    fn stack(outer: Option<Arc<Self>>, base: &Path, file: Option<Vec<u8>>) -> Option<Arc<Self>> {
        let Some(bytes) = file else { return outer };
        let mut builder = GitignoreBuilder::new(base);
        for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
            // Git, too, passes over a pattern that it cannot read.
            _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(matcher) if !matcher.is_empty() => Some(Arc::new(Self { matcher, outer })),
            _ => outer,
        }
    }

    fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let chain = std::iter::successors(Some(self), |rules| rules.outer.as_deref());
        let mut verdicts = chain.map(|rules| rules.matcher.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// An open folder of a project.
pub struct Folder {
    handle: OwnedFd,
    /// From the project's root.
    pub path: PathBuf,
    /// Where it is in the user's folder, which is what ignore rules speak of.
    real: PathBuf,
    /// Git's rules and aish's, apart, so that a `!` in one cannot undo the other.
    rules: [Option<Arc<Rules>>; 2],
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<OsString>,
    pub folders: Vec<OsString>,
    /// The folder has more entries than were asked for.
    pub is_partial: bool,
}

/// A regular file, as it was when it was listed.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub size: u64,
    /// Of its size and modification time, so a worktree's copy has the same one.
    pub stamp: u64,
}

impl Folder {
    pub fn root(root: &Root) -> Option<Self> {
        let mut rules = [None, None];
        if let Some((top, dirs)) = GitDirs::around(&root.real) {
            let (global, _) = GitignoreBuilder::new(top).build_global();
            rules[0] = (!global.is_empty()).then(|| Arc::new(Rules { matcher: global, outer: None }));
            rules[0] = Rules::stack(rules[0].take(), top, git::read(&dirs.common.join("info/exclude")));
            let above = root.real.ancestors().skip(1).take_while(|above| above.starts_with(top));
            for above in above.collect::<Vec<_>>().into_iter().rev() {
                rules =
                    Self::enter(scope::open_root(above).ok()?, PathBuf::new(), above.to_owned(), rules).rules;
            }
        }
        Some(Self::enter(scope::open_root(&root.work).ok()?, PathBuf::new(), root.real.clone(), rules))
    }

    pub fn child(&self, name: &OsStr) -> Option<Self> {
        let handle = scope::open_folder(&self.handle, name).ok()?;
        Some(Self::enter(handle, self.path.join(name), self.real.join(name), self.rules.clone()))
    }

    /// The folder at `path` below this one, unless `.aishignore` hides it.
    pub fn reach(self, path: &Path) -> Option<Self> {
        path.iter().try_fold(self, |folder, name| folder.child(name).filter(|_| !folder.hides(name, true)))
    }

    /// Whether `.aishignore` lists the file at `path` below this folder, or a folder above it.
    pub fn hides_file(self, path: &Path) -> bool {
        let parent = self.reach(path.parent().unwrap_or(Path::new("")));
        parent.is_none_or(|parent| parent.hides(path.file_name().unwrap_or_default(), false))
    }

    fn hides(&self, name: &OsStr, is_folder: bool) -> bool {
        self.rules[1].as_ref().is_some_and(|rules| rules.ignore(&self.real.join(name), is_folder))
    }

    fn enter(handle: OwnedFd, path: PathBuf, real: PathBuf, [git, own]: [Option<Arc<Rules>>; 2]) -> Self {
        let read = |name: &str| scope::read_in(&handle, name.as_ref(), MAX_IGNORE_BYTES).ok();
        let rules =
            [Rules::stack(git, &real, read(".gitignore")), Rules::stack(own, &real, read(".aishignore"))];
        Self { handle, path, real, rules }
    }

    /// What is not ignored among the first `most` entries, sorted. Links count as files.
    pub fn list(&self, most: usize) -> Listing {
        let mut listing = Listing::default();
        let entries = Dir::read_from(&self.handle).into_iter().flatten().map_while(Result::ok);
        for (index, entry) in entries.enumerate() {
            if index >= most {
                listing.is_partial = true;
                break;
            }
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let is_folder = match entry.file_type() {
                FileType::Unknown => scope::open_folder(&self.handle, name).is_ok(),
                known => known == FileType::Directory,
            };
            if !self.skips(name, is_folder) {
                if is_folder { &mut listing.folders } else { &mut listing.files }.push(name.to_owned());
            }
        }
        listing.files.sort_unstable();
        listing.folders.sort_unstable();
        listing
    }

    fn skips(&self, name: &OsStr, is_folder: bool) -> bool {
        name == "."
            || name == ".."
            || scope::is_git(name)
            || is_folder && ALWAYS_SKIPPED.iter().any(|skipped| name == *skipped)
            || self.rules.iter().flatten().any(|rules| rules.ignore(&self.real.join(name), is_folder))
    }

    /// `None` for anything but a regular file.
    pub fn entry(&self, name: &OsStr) -> Option<Entry> {
        let stat = rustix::fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        (FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile).then(|| Entry {
            path: self.path.join(name),
            size: stat.st_size as u64,
            stamp: FxBuildHasher.hash_one((stat.st_mtime, stat.st_mtime_nsec, stat.st_size)),
        })
    }

    /// For each path from here, whether it is a file that is not ignored. Sorted paths are the quickest.
    pub fn lists(&self, paths: &[&Path]) -> Vec<bool> {
        let same_folder = |a: &&Path, b: &&Path| a.iter().next() == b.iter().next();
        let group = |paths: &[&Path]| {
            let name = paths[0].iter().next().unwrap_or_default();
            let below: Vec<&Path> = paths.iter().map(|path| path.trim_prefix(name)).collect();
            if below[0].is_empty() {
                return vec![!self.skips(name, false) && self.entry(name).is_some(); paths.len()];
            }
            let child = self.child(name).filter(|_| !self.skips(name, true));
            child.map_or_else(|| vec![false; paths.len()], |child| child.lists(&below))
        };
        paths.chunk_by(same_folder).flat_map(group).collect()
    }

    /// Every regular file from here down, in the same order each time, on all cores.
    pub fn files(&self) -> Vec<Entry> {
        let listing = self.list(usize::MAX);
        let mut files: Vec<Entry> = listing.files.iter().filter_map(|name| self.entry(name)).collect();
        if self.path.iter().count() < MAX_DEPTH {
            let below = listing.folders.par_iter().filter_map(|name| Some(self.child(name)?.files()));
            files.extend(below.collect::<Vec<_>>().into_iter().flatten());
        }
        files
    }

    /// Folders with what they hold, the shallowest first, each opened only when it is asked for.
    pub fn breadth_first(self, most_each: usize) -> impl Iterator<Item = (Arc<Self>, Listing)> {
        let mut first = Some(self);
        let mut waiting = std::collections::VecDeque::<(Arc<Self>, OsString)>::new();
        std::iter::from_fn(move || {
            let mut opened =
                std::iter::from_fn(|| waiting.pop_front()).filter_map(|(parent, name)| parent.child(&name));
            let folder = Arc::new(first.take().or_else(|| opened.next())?);
            let listing = folder.list(most_each);
            let visible = listing
                .folders
                .iter()
                .filter(|name| !name.as_bytes().starts_with(b".") || *name == ".github");
            waiting.extend(visible.map(|name| (Arc::clone(&folder), name.clone())));
            Some((folder, listing))
        })
    }
}
