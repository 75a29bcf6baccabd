//! Entries from their stored lines. A damaged line costs that line and nothing else.

use serde_json::Value;

use super::python::Importer;
use super::{Listing, Log, Stored};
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

    fn line(&mut self, line: &[u8]) -> Result<(), SessionError> {
        self.lines += 1;
        // An editor may have saved the log with a byte order mark.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let last = self.entries.last().map_or(0, |entry| entry.seq);
        match serde_json::from_slice::<Entry>(line) {
            Ok(entry) if entry.version <= FORMAT_VERSION && (last + 1..=u64::from(u32::MAX)).contains(&entry.seq) => {
                self.entries.push(entry)
            }
            _ if line.is_empty() => {}
            _ => {
                let value: Value = serde_json::from_slice(line).unwrap_or_default();
                crate::system::text::check_version(value["v"].as_u64(), FORMAT_VERSION)
                    .map_err(|format| SessionError::Newer { place: self.place.clone(), format })?;
                if Importer::recognises(&value) {
                    self.entries.extend(self.python.entry(&value, last + 1));
                } else {
                    self.damaged.push(self.lines);
                }
            }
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
    let ends = memchr::memchr_iter(b'\n', bytes).chain((!bytes.ends_with(b"\n")).then_some(bytes.len()));
    ends.map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}

/// `place` names the log in messages.
pub fn decode(bytes: &[u8], place: String) -> Result<Log, SessionError> {
    let mut reader = LogReader::new(place);
    lines(bytes).try_for_each(|line| reader.line(line))?;
    Ok(reader.finish())
}

/// A session's title is its first message, unless it was renamed. `None` if nothing was said in it.
pub fn listing(id: &SessionId, stored: &Stored) -> Option<Listing> {
    let (mut reader, mut title, mut workspace) = (LogReader::new(String::new()), None, None);
    let mut is_child = false;
    let renaming = memchr::memmem::Finder::new(b"\"title\":");
    for line in lines(&stored.lines) {
        // Past the first message, few lines are worth parsing.
        if title.is_some() && renaming.find(&line[..line.len().min(80)]).is_none() {
            continue;
        }
        reader.line(line).ok()?;
        match reader.entries.last().map(|entry| &entry.record) {
            Some(Record::Start { workspace: named, child_of }) => {
                (workspace, is_child) = (Some(named.clone()), child_of.is_some())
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
    let of_cwd = || Some(crate::system::fs::workspace(stored.cwd.as_ref()?.as_ref()).display().to_string());
    let workspace = workspace.or_else(of_cwd).unwrap_or_default();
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
