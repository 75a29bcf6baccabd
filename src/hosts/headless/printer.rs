//! Turns events into output: the answer on stdout, and all else on stderr.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::ask;
use super::countdown::Countdown;
use crate::agent::children::tree;
use crate::agent::proof::{attempt_lines, receipt_text};
use crate::config::Words;
use crate::conversation::{self, Conversation, Listener, Output};
use crate::kernel::{
    ALL_COMMANDS, ApprovalLevel, CheckPurpose, Decider, Denial, Event, EventKind, Exit, NETWORK, Outcome, Status,
};
use crate::system::console;
use crate::system::text::{choices, headline, sanitize};

choices!(Format { Text = "text", Json = "json", Jsonl = "jsonl" });

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub show_reasoning: bool,
    pub verbose: bool,
    /// Only the last answer may be printed, even on a terminal.
    pub final_answer_only: bool,
    pub words: Words,
}

pub struct Printer {
    style: Style,
    /// Text streams only to a terminal. A program gets the final answer alone.
    streams: bool,
    /// Whether the user chats at a prompt.
    is_interactive: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open_line: Option<Stream>,
    stdout_error: Option<io::Error>,
    countdown: Option<Countdown>,
    omits_results: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Answer,
    Reasoning,
}

impl Printer {
    pub fn new(style: Style) -> Self {
        let streams = style.format == Format::Text && !style.final_answer_only && io::stdout().is_terminal();
        Self { style, streams, is_interactive: false, state: Mutex::default() }
    }

    pub fn for_chat(style: Style) -> Self {
        Self { is_interactive: io::stdin().is_terminal(), ..Self::new(style) }
    }

    /// Stops printing tool results, for a subcommand that calls a tool and prints the result itself.
    pub fn omit_tool_results(&self) {
        self.state().omits_results = true;
    }

