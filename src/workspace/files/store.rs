//! Contents by id, in one append-only file: 50,000 small files cost a few large writes.
//!
//! A record is the id, the length in four little-endian bytes, and the content. A record that a crash
//! cut short is dropped when the file is next written, so reading needs no lock.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::Id;
use crate::support::files::{At, FileError};
use crate::support::sync::lock;

const HEADER: u64 = 20;
const BUFFER: usize = 256 << 10;

pub struct Store {
    path: PathBuf,
    /// Read when first needed: a turn that changes nothing never needs it.
    pack: Mutex<Option<Pack>>,
}

struct Pack {
    file: Arc<File>,
    /// Where each content starts, and its length.
    places: FxHashMap<Id, (u64, u32)>,
    written: u64,
    /// There is half a record at the end.
    is_torn: bool,
    buffer: Vec<u8>,
}

impl Store {
    pub fn new(path: PathBuf) -> Self {
        Self { path, pack: Mutex::new(None) }
    }

    /// Bytes on disk.
    pub fn size(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |meta| meta.len())
    }

    pub fn contains(&self, id: Id) -> Result<bool, FileError> {
        self.with("read", |pack| Ok(pack.places.contains_key(&id)))
    }

    pub fn put(&self, id: Id, bytes: &[u8]) -> Result<(), FileError> {
        self.with("write", |pack| {
            if !pack.places.contains_key(&id) {
                let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
                pack.places.insert(id, (pack.written + pack.buffer.len() as u64 + HEADER, length));
                for part in [&id.0[..], &length.to_le_bytes(), bytes] {
                    pack.buffer.extend_from_slice(part);
                }
            }
            if pack.buffer.len() > BUFFER { pack.flush() } else { Ok(()) }
        })
    }

    /// `None` if the content is absent, or damaged.
    pub fn get(&self, id: Id) -> Result<Option<Vec<u8>>, FileError> {
        let place = self.with("read", |pack| {
            let place = pack.places.get(&id).copied();
            if place.is_some_and(|(start, _)| start >= pack.written) {
                pack.flush()?;
            }
            Ok(place.map(|place| (pack.file.clone(), place)))
        })?;
        let Some((file, (start, length))) = place else { return Ok(None) };
        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, start).at("read", &self.path)?;
        Ok((Id::of(&bytes) == id).then_some(bytes))
    }

    /// Call this before saving anything that names what was put.
    pub fn flush(&self) -> Result<(), FileError> {
        let mut pack = lock(&self.pack);
        pack.as_mut().map_or(Ok(()), Pack::flush).at("write", &self.path)
    }

    /// Like [`Self::flush`], but against a power cut too.
    pub fn sync(&self) -> Result<(), FileError> {
        self.with("write", |pack| pack.flush().and_then(|()| pack.file.sync_data()))
    }

    /// Drops every other content.
    pub fn retain(&mut self, wanted: FxHashSet<Id>) -> Result<(), FileError> {
        let smaller = Self::new(self.path.with_extension("new"));
        File::create(&smaller.path).at("write", &smaller.path)?;
        for id in wanted {
            self.get(id)?.map_or(Ok(()), |bytes| smaller.put(id, &bytes))?;
        }
        smaller.sync()?;
        fs::rename(&smaller.path, &self.path).at("write", &self.path)?;
        self.pack = smaller.pack;
        Ok(())
    }

    fn with<T>(
        &self,
        action: &'static str,
        job: impl FnOnce(&mut Pack) -> io::Result<T>,
    ) -> Result<T, FileError> {
        let mut pack = lock(&self.pack);
        let pack = match &mut *pack {
            Some(pack) => pack,
            unread => unread.insert(self.read().at("read", &self.path)?),
        };
        job(pack).at(action, &self.path)
    }

    fn read(&self) -> io::Result<Pack> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&self.path)?;
        let size = file.metadata()?.len();
        let (mut places, mut written) = (FxHashMap::default(), 0);
        let mut reader = BufReader::with_capacity(16 << 10, &file);
        while written + HEADER <= size {
            let (mut id, mut length) = (Id::default(), [0; 4]);
            reader.read_exact(&mut id.0)?;
            reader.read_exact(&mut length)?;
            let length = u32::from_le_bytes(length);
            if written + HEADER + u64::from(length) > size {
                break;
            }
            places.insert(id, (written + HEADER, length));
            written += HEADER + u64::from(length);
            reader.seek_relative(length.into())?;
        }

        Ok(Pack { file: Arc::new(file), places, written, is_torn: written < size, buffer: Vec::new() })
    }
}

impl Pack {
    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() && std::mem::take(&mut self.is_torn) {
            self.file.set_len(self.written)?;
        }
        self.file.write_all_at(&self.buffer, self.written)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        self.buffer.shrink_to(2 * BUFFER);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cut_at_any_byte_keeps_its_whole_records_and_takes_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("contents");
        let texts: [&[u8]; 3] = [b"first", b"", b"third one"];
        let store = Store::new(path.clone());
        texts.iter().for_each(|text| store.put(Id::of(text), text).unwrap());
        store.flush().unwrap();
        let whole = fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            fs::write(&path, &whole[..cut]).unwrap();
            let store = Store::new(path.clone());
            store.put(Id::of(b"later"), b"later").unwrap();
            store.flush().unwrap();
            let store = Store::new(path.clone());
            for (text, end) in texts.iter().zip([25, 45, 74]) {
                assert_eq!(store.get(Id::of(text)).unwrap().as_deref(), (cut >= end).then_some(*text));
            }
            assert_eq!(store.get(Id::of(b"later")).unwrap().unwrap(), b"later");
        }
    }
}
