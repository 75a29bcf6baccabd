//! The pipes through which a command's input and output pass. Only a named pipe can be used without blocking.

use std::fs::OpenOptions;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

/// What has been written reaches us through the runtime's queue, and so a moment later.
const DELIVERY_TIME: Duration = Duration::from_millis(50);

pub type ChildEnd = OwnedHandle;
pub type InputPipe = NamedPipeServer;
pub type OutputPipe = NamedPipeServer;

fn pipe(is_output: bool) -> io::Result<(NamedPipeServer, ChildEnd)> {
    let name = format!(r"\\.\pipe\kongming-{}-{:032x}", std::process::id(), fastrand::u128(..));
    let mut options = ServerOptions::new();
    let ours = options.first_pipe_instance(true).max_instances(1).access_inbound(is_output).access_outbound(!is_output);
    let ours = ours.create(&name)?;
    let theirs = OpenOptions::new().read(!is_output).write(is_output).open(&name)?;
    // The other end is open already, so this completes at once. It makes the runtime start to read.
    futures_util::FutureExt::now_or_never(ours.connect()).transpose()?;
    Ok((ours, theirs.into()))
}

pub fn input_pipe() -> io::Result<(InputPipe, ChildEnd)> {
    pipe(false)
}

pub fn output_pipe() -> io::Result<(OutputPipe, ChildEnd)> {
    pipe(true)
}

pub fn empty_input() -> io::Result<ChildEnd> {
    Ok(std::fs::File::open("NUL")?.into())
}

pub fn pseudo_terminal(_: u16, _: u16) -> io::Result<(InputPipe, OutputPipe, ChildEnd)> {
    let why = "on Windows, a command cannot have a terminal. Run it in the background, where it can be given input";
    Err(io::Error::new(io::ErrorKind::Unsupported, why))
}

pub async fn read_written(pipe: &OutputPipe, buffer: &mut [u8]) -> usize {
    while let Ok(Ok(())) = tokio::time::timeout(DELIVERY_TIME, pipe.readable()).await {
        match pipe.try_read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => return read.unwrap_or(0),
        }
    }
    0
}

pub fn reply_as_terminal(_: &OutputPipe, _: &[u8]) {}

/// A look at a pipe fails if it has ended, and if stdin is a file.
pub fn is_stdin_silent_for(time: Duration) -> bool {
    let (started, mut waiting) = (Instant::now(), 0);
    while started.elapsed() < time {
        // SAFETY: the only pointer that is not null leads to a number.
        let is_open =
            unsafe { PeekNamedPipe(io::stdin().as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
        if is_open == 0 || waiting > 0 {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
