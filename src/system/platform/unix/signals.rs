//! The signals that ask us to stop.

use std::io;
use std::sync::atomic::{AtomicU8, Ordering};

use tokio::signal::unix::{self, SignalKind};

use crate::system::platform::types::Signal;

pub struct Signals {
    /// This is `None` under `nohup`, so that the signal stays ignored.
    hangup: Option<unix::Signal>,
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let listen = |signal: Signal| {
            arm_deadline(signal)?;
            unix::signal(SignalKind::from_raw(signal as i32))
        };
        let hangup = if is_ignored(libc::SIGHUP) { None } else { Some(listen(Signal::Hangup)?) };
        Ok(Self { hangup, interrupt: listen(Signal::Interrupt)?, terminate: listen(Signal::Terminate)? })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Signal::Hangup,
            _ = self.terminate.recv() => Signal::Terminate,
            _ = self.interrupt.recv() => {
                // The caller handles this Ctrl-C and may go on running, so the deadline is cancelled.
                // SAFETY: `alarm` takes no pointer and cannot fail.
                unsafe { libc::alarm(0) };
                Signal::Interrupt
            }
        }
    }
}

/// Makes the process exit a few seconds after the signal. A process that is stuck writing to a full pipe would
/// otherwise never get to handle it. Sessions survive a sudden exit.
fn arm_deadline(signal: Signal) -> io::Result<()> {
    const SECONDS: u32 = 3;
    static EXIT_CODE: AtomicU8 = AtomicU8::new(0);
    // SAFETY: the handlers use only an atomic, `alarm` and `_exit`, which are safe in a signal handler.
    unsafe {
        signal_hook_registry::register(libc::SIGALRM, || libc::_exit(EXIT_CODE.load(Ordering::Relaxed).into()))?;
        signal_hook_registry::register(signal as i32, move || {
            EXIT_CODE.store(signal.exit_code(), Ordering::Relaxed);
            libc::alarm(SECONDS);
        })?;
    }
    Ok(())
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: with no new action, the call only fills in `current`, which is plain data.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
