//! Gathers the instructions that people write for their agents, in `AGENTS.md` and similar files. The file that is
//! nearest to the working directory comes last.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::config::{Config, ConfigError, read_bytes};
use crate::kernel::SecretFilter;
use crate::system::fs::{find_named, resolve};
use crate::system::text::{clip, is_binary};

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_BYTES: usize = 64 << 10;
const MAX_FILES: usize = 64;

pub struct Instructions<'a> {
    config: &'a Config,
    is_secret: &'a SecretFilter,
    seen: Vec<PathBuf>,
    /// Each file's path, as it is shown to the user, and its text.
    files: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl<'a> Instructions<'a> {
    pub const HEADING: &'static str = "# Instructions from the user";

    /// Returns the note for the model, if there are any instructions, and the warnings for the user. The limit is one
    /// byte for each token of the window, which is about a quarter of it.
    pub fn gather(config: &'a Config, is_secret: &'a SecretFilter, window: u64) -> (Option<String>, Vec<String>) {
        let mut all = Self { config, is_secret, seen: Vec::new(), files: Vec::new(), warnings: Vec::new() };
        all.add_team_files();
        let team_count = all.files.len();
        all.add_personal_files();
        all.add_project_files();
        for file in &config.overrides.instructions {
            all.add(file, Path::new("/"));
        }

        all.remove_overridden_sections(team_count);
        all.join(MAX_BYTES.min(window as usize))
    }

    fn add_team_files(&mut self) {
        let Some(base) = &self.config.base else { return };
        if let Some(file) = main_file(base, &NAMES) {
            self.add(&file, Path::new("/"));
        }
        self.add(&base.join("memory/MEMORY.md"), Path::new("/"));
    }

    fn add_personal_files(&mut self) {
        let home = &self.config.home;
        for name in ["AGENT.md", "TOOLS.md", "USER.md"] {
            if let Some(file) = find_named(&home.root.join("prompts"), &[name]) {
                self.add(&file, Path::new("/"));
            }
        }

        let personal = main_file(&home.root, &NAMES)
            .or_else(|| claude_file(&home.user))
            .or_else(|| main_file(&home.user.join(".codex"), &NAMES[..1]));
        if let Some(file) = personal {
            self.add(&file, Path::new("/"));
        }
    }

    fn add_project_files(&mut self) {
        let config = self.config;
        for folder in config.project_folders() {
            if let Some(file) = main_file(&folder, &NAMES).or_else(|| claude_file(&folder)) {
                self.add(&file, &config.workspace);
            }
            self.add(&folder.join("CLAUDE.local.md"), &config.workspace);
        }
    }

    /// Adds a file. A line that is only `@path` imports that file ahead of this one, if it lies within `bounds`.
    fn add(&mut self, file: &Path, bounds: &Path) {
        let home = &self.config.home;
        let real = resolve(file, &self.config.cwd, &home.user);
        if self.seen.contains(&real) || self.seen.len() >= MAX_FILES || !real.exists() {
            return;
        }
        self.seen.push(real.clone());

        let refused = |why: &str| Err(ConfigError(format!("skipped {}: {why}", home.show(file))));
        let text = match read_bytes(&real) {
            _ if (self.is_secret)(&real) => refused("it is, or links to, a file that may hold secrets"),
            _ if !real.starts_with(bounds) && !is_instructions(&real) => refused("it links out of the workspace"),
            Ok(Some(bytes)) if is_binary(&bytes) => refused("it is not text"),
            read => read.map(|bytes| self.config.settings.text.decoder.decode(&bytes.unwrap_or_default())),
        };
        let text = match text {
            Ok(text) => text.replace("\r\n", "\n").replace('\r', "\n"),
            Err(error) => {
                self.warnings.push(error.0);
                return;
            }
        };

        for named in text.lines().filter_map(|line| line.trim().trim_start_matches("- ").strip_prefix('@')) {
            let import = resolve(named.as_ref(), real.parent().unwrap_or(&real), &home.user);
            if import.starts_with(bounds) && import.is_file() {
                self.add(&import, bounds);
            }
        }
        if !text.trim().is_empty() {
            self.files.push((home.show(file), text.trim().to_owned()));
        }
    }

    /// The first `team_count` files are the team's. Each loses the `##` sections that a later file also has.
    fn remove_overridden_sections(&mut self, team_count: usize) {
        let (team, own) = self.files.split_at_mut(team_count);
        for (_, text) in team {
            let replaced: Vec<String> = own.iter().flat_map(|(_, text)| sections(text)).map(|(name, _)| name).collect();
            for (_, range) in sections(text).into_iter().rev().filter(|(name, _)| replaced.contains(name)) {
                text.replace_range(range, "");
            }
        }
    }

    /// Joins the files into one note. The nearest files get room first, so the farthest are the ones that are cut.
    fn join(mut self, limit: usize) -> (Option<String>, Vec<String>) {
        let mut room = limit;
        let mut kept = Vec::new();
        for (file, text) in self.files.iter().rev() {
            let part = clip(text, room);
            room -= part.len();
            let is_cut = part.len() < text.len();
            if is_cut {
                self.warnings.push(format!("{file} is cut: instructions may total {limit} bytes with this model"));
            }
            let cut_notice = if is_cut { "\n[Cut here; read the file for the rest.]" } else { "" };
            kept.push(format!("<file path={file:?}>\n{part}{cut_notice}\n</file>"));
        }
        if kept.is_empty() {
            return (None, self.warnings);
        }

        kept.reverse();
        let heading = format!("{}\nFollow them. Where they differ, a later file wins.", Self::HEADING);
        let note = self.config.redactor().redact(format!("{heading}\n{}", kept.join("\n")));
        (Some(note), self.warnings)
    }
}

/// Each `##` section's name, in lower case, and where it lies.
fn sections(text: &str) -> Vec<(String, Range<usize>)> {
    let headings = Parser::new(text).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => Some((level, range)),
        _ => None,
    });
    let headings: Vec<_> = headings.collect();

    let mut sections = Vec::new();
    for (index, (level, range)) in headings.iter().enumerate() {
        if *level != HeadingLevel::H2 {
            continue;
        }
        let end = headings.get(index + 1).map_or(text.len(), |(_, next)| next.start);
        let line = text[range.clone()].lines().next().unwrap_or_default();
        let name = line.trim_matches(|c: char| c == '#' || c.is_whitespace()).to_lowercase();
        sections.push((name, range.start..end));
    }
    sections
}

/// An override takes the place of the usual file, unless it is empty.
fn main_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let override_file = folder.join("AGENTS.override.md");
    if override_file.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        return Some(override_file);
    }
    find_named(folder, names)
}

fn claude_file(folder: &Path) -> Option<PathBuf> {
    find_named(&folder.join(".claude"), &["CLAUDE.md"])
}

fn is_instructions(file: &Path) -> bool {
    file.file_name().is_some_and(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}
