//! Private logs of JSON lines that several processes share.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::write::write_at;
use super::{append_private, read_at};
use crate::system::platform;

/// Past this the log becomes `<name>.1`, in place of the one before.
const ROTATE_AT_BYTES: u64 = 16 << 20;
const BYTES_BETWEEN_CHECKS: usize = 16 << 10;

/// Appends whole lines. If a crash has left the last line unfinished, it is ended first, so the next stays readable.
pub fn append_lines(path: &Path, lines: &str) -> io::Result<File> {
    let mut file = append_private(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        read_at(&file, &mut last, end)?;
    }
    let separator = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{separator}{lines}").as_bytes())?;
    Ok(file)
}

/// A log that stays open, and cannot fill the disk.
pub struct RotatingLog {
    path: PathBuf,
    file: Mutex<OpenLog>,
}

struct OpenLog {
    file: File,
    /// How much may be written before the file's size is looked at again.
    bytes_until_check: usize,
}

impl RotatingLog {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: Mutex::new(OpenLog { file: append_private(&path)?, bytes_until_check: 0 }), path })
    }

    /// Overwrites the chosen lines with an empty record. It does so in place, since other processes may be appending.
    /// `is_erased` gets each line in turn, oldest first.
    pub fn erase(path: &Path, mut is_erased: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        for path in [path.with_added_extension("1"), path.to_owned()].iter().filter(|path| path.is_file()) {
            let file = File::options().write(true).open(path)?;
            let mut offset = 0;
            for line in io::BufReader::new(File::open(path)?).split(b'\n') {
                let line = line?;
                if line.len() >= 2 && is_erased(&line) {
                    write_at(&file, &[b"{}", &vec![b' '; line.len() - 2][..]].concat(), offset)?;
                }
                offset += line.len() as u64 + 1;
            }
        }
        Ok(())
    }

    pub fn write(&self, record: &serde_json::Value) -> io::Result<()> {
        self.write_line(serde_json::to_string(record)?)
    }

    /// Appends one JSON value, which must be on one line.
    pub fn write_line(&self, mut line: String) -> io::Result<()> {
        line.push('\n');
        let mut log = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        log.bytes_until_check = log.bytes_until_check.saturating_sub(line.len());
        if log.bytes_until_check == 0 {
            self.rotate_if_full(&mut log.file)?;
            log.bytes_until_check = BYTES_BETWEEN_CHECKS;
        }
        log.file.write_all(line.as_bytes())
    }

    fn rotate_if_full(&self, file: &mut File) -> io::Result<()> {
        let ours = file.metadata()?;
        if ours.len() <= ROTATE_AT_BYTES {
            return Ok(());
        }
        // Another process may have rotated it already.
        let inode = platform::status_of_open(file, &ours).inode;
        if self.path.metadata().is_ok_and(|current| platform::status(&self.path, &current).inode == inode) {
            std::fs::rename(&self.path, self.path.with_added_extension("1"))?;
        }
        *file = append_private(&self.path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_does_not_swallow_the_next() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("new/log.jsonl");
        for lines in ["1\n", "{\"to", "2\n3\n"] {
            append_lines(&path, lines)?;
        }
        assert_eq!(std::fs::read_to_string(path)?, "1\n{\"to\n2\n3\n");
        Ok(())
    }
}
