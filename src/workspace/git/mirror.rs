//! The worktree's private repositories. Each borrows the user's objects and has copies of the rest, so git works
//! fully in a block, shows what the user would see, and cannot touch their repository.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::adopt::COMMAND_SOURCES;
use crate::support::files::{At, private_dir};
use crate::support::git::{GitDirs, GitState, read};
use crate::support::home::project_key;
use crate::workspace::error::Result;
use crate::workspace::files::folder::{Meta, Next, copy_file, is_missing, remove_all, walk};
use crate::workspace::{Workspace, stored};

/// Of a repository's folders, only these are copied.
const SHARED: &[&str] = &["refs", "logs", "info", "hooks", "reftable", "git-crypt"];
const IN_PROGRESS: &[&str] = &["rebase-merge", "rebase-apply", "sequencer"];

/// Where a linked worktree's own files go.
const LINKED: &str = "worktrees/aish";

/// Copies keep their size and time but not their inode, so the index must not go by that. Signing keys are out of
/// a block's reach, and nothing may linger in the background.
const SETTINGS: &str = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n\tuntrackedCache = false\n\
    [gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";

/// One repository as it was last copied.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    pub(super) state: GitState,
    /// The stamp that each of the user's files had.
    #[serde(with = "stored::by_path")]
    files: BTreeMap<PathBuf, u64>,
    /// The stamp of each branch and stash here, just after aish wrote it.
    #[serde(with = "stored::by_path")]
    refs: BTreeMap<PathBuf, u64>,
}

pub fn folder_in(slot: &Path) -> PathBuf {
    slot.join("git")
}

impl Workspace {
    /// Brings each private repository up to date. With `reset`, HEAD and the index become the user's again.
    pub(in crate::workspace) fn follow_git(&mut self, reset: bool) -> Result<()> {
        let recorded = self.slot.record.mirrors.keys();
        let tops: BTreeSet<PathBuf> = self.slot.real.repositories().chain(recorded).cloned().collect();
        for top in tops {
            let (private, link) = (self.private_repository(&top), self.copy.top.join(&top).join(".git"));
            let is_usable = self.copy.open(&top).is_ok() && self.slot.copy.get(&top.join(".git")).is_none();
            let Some(theirs) = GitDirs::at(&self.real.top.join(&top)) else {
                if self.slot.record.mirrors.remove(&top).is_some() {
                    [private]
                        .iter()
                        .chain(is_usable.then_some(&link))
                        .try_for_each(|path| remove_all(path).at("remove", path))?;
                }
                continue;
            };
            for folder in [&theirs.common, &theirs.own] {
                if !self.layout.protected.iter().any(|protected| folder.starts_with(protected)) {
                    self.layout.protected.push(folder.clone());
                }
            }
            let copier = Copier::new(theirs, private, link);
            let old = self.slot.record.mirrors.get(&top).filter(|_| copier.ours.own.join("HEAD").exists());
            let new = copier.update(old, reset)?;
            if old.is_some_and(|old| old.state != new.state) {
                self.news.heads.insert(top.clone(), new.state.clone());
            }
            self.slot.record.mirrors.insert(top, new);
            let pointer = [b"gitdir: ", copier.ours.own.as_os_str().as_bytes(), b"\n"].concat();
            if is_usable && read(&copier.link).as_ref() != Some(&pointer) {
                remove_all(&copier.link)
                    .and_then(|()| fs::write(&copier.link, pointer))
                    .at("write", &copier.link)?;
            }
        }
        Ok(())
    }

    /// Drops all that earlier blocks did in git.
    pub(in crate::workspace) fn forget_git(&mut self) -> Result<()> {
        self.slot.record.mirrors.values_mut().for_each(|mirror| *mirror = Mirror::default());
        let folder = folder_in(&self.slot.folder);
        remove_all(&folder).at("remove", &folder)?;
        Ok(private_dir(&folder)?)
    }

