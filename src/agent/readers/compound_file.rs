//! The streams of a compound file, which is a small file system of its own.

use std::io::{Cursor, Read};

use super::Fault;

pub struct CompoundFile<'a>(cfb::CompoundFile<Cursor<&'a [u8]>>);

impl<'a> CompoundFile<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Fault> {
        cfb::CompoundFile::open(Cursor::new(bytes)).map(Self).map_err(Fault::broken)
    }

    pub fn stream(&mut self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.open_stream(path).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The names of the streams and folders at its top.
    pub fn names(&self) -> Vec<String> {
        self.0.read_root_storage().map(|entry| entry.name().to_owned()).collect()
    }
}
