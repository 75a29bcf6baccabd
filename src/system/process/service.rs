//! A program that we talk to over its stdin and stdout, for as long as we want it.

use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Capture, watchdog};
use crate::system::text::Decoder;

const GRACE: Duration = Duration::from_millis(500);

/// Dropping it ends the program and all that it started.
pub struct Service {
    complaints: Arc<Mutex<Capture>>,
    gone: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Service {
    pub fn start(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let number = watchdog::adopt(&mut command)?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdout), Some(stdin), Some(mut stderr), Some(group)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take(), child.id())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        watchdog::watch(group);
        let complaints = Arc::new(Mutex::new(Capture::new(4000, Decoder::default())));
        let (stop, gone, kept) = (CancellationToken::new(), CancellationToken::new(), complaints.clone());
        let reading = tokio::spawn(async move {
            let mut chunk = vec![0; 32 * 1024];
            while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
                kept.lock().unwrap_or_else(PoisonError::into_inner).push(&chunk[..count]);
            }
        });
        let service = Self { complaints, gone: gone.clone(), _stop_on_drop: stop.clone().drop_guard() };
        tokio::spawn(async move {
            if stop.run_until_cancelled(child.wait()).await.is_none()
                && let Some(group) = Pid::from_raw(group as i32)
            {
                let _ = kill_process_group(group, Signal::TERM);
                let _ = tokio::time::timeout(GRACE, child.wait()).await;
                let _ = kill_process_group(group, Signal::KILL);
            }
            watchdog::forget(group);
            watchdog::end(number);
            let _ = tokio::time::timeout(GRACE, reading).await;
            gone.cancel();
        });
        Ok((service, stdout, stdin))
    }

    /// The end of its stderr, which says why it failed.
    pub async fn last_words(&self) -> String {
        let _ = tokio::time::timeout(GRACE, self.gone.cancelled()).await;
        crate::system::text::headline(
            &self.complaints.lock().unwrap_or_else(PoisonError::into_inner).last_lines(3),
            400,
        )
    }
}
