//! Logs each command of a step before it runs, so that a resume repeats none of them.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::kernel::CommandLog;
use crate::system::fs::append_lines;
use crate::system::text::sha256;

/// A file with the digest of each command on a line.
pub struct StepCommands {
    path: PathBuf,
    earlier: HashSet<String>,
}

impl StepCommands {
    pub fn open(path: PathBuf) -> Self {
        Self { earlier: std::fs::read_to_string(&path).unwrap_or_default().lines().map(str::to_owned).collect(), path }
    }

    /// Empties the log, for a step whose only command turned out not to run.
    pub fn clear(&self) {
        // If the file cannot be removed, the next resume asks the user, which is safe.
        let _ = std::fs::remove_file(&self.path);
    }
}

impl CommandLog for StepCommands {
    fn ran_earlier(&self, line: &str) -> bool {
        self.earlier.contains(&sha256(line.trim()))
    }

    fn note(&self, line: &str) -> Result<(), String> {
        let noted = append_lines(&self.path, &format!("{}\n", sha256(line.trim())));
        noted.map(drop).map_err(|error| format!("it cannot be noted in {}: {error}", self.path.display()))
    }
}
