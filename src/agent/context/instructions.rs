//! Gathers the instructions that go into the system prompt, from `AGENTS.md` and similar files. The file that is nearest
//! to the working directory comes last.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use super::instruction_files::{InstructionFiles, NAMES, in_tags, main_file};
use super::scoped_instructions::InstructionsByPath;
use crate::config::Config;
use crate::config::foreign::{Applies, RuleFile};
use crate::kernel::{ScopedInstructions, SecretFilter};
use crate::system::fs::find_named;
use crate::system::text::{estimate_tokens, headline};

const MAX_BYTES: usize = 64 << 10;
const MAX_RULES_ON_REQUEST: usize = 40;

pub struct Instructions {
    /// The note for the model, if there are any instructions.
    pub note: Option<String>,
    pub warnings: Vec<String>,
    /// Each file in the note, as it is shown to the user, with its size in tokens.
    pub sizes: Vec<(String, u64)>,
    /// The real paths of the files that were read.
    pub paths: Vec<PathBuf>,
    /// All rule files, including those that apply only later.
    pub rules: Vec<RuleFile>,
    /// The imports that were left out because they lie outside the workspace.
    pub outside: Vec<PathBuf>,
    max_bytes: usize,
}

impl Instructions {
    pub const HEADING: &'static str = "# Instructions from the user";

    /// The limit is one byte for each token of the window, which is about a quarter of it.
    pub fn gather(config: &Config, is_secret: &SecretFilter, window: u64) -> Self {
        let mut found = InstructionFiles::new(config, is_secret);
        add_team_files(&mut found, config);
        let team_count = found.files.len();
        add_personal_files(&mut found, config);

        let folders = config.foreign_folders();
        let mut rules = Vec::new();
        let mut add_rules = |found: &mut InstructionFiles<'_>, more: Vec<RuleFile>| {
            more.iter().filter(|rule| matches!(rule.applies, Applies::Always)).for_each(|rule| found.add_rule(rule));
            rules.extend(more);
        };
        add_rules(&mut found, RuleFile::personal(&folders));
        for folder in config.project_folders() {
            add_rules(&mut found, RuleFile::in_folder(&folder, &folders));
            found.add_folder(&folder);
        }
        for file in &config.overrides.instructions {
            found.add_personal(file);
        }

        let InstructionFiles { seen: paths, mut files, warnings, outside, .. } = found;
        remove_overridden_sections(&mut files, team_count);
        let max_bytes = MAX_BYTES.min(window as usize);
        let mut all = Self { note: None, warnings, sizes: Vec::new(), paths, rules, outside, max_bytes };
        all.join(&files, config);
        all
    }

    /// The instructions that arrive when the model touches a file.
    pub fn into_scoped(self, config: Arc<Config>, is_secret: SecretFilter) -> Arc<dyn ScopedInstructions> {
        let Self { paths: given, rules, max_bytes, .. } = self;
        Arc::new(InstructionsByPath {
            config,
            is_secret,
            given,
            rules,
            max_file_bytes: max_bytes / 2,
            empty_folders: Default::default(),
        })
    }

    /// Joins the files into one note. The nearest files get room first, so the farthest are the ones that are cut.
    fn join(&mut self, files: &[(String, String)], config: &Config) {
        let limit = self.max_bytes;
        let mut room = limit;
        let mut pieces = Vec::new();
        for (file, text) in files.iter().rev() {
            if text.len() > room {
                self.warnings.push(format!("{file} is cut: instructions may total {limit} bytes with this model"));
            }
            let piece = in_tags(file, text, room);
            room = room.saturating_sub(text.len());
            self.sizes.insert(0, (file.clone(), estimate_tokens(piece.as_bytes())));
            pieces.insert(0, piece);
        }

        let on_request = self.rules.iter().filter_map(|rule| match &rule.applies {
            Applies::OnRequest(description) => {
                Some(format!("Read {} before such work: {}", config.home.show(&rule.file), headline(description, 200)))
            }
            _ => None,
        });
        pieces.extend(on_request.take(MAX_RULES_ON_REQUEST));
        if !pieces.is_empty() {
            let heading = format!("{}\nFollow them. Where they differ, a later file wins.", Self::HEADING);
            self.note = Some(config.redactor().redact(format!("{heading}\n{}", pieces.join("\n"))));
        }
    }
}

fn add_team_files(found: &mut InstructionFiles<'_>, config: &Config) {
    let Some(base) = &config.base else { return };
    if let Some(file) = main_file(base, &NAMES) {
        found.add_personal(&file);
    }
    found.add_personal(&base.join("memory/MEMORY.md"));
}

fn add_personal_files(found: &mut InstructionFiles<'_>, config: &Config) {
    let root = &config.home.root;
    for name in ["AGENT.md", "TOOLS.md", "USER.md"] {
        if let Some(file) = find_named(&root.join("prompts"), &[name]) {
            found.add_personal(&file);
        }
    }

    let folders = config.foreign_folders();
    let of_other_agents =
        || folders.personal_instructions().into_iter().find_map(|(folder, name)| main_file(folder, &[name]));
    if let Some(file) = main_file(root, &NAMES).or_else(of_other_agents) {
        found.add_personal(&file);
    }
}

/// The first `team_count` files are the team's. Each loses the `##` sections that a later file also has.
fn remove_overridden_sections(files: &mut [(String, String)], team_count: usize) {
    let (team, own) = files.split_at_mut(team_count);
    for (_, text) in team {
        let replaced: Vec<String> = own.iter().flat_map(|(_, text)| sections(text)).map(|(name, _)| name).collect();
        for (_, range) in sections(text).into_iter().rev().filter(|(name, _)| replaced.contains(name)) {
            text.replace_range(range, "");
        }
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
