//! One entry of a memory file, with the date on which it was written.

use crate::system::process::{local_time, now_ms};

pub struct Entry {
    pub text: String,
    /// It is stored at the entry's end as a comment, such as `<!-- 2026-12-31 -->`. An entry need not have one.
    pub date: Option<String>,
}

impl Entry {
    pub fn new(text: String) -> Self {
        Self { text, date: Some(local_time(now_ms()).date) }
    }

    pub fn parse(stored: &str) -> Self {
        let dated = stored.strip_suffix(" -->").and_then(|rest| rest.rsplit_once("<!-- "));
        match dated
            .filter(|(text, date)| date.len() == 10 && date.parse::<jiff::civil::Date>().is_ok() && !text.is_empty())
        {
            Some((text, date)) => Self { text: text.trim_end().to_owned(), date: Some(date.to_owned()) },
            None => Self { text: stored.to_owned(), date: None },
        }
    }

    /// Removes the date with which an entry is shown, for a text that quotes it.
    pub fn without_date(quoted: &str) -> &str {
        let dated = quoted.trim().strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        dated.filter(|(_, date)| date.parse::<jiff::civil::Date>().is_ok()).map_or(quoted.trim(), |(text, _)| text)
    }

    pub fn stored(&self) -> String {
        self.date.as_ref().map_or(self.text.clone(), |date| format!("{} <!-- {date} -->", self.text))
    }
}
