//! `MERGE --commit`: committing the work, and none of the user's own uncommitted lines.
//!
//! The commit is made by git, from a spare index, so that filters, hooks and signing apply as they always do.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::status::{BATCH, committed, uncommitted};
use super::{Git, records};
use crate::support::files::{At, optional};
use crate::support::git::GitDirs;
use crate::support::home::resolve;
use crate::workspace::Workspace;
use crate::workspace::combine::merge_text;
use crate::workspace::error::{Error, Result};
use crate::workspace::files::entry::{Change, Changes, Entry, Id, Kind, leaf};
use crate::workspace::files::folder::copy_file;

/// Where hook managers keep what they run.
#[rustfmt::skip]
const HOOK_FILES: &[&str] = &[
    ".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", ".lefthook", ".overcommit.yml",
    ".lintstagedrc", ".lintstagedrc.json", "lint-staged.config.js",
];

/// What to commit in one repository. Names are relative to its top.
pub struct Commit {
    top: PathBuf,
    dirs: GitDirs,
    /// Files in which the user had nothing uncommitted.
    whole: Vec<PathBuf>,
    mixed: Vec<Mixed>,
}

/// One file's part in a commit.
struct Work {
    change: Change,
    /// The versions that earlier merges replaced, the oldest first.
    replaced: Vec<Option<Entry>>,
}

/// A file that also holds changes of the user's.
struct Mixed {
    name: PathBuf,
    executable: bool,
    committed: Vec<u8>,
    /// The commit, plus what the user had staged.
    staged: Vec<u8>,
}

impl Workspace {
    /// Call this before the merge, while the user's own changes can still be seen apart.
    /// `with_earlier` adds the files that only earlier merges changed.
    pub(in crate::workspace) fn plan_commits(
        &self,
        changes: &Changes,
        with_earlier: bool,
    ) -> Result<Vec<Commit>> {
        let ignores = self.ignores(&self.copy);
        let is_in_new_repository =
            |path: &Path| path.ancestors().any(|above| changes.contains_key(&above.join(".git")));
        let mut earlier = self.thread.history.merged();
        earlier.retain(|path, (last, _)| *last == self.slot.real.get(path));
        let mut by_repository: BTreeMap<&Path, BTreeMap<PathBuf, Work>> = BTreeMap::new();
        let name_in = |top: &Path, path: &Path| path.trim_prefix(top).to_owned();
        for (path, change) in
            changes.iter().filter(|(path, change)| change.has_leaf() && !ignores.is_ignored(path, false))
        {
            let top = self.slot.real.repository_of(path).ok_or_else(|| {
                Error::CannotCommit(format!("{} is not in a git repository of yours", path.display()))
            })?;
            if changes.get(top).is_some_and(|folder| folder.after.is_none()) {
                return Err(Error::CannotCommit(format!(
                    "the work moves or deletes the repository {}",
                    top.display()
                )));
            } else if !is_in_new_repository(path) {
                let replaced = earlier.remove(path.as_path()).unwrap_or_default().1;
                by_repository
                    .entry(top)
                    .or_default()
                    .insert(name_in(top, path), Work { change: *change, replaced });
            }
        }
        for (path, (last, replaced)) in
            earlier.into_iter().filter(|(path, _)| with_earlier && !ignores.is_ignored(path, false))
        {
            if let Some(top) = self.slot.real.repository_of(path)
                && let Some(files) = by_repository.get_mut(top)
            {
                files.insert(
                    name_in(top, path),
                    Work { change: Change { before: last, after: last }, replaced },
                );
            }
        }
        by_repository
            .into_iter()
            .rev()
            .map(|(top, files)| self.plan_commit(self.real.top.join(top), files))
            .collect()
    }

    fn plan_commit(&self, top: PathBuf, files: BTreeMap<PathBuf, Work>) -> Result<Commit> {
        let dirs = GitDirs::at(&top)
            .ok_or_else(|| Error::CannotCommit(format!("{} is not a git repository", top.display())))?;
        if let Some(operation) = dirs.state().operation.filter(|operation| operation != "bisect") {
            return Err(Error::CannotCommit(format!(
                "a {operation} is in progress, and it makes its own commit"
            )));
        }
        let mut dirty = uncommitted(&top, &files.keys().cloned().collect())?;
        let merged_before: Vec<_> =
            files.iter().filter(|(name, work)| !work.replaced.is_empty() && dirty.contains(*name)).collect();
        for batch in merged_before.chunks(BATCH) {
            for ((name, work), head) in
                batch.iter().zip(committed(&top, "HEAD", batch.iter().map(|(name, _)| name.as_path())))
            {
                // All that it has beyond HEAD came from merges.
                if work.replaced.iter().any(|old| leaf(*old).map(|old| old.id) == head.as_deref().map(Id::of))
                {
                    dirty.remove(*name);
                }
            }
        }
        let mut commit = Commit { top, dirs, whole: Vec::new(), mixed: Vec::new() };
        for (name, Work { change, replaced }) in files {
            let since_first = Change { before: replaced.first().copied().unwrap_or(change.before), ..change };
            if !dirty.contains(&name) {
                commit.whole.push(name);
            } else if let Some(mixed) = self.tell_apart(&commit.top, &name, since_first)? {
                commit.mixed.push(mixed);
            } else if change.before != change.after {
                let why = format!(
                    "the work in {} cannot be told apart from your own uncommitted changes",
                    name.display()
                );
                return Err(Error::CannotCommit(why));
            }
        }
        Ok(commit)
    }

