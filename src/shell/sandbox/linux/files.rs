//! The policy as Landlock rules.
//!
//! Landlock cannot deny a path below one that it allows. So a folder that holds something hidden is not
//! allowed as a whole: its other entries are, one by one. With namespaces, mounts do the hiding instead.

use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{ABI, Access as _, AccessFs, BitFlags, PathBeneath, Scope};
use landlock::{Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr};
use rustix::fs::{Mode, OFlags};

use super::super::policy::{Access, Policy};

/// A block has no controlling terminal, so `/dev/tty` can only be one that it made itself.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Allowed only where mounts have made them the block's own.
const PRIVATE_DEVICES: &[&str] = &["/dev/shm", "/dev/pts", "/dev/ptmx"];

pub fn ruleset(policy: &Policy, version: ABI) -> io::Result<RulesetCreated> {
    let all = AccessFs::from_all(version);
    let (mut read, mut scope) = (AccessFs::from_read(version), Scope::from_all(version));
    if policy.network {
        read |= all & AccessFs::ResolveUnix;
        scope.remove(Scope::AbstractUnixSocket);
    }
    let create = || {
        let ruleset = Ruleset::default().handle_access(all)?;
        if scope.is_empty() { ruleset } else { ruleset.scope(scope)? }.create()
    };
    let mut rules = Rules { ruleset: create().map_err(io::Error::other)?, policy };

    let root = Path::new("/");
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let hidden = policy.rules().filter(|(_, access)| *access == Access::Hidden && !policy.namespaces);
    let holes: Vec<&Path> = hidden.map(|(path, _)| path).chain([Path::new("/dev")]).collect();
    rules.add(root, AccessFs::ReadDir.into())?;
    for (path, access) in [(root, Access::Read)].into_iter().chain(policy.rules()) {
        match access {
            Access::Hidden => {}
            Access::Read => rules.allow(path, access, read, &holes)?,
            Access::Write => rules.allow(path, access, write, &holes)?,
        }
    }
    for device in DEVICES.iter().chain(PRIVATE_DEVICES.iter().filter(|_| policy.namespaces)) {
        rules.add(Path::new(device), all)?;
    }
    Ok(rules.ruleset)
}

struct Rules<'a> {
    ruleset: RulesetCreated,
    policy: &'a Policy,
}

impl Rules<'_> {
    /// Allows `path` and all below it, except the `holes`.
    fn allow(
        &mut self,
        path: &Path,
        access: Access,
        rights: BitFlags<AccessFs>,
        holes: &[&Path],
    ) -> io::Result<()> {
        let holes: Vec<&Path> = holes.iter().copied().filter(|hole| hole.starts_with(path)).collect();
        if holes.contains(&path) || access == Access::Write && self.policy.access(path) != access {
            return Ok(());
        } else if holes.is_empty() {
            return self.add(path, rights);
        }
        let entries: Vec<PathBuf> = match fs::read_dir(path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            // A folder such as /home may be passable but not listable. The way to the holes is known.
            Err(_) => {
                let ancestors = holes.iter().flat_map(|hole| hole.ancestors());
                ancestors.filter(|ancestor| ancestor.parent() == Some(path)).map(Path::to_owned).collect()
            }
        };
        entries.iter().try_for_each(|entry| self.allow(entry, access, rights, &holes))
    }

    /// What cannot be opened stays denied. A rule on a symlink grants nothing.
    fn add(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(fd) = rustix::fs::open(path, flags, Mode::empty()) {
            (&mut self.ruleset).add_rule(PathBeneath::new(fd, rights)).map_err(io::Error::other)?;
        }
        Ok(())
    }
}
