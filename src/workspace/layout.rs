//! Where things are, for the shell, the sandbox and edits.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::files::repoint::reroot;
use super::projects::Mode;
use crate::support::root::Root;

/// Variables that hold paths, and that decide whose code runs.
#[rustfmt::skip]
const PATH_VARIABLES: &[&str] = &[
    "PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "GOPATH", "GOBIN",
    "GEM_HOME", "GEM_PATH", "RUBYLIB", "BUNDLE_GEMFILE", "PERL5LIB", "CLASSPATH", "JULIA_PROJECT",
];

#[derive(Clone, Debug)]
pub struct Layout {
    pub mode: Mode,
    pub roots: Vec<Root>,
    /// Where blocks start.
    pub start: PathBuf,
    /// What blocks may write: the worktrees and their private repositories.
    pub writable: Vec<PathBuf>,
    /// What blocks may read and must never write: above all, the user's folders and repositories.
    pub protected: Vec<PathBuf>,
}

impl Layout {
    /// The same place in the worktree. A path outside the projects stays as it is.
    pub fn to_worktree(&self, path: &Path) -> PathBuf {
        moved(path, self.roots.iter().map(Root::inward))
    }

    pub fn to_real(&self, path: &Path) -> PathBuf {
        moved(path, self.roots.iter().map(Root::outward))
    }

    /// The variables that must differ from aish's own for a command to run the worktree's code.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        // Git must not take a repository around aish's own folder for the project's.
        let above =
            self.roots.iter().filter(|root| root.real != root.work).filter_map(|root| root.work.parent());
        let ceiling = std::env::join_paths(above).ok().filter(|ceiling| !ceiling.is_empty());
        let mut overrides =
            Vec::from_iter(ceiling.map(|ceiling| ("GIT_CEILING_DIRECTORIES".into(), ceiling)));
        for name in PATH_VARIABLES {
            let value = std::env::var_os(name);
            let old: Vec<PathBuf> = value.iter().flat_map(std::env::split_paths).collect();
            let mut new: Vec<PathBuf> = old.iter().map(|path| self.to_copy(path)).collect();
            if *name == "PYTHONPATH" {
                new.extend(self.editable_sources());
            }
            if new != old {
                overrides.extend(std::env::join_paths(new).map(|value| (name.into(), value)));
            }
        }
        overrides
    }

    /// Like [`Self::to_worktree`], also for a path that reaches the project through a symlink.
    fn to_copy(&self, path: &Path) -> PathBuf {
        let resolved = path.is_absolute().then(|| path.canonicalize().ok()).flatten();
        let copy = |path: &Path| Some(self.to_worktree(path)).filter(|copy| copy != path);
        copy(path).or_else(|| copy(&resolved?)).unwrap_or_else(|| path.to_owned())
    }

    /// An active environment outside the project is not copied, and its editable installs name the real
    /// folder. Their worktree counterparts go on `PYTHONPATH`, which Python searches first.
    fn editable_sources(&self) -> Vec<PathBuf> {
        let children =
            |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
        let active =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let outside = active.filter(|environment| self.to_copy(environment) == *environment);
        let pythons = outside.flat_map(|environment| children(environment.join("lib")));
        let mut sources = Vec::new();
        for file in pythons.flat_map(|python| children(python.join("site-packages"))) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_finder = name.starts_with("__editable__") && name.ends_with(".py");
            if !is_finder && !name.ends_with(".pth") {
                continue;
            }
            // A `.pth` file lists source folders; a finder names each package, in quotes.
            for path in
                fs::read_to_string(&file).unwrap_or_default().split(['\r', '\n', '\'', '"']).map(Path::new)
            {
                let copy = self.to_copy(path);
                let source = if is_finder { copy.parent().unwrap_or(&copy) } else { &copy }.to_owned();
                if copy != path && !sources.contains(&source) {
                    sources.push(source);
                }
            }
        }
        sources
    }
}

fn moved<'a>(path: &Path, pairs: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>) -> PathBuf {
    OsString::from_vec(reroot(path.as_os_str().as_bytes().to_vec(), pairs)).into()
}
