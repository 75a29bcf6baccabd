//! The controlling terminal, which reaches a person even when stdin and stdout are pipes.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

pub struct Terminal {
    output: File,
    /// Reads from it do not block.
    input: File,
}

impl Terminal {
    /// Returns `None` if there is no terminal, or if we are in the background, where a read would stop the process.
    pub fn open() -> Option<Self> {
        let output = OpenOptions::new().write(true).open("/dev/tty").ok()?;
        let input = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty").ok()?;
        let is_in_foreground = tcgetpgrp(&input).ok()? == rustix::process::getpgrp();
        is_in_foreground.then_some(Self { output, input })
    }

    /// Shows `prompt` and reads one line. Keys that were typed earlier are dropped, since they were not meant as an
    /// answer. Dropping the future stops reading, so a question that was withdrawn does not consume a later line.
    pub async fn ask(&mut self, prompt: &str) -> io::Result<String> {
        let _ = tcflush(&self.input, QueueSelector::IFlush);
        self.output.write_all(prompt.as_bytes())?;
        let mut line = [0; 4096];
        // macOS can watch /dev/tty with neither kqueue nor poll, and a person does not notice this delay.
        loop {
            match self.input.read(&mut line) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(Duration::from_millis(25)).await
                }
                read => return Ok(String::from_utf8_lossy(&line[..read?]).trim().to_owned()),
            }
        }
    }
}