    /// Applies the work to the committed file and to the staged one. `None` if it overlaps the user's changes.
    fn tell_apart(&self, top: &Path, name: &Path, change: Change) -> Result<Option<Mixed>> {
        let version = |prefix: &str| {
            let object: OsString = [OsStr::new(prefix), name.as_os_str()].into_iter().collect();
            Git::new(top, &["cat-file", "--filters"]).arg(object).output().ok()
        };
        let file = |entry: Option<Entry>| leaf(entry).filter(|entry| entry.kind == Kind::File);
        let (Some(before), Some(after), Some(head), Some(index)) =
            (file(change.before), file(change.after), version("HEAD:"), version(":0:"))
        else {
            return Ok(None);
        };
        let (Some(old), Some(new)) = (self.content(&before)?, self.content(&after)?) else { return Ok(None) };
        let apply = |to: &[u8]| merge_text(&old, &new, to).filter(|(_, clean)| *clean).map(|(text, _)| text);
        let was_executable = Git::new(top, &["--literal-pathspecs", "ls-tree", "HEAD", "--"])
            .arg(name)
            .output()?
            .starts_with(b"100755");
        let executable = if before.mode == after.mode { was_executable } else { after.mode & 0o100 != 0 };
        Ok(apply(&head).zip(apply(&index)).map(|(committed, staged)| Mixed {
            name: name.to_owned(),
            executable,
            committed,
            staged,
        }))
    }
}

impl Commit {
    /// The changed files that git would run for this commit.
    pub fn hooks_among(&self, real_top: &Path, changes: &Changes) -> Vec<PathBuf> {
        let folder = Git::new(&self.top, &["rev-parse", "--git-path", "hooks"]).output().unwrap_or_default();
        let folder = resolve(&self.top.join(OsStr::from_bytes(folder.trim())));
        let mut hooks: Vec<PathBuf> =
            crate::workspace::stored::children(&folder).iter().map(|hook| resolve(hook)).collect();
        hooks.extend(HOOK_FILES.iter().map(|name| self.top.join(name)).chain([folder]));
        let files = changes.iter().filter(|(_, change)| change.has_leaf()).map(|(path, _)| path);
        files.filter(|path| hooks.iter().any(|hook| real_top.join(path).starts_with(hook))).cloned().collect()
    }

    /// Commits the merged files, and gives the commit's short id.
    pub fn run(&self, message: &str) -> Result<String> {
        let git = |arguments: &[&str]| Git::new(&self.top, arguments);
        let spare = tempfile::Builder::new()
            .prefix("aish-commit")
            .tempdir_in(&self.dirs.own)
            .at("write in", &self.dirs.own)?;
        let (index, real_index) = (spare.path().join("index"), self.dirs.own.join("index"));
        // Starting from the user's index keeps its cached times, so git need not read every file.
        optional(copy_file(&real_index, &index).at("copy", &real_index))?;
        let head = if self.dirs.state().commit.is_some() { &["--reset", "HEAD"][..] } else { &["--empty"] };
        git(&[&["read-tree"], head].concat()).index(&index).output()?;
        let whole: Vec<u8> =
            self.whole.iter().flat_map(|name| [name.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let add_whole = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git(&add_whole).index(&index).fed(&whole)?;
        self.add_mixed(&index, |file| &file.committed)?;
        git(&["commit", "--quiet", "--message", message]).index(&index).output()?;

        // Left as it was, the user's index would hold a revert of the commit. A hook may have reformatted files.
        let updated = git(&["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames", "HEAD"])
            .output()
            .and_then(|changed| {
                let changed: Vec<&[u8]> = records(&changed).collect();
                let entries = changed.as_chunks().0.iter().flat_map(|&[status, name]| {
                    let fields: Vec<&[u8]> = status.fields().collect();
                    [
                        fields.get(1).copied().unwrap_or_default(),
                        b" ",
                        fields.get(3).copied().unwrap_or_default(),
                        b"\t",
                        name,
                        b"\0",
                    ]
                    .concat()
                });
                let entries: Vec<u8> = entries.collect();
                git(&["update-index", "-z", "--index-info"]).fed(&entries)?;
                self.add_mixed(&real_index, |file| &file.staged)
            });
        let id = git(&["rev-parse", "--short", "HEAD"])
            .output()
            .unwrap_or_default()
            .trim()
            .to_str_lossy()
            .into_owned();
        Ok(updated.map_or_else(
            |error| format!("{id}, but the index is behind it ({error}); run `git reset`"),
            |()| id.clone(),
        ))
    }

    fn add_mixed(&self, index: &Path, text: impl Fn(&Mixed) -> &Vec<u8>) -> Result<()> {
        for file in &self.mixed {
            let id = Git::new(&self.top, &["hash-object", "-w", "--stdin", "--path"])
                .arg(&file.name)
                .fed(text(file))?;
            let mode = if file.executable { b"100755 " } else { b"100644 " };
            let entry = [mode, id.trim(), b"\t", file.name.as_os_str().as_bytes(), b"\0"].concat();
            Git::new(&self.top, &["update-index", "-z", "--index-info"]).index(index).fed(&entry)?;
        }
        Ok(())
    }
}
