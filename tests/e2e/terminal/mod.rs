//! What a person sees and types, through a real terminal.

mod editors;
mod input;
mod questions;
mod rendering;
mod restoring;

use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use rustix::fs::{Mode, OFlags};

use crate::harness::{BINARY, Call, Reply, Terminal, World, eventually};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// A reply that stops after `start`, and goes on with `end` once the sender has sent or gone.
fn gated(start: &str, end: &str) -> (Reply, mpsc::Sender<()>) {
    let (open, opened) = mpsc::channel();
    let (start, end) = (start.to_owned(), end.to_owned());
    let reply = Reply::with(move |_, stream| {
        stream.text(&start);
        _ = opened.recv();
        stream.text(&end).finish("stop");
    });
    (reply, open)
}

/// A shell script in which `aish` is the binary.
fn shell(world: &World, script: &str) -> Call {
    world.program("bash", &["-c", &format!("aish() {{ '{BINARY}' \"$@\"; }}\n{script}")])
}

/// Writes a program that stands in for an editor, and returns its path.
fn program(world: &World, script: &str) -> String {
    let path = world.root.join("editor");
    world.write(&path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Types while aish is busy, and waits until the keys are there for it to find.
fn type_ahead(terminal: &mut Terminal, keys: &str) {
    let path = rustix::pty::ptsname(&*terminal.pty, Vec::new()).unwrap();
    let device = rustix::fs::open(path, OFlags::RDONLY | OFlags::NOCTTY, Mode::empty()).unwrap();
    terminal.keys(keys);
    eventually("the keys arrive", || rustix::io::ioctl_fionread(&device).unwrap() >= keys.len() as u64);
}
