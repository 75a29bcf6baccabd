//! Shows how far long work has come, and turns a signal into an orderly stop.

use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use crate::system::console;
use crate::system::process::{Signal, Signals};

/// A progress bar on stderr, if that is a terminal. It stays below the lines that are printed meanwhile.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(steps: usize) -> Self {
        Self::styled(steps, "{bar:30} {pos}/{len} {elapsed} {msg}")
    }

    /// For work that has no steps to count.
    pub fn waiting(what: &'static str) -> Self {
        let progress = Self::styled(0, "{spinner} {msg} {elapsed}");
        progress.0.set_message(what);
        progress
    }

    fn styled(steps: usize, template: &str) -> Self {
        let style = ProgressStyle::with_template(template);
        let bar = ProgressBar::new(steps as u64).with_style(style.unwrap_or(ProgressStyle::default_bar()));
        bar.enable_steady_tick(std::time::Duration::from_millis(500));
        Self(bar)
    }

    pub fn step(&self, line: Option<&str>) {
        if let Some(line) = line {
            self.0.suspend(|| console::note(line));
        }
        self.0.inc(1);
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    pub fn begin(&self, stage: &'static str, steps: usize) {
        self.0.reset();
        self.0.set_length(steps as u64);
        self.0.set_message(stage);
    }

    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }

    pub fn warn(&self, text: &str) {
        self.0.suspend(|| console::warn(text));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Waits for the work, which has to end soon after `cancel` fires.
pub async fn cancel_on_signal<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> std::io::Result<(T, Option<Signal>)> {
    let mut signals = Signals::listen()?;
    let mut work = std::pin::pin!(work);
    tokio::select! {
        done = &mut work => Ok((done, None)),
        signal = signals.next() => {
            cancel.cancel();
            Ok((work.await, Some(signal)))
        }
    }
}
