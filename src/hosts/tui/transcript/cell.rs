//! One finished item of the transcript, and how it looks.

use ratatui::text::Span;

use super::diff;
use crate::agent::proof::Severity;
use crate::config::Words;
use crate::hosts::tui::markdown::Markdown;
use crate::hosts::tui::theme::{ACCENT, ATTENTION, BOLD, DIM, ERROR, PLAIN, Row, SUCCESS, row, span};
use crate::hosts::tui::wrap::{columns, paragraph, truncate};
use crate::kernel::{PlanStep, StepState};
use crate::system::text::{headline, reveal, sanitize};

const COMMAND_LINES: usize = 5;
const USER_COMMAND_LINES: usize = 200;
const TURN_DIFF_ROWS: usize = 200;
const MESSAGE_ROWS: usize = 20;
/// The diff of a new file holds the whole file, so it is cut to this many rows. An edit, and anything that is being
/// approved, is never cut.
const NEW_FILE_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub width: usize,
    pub words: Words,
    pub detail: Detail,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Quiet,
    Warning,
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallStatus {
    Succeeded,
    Failed,
    Refused,
}

pub enum Cell {
    User(String),
    Answer(String),
    Reasoning(String),
    Call(Call),
    /// A call that the user is asked to approve, shown in full.
    Proposal {
        tool: String,
        summary: String,
        diff: Option<String>,
    },
    Diff {
        path: String,
        diff: String,
    },
    Plan(Vec<PlanStep>),
    Notice(Tone, String),
    Receipt(Vec<(Severity, String)>),
}

pub struct Call {
    pub tool: String,
    pub summary: String,
    pub result: String,
    /// Whether the end of the result is shown even when the call went well, as a command's output is.
    pub shows_result: bool,
    pub diff: Option<String>,
    pub status: CallStatus,
    pub seconds: u64,
}

impl Call {
    /// The name that is shown for the user's own shell command, which is not a tool.
    pub const USER_COMMAND: &str = "$";
}

impl Cell {
    pub fn is_compact(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Reasoning(_))
    }

    pub fn rows(&self, layout: Layout) -> Vec<Row> {
        let Layout { width, words, detail } = layout;
        match self {
            Self::User(text) => head(paragraph(span("› ", ACCENT), text.trim_end(), BOLD, width), MESSAGE_ROWS, layout),
            Self::Answer(text) => markdown(text, width),
            Self::Reasoning(text) if detail == Detail::Full => dimmed(markdown(text, width)),
            Self::Reasoning(text) => vec![truncate(&row(words.fill("thought", &[&headline(text, width)]), DIM), width)],
            Self::Call(call) => call.rows(layout),
            Self::Proposal { tool, summary, diff } => {
                let mut title = Row::from(vec![span("? ", ATTENTION), span(tool, BOLD), span(" ", PLAIN)]);
                let mut lines = reveal(summary).split('\n').map(|line| row(line, PLAIN)).collect::<Vec<_>>();
                if lines.len() == 1 {
                    title.extend(lines.remove(0).spans);
                }
                title.extend(diff.iter().flat_map(|diff| diff::counts(diff)));
                [title]
                    .into_iter()
                    .chain(lines)
                    .chain(diff.iter().flat_map(|diff| diff::rows(diff, summary, width)))
                    .collect()
            }
            Self::Diff { path, diff } => {
                let title = [span(path, BOLD)].into_iter().chain(diff::counts(diff)).collect();
                [title].into_iter().chain(head(diff::rows(diff, path, width), TURN_DIFF_ROWS, layout)).collect()
            }
            Self::Plan(steps) => [row(words.get("plan"), BOLD)]
                .into_iter()
                .chain(plan_rows(steps))
                .map(|row| truncate(&row, width))
                .collect(),
            Self::Receipt(lines) => {
                lines.iter().flat_map(|(severity, text)| receipt_rows(*severity, text, width)).collect()
            }
            Self::Notice(Tone::Plain, text) => columns(text, width),
            Self::Notice(Tone::Quiet, text) => paragraph(Span::default(), text, DIM, width),
            Self::Notice(Tone::Warning, text) => paragraph(span("! ", ATTENTION), text, PLAIN, width),
            Self::Notice(Tone::Error, text) => paragraph(span("✗ ", ERROR), text, PLAIN, width),
        }
    }
}

