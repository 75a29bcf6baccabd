//! The console, which reaches a person even when stdin and stdout are pipes. It is read and written in UTF-16, so its
//! code page does not matter.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal};
use std::os::windows::io::AsRawHandle;
use std::ptr::null;
use std::sync::Arc;

use windows_sys::Win32::System::Console::{FlushConsoleInputBuffer, ReadConsoleW, WriteConsoleW};
use windows_sys::Win32::System::IO::CancelIoEx;

use super::call::check;

pub struct Terminal {
    output: File,
    input: Arc<File>,
}

/// Ends a read that is still waiting when it is dropped.
struct PendingRead<'a>(&'a File);

impl Drop for PendingRead<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and the call fails harmlessly if nothing waits on it.
        unsafe { CancelIoEx(self.0.as_raw_handle(), null()) };
    }
}

impl Terminal {
    /// A job in CI has a console that nobody sees, so one of the standard streams has to lead there too.
    pub fn open() -> Option<Self> {
        let is_seen = io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
        let open = |name: &str| OpenOptions::new().read(true).write(true).open(name).ok().filter(|_| is_seen);
        Some(Self { output: open("CONOUT$")?, input: Arc::new(open("CONIN$")?) })
    }

    pub async fn ask(&mut self, prompt: &str) -> io::Result<String> {
        let (prompt, mut written): (Vec<u16>, _) = (prompt.encode_utf16().collect(), 0);
        // SAFETY: both handles are open, and `prompt` has the length given.
        check(unsafe {
            FlushConsoleInputBuffer(self.input.as_raw_handle());
            WriteConsoleW(self.output.as_raw_handle(), prompt.as_ptr(), prompt.len() as u32, &mut written, null())
        })?;
        let (input, _pending) = (self.input.clone(), PendingRead(&self.input));
        tokio::task::spawn_blocking(move || read_line(&input)).await?
    }
}

fn read_line(input: &File) -> io::Result<String> {
    let (mut line, mut count) = ([0_u16; 4096], 0);
    // SAFETY: the handle is open, and `line` has the length given.
    check(unsafe {
        ReadConsoleW(input.as_raw_handle(), line.as_mut_ptr().cast(), line.len() as u32, &mut count, null())
    })?;
    Ok(String::from_utf16_lossy(&line[..count as usize]).trim().to_owned())
}
