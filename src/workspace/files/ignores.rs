//! Which paths git would ignore, and which folders hold only dependencies or build output.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use rustc_hash::FxHashMap;

use super::entry::Kind;
use super::folder::{Folder, split};
use super::snapshot::Seal;
use crate::support::files::decode;
use crate::support::git::GitDirs;
use crate::support::sync::lock;
use crate::workspace::git;

/// Lists the ignored files that the worktree gets.
pub const INCLUDE: &str = ".worktreeinclude";

const DEPENDENCIES: &[&str] = &["node_modules", "bower_components", "__pypackages__"];
const DEPENDENCIES_IF_IGNORED: &[&str] = &["vendor", "Pods", "deps", ".bundle", ".terraform"];
#[rustfmt::skip]
const CACHES: &[&str] = &[
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".gradle",
    ".nyc_output", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".dart_tool", ".zig-cache", ".stack-work",
];
#[rustfmt::skip]
const CACHES_IF_IGNORED: &[&str] = &[
    "target", "build", "_build", ".build", "obj", ".cache", "coverage", "htmlcov", "DerivedData", "zig-out",
    "dist-newstyle", "cmake-build-debug", "cmake-build-release",
];
const BUILD_FILES: &[&str] =
    &[".pyc", ".o", ".d", ".class", ".tsbuildinfo", ".coverage", ".eslintcache", ".DS_Store"];

/// What a folder is, from its name and from `has`, which looks for a name inside it.
pub fn seal_for(path: &Path, has: impl Fn(&str) -> bool, is_ignored: impl Fn() -> bool) -> Option<Seal> {
    let named = |names: &[&str]| names.iter().any(|name| split(path).1 == *name);
    if named(DEPENDENCIES) || has("pyvenv.cfg") || named(DEPENDENCIES_IF_IGNORED) && is_ignored() {
        Some(Seal::Dependencies)
    } else if named(CACHES)
        || has("CACHEDIR.TAG")
        || (named(CACHES_IF_IGNORED) || has("CMakeCache.txt")) && is_ignored()
    {
        Some(Seal::Cache)
    } else {
        None
    }
}

/// Whether an ignored file is not worth naming.
pub fn is_build_file(path: &Path) -> bool {
    BUILD_FILES.iter().any(|end| path.as_os_str().as_bytes().ends_with(end.as_bytes()))
}

/// The ignore rules of one side, read as they are needed.
pub struct Ignores<'a> {
    folder: &'a Folder,
    /// The user's folder: only its repositories are asked what they track.
    real_top: &'a Path,
    roots: &'a [PathBuf],
    levels: Mutex<FxHashMap<PathBuf, Arc<Level>>>,
}

/// The rules that one folder adds.
struct Level {
    rules: Gitignore,
    /// Rules from further up do not apply.
    is_top: bool,
    included: Option<Gitignore>,
    /// Sorted, and relative to this folder.
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl<'a> Ignores<'a> {
    pub fn new(folder: &'a Folder, real_top: &'a Path, roots: &'a [PathBuf]) -> Self {
        Self { folder, real_top, roots, levels: Mutex::default() }
    }

    /// Whether a rule matches this very path. The folders above it are not considered.
    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        for (folder, level) in self.levels_above(path) {
            let verdict = level.rules.matched(path.trim_prefix(folder), is_folder);
            if !verdict.is_none() || level.is_top {
                return verdict.is_ignore();
            }
        }
        false
    }

    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let mut inside = path.ancestors().take_while(|above| !self.is_root(above));
        inside.any(|above| self.matches(above, is_folder || above != path)) && !self.is_tracked(path)
    }

    /// Whether the user's repository tracks `path`, or something below it.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let Some((top, level)) = self.levels_above(path).find(|(_, level)| level.is_top) else {
            return false;
        };
        let tracked = level.tracked.get_or_init(|| git::tracked(&self.real_top.join(top)));
        let name = path.trim_prefix(top).as_os_str().as_bytes();
        let inside = [name, b"/"].concat();
        let first_from = |start: &[u8]| tracked.get(tracked.partition_point(|file| file.as_slice() < start));
        first_from(name).is_some_and(|file| file == name)
            || first_from(&inside).is_some_and(|file| file.starts_with(&inside))
    }

    /// Whether the project's `.worktreeinclude` names `path`. `None` if there is no such file.
    pub fn is_included(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let root = self.roots.iter().find(|root| path.starts_with(root))?;
        let level = self.level(root);
        let verdict =
            level.included.as_ref()?.matched_path_or_any_parents(path.strip_prefix(root).ok()?, is_folder);
        Some(verdict.is_ignore())
    }

    fn is_root(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| root == path)
    }

    fn levels_above<'p>(&self, path: &'p Path) -> impl Iterator<Item = (&'p Path, Arc<Level>)> {
        path.ancestors().skip(1).map(|folder| (folder, self.level(folder)))
    }

    fn level(&self, folder: &Path) -> Arc<Level> {
        let mut levels = lock(&self.levels);
        match levels.get(folder) {
            Some(level) => level.clone(),
            None => levels.entry(folder.to_owned()).or_insert(Arc::new(self.read_level(folder))).clone(),
        }
    }

    fn read_level(&self, folder: &Path) -> Level {
        let own = |name: &str| {
            let found = self.folder.look(&folder.join(name)).ok().flatten();
            found.filter(|(entry, _)| entry.kind == Kind::File).map(|(_, bytes)| bytes)
        };
        let repository = GitDirs::at(&self.real_top.join(folder));
        let personal = repository
            .iter()
            .flat_map(|dirs| [gitconfig_excludes_path(), Some(dirs.common.join("info/exclude"))]);
        let personal = personal.filter_map(|path| std::fs::read(path?).ok());
        Level {
            rules: compile(personal.chain(own(".gitignore"))),
            is_top: self.is_root(folder) || self.folder.top.join(folder).join(".git").exists(),
            included: self.is_root(folder).then(|| own(INCLUDE)).flatten().map(|bytes| compile([bytes])),
            tracked: OnceLock::new(),
        }
    }
}

/// Later rules win. Like git, this passes over a line that it cannot read.
fn compile(files: impl IntoIterator<Item = Vec<u8>>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for bytes in files {
        let text = decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned());
        text.lines().for_each(|line| drop(builder.add_line(None, line)));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
