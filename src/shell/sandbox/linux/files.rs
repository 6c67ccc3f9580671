//! The policy as Landlock rules.
//!
//! Landlock cannot deny a path below one that it allows. So a folder that holds something hidden is not
//! allowed as a whole: its other entries are, one by one. With namespaces, mounts do the hiding instead.

use std::path::Path;
use std::{fs, io};

use landlock::{ABI, Access as _, AccessFs, BitFlags, PathBeneath, Scope};
use landlock::{Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr};
use rustix::fs::{Mode, OFlags};

use super::super::policy::{Access, Policy};

/// The newest version that these rules were written for. Older kernels enforce what they know.
const KNOWN: ABI = ABI::V9;
/// A block has no controlling terminal, so `/dev/tty` can only be one that it made itself.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Allowed only where mounts have made them the block's own.
const PRIVATE_DEVICES: &[&str] = &["/dev/shm", "/dev/pts", "/dev/ptmx"];

pub fn ruleset(policy: &Policy) -> io::Result<RulesetCreated> {
    let all = AccessFs::from_all(KNOWN);
    let (mut read, mut scope) = (AccessFs::from_read(KNOWN), BitFlags::from(Scope::Signal));
    if policy.network {
        read |= AccessFs::ResolveUnix;
    } else {
        scope |= Scope::AbstractUnixSocket;
    }
    let created = Ruleset::default().handle_access(all).and_then(|ruleset| ruleset.scope(scope)?.create());
    let mut ruleset = created.map_err(io::Error::other)?;

    let hidden = policy.rules().filter(|(_, access)| *access == Access::Hidden && !policy.namespaces);
    let holes: Vec<&Path> = hidden.map(|(path, _)| path).chain([Path::new("/dev")]).collect();
    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into(), &[])?;
    for (path, access) in [(Path::new("/"), Access::Read)].into_iter().chain(policy.rules()) {
        match access {
            Access::Hidden => {}
            Access::Read => allow(&mut ruleset, path, read, &holes)?,
            Access::Write => {
                allow(&mut ruleset, path, all & !(AccessFs::MakeChar | AccessFs::MakeBlock), &holes)?
            }
        }
    }
    for device in DEVICES.iter().chain(PRIVATE_DEVICES.iter().filter(|_| policy.namespaces)) {
        allow(&mut ruleset, Path::new(device), all, &[])?;
    }
    Ok(ruleset)
}

/// Allows `path` and all below it, except the `holes`. What cannot be opened stays denied.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
    holes: &[&Path],
) -> io::Result<()> {
    let holes: Vec<&Path> = holes.iter().copied().filter(|hole| hole.starts_with(path)).collect();
    if holes.is_empty() {
        // A rule on a symlink grants nothing, and the crate drops the rights that a file cannot have.
        if let Ok(fd) =
            rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        {
            ruleset.add_rule(PathBeneath::new(fd, rights)).map_err(io::Error::other)?;
        }
    } else if !holes.contains(&path) {
        match fs::read_dir(path) {
            Ok(entries) => {
                entries.flatten().try_for_each(|entry| allow(ruleset, &entry.path(), rights, &holes))?
            }
            // A folder such as /home may be passable but not listable. The way to the holes is known.
            Err(_) => {
                for hole in &holes {
                    if let Some(next) = hole.ancestors().find(|ancestor| ancestor.parent() == Some(path)) {
                        allow(ruleset, next, rights, &holes)?;
                    }
                }
            }
        }
    }
    Ok(())
}
