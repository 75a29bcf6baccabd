//! What the agent remembers between sessions: plain Markdown files, for the user and for each project.

mod tool;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::config::{Config, read_bytes};
use crate::system::fs::{find_named, replace_private, wait_for_lock};
use crate::system::text::{Decoder, Document, Redactor, choices, clip, search, sha256, suspicions};
pub use tool::MemoryTool;

pub const HEADING: &str = "# Memory";
const SEPARATOR: &str = "\n§\n";
const MAX_ENTRY_CHARS: usize = 2000;
/// Half of what can be read, so that a file never locks itself out.
const MAX_FILE_BYTES: usize = 512 << 10;
const SNAPSHOT_LINES: usize = 200;
const SNAPSHOT_BYTES: usize = 25_600;

choices!(Target { User = "user", Memory = "memory", Errors = "errors" | "error" });
choices!(Reach { Project = "project", Global = "global" });

/// One file. What is known of the user holds everywhere.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct MemoryFile {
    pub target: Target,
    pub scope: Reach,
}

impl MemoryFile {
    pub fn new(target: Target, scope: Reach) -> Self {
        Self { target, scope: if target == Target::User { Reach::Global } else { scope } }
    }

    /// In the order in which they get room in a snapshot.
    fn all() -> impl Iterator<Item = Self> {
        let of = |scope| [Target::Memory, Target::Errors].map(|target| Self { target, scope });
        [Self::new(Target::User, Reach::Global)].into_iter().chain(of(Reach::Project)).chain(of(Reach::Global))
    }

    pub fn label(self) -> String {
        if self.target == Target::User { "user".to_owned() } else { format!("{} ({})", self.target, self.scope) }
    }
}

#[derive(Clone, Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub shelf: MemoryFile,
    pub text: String,
}

#[derive(Clone)]
pub struct Memory {
    root: PathBuf,
    project: PathBuf,
    decoder: Decoder,
    redactor: Redactor,
}

impl Memory {
    pub fn new(config: &Config) -> Self {
        Self::of(config, config.project.workspace())
    }

    pub fn of(config: &Config, workspace: &Path) -> Self {
        let (root, name) = (
            config.settings.evolution.memory.root_path.clone(),
            workspace.file_name().unwrap_or_default().to_string_lossy(),
        );
        let project = root.join("projects").join(format!(
            "{}-{}",
            clip(&name, 100),
            &sha256(&*workspace.to_string_lossy())[..12]
        ));
        Self { root, project, decoder: config.settings.text.decoder, redactor: config.redactor() }
    }

    pub fn path(&self, MemoryFile { target, scope }: MemoryFile) -> PathBuf {
        let (folder, name) = (
            if scope == Reach::Global { &self.root } else { &self.project },
            format!("{}.md", target.as_str().to_uppercase()),
        );
        find_named(folder, &[&name]).unwrap_or_else(|| folder.join(name))
    }

    fn open(&self, shelf: MemoryFile) -> Result<(Document, Vec<String>), String> {
        let document = read_bytes(&self.path(shelf))
            .map_err(|error| error.0)?
            .map(|bytes| self.decoder.open(&bytes))
            .unwrap_or_default();
        let lines: Vec<&str> = lines(&document.text).collect();
        let entries = lines.split(|line| line.trim() == "§").map(|lines| lines.join("\n").trim().to_owned());
        let entries = entries.filter(|entry| !entry.is_empty()).collect();
        Ok((document, entries))
    }

    /// All of them, or those that hold the words, best first.
    pub fn notes(&self, query: &str) -> Result<Vec<Note>, String> {
        let mut notes = Vec::new();
        for shelf in MemoryFile::all() {
            notes.extend(self.open(shelf)?.1.into_iter().map(|text| Note { shelf, text: self.redactor.redact(text) }));
        }
        Ok(search(query, notes, |note| ("", &note.text)))
    }

    /// What a new session is told. Of each file the newest entries come first, and the files take turns.
    pub fn snapshot(&self, window: u64) -> Result<Option<String>, String> {
        let notes = self.notes("")?;
        let mut shelves: Vec<(&[Note], Vec<&str>)> =
            notes.chunk_by(|a, b| a.shelf == b.shelf).map(|notes| (notes, Vec::new())).collect();
        let (mut lines, mut bytes, mut is_cut) =
            (SNAPSHOT_LINES - 10, SNAPSHOT_BYTES.min(window as usize / 2).saturating_sub(400), false);
        for age in 0..shelves.iter().map(|(notes, _)| notes.len()).max().unwrap_or(0) {
            for (notes, kept) in &mut shelves {
                let Some(Note { text, .. }) = notes.iter().rev().nth(age) else { continue };
                // One that a person wrote as a long page gives what fits.
                let head: usize = text.split_inclusive('\n').take(lines.div_ceil(2)).map(str::len).sum();
                let part = if age == 0 || text.lines().nth(10).is_some() {
                    clip(text, head.min(bytes / 2)).trim_end()
                } else {
                    text
                };
                is_cut |= part.len() < text.len();
                match (lines.checked_sub(part.lines().count()), bytes.checked_sub(part.len() + 3)) {
                    (Some(fewer), Some(less)) if !part.is_empty() => (lines, bytes) = (fewer, less),
                    _ => {
                        is_cut = true;
                        continue;
                    }
                }
                kept.push(part);
            }
        }
        let mut note =
            format!("{HEADING}\nNotes from earlier sessions. They may be out of date; what the user says now wins.");
        for (notes, kept) in shelves.iter().filter(|(_, kept)| !kept.is_empty()) {
            note += &format!("\n## {}", notes[0].shelf.label());
            kept.iter().rev().for_each(|text| note += &format!("\n- {text}"));
        }
        Ok((!notes.is_empty())
            .then(|| note + if is_cut { "\nThere is more: search it with the memory tool's view." } else { "" }))
    }