    /// Returns the error from writing to stdout, if there was one.
    pub fn check_stdout(&self) -> io::Result<()> {
        self.state().stdout_error.take().map_or(Ok(()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record_write(&self, result: io::Result<()>) {
        if let Err(error) = result {
            self.state().stdout_error.get_or_insert(error);
        }
    }

    fn stream(&self, stream: Stream, text: &str) {
        if self.state().open_line != Some(stream) {
            self.end_line();
        }
        match stream {
            Stream::Answer => self.record_write(console::write(&sanitize(text))),
            Stream::Reasoning => console::write_stderr(text),
        }
        self.state().open_line = (!text.ends_with('\n')).then_some(stream);
    }

    fn end_line(&self) {
        let open = self.state().open_line.take();
        match open {
            Some(Stream::Answer) => self.record_write(console::write("\n")),
            Some(Stream::Reasoning) => console::write_stderr("\n"),
            None => {}
        }
    }

    fn progress_line(&self, kind: &EventKind) -> Option<String> {
        let verbose = self.style.verbose;
        let indented = |text: &str| text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n");
        Some(match kind {
            EventKind::Warning { text } => format!("kongming: warning: {text}"),
            EventKind::Retry { attempt, max_retries, delay_ms, reason } => {
                format!("kongming: {reason} Retry {attempt} of {max_retries} in {:.1} s.", *delay_ms as f64 / 1000.0)
            }
            _ if self.style.format != Format::Text && !verbose => return None,
            EventKind::RunStart { session_id, preset_id } if verbose => {
                format!("session {session_id}, model {preset_id}")
            }
            EventKind::ToolStart { tool, summary, .. } => {
                format!("• {tool} {}", headline(summary, if verbose { 2000 } else { 120 }))
            }
            EventKind::CompactionEnd { tokens_before, tokens_after } if tokens_after != tokens_before => {
                format!("• summarised older turns: {tokens_before} tokens are now {tokens_after}")
            }
            EventKind::Masking { tokens_before, tokens_after } => {
                format!("• left out old tool output: {tokens_before} tokens are now {tokens_after}")
            }
            EventKind::Plan { steps } => {
                indented(&steps.iter().map(|step| format!("[{}] {}\n", step.state, step.text)).collect::<String>())
            }
            EventKind::Child(child) if child.has_ended() => {
                format!("• {}", tree(std::slice::from_ref(child), Words::default()).concat())
            }
            EventKind::CheckEnd { text, purpose: CheckPurpose::User, .. } if self.streams => indented(text),
            EventKind::CheckStart { command, .. } => format!("• $ {}", headline(command, 120)),
            EventKind::ToolEnd { text, .. } | EventKind::CheckEnd { text, .. } if verbose => indented(text),
            EventKind::ToolEnd { .. } if self.state().omits_results => return None,
            EventKind::ToolEnd { text, is_error: true, details, .. } => {
                indented(&failure_summary(details.text_for_user(text), details.exit))
            }
            EventKind::CheckEnd { text, passed: false, exit, .. } => indented(&failure_summary(text, *exit)),
            EventKind::Usage(spend) if verbose => {
                let speed = spend
                    .duration_ms
                    .filter(|ms| *ms > 0)
                    .map(|ms| spend.usage.output_tokens.saturating_mul(1000) / ms);
                let speed = speed.map(|speed| format!(", {speed} a second")).unwrap_or_default();
                format!(
                    "tokens: {} in ({} cached), {} out{speed}",
                    spend.usage.input_tokens, spend.usage.cached_tokens, spend.usage.output_tokens
                )
            }
            _ => return None,
        })
    }

    fn print_outcome(&self, outcome: &Outcome) {
        let has_answer = !outcome.text.trim().is_empty()
            && matches!(outcome.status, Status::Completed | Status::Blocked | Status::Limit | Status::Unproven);
        match self.style.format {
            Format::Text if has_answer && !self.streams => {
                self.record_write(console::write(&format!("{}\n", outcome.text.trim_end())))
            }
            Format::Json => self.record_write(console::json(outcome)),
            _ => {}
        }
        if self.style.format == Format::Text {
            let receipt = outcome.receipt.iter().map(|receipt| receipt_text(receipt, self.style.words));
            let stopped = outcome.stopped_jobs.iter().map(|command| self.style.words.fill("job.stopped", &[command]));
            for text in attempt_lines(&outcome.attempts, self.style.words).into_iter().chain(stopped).chain(receipt) {
                console::note(&text);
            }
        }
        if let Some(error) = &outcome.error {
            console::note(&format!("kongming: {error}"));
        }
        for denial in outcome.denied.iter().filter(|denial| denial.by == Decider::Nobody).take(5) {
            console::note(&format!(
                "kongming: refused {} {}. {}",
                denial.tool,
                headline(&denial.summary, 80),
                how_to_allow(denial)
            ));
        }
        let is_cut_short = outcome.turns > 0 && outcome.status != Status::Completed && !self.is_interactive;
        if let Some(id) = outcome.session_id.as_ref().filter(|_| is_cut_short) {
            console::note(&format!("kongming: to go on, pass --session-id {id}"));
        }
    }
}

impl Listener for Printer {
    fn on_event(&self, conversation: &Conversation, event: conversation::Event) {
        use conversation::Event::{Error, Output as Shown, Returned, Run};
        match event {
            Run(event) => self.print_run_event(&event, conversation),
            // The greeting comes before any line, and is not part of a command's answer.
            Shown(Output::Info(text)) if conversation.state().running_line().is_none_or(str::is_empty) => {
                console::note(&text)
            }
            Shown(output) => {
                if let Some(text) = &output.plain() {
                    self.record_write(console::line(text));
                }
            }
            Returned { text, notice: Some(notice) } => self.record_write(console::line(&format!("{text}\n{notice}"))),
            Error { text, .. } => console::note(&format!("kongming: {text}")),
            // Plain output is read by programs too, so it holds only what is new: a replay is left out.
            _ => {}
        }
        // With nobody left to read the output, the run has no reason to go on.
        if self.state().stdout_error.is_some() {
            conversation.interrupt();
        }
    }
}

impl Printer {
    fn print_run_event(&self, event: &Event, conversation: &Conversation) {
        self.state().countdown = None;
        // An event that belongs to no run is left out, because it may come after `run.end`, which has to be the last
        // line.
        if self.style.format == Format::Jsonl && !event.run_id.is_empty() {
            self.record_write(console::json(event));
        }
        match &event.kind {
            EventKind::ContentDelta { text } if self.streams => return self.stream(Stream::Answer, text),
            EventKind::ReasoningDelta { text } if self.style.show_reasoning => {
                return self.stream(Stream::Reasoning, text);
            }
            EventKind::ContentDelta { .. } | EventKind::ReasoningDelta { .. } => return,
            // An answer that was cut off goes on in the same line.
            EventKind::Response { cut_off: true, .. } | EventKind::TurnStart { .. } => return,
            EventKind::Child(child) if !child.has_ended() => return,
            EventKind::Usage(_) if !self.style.verbose => return,
            _ => self.end_line(),
        }
        match &event.kind {
            EventKind::Question { id, question } => ask::answer_later(*id, question.clone(), conversation.clone()),
            EventKind::RunEnd(outcome) => self.print_outcome(outcome),
            kind => {
                if let Some(line) = &self.progress_line(kind) {
                    console::note(line);
                }
            }
        }
        if let EventKind::Retry { delay_ms, .. } = event.kind {
            self.state().countdown = Countdown::start(std::time::Duration::from_millis(delay_ms));
        }
    }
}

fn how_to_allow(denial: &Denial) -> String {
    let flags: Vec<String> = denial
        .rules
        .iter()
        .filter_map(|rule| shlex::try_quote(rule).ok())
        .map(|rule| format!("--allow {rule}"))
        .collect();
    match denial.needs {
        ApprovalLevel::Person => "Only a person can allow that, in any --approval mode: run on a terminal.".to_owned(),
        _ if denial.tool == NETWORK => format!("Run on a terminal to be asked, or pass {}: {}.", flags.join(" "), denial.reason),
        ApprovalLevel::Unconfined if denial.tool == ALL_COMMANDS => "No --approval mode runs a command outside the sandbox. Run on a terminal, or save a rule with kongming permissions allow RULE --outside-sandbox. On a machine that you can lose, set sandbox.mode to off.".to_owned(),
        ApprovalLevel::Unconfined => {
            "No --approval mode allows that: run on a terminal, pass --add-dir, or list the folder in sandbox.writable.".to_owned()
        }
        ApprovalLevel::Ordinary if flags.is_empty() => {
            "Run on a terminal to be asked, or pass --approval auto_allow.".to_owned()
        }
        ApprovalLevel::Ordinary => {
            format!("Run on a terminal to be asked, or pass {} or --approval auto_allow.", flags.join(" "))
        }
    }
}

/// Picks the most informative line of a failure. For a command that is the last line, which says how it ended.
fn failure_summary(failure: &str, exit: Option<Exit>) -> String {
    let mut lines = failure.lines();
    let line = if exit.is_some() { lines.next_back() } else { lines.next() };
    headline(line.unwrap_or_default(), 160)
}

/// Reports a failure that came before any run, in the format that a script expects.
pub fn report_early_failure(format: Format, error: &anyhow::Error) {
    let outcome = Outcome::failed(error);
    let _ = match format {
        Format::Text => Ok(()),
        Format::Json => console::json(&outcome),
        Format::Jsonl => console::json(&Event::new(EventKind::RunEnd(outcome), "".into(), 0)),
    };
}
