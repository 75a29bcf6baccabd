//! Reads, searches and changes the memory files.

use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::file::{MemoryFile, Note, Reach, Target, normalize_for_comparison};
use super::{conflict, snapshot};
use crate::config::{Config, Words, read_bytes};
use crate::system::fs::{append_lines, find_named, main_worktree, replace_private, wait_for_lock};
use crate::system::text::{Decoder, Document, Redactor, clip, search, sha256, suspicions};

const SEPARATOR: &str = "\n§\n";
const MAX_SIMILAR: usize = 3;
const MAX_ENTRY_CHARS: usize = 2000;
/// This is half of the size that can be read, so that a file never grows too large to open.
const MAX_FILE_BYTES: usize = 512 << 10;

/// The file beside the others that keeps the entries that were replaced. No session is given it.
const REPLACED_FILE: &str = "REPLACED.md";

#[derive(Default)]
pub struct Addition {
    /// False if the file already had such an entry.
    pub is_new: bool,
    pub replaced: Vec<String>,
    /// Other entries that seem to be about the same thing.
    pub similar: Vec<String>,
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
        let root = config.settings.evolution.memory.root_path.clone();
        let folder_of = |workspace: &Path| {
            let name = workspace.file_name().unwrap_or_default().to_string_lossy();
            root.join("projects").join(format!("{}-{}", clip(&name, 100), &sha256(&*workspace.to_string_lossy())[..12]))
        };
        // A repository's worktrees share one memory, except for a worktree that already has its own.
        let project = Some(folder_of(workspace))
            .filter(|own| own.exists())
            .unwrap_or_else(|| folder_of(&main_worktree(workspace)));
        Self { root, project, decoder: config.settings.text.decoder, redactor: config.redactor() }
    }

    pub fn path(&self, MemoryFile { target, scope }: MemoryFile) -> PathBuf {
        let folder = if scope == Reach::Global { &self.root } else { &self.project };
        let name = format!("{}.md", target.as_str().to_uppercase());
        find_named(folder, &[&name]).unwrap_or_else(|| folder.join(name))
    }

    fn open(&self, file: MemoryFile) -> Result<(Document, Vec<Entry>), String> {
        let bytes = read_bytes(&self.path(file)).map_err(|error| error.0)?;
        let document = bytes.map(|bytes| self.decoder.open(&bytes)).unwrap_or_default();
        let lines: Vec<&str> = lines(&document.text).collect();
        let entries = lines.split(|line| line.trim() == "§").map(|lines| lines.join("\n").trim().to_owned());
        let entries = entries.filter(|entry| !entry.is_empty()).map(|entry| Entry::parse(&entry)).collect();
        Ok((document, entries))
    }

    /// Returns the notes that match the query, best first. An empty query returns all of them.
    pub fn notes(&self, query: &str) -> Result<Vec<Note>, String> {
        let mut notes = Vec::new();
        for file in MemoryFile::all() {
            let (_, entries) = self.open(file)?;
            for Entry { text, date } in entries {
                notes.push(Note { file, text: self.redactor.redact(text), date });
            }
        }
        Ok(search(query, notes, |note| ("", &note.text)))
    }

    /// Returns the text that a new session is given, or `None` if nothing is remembered.
    pub fn snapshot(&self, window: u64) -> Result<Option<String>, String> {
        Ok(snapshot::render(&self.notes("")?, window))
    }

    /// Adds an entry in place of those that it contradicts. `outdated` may name one, by words that only it holds.
    pub fn add(&self, file: MemoryFile, text: &str, outdated: Option<&str>) -> Result<Addition, String> {
        let text = self.admit(text)?;
        let mut addition = Addition::default();
        self.edit_entries(file, |entries| {
            let is_same = |entry: &Entry| normalize_for_comparison(&entry.text) == normalize_for_comparison(&text);
            addition.is_new = !entries.iter().any(is_same);
            // An entry may hold more than the fact that has changed, as a page that a person wrote does.
            let is_named = |entry: &Entry| {
                let Some(words) = outdated.map(Entry::without_date).filter(|words| entry.text.contains(words)) else {
                    return false;
                };
                let is_one_fact = !entry.text.contains(['\n', ';', '；']);
                words == entry.text || (is_one_fact && conflict::is_similar(&entry.text, &text))
            };
            let names_one = entries.iter().filter(|entry| is_named(entry)).count() == 1;
            let is_outdated = |entry: &mut Entry| {
                !is_same(entry) && ((names_one && is_named(entry)) || conflict::contradicts(&entry.text, &text))
            };
            let replaced: Vec<Entry> = entries.extract_if(.., is_outdated).collect();
            self.keep_replaced(file, &replaced)?;

            let shown = |entry: &Entry| self.redactor.redact(entry.text.clone());
            let similar =
                entries.iter().rev().filter(|entry| !is_same(entry) && conflict::is_similar(&entry.text, &text));
            addition.similar = similar.take(MAX_SIMILAR).map(shown).collect();
            addition.replaced = replaced.iter().map(shown).collect();
            entries.extend(addition.is_new.then(|| Entry::new(text.clone())));
            Ok(addition.is_new || !replaced.is_empty())
        })?;
        Ok(addition)
    }

    fn keep_replaced(&self, file: MemoryFile, entries: &[Entry]) -> Result<(), String> {
        let path = self.path(file).with_file_name(REPLACED_FILE);
        for entry in entries {
            append_lines(&path, &(entry.stored() + SEPARATOR))
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(())
    }

    /// Replaces `old` inside the one entry that holds it, or with `None` removes that entry.
    pub fn replace(
        &self,
        (target, scope): (Option<Target>, Option<Reach>),
        old: &str,
        new: Option<&str>,
    ) -> Result<Note, String> {
        let find = |old| self.find_one(target, scope, old).map(|note| (old, note));
        let (old, note) = find(old.trim()).or_else(|_| find(Entry::without_date(old)))?;

        let (replacement, old_text) = match new {
            Some(new) => (Some(self.admit(&note.text.replacen(old, new, 1))?), note.text.clone()),
            None => {
                // A page that a person wrote is one entry, and loses only the lines that hold the text.
                let (removed, kept): (Vec<&str>, Vec<&str>) = note.text.lines().partition(|line| line.contains(old));
                if removed.is_empty() || kept.is_empty() {
                    (None, note.text.clone())
                } else {
                    (Some(kept.join("\n")), removed.join("\n"))
                }
            }
        };

        if !self.swap(note.file, &note.text, replacement)? {
            return Err("that entry has just changed; look again".to_owned());
        }
        Ok(Note { text: old_text, ..note })
    }

    /// Finds the only entry that holds `text`. An entry that equals it wins over those that merely contain it.
    fn find_one(&self, target: Option<Target>, scope: Option<Reach>, text: &str) -> Result<Note, String> {
        let mut found = self.notes("")?;
        found.retain(|note| {
            !text.is_empty()
                && note.text.contains(text)
                && target.is_none_or(|target| note.file.target == target)
                && scope.is_none_or(|scope| note.file == MemoryFile::new(note.file.target, scope))
        });

        if let Some(exact) = found.iter().position(|note| note.text == text) {
            return Ok(found.remove(exact));
        }
        if found.len() != 1 {
            return Err(format!("{} entries hold that text; give words that exactly one holds", found.len()));
        }
        Ok(found.remove(0))
    }

    /// Replaces a whole entry, or removes it if `new` is `None` or repeats another entry. Returns whether it was found.
    pub fn swap(&self, file: MemoryFile, entry: &str, new: Option<String>) -> Result<bool, String> {
        self.edit_entries(file, |entries| {
            let position = entries.iter().position(|known| self.redactor.redact(known.text.clone()) == entry);
            let Some(position) = position else { return Ok(false) };
            let new = new.filter(|new| {
                entries.iter().all(|known| {
                    known.text == entry || normalize_for_comparison(&known.text) != normalize_for_comparison(new)
                })
            });
            match new {
                // One changed line does not make a whole page new.
                Some(new) if entry.contains('\n') => entries[position].text = new,
                Some(new) => entries[position] = Entry::new(new),
                None => {
                    entries.remove(position);
                }
            }
            Ok(true)
        })
    }

    /// Checks that the text may be stored, and returns it as it would be stored.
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

    /// Edits a file's entries under a lock that all processes share. The file keeps its encoding where it can.
    /// `edit` returns whether it changed anything.
    fn edit_entries(
        &self,
        file: MemoryFile,
        edit: impl FnOnce(&mut Vec<Entry>) -> Result<bool, String>,
    ) -> Result<bool, String> {
        let path = self.path(file);
        let failed = |error| format!("cannot write {}: {error}", path.display());
        let _lock = wait_for_lock(&self.root.join(".lock")).map_err(failed)?;

        let (document, mut entries) = self.open(file)?;
        let bytes = read_bytes(&path).map_err(|error| error.0)?.unwrap_or_default();
        let round_trips = document.encode(&document.text).as_ref() == Some(&bytes);
        // The file has a separator in UTF-8, but was decoded as something else.
        let lost_separator = memchr::memmem::find(&bytes, "\n§".as_bytes()).is_some() && !document.text.contains('§');
        if !round_trips || lost_separator {
            return Err(format!("{} mixes encodings, so writing would damage it; save it as UTF-8", path.display()));
        }

        if !edit(&mut entries)? {
            return Ok(false);
        }
        let text =
            document.with_line_endings(&(entries.iter().map(Entry::stored).collect::<Vec<_>>().join(SEPARATOR) + "\n"));
        if text.len() > MAX_FILE_BYTES.max(document.text.len()) {
            return Err(format!("{} is full; remove old entries first", path.display()));
        }
        let encoded = document.encode(&text).unwrap_or(text.into_bytes());
        replace_private(&path, &encoded).map_err(failed)?;
        Ok(true)
    }
}

/// Splits at any line ending, including a lone carriage return.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

impl Addition {
    /// Tells the user what happened. `path` is the file, as it is shown to them.
    pub fn describe(&self, path: &str, words: Words) -> String {
        let mut lines = vec![words.fill(if self.is_new { "memory.added" } else { "memory.known" }, &[&path])];
        lines.extend(self.replaced.iter().map(|old| words.fill("memory.replaced", &[old])));
        lines.extend(self.similar.iter().map(|old| words.fill("memory.similar", &[old])));
        lines.join("\n")
    }
}