    /// Whether a block made a stash, or a branch other than the one whose files are in the worktree.
    pub(in crate::workspace) fn has_own_commits(&self) -> bool {
        self.slot.record.mirrors.iter().any(|(top, mirror)| {
            let ours = self.private_dirs(top);
            let shown = ours.state().commit;
            branches(&ours.common).iter().any(|(name, stamp)| {
                let commit =
                    read(&ours.common.join(name)).map(|commit| commit.trim().to_str_lossy().into_owned());
                mirror.refs.get(name) != Some(stamp) && commit != shown && commit != mirror.state.commit
            })
        })
    }

    /// Whether a block committed, or went to another branch.
    pub(in crate::workspace) fn has_own_head(&self) -> bool {
        self.slot.record.mirrors.iter().any(|(top, mirror)| self.private_dirs(top).state() != mirror.state)
    }

    fn private_dirs(&self, top: &Path) -> GitDirs {
        let common = self.private_repository(top);
        let own = Some(common.join(LINKED)).filter(|own| own.exists()).unwrap_or_else(|| common.clone());
        GitDirs { own, common }
    }

    /// Puts back the user's hooks and settings in the private repository at `top`. False if they have none there.
    pub(super) fn restore_commands(&self, top: &Path) -> Result<bool> {
        let Some(theirs) = GitDirs::at(&self.real.top.join(top)) else { return Ok(false) };
        let link = self.copy.top.join(top).join(".git");
        Copier::new(theirs, self.private_repository(top), link.clone()).disarm().at("reset", &link)?;
        Ok(true)
    }

    pub(super) fn private_repository(&self, top: &Path) -> PathBuf {
        folder_in(&self.slot.folder)
            .join(project_key(&self.real.top.join(top).components().collect::<PathBuf>()))
    }
}

struct Copier {
    theirs: GitDirs,
    ours: GitDirs,
    /// The `.git` file in the worktree.
    link: PathBuf,
}

impl Copier {
    fn new(theirs: GitDirs, private: PathBuf, link: PathBuf) -> Self {
        let own = if theirs.own == theirs.common { private.clone() } else { private.join(LINKED) };
        Self { theirs, ours: GitDirs { own, common: private }, link }
    }

    /// Puts back the user's hooks and settings, in place of any that a block wrote.
    fn disarm(&self) -> io::Result<()> {
        let linked = COMMAND_SOURCES
            .iter()
            .filter(|_| self.ours.own != self.ours.common)
            .map(|name| Path::new(LINKED).join(name));
        let names: Vec<PathBuf> = COMMAND_SOURCES.iter().map(PathBuf::from).chain(linked).collect();
        names.iter().try_for_each(|name| self.clear(name).map(drop))?;
        for (name, (source, _)) in files(&self.theirs) {
            if names.iter().any(|cleared| name.starts_with(cleared)) {
                copy_file(&source, &self.clear(&name)?)?;
            }
        }
        self.make_private()
    }
    /// Copies what the user has changed since `old`. A block's own branches and stashes stay.
    fn update(&self, old: Option<&Mirror>, reset: bool) -> Result<Mirror> {
        let state = self.theirs.state();
        let reset = reset || old.is_none_or(|old| old.state != state);
        let old = old.cloned().unwrap_or_default();
        let theirs = files(&self.theirs);
        let stamps = theirs.iter().map(|(name, (_, stamp))| (name.clone(), *stamp)).collect();
        // A block that has committed, or begun a rebase, keeps its HEAD until the user's moves.
        if !reset && (stamps == old.files || self.ours.state() != state) {
            return Ok(old);
        }
        let branch = state.branch.as_ref().map(|branch| Path::new("refs/heads").join(branch));
        let is_reset = |name: &PathBuf| {
            reset
                && (branch.as_ref() == Some(name)
                    || !name.starts_with("refs") && !name.starts_with("logs/refs"))
        };
        let ours = files(&self.ours).into_keys().filter(|name| !theirs.contains_key(name));
        let in_progress =
            IN_PROGRESS.iter().filter(|_| reset).map(|name| self.relative(&self.ours.own).join(name));
        for name in ours.filter(|name| is_reset(name) || old.files.contains_key(name)).chain(in_progress) {
            self.clear(&name).at("remove", &self.ours.common.join(&name))?;
        }
        let mut refs = old.refs;
        for (name, (source, _)) in
            theirs.iter().filter(|(name, (_, stamp))| is_reset(name) || old.files.get(*name) != Some(stamp))
        {
            match self.clear(name).and_then(|place| copy_file(source, &place).and_then(|()| Meta::of(&place)))
            {
                Ok(copy) if is_branch(name) => drop(refs.insert(name.clone(), copy.stamp())),
                Err(error) if !is_missing(&error) && error.kind() != io::ErrorKind::PermissionDenied => {
                    Err(error).at("copy", source)?
                }
                _ => {}
            }
        }
        self.make_private().at("write in", &self.ours.common)?;
        Ok(Mirror { state, files: stamps, refs })
    }

