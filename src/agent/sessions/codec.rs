//! Converts between entries and their stored lines. A damaged line is skipped, and the rest is still read.

use serde_json::Value;

use super::log::{Listing, Log};
use super::python::Importer;
use super::storage::Stored;
use crate::kernel::{Entry, FORMAT_VERSION, Message, Origin, Part, Record, SessionError, SessionId};
use crate::system::text::headline;

pub const TITLE_CHARS: usize = 80;

struct LogReader {
    place: String,
    entries: Vec<Entry>,
    lines: usize,
    damaged: Vec<usize>,
    python: Importer,
}

impl LogReader {
    fn new(place: String) -> Self {
        Self { place, entries: Vec::new(), lines: 0, damaged: Vec::new(), python: Importer::default() }
    }

    fn read_line(&mut self, line: &[u8]) -> Result<(), SessionError> {
        self.lines += 1;
        // An editor may have saved the log with a byte order mark.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let next_seq = self.entries.last().map_or(0, |entry| entry.seq) + 1;
        if let Ok(entry) = serde_json::from_slice::<Entry>(line)
            && entry.version <= FORMAT_VERSION
            && (next_seq..=u64::from(u32::MAX)).contains(&entry.seq)
        {
            self.entries.push(entry);
            return Ok(());
        }
        if line.is_empty() {
            return Ok(());
        }

        // The line is from a newer version, or from the Python kongming-agent, or it is damaged.
        let value: Value = serde_json::from_slice(line).unwrap_or_default();
        crate::system::text::check_version(value["v"].as_u64(), FORMAT_VERSION)
            .map_err(|format| SessionError::Newer { place: self.place.clone(), format })?;
        if Importer::recognises(&value) {
            self.entries.extend(self.python.entry(&value, next_seq));
        } else {
            self.damaged.push(self.lines);
        }
        Ok(())
    }

    fn finish(mut self) -> Log {
        super::upgrade::upgrade(&mut self.entries);
        let warning = self.damaged.first().map(|first| match self.damaged.len() {
            1 => format!("{}: skipped line {first}, which is damaged", self.place),
            count => format!("{}: skipped {count} damaged lines, the first at line {first}", self.place),
        });
        Log { entries: self.entries, warning }
    }
}

pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let end_of_partial_line = if bytes.ends_with(b"\n") { None } else { Some(bytes.len()) };
    let ends = memchr::memchr_iter(b'\n', bytes).chain(end_of_partial_line);
    ends.map(move |end| {
        let line = &bytes[start..end];
        start = end + 1;
        line
    })
}

/// `place` names the log in messages.
pub fn decode(bytes: &[u8], place: String) -> Result<Log, SessionError> {
    let mut reader = LogReader::new(place);
    for line in lines(bytes) {
        reader.read_line(line)?;
    }
    Ok(reader.finish())
}

/// A session's title is its first message, unless it was renamed. Returns `None` if it has neither.
pub fn listing(id: &SessionId, stored: &Stored) -> Option<Listing> {
    let mut reader = LogReader::new(String::new());
    let mut title = None;
    let mut workspace = None;
    let mut is_child = false;

    let title_finder = memchr::memmem::Finder::new(b"\"title\":");
    for line in lines(&stored.lines) {
        // After the first message, only a line that renames the session needs to be parsed.
        if title.is_some() && title_finder.find(&line[..line.len().min(80)]).is_none() {
            continue;
        }
        reader.read_line(line).ok()?;
        match reader.entries.last().map(|entry| &entry.record) {
            Some(Record::Start { workspace: named, child_of }) => {
                workspace = Some(named.clone());
                is_child = child_of.is_some();
            }
            Some(Record::Title(named)) => title = Some(named.clone()),
            Some(Record::Message(message)) if title.is_none() => {
                if let Message::User { origin: Origin::Person, parts } = &**message {
                    title = Some(headline(Part::typed(parts), TITLE_CHARS));
                }
            }
            _ => {}
        }
    }

    let workspace = match (workspace, &stored.cwd) {
        (Some(workspace), _) => workspace,
        (None, Some(cwd)) => crate::system::fs::workspace(cwd.as_ref()).display().to_string(),
        (None, None) => String::new(),
    };
    Some(Listing {
        session_id: id.clone(),
        title: title?,
        workspace,
        updated_ms: stored.updated_ms,
        excerpt: None,
        is_child,
    })
}

pub fn encode(entry: &Entry) -> String {
    // Entries hold only strings, numbers and JSON values, which always serialise.
    serde_json::to_string(entry).unwrap_or_default()
}