    /// Whether it was new.
    pub fn add(&self, shelf: MemoryFile, text: &str) -> Result<bool, String> {
        let text = self.admit(text)?;
        self.change(shelf, |entries| {
            let is_new = entries.iter().all(|entry| essence(entry) != essence(&text));
            entries.extend(is_new.then_some(text));
            Ok(is_new)
        })
    }

    /// Replaces `old` inside the one entry that holds it, or with `None` removes that entry.
    pub fn replace(
        &self,
        (target, scope): (Option<Target>, Option<Reach>),
        old: &str,
        new: Option<&str>,
    ) -> Result<Note, String> {
        let mut found = self.notes("")?;
        found.retain(|note| {
            !old.trim().is_empty()
                && note.text.contains(old.trim())
                && target.is_none_or(|target| note.shelf.target == target)
                && scope.is_none_or(|scope| note.shelf == MemoryFile::new(note.shelf.target, scope))
        });
        if found.iter().any(|note| note.text == old.trim()) {
            found.retain(|note| note.text == old.trim());
            found.truncate(1);
        }
        let [note] = &found[..] else {
            return Err(format!("{} entries hold that text; give words that exactly one holds", found.len()));
        };
        let changed = new.map(|new| self.admit(&note.text.replacen(old.trim(), new, 1))).transpose()?;
        // A page that a person wrote is one entry, and loses only the lines that hold the text.
        let (gone, kept): (Vec<&str>, Vec<&str>) = note.text.lines().partition(|line| line.contains(old.trim()));
        let (changed, text) = match changed {
            None if !gone.is_empty() && !kept.is_empty() => (Some(kept.join("\n")), gone.join("\n")),
            changed => (changed, note.text.clone()),
        };
        self.swap(note.shelf, &note.text, changed)?
            .then_some(Note { shelf: note.shelf, text })
            .ok_or("that entry has just changed; look again".to_owned())
    }

    /// Whether that very entry was there.
    pub fn swap(&self, shelf: MemoryFile, entry: &str, new: Option<String>) -> Result<bool, String> {
        self.change(shelf, |entries| {
            let position = entries.iter().position(|known| self.redactor.redact(known.clone()) == entry);
            let new = new.filter(|new| entries.iter().all(|known| known == entry || essence(known) != essence(new)));
            Ok(position.map(|position| drop(entries.splice(position..=position, new))).is_some())
        })
    }

    /// The text as it would be stored.
    pub fn admit(&self, text: &str) -> Result<String, String> {
        let lines: Vec<&str> = lines(text.trim()).filter(|line| line.trim() != "§").collect();
        let text = self.redactor.redact(lines.join("\n").trim().to_owned());
        if let Some(sign) = suspicions(&text).next() {
            return Err(format!(
                "it was not stored, since memory goes into every later session and the scan found: {sign}"
            ));
        }
        match text.chars().count() {
            1..=MAX_ENTRY_CHARS => Ok(crate::system::text::sanitize(&text).to_string()),
            _ => Err(format!("an entry has 1 to {MAX_ENTRY_CHARS} characters")),
        }
    }

    /// One writer at a time, among all processes. The file keeps its encoding where it can.
    fn change(
        &self,
        shelf: MemoryFile,
        change: impl FnOnce(&mut Vec<String>) -> Result<bool, String>,
    ) -> Result<bool, String> {
        let path = self.path(shelf);
        let failed = |error| format!("cannot write {}: {error}", path.display());
        let _lock = wait_for_lock(&self.root.join(".lock")).map_err(failed)?;
        let (document, mut entries) = self.open(shelf)?;
        let bytes = read_bytes(&path).map_err(|error| error.0)?.unwrap_or_default();
        // The second test finds a separator that was read in the wrong encoding.
        if document.encode(&document.text).as_ref() != Some(&bytes)
            || (memchr::memmem::find(&bytes, "\n§".as_bytes()).is_some() && !document.text.contains('§'))
        {
            return Err(format!("{} mixes encodings, so writing would damage it; save it as UTF-8", path.display()));
        }
        if !change(&mut entries)? {
            return Ok(false);
        }
        let text = document.with_line_endings(&(entries.join(SEPARATOR) + "\n"));
        if text.len() > MAX_FILE_BYTES.max(document.text.len()) {
            return Err(format!("{} is full; remove old entries first", path.display()));
        }
        replace_private(&path, &document.encode(&text).unwrap_or(text.into_bytes())).map(|()| true).map_err(failed)
    }
}

/// With any line endings.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Two texts with the same essence say the same.
pub fn essence(text: &str) -> String {
    let bare = text.trim_end_matches(['.', '。', '!', '！', ' ']);
    bare.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}

pub fn listing(notes: &[Note]) -> String {
    notes.iter().map(|note| format!("[{}] {}", note.shelf.label(), note.text)).collect::<Vec<_>>().join("\n")
}
