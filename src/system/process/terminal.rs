//! The controlling terminal, which reaches a person even when stdin and stdout are pipes.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

pub struct Terminal(File);

impl Terminal {
    /// Returns `None` if there is no terminal, or if we are in the background, where a read would stop the process.
    pub fn open() -> Option<Self> {
        let file = OpenOptions::new().read(true).write(true).open("/dev/tty").ok()?;
        let is_in_foreground = tcgetpgrp(&file).ok()? == rustix::process::getpgrp();
        is_in_foreground.then_some(Self(file))
    }

    /// Shows `prompt` and reads one line. Keys that were typed earlier are dropped, since they were not meant as an
    /// answer. Dropping the future stops reading, so a question that was withdrawn does not consume a later line.
    pub async fn ask(&mut self, prompt: &str) -> io::Result<String> {
        let _ = tcflush(&self.0, QueueSelector::IFlush);
        self.0.write_all(prompt.as_bytes())?;
        // macOS cannot watch /dev/tty with kqueue, and a person does not notice this delay.
        while poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()))? == 0 {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        let mut line = [0; 4096];
        let count = self.0.read(&mut line)?;
        Ok(String::from_utf8_lossy(&line[..count]).trim().to_owned())
    }
}
