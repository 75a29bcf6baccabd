//! Chooses the notes that a new session is given, within a limit of lines and bytes.

use super::file::Note;
use crate::system::text::clip;

pub const HEADING: &str = "# Memory";
const MAX_LINES: usize = 200;
const MAX_BYTES: usize = 25_600;
// These are set aside for the headings and the closing line.
const RESERVED_LINES: usize = 10;
const RESERVED_BYTES: usize = 400;
const BULLET: &str = "\n- ";

/// The notes of one file.
struct Section<'a> {
    notes: &'a [Note],
    /// The texts that got room, newest first.
    kept: Vec<String>,
}

/// Returns `None` if there are no notes. The notes of each file must be next to each other, oldest first.
pub fn render(notes: &[Note], window: u64) -> Option<String> {
    if notes.is_empty() {
        return None;
    }
    let mut sections: Vec<Section<'_>> =
        notes.chunk_by(|a, b| a.file == b.file).map(|notes| Section { notes, kept: Vec::new() }).collect();
    let is_cut = fill(&mut sections, window);

    let mut snapshot = format!(
        "{HEADING}\nNotes from earlier sessions. They may be out of date: a later one wins, and so does what the user says now."
    );
    for section in sections.iter().filter(|section| !section.kept.is_empty()) {
        snapshot += &format!("\n## {}", section.notes[0].file.label());
        for text in section.kept.iter().rev() {
            snapshot += BULLET;
            snapshot += text;
        }
    }
    if is_cut {
        snapshot += "\nThere is more: search it with the memory tool's view.";
    }
    Some(snapshot)
}

/// The files take turns, and each offers its newest note first. Returns whether anything was left out.
fn fill(sections: &mut [Section<'_>], window: u64) -> bool {
    let mut lines_left = MAX_LINES - RESERVED_LINES;
    let mut bytes_left = MAX_BYTES.min(window as usize / 2).saturating_sub(RESERVED_BYTES);
    let mut is_cut = false;

    let most_notes = sections.iter().map(|section| section.notes.len()).max().unwrap_or(0);
    for age in 0..most_notes {
        for section in sections.iter_mut() {
            let Some(note @ Note { text, .. }) = section.notes.iter().rev().nth(age) else { continue };
            // A person may have written a long page as one note. It is shortened, and so is the newest note, so that
            // they are not left out altogether.
            let may_shorten = age == 0 || text.lines().nth(10).is_some();
            let part = if may_shorten { clip_to_half(text, lines_left, bytes_left) } else { text };

            let lines = part.lines().count();
            let bytes = part.len() + BULLET.len() + note.date_suffix().len();
            let fits = !part.is_empty() && lines <= lines_left && bytes <= bytes_left;
            if fits {
                lines_left -= lines;
                bytes_left -= bytes;
                section.kept.push(part.to_owned() + &note.date_suffix());
            }
            if !fits || part.len() < text.len() {
                is_cut = true;
            }
        }
    }
    is_cut
}

/// Returns as much of the text as fits in half of the room that is left.
fn clip_to_half(text: &str, lines_left: usize, bytes_left: usize) -> &str {
    let head_bytes: usize = text.split_inclusive('\n').take(lines_left.div_ceil(2)).map(str::len).sum();
    clip(text, head_bytes.min(bytes_left / 2)).trim_end()
}
