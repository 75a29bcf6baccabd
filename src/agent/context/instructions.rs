//! What people have written for their agents: `AGENTS.md` and its like, joined with the nearest last.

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
    /// Each file as it is shown, and its text.
    pieces: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl<'a> Instructions<'a> {
    pub const HEADING: &'static str = "# Instructions from the user";

    /// The note for the model, if there are any, and warnings. They may fill a quarter of the window.
    pub fn gather(config: &'a Config, is_secret: &'a SecretFilter, window: u64) -> (Option<String>, Vec<String>) {
        let mut all = Self { config, is_secret, seen: Vec::new(), pieces: Vec::new(), warnings: Vec::new() };
        let (home, user) = (&config.home.root, &config.home.user);
        let prompts = ["AGENT.md", "TOOLS.md", "USER.md"].map(|name| find_named(&home.join("prompts"), &[name]));
        let personal = main_file(home, &NAMES)
            .or_else(|| of_claude(user))
            .or_else(|| main_file(&user.join(".codex"), &NAMES[..1]));
        let shared = config.base.iter().flat_map(|base| [main_file(base, &NAMES), Some(base.join("memory/MEMORY.md"))]);
        shared.flatten().for_each(|file| all.add(&file, Path::new("/")));
        let of_base = all.pieces.len();
        prompts.into_iter().chain([personal]).flatten().for_each(|file| all.add(&file, Path::new("/")));
        for folder in config.project_folders() {
            let shared = main_file(&folder, &NAMES).or_else(|| of_claude(&folder));
            shared
                .into_iter()
                .chain([folder.join("CLAUDE.local.md")])
                .for_each(|file| all.add(&file, &config.workspace));
        }
        config.overrides.instructions.iter().for_each(|file| all.add(file, Path::new("/")));
        all.replace_sections(of_base);
        all.join(MAX_BYTES.min(window as usize))
    }

    /// A line that is only `@path` brings that file in first, if it lies within `bounds`.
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
            Err(error) => return self.warnings.push(error.0),
        };
        for named in text.lines().filter_map(|line| line.trim().trim_start_matches("- ").strip_prefix('@')) {
            let import = resolve(named.as_ref(), real.parent().unwrap_or(&real), &home.user);
            if import.starts_with(bounds) && import.is_file() {
                self.add(&import, bounds);
            }
        }
        self.pieces.extend((!text.trim().is_empty()).then(|| (home.show(file), text.trim().to_owned())));
    }

    /// The first pieces are a team's. They lose each `##` section that a later one has too.
    fn replace_sections(&mut self, of_base: usize) {
        let (shared, own) = self.pieces.split_at_mut(of_base);
        for (_, text) in shared {
            let replaced: Vec<String> = own.iter().flat_map(|(_, text)| sections(text)).map(|(name, _)| name).collect();
            for (_, place) in sections(text).into_iter().rev().filter(|(name, _)| replaced.contains(name)) {
                text.replace_range(place, "");
            }
        }
    }

    /// The nearest get their room first.
    fn join(mut self, limit: usize) -> (Option<String>, Vec<String>) {
        let (mut room, mut kept) = (limit, Vec::new());
        for (file, text) in self.pieces.iter().rev() {
            let part = clip(text, room);
            room -= part.len();
            let is_cut = part.len() < text.len();
            self.warnings
                .extend(is_cut.then(|| format!("{file} is cut: instructions may total {limit} bytes with this model")));
            kept.push(format!(
                "<file path={file:?}>\n{part}{}\n</file>",
                if is_cut { "\n[Cut here; read the file for the rest.]" } else { "" }
            ));
        }
        kept.reverse();
        let heading = format!("{}\nFollow them. Where they differ, a later file wins.", Self::HEADING);
        let note = (!kept.is_empty()).then(|| self.config.redactor().redact(format!("{heading}\n{}", kept.join("\n"))));
        (note, self.warnings)
    }
}

/// Each `##` section's name, in lower case, and where it lies.
fn sections(text: &str) -> Vec<(String, Range<usize>)> {
    let headings = Parser::new(text).into_offset_iter().filter_map(|(event, place)| match event {
        Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => Some((level, place)),
        _ => None,
    });
    let headings: Vec<_> = headings.collect();
    let ends = headings.iter().skip(1).map(|(_, place)| place.start).chain([text.len()]);
    let named =
        headings.iter().zip(ends).filter(|((level, _), _)| *level == HeadingLevel::H2).map(|((_, place), end)| {
            let name = text[place.clone()].lines().next().unwrap_or_default();
            (name.trim_matches(|c: char| c == '#' || c.is_whitespace()).to_lowercase(), place.start..end)
        });
    named.collect()
}

/// An override takes the place of the usual file, unless it is empty.
fn main_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let has_text = |file: &PathBuf| file.metadata().is_ok_and(|file| file.len() > 0);
    Some(folder.join("AGENTS.override.md")).filter(has_text).or_else(|| find_named(folder, names))
}

fn of_claude(folder: &Path) -> Option<PathBuf> {
    find_named(&folder.join(".claude"), &["CLAUDE.md"])
}

fn is_instructions(file: &Path) -> bool {
    file.file_name().is_some_and(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}
