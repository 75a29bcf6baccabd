//! The live rows below the transcript: what is under way, the draft, and the footer.

use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::painter::LiveArea;
use super::presenter::RunningCall;
use super::question::PendingQuestion;
use super::theme::{ACCENT, ATTENTION, BOLD, DIM, INVERSE, PLAIN, Row, row, span};
use super::transcript::plan_rows;
use super::work::Work;
use super::wrap::{paragraph, truncate};
use crate::agent::children::tree;
use crate::conversation::Line;
use crate::kernel::{StepState, ToolKind};
use crate::system::text::headline;

const PLAN_ROWS: usize = 6;
const CHILD_ROWS: usize = 8;
const CALLS_SHOWN: usize = 4;
/// A call that ends sooner than this is shown only when it has finished.
const SHOW_CALL_AFTER: Duration = Duration::from_millis(100);
const OFFER_BACKGROUND_AFTER: Duration = Duration::from_secs(3);

impl App {
    /// `open` is the part of the answer that is not final yet.
    pub fn live(&self, open: &[Row], width: usize, height: usize) -> LiveArea {
        let now = Instant::now();
        let available_rows = height.saturating_sub(1).max(1);
        let (mut draft, caret) = self.composer.rows(width, (available_rows / 2).max(1));
        let mut above = self.activity(open, width, now);
        let mut below = self.below(width);
        // When the terminal is short, the draft is kept first, and then the rows that are nearest to it.
        below.truncate((available_rows - draft.len()).saturating_sub(above.len().min(3)));
        above.drain(..above.len().saturating_sub(available_rows - draft.len() - below.len()));

        // A terminal may rewrap long rows before it reports its new width, so while such rows come and go the real
        // cursor is hidden above them. The cursor returns with the first key, because input methods need it.
        let hides_cursor =
            self.composer.is_empty() && self.state.pending_question.is_none() && self.state.work.is_some();
        if self.composer.is_empty() {
            let hint = if self.state.work.is_some() { "hint.busy" } else { "hint.idle" };
            draft[0].push_span(span(" ", if hides_cursor { INVERSE } else { PLAIN }));
            if self.state.pending_question.is_none() {
                draft[0].push_span(span(self.words.get(hint), DIM));
            }
        }
        let cursor = (!hides_cursor).then_some((above.len() + caret.0, caret.1));
        LiveArea { rows: [above, draft, below].concat(), cursor }
    }

    /// Returns how long it is until the rows change without any input, or `None` when idle.
    pub fn next_tick(&self) -> Option<Duration> {
        match &self.state.pending_question {
            Some(PendingQuestion { held_key: Some((_, due)), .. }) => {
                Some(due.saturating_duration_since(Instant::now()))
            }
            Some(pending) => pending.ready_at(self.state.typed_at)?.checked_duration_since(Instant::now()),
            None => self.state.work.as_ref().map(|_| Duration::from_millis(200)),
        }
    }

    fn activity(&self, open: &[Row], width: usize, now: Instant) -> Vec<Row> {
        let state = &self.state;
        let words = self.words;
        let mut rows = open.to_vec();
        let work = state.work.as_ref().filter(|_| state.pending_question.is_none());
        if work.is_some() {
            let calls = state.presenter.calls.iter().filter(|call| now - call.started >= SHOW_CALL_AFTER);
            for call in calls.take(CALLS_SHOWN) {
                rows.push(Row::default());
                rows.extend(running_call_rows(call, width, now));
            }
        }
        rows.push(Row::default());
        if state.pending_question.is_none() {
            let plan = &state.presenter.plan;
            let first = plan.iter().position(|step| step.state != StepState::Done).unwrap_or(0).saturating_sub(1);
            rows.extend(plan_rows(plan).skip(first.min(plan.len().saturating_sub(PLAN_ROWS))).take(PLAN_ROWS));
        }
        if let Some(children) = work.map(|work| &work.children).filter(|children| !children.is_empty()) {
            let lines = tree(children, words);
            let more = lines.len().checked_sub(CHILD_ROWS + 1).map(|more| words.fill("agents.more", &[&(more + 1)]));
            let lines = lines.into_iter().take(CHILD_ROWS).chain(more).chain([words.get("agents.hint").to_owned()]);
            rows.extend(lines.map(|line| truncate(&row(format!("  {line}"), DIM), width)));
        }
        if let Some(work) = work {
            rows.push(self.status(work, now));
        }
        rows.extend(self.waiting_lines(width));
        if let Some(pending) = &state.pending_question {
            let is_ready = pending.ready_at(state.typed_at).is_some_and(|ready| ready <= now);
            rows.extend(pending.rows(&self.composer.text(), is_ready, width, words));
        }
        rows
    }

    fn waiting_lines(&self, width: usize) -> Vec<Row> {
        let state = self.conversation.state();
        let steering = state.steering_lines().map(|line| ("steering", line));
        let queued = state.waiting_lines().map(|line| ("queued", line));
        let shown =
            |(phrase, line)| row(format!("↳ {}", self.words.fill(phrase, &[&headline(line, width)])), ATTENTION);
        steering.chain(queued).map(shown).collect()
    }

