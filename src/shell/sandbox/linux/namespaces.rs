//! A view of the system in which only the policy's folders are writable, and a private loopback.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process;
use rustix::thread::{self, UnshareFlags};

use super::super::policy::{Access, Policy};
use super::checked;

pub fn enter(policy: &Policy) -> io::Result<()> {
    // The other keeper may have ended since, and its loopback with it.
    if policy.network || policy.loopback_of.is_some_and(|keeper| join_network(keeper).is_ok()) {
        unshare(UnshareFlags::NEWNS)?;
    } else {
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWNET)?;
        raise_loopback()?;
    }
    mount::mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
    apply_rules(policy)?;
    mount_private_devices(policy)
}

/// Root needs no user namespace, and would lose sight of other users' files in one.
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the flags never include the table of descriptors.
    let unshare = |flags| unsafe { thread::unshare_unsafe(flags) };
    if unshare(flags).is_err() {
        let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
        unshare(flags | UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(())
}

fn join_network(keeper: i32) -> io::Result<()> {
    let open = |kind| File::open(format!("/proc/{keeper}/ns/{kind}"));
    let (user, network) = (open("user")?, open("net")?);
    if fs::read_link(format!("/proc/{keeper}/ns/net"))? == fs::read_link("/proc/self/ns/net")? {
        return Err(io::ErrorKind::NotFound.into());
    }
    // This fails for root, who is in that user namespace already.
    _ = thread::move_into_link_name_space(user.as_fd(), None);
    Ok(thread::move_into_link_name_space(network.as_fd(), None)?)
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }.into()).map(drop)
}

fn apply_rules(policy: &Policy) -> io::Result<()> {
    let root = Path::new("/");
    // A mount point cannot be renamed. Otherwise a block could move a secret's parent, and the next
    // block would find the secret where no rule covers it.
    let guarded = policy.rules().filter(|(_, access)| *access != Access::Write);
    let parents = guarded.flat_map(|(path, _)| path.ancestors().skip(1));
    let pinned =
        parents.filter(|path| policy.access(path) == Access::Write).map(|path| (path, Access::Write));
    let rules: BTreeMap<&Path, Access> =
        pinned.chain(policy.rules()).filter(|(path, _)| *path != root).collect();

    // Copies are taken first, while everything is still visible and writable.
    let mut mounts = Vec::new();
    for (path, access) in rules {
        let is_dir = path.is_dir();
        let copy = match access {
            Access::Hidden if is_dir => None,
            Access::Hidden => {
                Some(copy_of(Path::new("/dev/null"), libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)?)
            }
            Access::Read => Some(copy_of(path, libc::MOUNT_ATTR_RDONLY)?),
            Access::Write => Some(copy_of(path, 0)?),
        };
        mounts.push((path, is_dir, copy));
    }
    if policy.access(root) != Access::Write {
        restrict(File::open(root)?.as_fd(), libc::MOUNT_ATTR_RDONLY)?;
    }
    for (path, is_dir, copy) in &mounts {
        let Some(copy) = copy else {
            mount::mount("tmpfs", *path, "tmpfs", MountFlags::empty(), c"mode=111")?;
            continue;
        };
        // Inside a hidden folder there is nothing yet to mount on.
        if !path.exists() {
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            if *is_dir { fs::create_dir(path)? } else { fs::write(path, "")? }
        }
        mount::move_mount(copy, "", CWD, *path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    for (path, ..) in mounts.iter().filter(|(.., copy)| copy.is_none()) {
        mount::mount_remount(*path, MountFlags::BIND | MountFlags::RDONLY, "")?;
    }
    Ok(())
}

/// Shared memory and terminals of the block's own, which test suites often need.
fn mount_private_devices(policy: &Policy) -> io::Result<()> {
    // A project may live there. It then stays as the rules left it.
    if !policy.rules().any(|(path, _)| path.starts_with("/dev/shm")) {
        mount::mount("tmpfs", "/dev/shm", "tmpfs", MountFlags::NODEV, None)?;
    }
    mount::mount("devpts", "/dev/pts", "devpts", MountFlags::empty(), c"newinstance,ptmxmode=666")?;
    Ok(mount::mount_bind("/dev/pts/ptmx", "/dev/ptmx")?)
}

fn copy_of(path: &Path, restrictions: u64) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let copy = mount::open_tree(CWD, path, flags)?;
    restrict(copy.as_fd(), restrictions)?;
    Ok(copy)
}

/// Sets flags on a mount and all those below it.
fn restrict(mount: BorrowedFd, flags: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: flags, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (fd, how) = (mount.as_raw_fd(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE);
    // SAFETY: the call reads the empty path and `change`, whose size it is given.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), how, &change, size_of_val(&change))
    })
    .map(drop)
}
