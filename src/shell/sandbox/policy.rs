//! What a confined block may touch, whatever enforces it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::secrets;
use crate::shell::Setup;
use crate::support::home::resolve;

/// A later version may deny more than these rules were written to allow.
const NEWEST_LANDLOCK: u8 = 9;

/// What runs unconfined later, and so stays read-only inside a home folder or a project worked on in place.
const STARTUP_FILES: &[&str] = &[
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".gitconfig",
    ".config/git",
    ".config/fish",
    ".config/autostart",
    ".config/systemd",
    ".local/bin",
    "Library/LaunchAgents",
    ".git/config",
    ".git/hooks",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// Everything may be read and nothing written, except as the rules say. The deepest rule wins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Paths that exist and hold no symlink, parents first, each changing what its parent allows.
    rules: Vec<(OsString, Access)>,
    pub network: bool,
    pub namespaces: bool,
    /// A keeper whose private loopback to share, so that one block can reach a server that another left.
    pub loopback_of: Option<i32>,
    pub newest_landlock: u8,
}

impl Policy {
    pub fn new(setup: &Setup, network: bool, read_only: bool) -> Self {
        let own = [&setup.home.config, &setup.home.data, &setup.home.cache];
        let in_place = setup.roots.iter().filter(|root| root.real == root.work).map(|root| &root.real);
        let home =
            dirs::home_dir().filter(|home| in_place.clone().any(|root| resolve(home).starts_with(root)));
        let startup = in_place.chain(&home).flat_map(|root| STARTUP_FILES.iter().map(|name| root.join(name)));
        let work = outermost(setup.roots.iter().map(|root| &root.work).chain(&setup.writable));

        // Of two rules for one path, the later stands.
        let mut rules = BTreeMap::new();
        let mut add = |access, paths: &mut dyn Iterator<Item = PathBuf>| {
            let existing = paths.filter_map(|path| path.canonicalize().ok());
            rules.extend(existing.map(|path| (path, access)));
        };
        add(Access::Read, &mut ["/proc", "/sys"].into_iter().map(PathBuf::from));
        // A block could aim a symlink by such a name at a secret, so these never uncover anything.
        add(Access::Read, &mut startup.filter(|path| path.canonicalize().is_ok_and(|real| real == *path)));
        add(Access::Read, &mut setup.roots.iter().map(|root| root.real.clone()));
        add(Access::Read, &mut setup.protected.iter().cloned().chain([setup.logs(), setup.wrappers()]));
        add(if read_only { Access::Read } else { Access::Write }, &mut work.into_iter());
        add(Access::Write, &mut [setup.temp(), setup.caches()].into_iter());
        add(Access::Hidden, &mut own.into_iter().cloned().chain(secrets::paths()));

        let namespaces = super::NAMESPACES.load(Ordering::Relaxed);
        // The tests try what older kernels get.
        let older = std::env::var("AISH_TEST_LANDLOCK").ok().filter(|_| cfg!(debug_assertions));
        let newest_landlock = older.and_then(|version| version.parse().ok()).unwrap_or(NEWEST_LANDLOCK);
        let mut policy = Self { rules: Vec::new(), network, namespaces, loopback_of: None, newest_landlock };
        for (path, access) in rules {
            if policy.access(&path) != access {
                policy.rules.push((path.into(), access));
            }
        }
        policy
    }

    pub fn rules(&self) -> impl DoubleEndedIterator<Item = (&Path, Access)> + Clone {
        self.rules.iter().map(|(path, access)| (Path::new(path), *access))
    }

    pub fn access(&self, path: &Path) -> Access {
        self.rules().rfind(|(rule, _)| path.starts_with(rule)).map_or(Access::Read, |(_, access)| access)
    }

    /// The folders whose entries Landlock has to allow one by one.
    pub fn listed_folders(&self) -> impl Iterator<Item = &Path> {
        let hidden = self.rules().filter(|(_, access)| *access == Access::Hidden && !self.namespaces);
        hidden.flat_map(|(path, _)| path.ancestors().skip(1)).chain([Path::new("/")])
    }

    #[cfg(test)]
    pub fn of(rules: &[(&str, Access)], network: bool) -> Self {
        let rules = rules.iter().map(|(path, access)| (path.into(), *access)).collect();
        Self { rules, network, namespaces: false, loopback_of: None, newest_landlock: NEWEST_LANDLOCK }
    }
}

/// Drops each folder that lies in another, where a block could have swapped it for a symlink.
fn outermost<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = folders.cloned().collect();
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}
