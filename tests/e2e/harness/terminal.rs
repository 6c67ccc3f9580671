//! A real pseudo-terminal, and the screen that a person would see on it.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use pty_process::blocking::{Command, Pty, open};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::{Call, code, poll};

/// Tall enough that nothing scrolls away.
const ROWS: u16 = 1000;

struct Display {
    screen: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
}

/// The program is killed when this is dropped.
pub struct Terminal {
    pub child: Child,
    pub pty: Arc<Pty>,
    display: Arc<Mutex<Display>>,
    /// How many characters of the screen earlier expectations have passed.
    seen: usize,
}

impl Terminal {
    pub(super) fn start(call: Call, columns: u16) -> Self {
        let (pty, pts) = open().unwrap();
        pty.resize(pty_process::Size::new(ROWS, columns)).unwrap();
        let command =
            Command::new(call.program).args(call.args).env_clear().envs(call.env).current_dir(call.folder);
        let child = command.spawn(pts).unwrap();
        let screen = vt100::Parser::new(ROWS.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let display = Arc::new(Mutex::new(Display { screen, bytes: Vec::new(), closed: false }));
        let pty = Arc::new(pty);
        let (source, shown) = (Arc::downgrade(&pty), display.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 16384];
            // Never blocks for long, so that `close` can really close the terminal.
            while let Some(source) = source.upgrade() {
                let pause = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
                if rustix::event::poll(&mut [PollFd::new(&*source, PollFlags::IN)], Some(&pause)) != Ok(1) {
                    continue;
                }
                let Ok(length @ 1..) = (&*source).read(&mut buffer) else { break };
                let mut shown = shown.lock().unwrap();
                shown.screen.process(&buffer[..length]);
                shown.bytes.extend(&buffer[..length]);
            }
            shown.lock().unwrap().closed = true;
        });
        Self { child, pty, display, seen: 0 }
    }

    pub fn screen(&self) -> String {
        self.display.lock().unwrap().screen.screen().contents()
    }

    /// Everything that was written, escape sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().bytes).into_owned()
    }

    /// Waits until `text` is on the screen, after whatever was last expected.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        let found = poll(|| {
            let closed = self.display.lock().unwrap().closed;
            let rest: String = self.screen().chars().skip(self.seen).collect();
            let end = rest.find(text).map(|at| rest[..at + text.len()].chars().count());
            (end.is_some() || closed).then_some(end)
        });
        match found.flatten() {
            Some(end) => self.seen += end,
            None => panic!("{text:?} never appeared after character {} of:\n{}", self.seen, self.screen()),
        }
        self
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line, waits to see its end as a person would, and presses Enter.
    #[track_caller]
    pub fn line(&mut self, line: &str) -> &mut Self {
        let end = line.split_whitespace().next_back().unwrap_or_default();
        self.keys(line).expect(end).keys("\r")
    }

    /// Waits for the next prompt, and enters `line` at it.
    #[track_caller]
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.expect("❯ ").line(line)
    }

    /// Waits for the next question, and presses `key`.
    #[track_caller]
    pub fn answer(&mut self, key: &str) -> &mut Self {
        self.expect("[y/n").expect("]").keys(key)
    }

    /// As when its window is closed. Waits for the program to end.
    #[track_caller]
    pub fn close(&mut self) -> i32 {
        self.pty = Arc::new(open().unwrap().0);
        self.wait()
    }

    /// Waits for the program to end, and returns its exit status.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        let status = poll(|| self.child.try_wait().unwrap());
        let status = status.unwrap_or_else(|| panic!("it never ended:\n{}", self.screen()));
        poll(|| self.display.lock().unwrap().closed.then_some(()));
        code(status)
    }
}

impl Drop for Terminal {
    /// A reply is shown before it is saved, so a turn that is about to end gets the time to.
    fn drop(&mut self) {
        let start = std::time::Instant::now();
        poll(|| {
            let screen = self.screen();
            let last = screen.trim_end().lines().next_back().unwrap_or_default();
            let is_idle = last.contains('❯') || last.contains("[y/n");
            let has_ended = !matches!(self.child.try_wait(), Ok(None));
            (is_idle || has_ended || start.elapsed().as_secs() >= 2).then_some(())
        });
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
