//! Confinement: one policy, enforced by Landlock, seccomp and namespaces on Linux and Seatbelt on macOS.

#[cfg(target_os = "linux")]
mod linux;
mod policy;
pub mod probe;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
pub mod secrets;

use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(target_os = "linux")]
pub use linux::confined_command;
pub use policy::{Access, Policy};
#[cfg(not(target_os = "linux"))]
pub use seatbelt::confined_command;

/// Whether namespaces are worth trying. Finding out spoils the process that tries, so it is remembered.
static NAMESPACES: AtomicBool = AtomicBool::new(true);

/// A command that confines itself when it starts.
pub struct Confined {
    pub command: std::process::Command,
    /// What the keeper must then run, on a thread.
    pub supervise: Option<Box<dyn FnOnce() + Send>>,
}

/// Why a keeper could not confine its program.
pub enum Refusal {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    NoNamespaces,
    Unavailable(String),
}

pub fn give_up_namespaces(policy: &mut Policy) {
    NAMESPACES.store(false, Ordering::Relaxed);
    policy.namespaces = false;
}
