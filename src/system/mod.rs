//! Text, files, processes, the sandbox and the network. This is the only code that depends on the platform,
//! and it knows nothing about agents.

pub mod backoff;
pub mod console;
pub mod diagnostics;
pub mod fs;
pub mod net;
pub mod process;
pub mod progress;
pub mod text;
