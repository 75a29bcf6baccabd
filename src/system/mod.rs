//! Text, files, processes, the sandbox and the network. It knows nothing about agents.

pub mod backoff;
pub mod console;
pub mod diagnostics;
pub mod fs;
pub mod net;
pub mod platform;
pub mod process;
pub mod progress;
pub mod text;
