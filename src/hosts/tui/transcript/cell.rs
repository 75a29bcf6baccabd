//! One finished item of the transcript, and how it looks.

use ratatui::text::Span;

use super::diff;
use crate::config::Words;
use crate::hosts::tui::markdown::Markdown;
use crate::hosts::tui::theme::{ACCENT, BAD, BOLD, DIM, GOOD, NOTE, PLAIN, Row, row, span};
use crate::hosts::tui::wrap::{columns, paragraph, truncate};
use crate::kernel::{PlanStep, StepState};
use crate::system::text::{headline, reveal, sanitize};

const COMMAND_LINES: usize = 5;
const OWN_COMMAND_LINES: usize = 200;
const TURN_DIFF_ROWS: usize = 200;
const MESSAGE_ROWS: usize = 20;
/// A new file is all one diff. An edit, and anything that is being approved, is never folded.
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
pub enum Ended {
    Well,
    Badly,
    Refused,
}

pub enum Cell {
    User(String),
    Answer(String),
    Reasoning(String),
    Call(Call),
    /// What a person is asked to approve, whole.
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
}

pub struct Call {
    pub tool: String,
    pub summary: String,
    pub result: String,
    /// Whether the end of the result is shown even when the call went well, as a command's output is.
    pub shows_result: bool,
    pub diff: Option<String>,
    pub ended: Ended,
    pub seconds: u64,
}

impl Call {
    /// The name shown for a command that the person gave, which is no tool.
    pub const OWN_COMMAND: &str = "$";
}

impl Cell {
    pub fn follows_closely(&self) -> bool {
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
                let mut title = Row::from(vec![span("? ", NOTE), span(tool, BOLD), span(" ", PLAIN)]);
                let mut lines = reveal(summary).split('\n').map(|line| row(line, PLAIN)).collect::<Vec<_>>();
                if lines.len() == 1 {
                    title.extend(lines.remove(0).spans);
                }
                title.extend(diff.iter().flat_map(|diff| diff::counts(diff)));
                [title].into_iter().chain(lines).chain(diff.iter().flat_map(|diff| diff::rows(diff, width))).collect()
            }
            Self::Diff { path, diff } => {
                let title = [span(path, BOLD)].into_iter().chain(diff::counts(diff)).collect();
                [title].into_iter().chain(head(diff::rows(diff, width), TURN_DIFF_ROWS, layout)).collect()
            }
            Self::Plan(steps) => [row(words.get("plan"), BOLD)]
                .into_iter()
                .chain(plan_rows(steps))
                .map(|row| truncate(&row, width))
                .collect(),
            Self::Notice(Tone::Plain, text) => columns(text, width),
            Self::Notice(Tone::Quiet, text) => paragraph(Span::default(), text, DIM, width),
            Self::Notice(Tone::Warning, text) => paragraph(span("! ", NOTE), text, PLAIN, width),
            Self::Notice(Tone::Error, text) => paragraph(span("✗ ", BAD), text, PLAIN, width),
        }
    }
}

impl Call {
    fn rows(&self, layout: Layout) -> Vec<Row> {
        let Layout { width, words, detail } = layout;
        let mark = if self.ended == Ended::Well { span("• ", GOOD) } else { span("✗ ", BAD) };
        let mut notes: Vec<Span<'static>> = self.diff.iter().flat_map(|diff| diff::counts(diff)).collect();
        notes.extend((self.seconds > 0).then(|| span(format!(" {}s", self.seconds), DIM)));
        notes.extend((self.ended == Ended::Refused).then(|| span(format!(" {}", words.get("refused")), BAD)));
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
            Some(diff) if diff.starts_with("@@ -0,0") => head(diff::rows(diff, width), NEW_FILE_ROWS, layout),
            Some(diff) => diff::rows(diff, width),
            None if detail == Detail::Full => lines,
            None if self.ended == Ended::Refused => Vec::new(),
            None if self.tool == Self::OWN_COMMAND => tail(lines, OWN_COMMAND_LINES, words),
            None if self.shows_result => {
                tail(lines, COMMAND_LINES, words).iter().map(|line| truncate(line, width)).collect()
            }
            None if self.ended == Ended::Badly => lines.iter().take(1).map(|line| truncate(line, width)).collect(),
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
    rows.iter_mut().flat_map(|row| &mut row.spans).for_each(|span| span.style = DIM);
    rows
}

fn markdown(text: &str, width: usize) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = markdown.push(&format!("{}\n", text.trim_end()), width);
    rows.extend(markdown.finish(width));
    rows
}

fn more(count: usize, words: Words) -> Row {
    row(format!("  {}", words.fill("more_lines", &[&count])), DIM)
}

fn head(mut rows: Vec<Row>, limit: usize, layout: Layout) -> Vec<Row> {
    if layout.detail == Detail::Brief && rows.len() > limit + 1 {
        let hidden = rows.split_off(limit).len();
        rows.push(more(hidden, layout.words));
    }
    rows
}

fn tail(mut rows: Vec<Row>, limit: usize, words: Words) -> Vec<Row> {
    if rows.len() > limit + 1 {
        let hidden = rows.len() - limit;
        rows.splice(..hidden, [more(hidden, words)]);
    }
    rows
}
