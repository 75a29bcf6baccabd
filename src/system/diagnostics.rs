//! The diagnostic log, for finding out why kongming is slow or stuck. Code writes to it with `tracing::debug!`.
//!
//! Log names, ids, statuses and durations. Never log a key, a URL's path or query, or the text of a conversation.

use std::path::Path;
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::console;
use super::fs::append_private;

/// Starts the log if `KONGMING_LOG` names a file for it.
pub fn start() {
    let Some(path) = std::env::var_os("KONGMING_LOG").filter(|path| !path.is_empty()) else { return };
    let path = std::path::absolute(&path).unwrap_or_else(|_| Path::new(&path).to_owned());
    match append_private(&path) {
        Ok(file) => {
            // The libraries' own events are left out, because they hold headers and whole messages.
            let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
            let subscriber = tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_writer(Mutex::new(file));
            let _ = tracing::subscriber::set_global_default(subscriber.log_internal_errors(false).finish().with(ours));
            tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
        }
        Err(error) => console::warn(&format!("cannot write {}: {error}. Check KONGMING_LOG.", path.display())),
    }
}