fn receipt_rows(severity: Severity, text: &str, width: usize) -> Vec<Row> {
    match severity {
        Severity::Plain => paragraph(span("  ", DIM), text, DIM, width),
        Severity::Good => paragraph(span("✓ ", SUCCESS), text, PLAIN, width),
        Severity::Warning => paragraph(span("! ", ATTENTION), text, PLAIN, width),
        Severity::Bad => paragraph(span("✗ ", ERROR), text, PLAIN, width),
    }
}

impl Call {
    fn rows(&self, layout: Layout) -> Vec<Row> {
        let Layout { width, words, detail } = layout;
        let mark = if self.status == CallStatus::Succeeded { span("• ", SUCCESS) } else { span("✗ ", ERROR) };
        let mut notes: Vec<Span<'static>> = self.diff.iter().flat_map(|diff| diff::counts(diff)).collect();
        if self.seconds > 0 {
            notes.push(span(format!(" {}s", self.seconds), DIM));
        }
        if self.status == CallStatus::Refused {
            notes.push(span(format!(" {}", words.get("refused")), ERROR));
        }
        let title = Row::from(vec![
            mark,
            span(&self.tool, BOLD),
            span(" ", PLAIN),
            span(headline(&self.summary, 10_000), PLAIN),
        ]);
        let mut title = if detail == Detail::Full {
            title
        } else {
            truncate(&title, width.saturating_sub(notes.iter().map(Span::width).sum()))
        };
        title.extend(notes);

        let lines = sanitize(&self.result).lines().map(|line| row(format!("  {line}"), DIM)).collect::<Vec<_>>();
        let body = match &self.diff {
            Some(diff) if diff.starts_with("@@ -0,0") => {
                head(diff::rows(diff, &self.summary, width), NEW_FILE_ROWS, layout)
            }
            Some(diff) => diff::rows(diff, &self.summary, width),
            None if detail == Detail::Full => lines,
            None if self.status == CallStatus::Refused => Vec::new(),
            None if self.tool == Self::USER_COMMAND => tail(lines, USER_COMMAND_LINES, words),
            None if self.shows_result => {
                tail(lines, COMMAND_LINES, words).iter().map(|line| truncate(line, width)).collect()
            }
            None if self.status == CallStatus::Failed => {
                lines.iter().take(1).map(|line| truncate(line, width)).collect()
            }
            None => Vec::new(),
        };
        [title].into_iter().chain(body).collect()
    }
}

pub fn plan_rows(steps: &[PlanStep]) -> impl Iterator<Item = Row> {
    steps.iter().map(|step| match step.state {
        StepState::Done => row(format!("  ✓ {}", step.text), DIM),
        StepState::Active => row(format!("  → {}", step.text), ACCENT),
        StepState::Pending => row(format!("  · {}", step.text), PLAIN),
    })
}

pub fn dimmed(mut rows: Vec<Row>) -> Vec<Row> {
    for span in rows.iter_mut().flat_map(|row| &mut row.spans) {
        span.style = DIM;
    }
    rows
}

fn markdown(text: &str, width: usize) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = markdown.push(&format!("{}\n", text.trim_end()), width);
    rows.extend(markdown.finish(width));
    rows
}

fn hidden_lines_row(count: usize, words: Words) -> Row {
    row(format!("  {}", words.fill("more_lines", &[&count])), DIM)
}

fn head(mut rows: Vec<Row>, limit: usize, layout: Layout) -> Vec<Row> {
    if layout.detail == Detail::Brief && rows.len() > limit + 1 {
        let hidden = rows.split_off(limit).len();
        rows.push(hidden_lines_row(hidden, layout.words));
    }
    rows
}

fn tail(mut rows: Vec<Row>, limit: usize, words: Words) -> Vec<Row> {
    if rows.len() > limit + 1 {
        let hidden = rows.len() - limit;
        rows.splice(..hidden, [hidden_lines_row(hidden, words)]);
    }
    rows
}
