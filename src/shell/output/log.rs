//! The files that hold scripts' whole output.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::Tail;
use crate::support::files::{self, At, FileError};

/// Output shorter than this stays in memory until someone asks for the file.
const UNWRITTEN: usize = 64 << 10;
/// A log holds this much from the start, and then the latest `TAIL` bytes or more.
const HEAD: usize = 32 << 20;
const TAIL: usize = 512 << 10;
/// A conversation's oldest logs are removed past either of these.
const FOLDER_BYTES: u64 = 256 << 20;
const FOLDER_FILES: usize = 200;

/// A conversation's folder of logs, named `1.log`, `2.log` and so on.
pub struct Logs {
    pub folder: PathBuf,
    /// Those of running jobs, which must stay.
    pub in_use: Vec<PathBuf>,
}

impl Logs {
    fn create(&self) -> Result<(PathBuf, File), FileError> {
        files::private_dir(&self.folder)?;
        let entries =
            fs::read_dir(&self.folder).at("read", &self.folder)?.flatten().map(|entry| entry.path());
        let mut logs: Vec<(u64, PathBuf)> =
            entries.filter_map(|path| Some((path.file_stem()?.to_str()?.parse().ok()?, path))).collect();
        logs.sort_unstable();
        let mut bytes = 0;
        for (newer, (_, path)) in logs.iter().rev().enumerate() {
            bytes += fs::metadata(path).map_or(0, |file| file.len());
            if (bytes > FOLDER_BYTES || newer >= FOLDER_FILES) && !self.in_use.contains(path) {
                _ = fs::remove_file(path);
            }
        }
        let path = self.folder.join(format!("{}.log", logs.last().map_or(1, |(number, _)| number + 1)));
        let file =
            File::options().write(true).create_new(true).mode(0o600).open(&path).at("create", &path)?;
        Ok((path, file))
    }
}

pub struct Log {
    logs: Logs,
    file: Option<(PathBuf, File)>,
    unwritten: Vec<u8>,
    head_len: usize,
    tail: Tail,
    tail_changed: bool,
    /// A full disk costs the log, never the script.
    failed: bool,
}

impl Log {
    pub fn new(logs: Logs) -> Self {
        let tail = Tail::new(TAIL);
        Self {
            logs,
            file: None,
            unwritten: Vec::new(),
            head_len: 0,
            tail,
            tail_changed: false,
            failed: false,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.failed {
            return;
        }
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD - self.head_len));
        self.head_len += head.len();
        self.unwritten.extend_from_slice(head);
        self.tail.push(tail);
        self.tail_changed |= !tail.is_empty();
        if self.file.is_some() || self.unwritten.len() > UNWRITTEN {
            self.attempt(Self::write_head);
        }
    }

    /// Rewrites the end of a log that has outgrown its head. A flood thus reaches the disk once a tick.
    pub fn tick(&mut self) {
        if std::mem::take(&mut self.tail_changed) {
            self.attempt(Self::write_tail);
        }
    }

    /// The file, brought up to date, or `None` if it could not be written.
    pub fn path(&mut self) -> Option<&Path> {
        self.attempt(Self::write_head);
        self.tick();
        self.file.as_ref().filter(|_| !self.failed).map(|(path, _)| path.as_path())
    }

    fn attempt(&mut self, write: fn(&mut Self) -> io::Result<()>) {
        if !self.failed
            && let Err(error) = write(self)
        {
            tracing::warn!("the command's log is incomplete: {error}");
            self.failed = true;
        }
    }

    fn write_head(&mut self) -> io::Result<()> {
        let (_, file) = match &mut self.file {
            Some(open) => open,
            none => none.insert(self.logs.create().map_err(io::Error::other)?),
        };
        file.write_all(&self.unwritten)?;
        self.unwritten.clear();
        Ok(())
    }

    fn write_tail(&mut self) -> io::Result<()> {
        let Some((_, file)) = &self.file else { return Ok(()) };
        let tail = self.tail.marked();
        file.write_all_at(&tail, HEAD as u64)?;
        file.set_len((HEAD + tail.len()) as u64)
    }
}