    fn make_private(&self) -> io::Result<()> {
        let write = |name: &str, parts: &[&[u8]]| fs::write(self.clear(Path::new(name))?, parts.concat());
        write(
            "objects/info/alternates",
            &[self.theirs.common.join("objects").as_os_str().as_bytes(), b"\n"],
        )?;
        self.clear(Path::new("refs/.none"))?;
        if self.ours.own != self.ours.common {
            write(&format!("{LINKED}/commondir"), &[b"../..\n"])?;
            write(&format!("{LINKED}/gitdir"), &[self.link.as_os_str().as_bytes(), b"\n"])?;
        } else if let Some(config) = read(&self.theirs.own.join("config.worktree")) {
            write("config.worktree", &[&without_work_tree(&config)])?;
        }
        let config = read(&self.theirs.common.join("config")).unwrap_or_default();
        write("config", &[&without_work_tree(&config), SETTINGS.as_bytes()])
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.trim_prefix(&self.ours.common)
    }

    /// Makes way for a file, with real folders above it: a block may have put a symlink at any level.
    fn clear(&self, name: &Path) -> io::Result<PathBuf> {
        let mut place = self.ours.common.clone();
        for part in name {
            if !Meta::of(&place).is_ok_and(|folder| folder.kind.is_dir()) {
                remove_all(&place).and_then(|()| fs::create_dir_all(&place))?;
            }
            place.push(part);
        }
        remove_all(&place).map(|()| place)
    }
}

/// Without `core.worktree`, which names the user's folder, git works wherever the `.git` file is.
fn without_work_tree(config: &[u8]) -> Vec<u8> {
    let is_it = |line: &&[u8]| {
        line.split_once_str("=").is_some_and(|(key, _)| key.trim().eq_ignore_ascii_case(b"worktree"))
    };
    config.lines_with_terminator().filter(|line| !is_it(line)).flatten().copied().collect()
}

/// What is copied of a repository: each file's name in the copy, its path, and its stamp.
fn files(dirs: &GitDirs) -> BTreeMap<PathBuf, (PathBuf, u64)> {
    let is_linked = dirs.own != dirs.common;
    let mut files = BTreeMap::new();
    for (folder, prefix) in [(&dirs.common, "")].into_iter().chain(is_linked.then_some((&dirs.own, LINKED))) {
        walk(folder, |path, meta| {
            let name = path.trim_prefix(folder);
            let is_anothers = is_linked && prefix.is_empty() && name == "index";
            if meta.kind.is_dir() {
                let is_copied = SHARED.iter().chain(IN_PROGRESS).any(|copied| name.starts_with(copied));
                return if is_copied { Next::Enter } else { Next::Skip };
            }
            let is_useless = name
                .extension()
                .is_some_and(|ending| ["lock", "sample", "pid"].iter().any(|it| ending == *it));
            // A hook is often a symlink to a script.
            let source =
                if meta.kind.is_symlink() { path.canonicalize().ok() } else { Some(path.to_owned()) };
            if let Some(source) = source
                .filter(|source| !is_anothers && !is_useless && (meta.kind.is_file() || source.is_file()))
            {
                files.insert(Path::new(prefix).join(name), (source, meta.stamp()));
            }
            Next::Skip
        });
    }
    files
}

fn is_branch(name: &Path) -> bool {
    name.starts_with("refs/heads") || name == "refs/stash"
}

fn branches(common: &Path) -> Vec<(PathBuf, u64)> {
    let files = files(&GitDirs { own: common.to_owned(), common: common.to_owned() });
    files.into_iter().filter(|(name, _)| is_branch(name)).map(|(name, (_, stamp))| (name, stamp)).collect()
}
