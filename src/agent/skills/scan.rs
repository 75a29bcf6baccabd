//! Looks through a skill's files for secrets and for instructions aimed at the agent.
//! It knows common patterns, and is no substitute for reading a stranger's skill.

use std::path::Path;

use super::files::visible_files;
use crate::system::fs::{open_regular, read_limited};
use crate::system::text::{Decoder, is_binary, suspicions};

/// Each finding names its file and line, and never quotes it.
pub fn folder(folder: &Path, decoder: Decoder) -> Vec<String> {
    let mut findings = Vec::new();
    for file in visible_files(folder).filter(|file| !file.is_symlink()) {
        let name = file.strip_prefix(folder).unwrap_or(&file).display();
        match open_regular(&file).and_then(|file| read_limited(file, 20)) {
            Ok(bytes) if is_binary(&bytes) => {}
            Ok(bytes) => findings.extend(text(&name.to_string(), &decoder.decode(&bytes))),
            Err(error) => findings.push(format!("{name}: not scanned, since {error}")),
        }
    }
    findings
}

pub fn text(name: &str, text: &str) -> Vec<String> {
    let mut findings = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        findings.extend(suspicions(line).map(|meaning| format!("{name}:{number}: {meaning}")));
    }
    findings
}
