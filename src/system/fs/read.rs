//! Reading that cannot hang or run out of memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::system::platform;

const SMALL_FILE_BYTES: u64 = 32 << 10;

/// Opens a regular file. A pipe or a device could block for ever, so it is refused.
pub fn open_regular(path: &Path) -> io::Result<File> {
    Ok(open_with_size(path)?.0)
}

fn open_with_size(path: &Path) -> io::Result<(File, u64)> {
    let file = platform::open_without_blocking(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"))
    } else if metadata.is_file() {
        Ok((file, metadata.len()))
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is a device, pipe or socket, not a file"))
    }
}

/// Everything that `source` holds, or an error once it passes `limit_mib`.
pub fn read_limited(source: impl Read, limit_mib: u64) -> io::Result<Vec<u8>> {
    read_expecting(source, 0, limit_mib)
}

/// `size` only saves growing the buffer. A file may have changed, and those of `/proc` state no size.
fn read_expecting(source: impl Read, size: u64, limit_mib: u64) -> io::Result<Vec<u8>> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::with_capacity(size.min(limit) as usize + 1);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than the limit of {limit_mib} MiB"),
        ));
    }
    Ok(bytes)
}

/// Fills the buffer from this place in the file.
pub fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

/// All of a regular file, or an error if it is larger than `limit_mib`.
pub fn read_file(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open_with_size(path)?;
    read_expecting(file, size, limit_mib)
}

/// All of a regular file, if it is so small that async code can read it without a thread. An empty file does not
/// count, since the files of `/proc` seem empty and may be slow.
pub fn read_small_file(path: &Path) -> Option<Vec<u8>> {
    let (file, size) = open_with_size(path).ok().filter(|(_, size)| (1..=SMALL_FILE_BYTES).contains(size))?;
    read_expecting(file, size, 1).ok()
}
