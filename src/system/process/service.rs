//! A program that we talk to over its stdin and stdout, for as long as we want it.

use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Capture;
use crate::system::platform::tree;
use crate::system::text::Decoder;

const GRACE_PERIOD: Duration = Duration::from_millis(500);

/// Dropping it ends the program and all that it started.
pub struct Service {
    stderr: Arc<Mutex<Capture>>,
    /// Fires when the program has ended and its stderr has been read.
    ended: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Service {
    pub fn start(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let number = tree::adopt(command.as_std_mut())?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdout), Some(stdin), Some(stderr), Some(group)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take(), child.id())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        tree::watch(number, group);

        let capture = Arc::new(Mutex::new(Capture::new(4000, Decoder::default())));
        let reading = tokio::spawn(read_stderr(stderr, capture.clone()));
        let stop = CancellationToken::new();
        let ended = CancellationToken::new();
        let service = Self { stderr: capture, ended: ended.clone(), _stop_on_drop: stop.clone().drop_guard() };
        tokio::spawn(async move {
            let is_stopped = stop.run_until_cancelled(child.wait()).await.is_none();
            if is_stopped {
                terminate(&mut child, group).await;
            }
            tree::forget(group);
            tree::end(number);
            let _ = tokio::time::timeout(GRACE_PERIOD, reading).await;
            ended.cancel();
        });
        Ok((service, stdout, stdin))
    }

    /// Returns the end of the program's stderr, which says why it failed.
    pub async fn stderr_tail(&self) -> String {
        let _ = tokio::time::timeout(GRACE_PERIOD, self.ended.cancelled()).await;
        let last_lines = self.stderr.lock().unwrap_or_else(PoisonError::into_inner).last_lines(3);
        crate::system::text::headline(&last_lines, 400)
    }
}

async fn read_stderr(mut stderr: ChildStderr, capture: Arc<Mutex<Capture>>) {
    let mut chunk = vec![0; 32 * 1024];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        capture.lock().unwrap_or_else(PoisonError::into_inner).push(&chunk[..count]);
    }
}

async fn terminate(child: &mut Child, group: u32) {
    tree::stop_group(group, false);
    let _ = tokio::time::timeout(GRACE_PERIOD, child.wait()).await;
    tree::stop_group(group, true);
}
