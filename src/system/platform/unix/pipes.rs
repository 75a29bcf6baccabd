//! The pipes and the pseudo-terminal through which a command's input and output pass.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::net::unix::pipe;

/// A command's end of a pipe.
pub type ChildEnd = OwnedFd;
/// Our end of a command's input.
pub type InputPipe = pipe::Sender;
/// Our end of a command's output.
pub type OutputPipe = pipe::Receiver;

pub fn input_pipe() -> io::Result<(InputPipe, ChildEnd)> {
    let (theirs, ours) = io::pipe()?;
    Ok((pipe::Sender::from_owned_fd(ours.into())?, theirs.into()))
}

pub fn output_pipe() -> io::Result<(OutputPipe, ChildEnd)> {
    let (ours, theirs) = io::pipe()?;
    Ok((pipe::Receiver::from_owned_fd(ours.into())?, theirs.into()))
}

pub fn empty_input() -> io::Result<ChildEnd> {
    Ok(std::fs::File::open("/dev/null")?.into())
}

pub fn pseudo_terminal(rows: u16, columns: u16) -> io::Result<(InputPipe, OutputPipe, ChildEnd)> {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    grantpt(&ours).and_then(|()| unlockpt(&ours))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    tcsetwinsize(&theirs, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
    let input = pipe::Sender::from_owned_fd_unchecked(ours.try_clone()?)?;
    Ok((input, pipe::Receiver::from_owned_fd_unchecked(ours)?, theirs))
}

/// Reads what has been written already, whether or not the runtime has noticed it yet. It waits for nothing more.
pub async fn read_written(pipe: &OutputPipe, buffer: &mut [u8]) -> usize {
    rustix::io::read(pipe, buffer).unwrap_or(0)
}

/// Answers a command through the pseudo-terminal that it prints to. Both directions of that are one file.
pub fn reply_as_terminal(pipe: &OutputPipe, bytes: &[u8]) {
    let _ = rustix::io::write(pipe, bytes);
}

/// Whether our own stdin has neither data nor an end for this long.
pub fn is_stdin_silent_for(time: Duration) -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Timespec::try_from(time).ok().as_ref()) == Ok(0)
}
