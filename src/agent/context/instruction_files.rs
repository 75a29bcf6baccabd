//! Reads files of instructions, with the files that they import.

use std::path::{Path, PathBuf};

use crate::config::foreign::{self, RuleFile};
use crate::config::{Config, ConfigError, FrontMatter, read_bytes};
use crate::kernel::SecretFilter;
use crate::system::fs::{find_named, resolve};
use crate::system::text::{clip, is_binary};

pub const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_FILES: usize = 64;
/// An import may itself import, this many times over.
const MAX_IMPORT_DEPTH: usize = 4;

pub struct InstructionFiles<'a> {
    config: &'a Config,
    is_secret: &'a SecretFilter,
    /// The real path of each file that has been looked at.
    pub seen: Vec<PathBuf>,
    /// Each file's path, as it is shown to the user, and its text.
    pub files: Vec<(String, String)>,
    pub warnings: Vec<String>,
    /// The imports that were left out because they lie outside the workspace.
    pub outside: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
struct Reading<'p> {
    /// The folder that the file's links and imports must stay in.
    bounds: &'p Path,
    /// Whether it follows Claude Code's conventions for imports and comments.
    is_for_claude: bool,
    has_front_matter: bool,
    depth: usize,
}

impl<'a> InstructionFiles<'a> {
    pub fn new(config: &'a Config, is_secret: &'a SecretFilter) -> Self {
        Self { config, is_secret, seen: Vec::new(), files: Vec::new(), warnings: Vec::new(), outside: Vec::new() }
    }

    /// Adds a file that the user has written or named, which may import from anywhere.
    pub fn add_personal(&mut self, file: &Path) {
        self.add_within(file, Path::new(""));
    }

    /// Adds the instructions that one folder of the project has.
    pub fn add_folder(&mut self, folder: &Path) {
        let workspace = &self.config.workspace;
        let for_claude =
            || find_named(folder, &NAMES[1..]).or_else(|| find_named(&folder.join(".claude"), &NAMES[1..]));
        let main = main_file(folder, &NAMES[..1]);
        if let Some(file) = &main {
            self.add_within(file, workspace);
        }
        // Beside AGENTS.md, a CLAUDE.md is usually a copy. One that imports it has been written to add to it.
        if let Some(file) = for_claude().filter(|file| main.is_none() || self.imports_agents_file(file)) {
            self.add_within(&file, workspace);
        }
        self.add_within(&folder.join("CLAUDE.local.md"), workspace);
    }

    pub fn add_rule(&mut self, rule: &RuleFile) {
        let bounds = if rule.is_of_project { &self.config.workspace } else { Path::new("") };
        self.add(&rule.file, Reading { bounds, is_for_claude: true, has_front_matter: true, depth: 0 });
    }

    fn imports_agents_file(&self, file: &Path) -> bool {
        let text = self.config.settings.text.decoder.decode(&read_bytes(file).ok().flatten().unwrap_or_default());
        foreign::imports(&text, true).iter().any(|path| path.ends_with(NAMES[0]))
    }

    fn add_within(&mut self, file: &Path, bounds: &Path) {
        let is_for_claude =
            file.file_name().is_some_and(|name| name.to_string_lossy().to_uppercase().starts_with("CLAUDE"));
        self.add(file, Reading { bounds, is_for_claude, has_front_matter: false, depth: 0 });
    }

    /// The files that it imports come before the file itself.
    fn add(&mut self, file: &Path, reading: Reading<'_>) {
        let home = &self.config.home;
        let real = resolve(file, &self.config.cwd, &home.user);
        if self.seen.contains(&real) || !real.exists() {
            return;
        }
        if self.seen.len() >= MAX_FILES {
            return self
                .warnings
                .push(format!("skipped {}: only {MAX_FILES} files of instructions are read", home.show(file)));
        }
        self.seen.push(real.clone());
        let text = match self.read(file, &real, reading) {
            Ok(text) => text,
            Err(error) => return self.warnings.push(error.0),
        };

        let within_sentences = reading.is_for_claude && reading.depth < MAX_IMPORT_DEPTH;
        for named in foreign::imports(&text, within_sentences) {
            let import = resolve(named.as_ref(), real.parent().unwrap_or(&real), &home.user);
            if !import.is_file() {
                continue;
            }
            if import.starts_with(reading.bounds) {
                self.add(&import, Reading { has_front_matter: false, depth: reading.depth + 1, ..reading });
            } else {
                self.outside.push(import);
            }
        }

        // Projects often keep a copy of one text for each agent.
        let text = text.trim();
        if !text.is_empty() && self.files.iter().all(|(_, earlier)| earlier != text) {
            self.files.push((home.show(file), text.to_owned()));
        }
    }

    fn read(&self, file: &Path, real: &Path, reading: Reading<'_>) -> Result<String, ConfigError> {
        let refused = |why: &str| ConfigError(format!("skipped {}: {why}", self.config.home.show(file)));
        // People keep tokens under `env` in Claude Code's local settings.
        if (self.is_secret)(real) || real.ends_with("settings.local.json") {
            return Err(refused("it is, or links to, a file that may hold secrets"));
        }
        if !real.starts_with(reading.bounds) && !is_instructions(real) {
            return Err(refused("it links out of the workspace"));
        }
        let bytes = read_bytes(real)?.unwrap_or_default();
        if is_binary(&bytes) {
            return Err(refused("it is not text"));
        }

        let mut text = self.config.settings.text.decoder.decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        if reading.has_front_matter {
            (_, text) = FrontMatter::split(&text).map_err(|why| refused(&why))?;
        }
        Ok(if reading.is_for_claude { foreign::without_comments(&text) } else { text })
    }
}

/// A file's text for the model, cut to at most `room` bytes.
pub fn in_tags(file: &str, text: &str, room: usize) -> String {
    let part = clip(text, room);
    let cut_notice = if part.len() < text.len() { "\n[Cut here; read the file for the rest.]" } else { "" };
    format!("<file path={file:?}>\n{part}{cut_notice}\n</file>")
}

/// An override takes the place of the usual file, unless it is empty.
pub fn main_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let override_file = folder.join("AGENTS.override.md");
    if override_file.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Some(override_file);
    }
    find_named(folder, names)
}

fn is_instructions(file: &Path) -> bool {
    file.file_name().is_some_and(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}
