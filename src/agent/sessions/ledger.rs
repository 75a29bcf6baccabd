//! Records each model call's tokens and cost, in a file per month. It holds no text, and outlives sessions.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::storage::storage_error;
use crate::kernel::{Event, EventKind, EventSink, SessionError, Spend, Tally};
use crate::system::process::{local_time, now_ms};
use crate::system::text::{Unreadable, choices, versioned};

const FORMAT_VERSION: u32 = 1;
const DAY_MS: u64 = 86_400_000;

choices!(#[derive(PartialOrd, Ord)] Grouping { Day = "day", Model = "model", Purpose = "purpose", Session = "session" });

#[derive(Serialize, Deserialize)]
pub struct Line {
    v: u32,
    at_ms: u64,
    pub session_id: String,
    #[serde(flatten)]
    pub spend: Spend,
}

pub struct Ledger {
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session_id: String,
    /// A month, and its file.
    open: Option<(String, File)>,
}

#[derive(Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub total: Tally,
    pub by: BTreeMap<Grouping, BTreeMap<String, Tally>>,
}

impl Ledger {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join("usage"), state: Mutex::default() }
    }

    /// Records a call that belongs to no run. `owner` stands in the place of a session's id.
    pub fn record(home: &Path, owner: &str, spend: &Spend) {
        let mut state = State { session_id: owner.to_owned(), open: None };
        // The call has been paid for, so a full disk is no reason to throw its result away.
        let _ = Self::new(home).write(&mut state, now_ms(), spend);
    }

    fn write(&self, state: &mut State, at_ms: u64, spend: &Spend) -> io::Result<()> {
        let line = Line { v: FORMAT_VERSION, at_ms, session_id: state.session_id.clone(), spend: spend.clone() };
        let date = local_time(at_ms).date;
        let mut text = serde_json::to_string(&line)? + "\n";

        let (_, file) = match &mut state.open {
            Some(open) if date.starts_with(&open.0) => open,
            closed => {
                // A full disk may have left half a line at the end of the file, so this one starts on a new line.
                text.insert(0, '\n');
                let month = date[..7].to_owned();
                let file = crate::system::fs::append_private(&self.folder.join(format!("{month}.jsonl")))?;
                closed.insert((month, file))
            }
        };
        file.write_all(text.as_bytes())
    }

    /// Passes each call of the last `days` days to `each`, with its date. Today is included, and `None` means all.
    pub fn read(&self, days: Option<u32>, mut each: impl FnMut(&str, Line)) -> Result<(), SessionError> {
        let since = match days {
            Some(days) => {
                let earlier_days = u64::from(days.saturating_sub(1));
                local_time(now_ms().saturating_sub(earlier_days * DAY_MS)).date
            }
            None => String::new(),
        };

        let Ok(files) = self.folder.read_dir() else { return Ok(()) };
        for path in files.flatten().map(|entry| entry.path()) {
            let month = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl"));
            if month.is_none_or(|month| month < since.get(..7).unwrap_or_default()) {
                continue;
            }

            let file = crate::system::fs::open_regular(&path).map_err(|error| storage_error(&path, error))?;
            let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
            for line in lines {
                let line: Line = match versioned(&line, "v", FORMAT_VERSION) {
                    Ok(line) => line,
                    Err(Unreadable::Damaged(_)) => continue,
                    Err(Unreadable::Newer(format)) => {
                        return Err(SessionError::Newer { place: path.display().to_string(), format });
                    }
                };
                let day = local_time(line.at_ms).date;
                if day >= since {
                    each(&day, line);
                }
            }
        }
        Ok(())
    }

    pub fn report(&self, days: Option<u32>, session_id: Option<&str>) -> Result<Report, SessionError> {
        let mut report = Report::default();
        self.read(days, |day, Line { session_id: id, spend, .. }| {
            if session_id.is_none_or(|wanted| wanted == id) {
                report.total.add(&spend);
                let keys = [
                    (Grouping::Day, day),
                    (Grouping::Model, &spend.preset_id),
                    (Grouping::Purpose, spend.purpose.as_str()),
                    (Grouping::Session, &id),
                ];
                for (group, key) in keys {
                    report.by.entry(group).or_default().entry(key.to_owned()).or_default().add(&spend);
                }
            }
        })?;
        Ok(report)
    }
}

impl EventSink for Ledger {
    fn emit(&self, event: &Event) {
        let state = || self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match &event.kind {
            EventKind::RunStart { session_id, .. } => state().session_id = session_id.to_string(),
            // An error is ignored here, because a full disk also fails the session's next entry, which stops the run.
            EventKind::Usage(spend) => drop(self.write(&mut state(), event.timestamp_ms, spend)),
            _ => {}
        }
    }
}
