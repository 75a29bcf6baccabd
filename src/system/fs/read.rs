//! Reading that cannot hang or run out of memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::system::platform;

/// Opens a regular file. A pipe or a device could block for ever, so it is refused.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = platform::open_without_blocking(path)?;
    let kind = file.metadata()?.file_type();
    if kind.is_dir() {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"))
    } else if kind.is_file() {
        Ok(file)
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is a device, pipe or socket, not a file"))
    }
}

/// Everything that `source` holds, or an error once it passes `limit_mib`.
pub fn read_limited(source: impl Read, limit_mib: u64) -> io::Result<Vec<u8>> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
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
    read_limited(open_regular(path)?, limit_mib)
}
