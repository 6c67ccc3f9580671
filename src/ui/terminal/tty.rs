//! The controlling terminal, its modes, and putting them back whatever happens.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

const MARK_PASTES: &[u8] = b"\x1b[?2004h";
const PLAIN_PASTES: &[u8] = b"\x1b[?2004l";

static TTY: OnceLock<Option<Tty>> = OnceLock::new();

pub struct Tty {
    file: File,
    ordinary: Termios,
    dumb: bool,
    /// Whether the terminal is in a mode of ours.
    changed: AtomicBool,
    resumed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// As we found it.
    Ordinary,
    /// No echo, and pastes are marked. Ctrl-C is a signal.
    Quiet,
    /// The same, but Ctrl-C is a key.
    Keys,
}

/// Brings back the mode from before when it drops.
pub struct Guard {
    tty: &'static Tty,
    before: Termios,
    changed: bool,
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.tty.apply(&self.before, self.changed);
    }
}

/// Whether the terminal knows no escape sequences.
pub fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

impl Tty {
    pub fn get() -> Option<&'static Self> {
        TTY.get_or_init(Self::open).as_ref()
    }

    fn open() -> Option<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let file = options.open("/dev/tty").ok().or_else(|| {
            let name = termios::ttyname(io::stdin(), Vec::new()).ok()?;
            options.open(std::ffi::OsStr::from_bytes(name.as_bytes())).ok()
        })?;
        let ordinary = termios::tcgetattr(&file).ok()?;
        Some(Self { file, ordinary, dumb: is_dumb(), changed: false.into(), resumed: false.into() })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn set(&'static self, setting: Setting) -> Guard {
        static HOOKS: Once = Once::new();
        HOOKS.call_once(install_hooks);
        let before = termios::tcgetattr(&self.file).unwrap_or_else(|_| self.ordinary.clone());
        let guard = Guard { tty: self, before, changed: self.changed.load(Ordering::SeqCst) };
        let mut mode = self.ordinary.clone();
        if setting != Setting::Ordinary {
            mode.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
            mode.input_modes -= InputModes::ICRNL;
            mode.special_codes[SpecialCodeIndex::VMIN] = 1;
            mode.special_codes[SpecialCodeIndex::VTIME] = 0;
            // Ctrl-\ would end aish on the spot, with the terminal like this.
            mode.special_codes[SpecialCodeIndex::VQUIT] = libc::_POSIX_VDISABLE;
        }
        if setting == Setting::Keys {
            mode.special_codes[SpecialCodeIndex::VINTR] = libc::_POSIX_VDISABLE;
        }
        self.apply(&mode, setting != Setting::Ordinary);
        guard
    }

    /// Safe in a signal handler. Errors mean that the terminal has gone, so there is nothing to mend.
    fn apply(&self, mode: &Termios, ours: bool) {
        let was_ours = self.changed.swap(ours, Ordering::SeqCst);
        _ = termios::tcsetattr(&self.file, OptionalActions::Now, mode);
        if ours != was_ours && !self.dumb {
            _ = (&self.file).write_all(if ours { MARK_PASTES } else { PLAIN_PASTES });
        }
    }

    /// Waits until there may be something to read. `false` when the terminal has gone.
    pub fn wait(&self, limit: Duration) -> bool {
        let mut watched = [PollFd::new(&self.file, PollFlags::IN)];
        _ = poll(&mut watched, Timespec::try_from(limit).ok().as_ref());
        if watched[0].revents().contains(PollFlags::NVAL) {
            // macOS cannot poll /dev/tty.
            std::thread::sleep(limit / 8);
        }
        !watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
    }

    /// Appends what has been typed so far, without waiting.
    pub fn read_pending(&self, bytes: &mut Vec<u8>) {
        while let Ok(ready @ 1..) = rustix::io::ioctl_fionread(&self.file) {
            if !matches!((&self.file).take(ready).read_to_end(bytes), Ok(1..)) {
                break;
            }
        }
    }

    /// Whether aish came back from Ctrl-Z since the last call.
    pub fn take_resumed(&self) -> bool {
        self.resumed.swap(false, Ordering::SeqCst)
    }
}

fn changed_tty() -> Option<&'static Tty> {
    TTY.get()?.as_ref().filter(|tty| tty.changed.load(Ordering::SeqCst))
}

extern "C" fn restore() {
    if let Some(tty) = changed_tty() {
        tty.apply(&tty.ordinary, false);
    }
}

/// Does what Ctrl-Z does, for a mode in which it is only a key. Returns after `fg`.
pub fn suspend() {
    // The rest of the job first, then this thread, which must not run on before the stop.
    on_stop(libc::SIG_IGN);
    _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    stop(libc::SIGTSTP);
}

#[expect(unsafe_code, reason = "signals have no safe interface")]
extern "C" fn stop(signal: libc::c_int) {
    let ours = changed_tty().and_then(|tty| Some((tty, termios::tcgetattr(&tty.file).ok()?)));
    restore();
    on_stop(libc::SIG_DFL);
    // SAFETY: `raise` takes no pointers, and may be called from a signal handler.
    unsafe { libc::raise(signal) };
    on_stop(stop as *const () as libc::sighandler_t);
    if let Some((tty, mode)) = ours {
        tty.apply(&mode, true);
        tty.resumed.store(true, Ordering::SeqCst);
    }
}

#[expect(unsafe_code, reason = "signals have no safe interface")]
fn on_stop(handler: libc::sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction`, and `stop` makes only async-signal-safe calls.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(libc::SIGTSTP, &raw const action, std::ptr::null_mut());
    }
}

#[expect(unsafe_code, reason = "exit hooks have no safe interface")]
fn install_hooks() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
    on_stop(stop as *const () as libc::sighandler_t);
    // SAFETY: `restore` touches only a static that is never dropped, and does not unwind.
    unsafe { libc::atexit(restore) };
}
