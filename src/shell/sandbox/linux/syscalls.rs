//! A seccomp filter for what Landlock and namespaces leave open.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
use libc::{c_long, seccomp_data, sock_filter};

use super::{Landlock, Policy, checked, signals};

/// The kernel's name for the calling convention that the numbers below belong to.
const ARCHITECTURE: Option<u32> = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => Some(0xc000_003e),
    b"aarch64" => Some(0xc000_00b7),
    b"riscv64" => Some(0xc000_00f3),
    _ => None,
};
/// Numbers from here up are the same calls again, for x32 programs.
const X32: u32 = 0x4000_0000;
/// `F_SETOWN`, `F_SETOWN_EX`, `FIOSETOWN` and `SIOCSPGRP`, which have the kernel send a process `SIGIO`.
const SET_OWNER_FCNTLS: [u32; 2] = [8, 15];
const SET_OWNER_IOCTLS: [u32; 2] = [0x8901, 0x8902];
const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;

const fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

const ASK_KEEPER: u32 = libc::SECCOMP_RET_USER_NOTIF;

pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new(policy: &Policy, landlock: Landlock) -> io::Result<Self> {
        let architecture = ARCHITECTURE.ok_or_else(|| io::Error::other("this processor is not supported"))?;
        let mut filter = Self(vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, architecture, 1, 0),
            answer(fail(libc::ENOSYS)),
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGE, X32, 0, 1),
            answer(fail(libc::ENOSYS)),
        ]);
        // io_uring opens sockets without a system call, and the kernel's keyrings hold credentials.
        for call in [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
            filter.always(call, fail(libc::ENOSYS));
        }
        // Lowering another program's limits would have the kernel signal it.
        filter.by_argument(libc::SYS_prlimit64, 0, &[0], ALLOW, fail(libc::EPERM));
        // These type into a terminal.
        let mut controls = vec![libc::TIOCSTI as u32, libc::TIOCLINUX as u32];
        if !landlock.stops_signals() {
            signals::CALLS.into_iter().for_each(|call| filter.always(call, ASK_KEEPER));
            filter.always(libc::SYS_pidfd_send_signal, fail(libc::ENOSYS));
            filter.by_argument(libc::SYS_fcntl, 1, &SET_OWNER_FCNTLS, fail(libc::EPERM), ALLOW);
            controls.extend(SET_OWNER_IOCTLS);
        }
        filter.by_argument(libc::SYS_ioctl, 1, &controls, fail(libc::EPERM), ALLOW);

        if !policy.network {
            let mut families = vec![libc::AF_NETLINK as u32];
            if policy.namespaces {
                families.extend([libc::AF_INET as u32, libc::AF_INET6 as u32]);
            }
            if landlock.stops_unix_sockets() {
                families.push(libc::AF_UNIX as u32);
            } else {
                // Either end of a datagram pair can send to any socket that has a path.
                let flags =
                    [0, libc::SOCK_CLOEXEC, libc::SOCK_NONBLOCK, libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK];
                let kinds = [libc::SOCK_STREAM, libc::SOCK_SEQPACKET];
                let connected = kinds.map(|kind| flags.map(|flag| (kind | flag) as u32));
                filter.by_argument(
                    libc::SYS_socketpair,
                    1,
                    connected.as_flattened(),
                    ALLOW,
                    fail(libc::EPERM),
                );
            }
            filter.by_argument(libc::SYS_socket, 0, &families, ALLOW, fail(libc::ENETUNREACH));
        }
        filter.0.push(answer(ALLOW));
        Ok(filter)
    }

    /// Returns where the calls that need the keeper's word arrive, if the filter has any.
    pub fn install(&self) -> io::Result<Option<OwnedFd>> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let asks = self.0.iter().any(|step| step.code == answer(ASK_KEEPER).code && step.k == ASK_KEEPER);
        let flags = if asks { libc::SECCOMP_FILTER_FLAG_NEW_LISTENER } else { 0 };
        // SAFETY: the kernel copies `program`, which points at as many instructions as it says.
        let result = checked(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        })?;
        // SAFETY: with that flag, the result is a new descriptor.
        Ok(asks.then(|| unsafe { OwnedFd::from_raw_fd(result as RawFd) }))
    }

    fn always(&mut self, call: c_long, action: u32) {
        self.0.extend([jump(BPF_JEQ, call as u32, 0, 1), answer(action)]);
    }

    /// Decides a call by whether the low half of one argument is among `values`.
    fn by_argument(&mut self, call: c_long, argument: usize, values: &[u32], among: u32, otherwise: u32) {
        let count = values.len() as u8;
        self.0.push(jump(BPF_JEQ, call as u32, 0, count + 3));
        self.0.push(load(offset_of!(seccomp_data, args) + argument * size_of::<u64>()));
        self.0.extend(values.iter().zip(0..).map(|(value, done)| jump(BPF_JEQ, *value, count - done, 0)));
        self.0.extend([answer(otherwise), answer(among)]);
    }
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: skip_if_true, jf: skip_if_false, k: value }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}
