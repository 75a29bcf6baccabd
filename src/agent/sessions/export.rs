//! Exports a whole session as Markdown, as JSON or as one HTML file.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::log::Listing;
use crate::kernel::{Block, Entry, History, Message, Origin, Part, Record};
use crate::system::process::local_time;
use crate::system::text::{choices, escape_html, headline, safe_html};

const PAGE: &str = include_str!("../../../config/export.html");

choices!(ExportFormat { Markdown = "markdown" | "md", Json = "json", Html = "html" | "htm" });

impl ExportFormat {
    pub fn of_file(path: &Path) -> Self {
        path.extension().and_then(|extension| extension.to_str()?.parse().ok()).unwrap_or(Self::Markdown)
    }
}

pub struct Export {
    pub listing: Listing,
    pub entries: Vec<Entry>,
    /// The large outputs, by entry.
    pub outputs: BTreeMap<u64, String>,
    pub warning: Option<String>,
}

enum Piece<'a> {
    Speaker(&'static str),
    /// What the person typed.
    Typed(&'a str),
    Markdown(&'a str),
    /// A title, and text that is shown as it is.
    Folded(String, &'a str),
    Image {
        media_type: &'a str,
        data: &'a str,
    },
}

/// The version of the JSON object around the entries. Each entry has a version of its own.
const FORMAT_VERSION: u32 = 1;

impl Export {
    pub fn render(&self, format: ExportFormat) -> String {
        let history = History::new(&self.entries.clone());
        match format {
            ExportFormat::Markdown => self.markdown(self.pieces(&history)),
            ExportFormat::Html => self.html(self.pieces(&history)),
            ExportFormat::Json => {
                let mut export = json!(self.listing);
                export["v"] = FORMAT_VERSION.into();
                export["entries"] = json!(self.entries);
                export["outputs"] = json!(self.outputs);
                format!("{export}\n")
            }
        }
    }

    /// Returns all the text of the session, for a search.
    pub(super) fn plain(&self) -> String {
        let texts = self.entries.iter().filter_map(|entry| match &entry.record {
            Record::Message(message) => Some(self.outputs.get(&entry.seq).cloned().unwrap_or_else(|| message.plain())),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    fn pieces<'a>(&'a self, history: &'a History) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let mut needs_assistant_heading = true;
        for (seq, message) in history.transcript() {
            let full_text = |preview: &'a str| self.outputs.get(&seq).map_or(preview, String::as_str);
            match &**message {
                Message::User { origin: Origin::Person, parts } => {
                    pieces.push(Piece::Speaker("User"));
                    needs_assistant_heading = true;
                    pieces.extend(parts.iter().enumerate().map(|(index, part)| match part {
                        Part::Text { text, .. } if index == 0 => Piece::Typed(text),
                        Part::Text { text, .. } => Piece::Folded("Attached".to_owned(), text),
                        Part::Image { media_type, data } => Piece::Image { media_type, data },
                    }));
                }
                Message::User { parts, .. } => {
                    pieces.push(Piece::Folded("Note".to_owned(), full_text(Part::typed(parts))))
                }
                Message::Assistant { blocks } => {
                    if needs_assistant_heading {
                        pieces.push(Piece::Speaker("Assistant"));
                        needs_assistant_heading = false;
                    }
                    pieces.extend(blocks.iter().map(|block| match block {
                        Block::Text { text, .. } => Piece::Markdown(text),
                        Block::Reasoning { text, .. } => Piece::Folded("Reasoning".to_owned(), text),
                        Block::Call(call) => Piece::Folded(format!("Call: {}", call.name), &call.arguments),
                    }));
                }
                Message::Tool(result) => {
                    let title = if result.is_error { "Error" } else { "Result" };
                    pieces.push(Piece::Folded(title.to_owned(), full_text(&result.text)));
                }
            }
        }
        pieces
    }

    fn byline(&self) -> String {
        let Listing { session_id, workspace, updated_ms, .. } = &self.listing;
        format!("{session_id} · {workspace} · {}", local_time(*updated_ms))
    }

    fn markdown(&self, pieces: Vec<Piece<'_>>) -> String {
        let blocks = pieces.into_iter().map(|piece| match piece {
            Piece::Speaker(name) => format!("\n## {name}\n"),
            Piece::Typed(text) | Piece::Markdown(text) => format!("\n{}\n", text.trim_end()),
            Piece::Image { media_type, .. } => format!("\n*({media_type})*\n"),
            Piece::Folded(title, text) => {
                let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest_run.max(2) + 1);
                format!("\n**{title}**\n\n{fence}\n{}\n{fence}\n", text.trim_end())
            }
        });
        format!("# {}\n\n{}\n{}", self.listing.title, self.byline(), blocks.collect::<String>())
    }

    fn html(&self, pieces: Vec<Piece<'_>>) -> String {
        let body = pieces.into_iter().map(|piece| match piece {
            Piece::Speaker(name) => format!("<h2 class=\"speaker\">{name}</h2>\n"),
            Piece::Typed(text) => format!("<p class=\"typed\">{}</p>\n", escape_html(text)),
            Piece::Markdown(text) => safe_html(text),
            Piece::Image { media_type, data } => {
                format!(
                    "<img alt=\"attached\" src=\"data:{};base64,{}\">\n",
                    escape_html(media_type),
                    escape_html(data)
                )
            }
            Piece::Folded(title, text) => format!(
                "<details><summary><b>{}</b> {}</summary><pre>{}</pre></details>\n",
                escape_html(&title),
                escape_html(&headline(text, 80)),
                escape_html(text)
            ),
        });

        let title = escape_html(&self.listing.title);
        let byline = escape_html(&self.byline());
        format!(
            "{PAGE}<title>{title}</title>\n<h1>{title}</h1>\n<p class=\"byline\">{byline}</p>\n{}",
            body.collect::<String>()
        )
    }
}