    fn status(&self, work: &Work, now: Instant) -> Row {
        if let Some(retry) = work.retry.as_ref().filter(|retry| retry.at > now) {
            let seconds = (retry.at - now).as_secs_f64().ceil();
            return row(self.words.fill("retry", &[&retry.attempt, &retry.of, &seconds, &retry.reason]), ATTENTION);
        }
        let label = self.words.get(work.status_key);
        let mut status =
            Row::from(vec![span(label, ACCENT), span(format!(" {}", format_duration(now - work.started)), DIM)]);
        let is_slow_command =
            |call: &RunningCall| call.kind == ToolKind::Execute && now - call.started >= OFFER_BACKGROUND_AFTER;
        if self.state.presenter.calls.iter().any(is_slow_command) {
            status.push_span(span(format!(" · {}", self.words.get("hint.background")), DIM));
        }
        status
    }

    fn below(&self, width: usize) -> Vec<Row> {
        let state = &self.state;
        if let Some(completion) =
            state.completion.as_ref().filter(|completion| completion.typed == self.composer.before_caret())
        {
            return completion.rows();
        }
        let hint = if state.shows_keys {
            Some("keys")
        } else if state.repeat_key_hint.is_some() {
            state.repeat_key_hint
        } else if state.pending_question.is_some() {
            None
        } else if self.composer.fold_at_caret().is_some() {
            Some("hint.unfold")
        } else if matches!(Line::parse(self.composer.before_caret()), Line::Shell(_)) {
            Some("hint.shell")
        } else if state.work.is_some() && !self.composer.is_empty() {
            Some("hint.typing")
        } else {
            None
        };
        let hint = hint.map(|hint| paragraph(span("  ", PLAIN), self.words.get(hint), DIM, width));
        hint.unwrap_or_default().into_iter().chain(self.footer(width)).collect()
    }

    /// The footer takes one row if leaving out details is enough for that, and never more than two.
    fn footer(&self, width: usize) -> Vec<Row> {
        let fits = |items: &Vec<String>| items.join(" · ").width() + 2 < width;
        let items = (1..=3).rev().map(|detail| self.footer_items(detail)).find(fits);
        let mut lines: Vec<String> = Vec::new();
        for item in items.unwrap_or_else(|| self.footer_items(0)) {
            match lines.last_mut().filter(|line| line.width() + item.width() + 3 < width) {
                Some(line) => line.push_str(&format!(" · {item}")),
                None => lines.push(format!("  {item}")),
            }
        }
        lines.into_iter().take(2).map(|line| row(line, DIM)).collect()
    }

    /// Each level of detail adds to the one before: the cache's share and the speed, the folder's path, the tokens.
    fn footer_items(&self, detail: u8) -> Vec<String> {
        let agent = &self.agent;
        let words = self.words;
        let usage = self.agent.spent.usage;
        let folder = if detail >= 2 {
            &agent.folder
        } else {
            agent.folder.rsplit(std::path::is_separator).next().unwrap_or_default()
        };
        let location = agent.branch.as_ref().map_or_else(|| folder.to_owned(), |branch| format!("{folder} ({branch})"));
        let mut items = vec![agent.preset_id.clone(), agent.approval.get().to_string(), location];
        if let Some(goal) = &agent.goal {
            items.push(words.fill("footer.goal", &[&headline(goal, 30)]));
        }
        if agent.spent.calls > 0 {
            let context = agent.context_percent();
            let cache = agent.spent.cache_percent();
            if context > 0 {
                items.push(words.fill("footer.context", &[&context]));
            }
            if detail >= 3 && usage.input_tokens > 0 {
                let input = format_count(usage.input_tokens);
                let output = format_count(usage.output_tokens);
                items.push(words.fill("footer.tokens", &[&input, &output]));
            }
            if detail >= 1 {
                items.extend((cache > 0).then(|| words.fill("footer.cache", &[&cache])));
                items.extend(agent.spent.tokens_per_second.map(|speed| words.fill("footer.speed", &[&speed])));
            }
            items.push(agent.spent.money());
        }
        items.retain(|item| !item.is_empty());
        items
    }
}

fn running_call_rows(call: &RunningCall, width: usize, now: Instant) -> Vec<Row> {
    let time = span(format!(" {}", format_duration(now - call.started)), DIM);
    let title = Row::from(vec![
        span("◦ ", ACCENT),
        span(&call.tool, BOLD),
        span(format!(" {}", headline(&call.summary, width)), PLAIN),
    ]);
    let mut title = truncate(&title, width.saturating_sub(time.width()));
    title.push_span(time);
    [title].into_iter().chain(call.output.lines().map(|line| row(format!("  {line}"), DIM))).collect()
}

pub fn format_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

fn format_count(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
