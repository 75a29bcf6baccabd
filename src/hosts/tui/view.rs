//! The live rows below the transcript: what is under way, the draft, and the footer.

use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::drawing::Running;
use super::painter::Live;
use super::question::Asking;
use super::theme::{ACCENT, BOLD, DIM, INVERSE, NOTE, PLAIN, Row, row, span};
use super::transcript::plan_rows;
use super::work::Work;
use super::wrap::{paragraph, truncate};
use crate::agent::children::tree;
use crate::conversation::Line;
use crate::kernel::StepState;
use crate::system::text::headline;

const PLAN_ROWS: usize = 6;
const CHILD_ROWS: usize = 8;
const CALLS_SHOWN: usize = 4;
/// A call that ends sooner than this appears only once, finished.
const NOTICEABLE: Duration = Duration::from_millis(100);

impl App {
    /// `open` is the part of the answer that is not final yet.
    pub fn live(&self, open: &[Row], width: usize, height: usize) -> Live {
        let (now, room) = (Instant::now(), height.saturating_sub(1).max(1));
        let (mut draft, caret) = self.composer.rows(width, (room / 2).max(1));
        let mut above = self.activity(open, width, now);
        let mut below = self.below(width);
        // When the terminal is short, the draft stays, then what is nearest to it.
        below.truncate((room - draft.len()).saturating_sub(above.len().min(3)));
        above.drain(..above.len().saturating_sub(room - draft.len() - below.len()));

        // A terminal may rewrap long rows before we hear of its new width, so while they come and
        // go the real cursor waits above them. It returns with the first key, for input methods.
        let is_parked = self.composer.is_empty() && self.state.asking.is_none() && self.state.work.is_some();
        if self.composer.is_empty() {
            let hint = if self.state.work.is_some() { "hint.busy" } else { "hint.idle" };
            draft[0].push_span(span(" ", if is_parked { INVERSE } else { PLAIN }));
            draft[0].extend(self.state.asking.is_none().then(|| span(self.words.get(hint), DIM)));
        }
        let cursor = (!is_parked).then_some((above.len() + caret.0, caret.1));
        Live { rows: [above, draft, below].concat(), cursor }
    }

    /// When the rows will next change by themselves. Never, when idle.
    pub fn next_tick(&self) -> Option<Duration> {
        match &self.state.asking {
            Some(Asking { held: Some((_, due)), .. }) => Some(due.saturating_duration_since(Instant::now())),
            Some(asking) => asking.ready_at(self.state.typed_at)?.checked_duration_since(Instant::now()),
            None => self.state.work.as_ref().map(|_| Duration::from_millis(200)),
        }
    }

    fn activity(&self, open: &[Row], width: usize, now: Instant) -> Vec<Row> {
        let (state, words) = (&self.state, self.words);
        let mut rows = open.to_vec();
        let work = state.work.as_ref().filter(|_| state.asking.is_none());
        let calls = work
            .iter()
            .flat_map(|_| &state.drawing.calls)
            .filter(|call| now - call.started >= NOTICEABLE)
            .take(CALLS_SHOWN);
        rows.extend(calls.flat_map(|call| [Row::default()].into_iter().chain(running(call, width, now))));
        rows.push(Row::default());
        if state.asking.is_none() {
            let first =
                state.drawing.plan.iter().position(|step| step.state != StepState::Done).unwrap_or(0).saturating_sub(1);
            rows.extend(
                plan_rows(&state.drawing.plan)
                    .skip(first.min(state.drawing.plan.len().saturating_sub(PLAN_ROWS)))
                    .take(PLAN_ROWS),
            );
        }
        if let Some(children) = work.map(|work| &work.children).filter(|children| !children.is_empty()) {
            let lines = tree(children, words);
            let more = lines.len().checked_sub(CHILD_ROWS + 1).map(|more| words.fill("agents.more", &[&(more + 1)]));
            let lines = lines.into_iter().take(CHILD_ROWS).chain(more).chain([words.get("agents.hint").to_owned()]);
            rows.extend(lines.map(|line| truncate(&row(format!("  {line}"), DIM), width)));
        }
        rows.extend(work.map(|work| self.status(work, now)));
        rows.extend(self.waiting_lines(width));
        if let Some(asking) = &state.asking {
            let is_ready = asking.ready_at(state.typed_at).is_some_and(|ready| ready <= now);
            rows.extend(asking.rows(&self.composer.text(), is_ready, width, words));
        }
        rows
    }

    fn waiting_lines(&self, width: usize) -> Vec<Row> {
        let state = self.conversation.state();
        let steering = state.steering_lines().map(|line| ("steering", line));
        let queued = state.waiting_lines().map(|line| ("queued", line));
        let shown = |(phrase, line)| row(format!("↳ {}", self.words.fill(phrase, &[&headline(line, width)])), NOTE);
        steering.chain(queued).map(shown).collect()
    }

    fn status(&self, work: &Work, now: Instant) -> Row {
        if let Some(retry) = work.retry.as_ref().filter(|retry| retry.at > now) {
            let seconds = (retry.at - now).as_secs_f64().ceil();
            return row(self.words.fill("retry", &[&retry.attempt, &retry.of, &seconds, &retry.reason]), NOTE);
        }
        let doing = self.words.get(work.doing);
        Row::from(vec![span(doing, ACCENT), span(format!(" {}", duration(now - work.started)), DIM)])
    }

    fn below(&self, width: usize) -> Vec<Row> {
        let state = &self.state;
        if let Some(completion) =
            state.completion.as_ref().filter(|completion| completion.typed == self.composer.before_caret())
        {
            return completion.rows();
        }
        let hint = match () {
            () if state.shows_keys => Some("keys"),
            () if state.again.is_some() => state.again,
            () if state.asking.is_some() => None,
            () if self.composer.fold_at_caret().is_some() => Some("hint.unfold"),
            () if matches!(Line::parse(self.composer.before_caret()), Line::Shell(_)) => Some("hint.shell"),
            () if state.work.is_some() && !self.composer.is_empty() => Some("hint.typing"),
            () => None,
        };
        let hint = hint.map(|hint| paragraph(span("  ", PLAIN), self.words.get(hint), DIM, width));
        hint.unwrap_or_default().into_iter().chain(self.footer(width)).collect()
    }

    /// One row if leaving out the details is enough, and never more than two.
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

    /// Each level of detail adds one thing: the folder's path, the tokens, the cache's share.
    fn footer_items(&self, detail: u8) -> Vec<String> {
        let (agent, words, usage) = (&self.agent, self.words, self.agent.spent.usage);
        let folder = if detail >= 1 { &agent.folder } else { agent.folder.rsplit('/').next().unwrap_or_default() };
        let place = agent.branch.as_ref().map_or_else(|| folder.to_owned(), |branch| format!("{folder} ({branch})"));
        let mut items = vec![agent.preset_id.clone(), agent.approval.get().to_string(), place];
        items.extend(agent.goal.iter().map(|goal| words.fill("footer.goal", &[&headline(goal, 30)])));
        if agent.spent.calls > 0 {
            let (context, cache) = (agent.context_percent(), agent.spent.cache_percent());
            items.extend((context > 0).then(|| words.fill("footer.context", &[&context])));
            let tokens = || words.fill("footer.tokens", &[&count(usage.input_tokens), &count(usage.output_tokens)]);
            items.extend((detail >= 2 && usage.input_tokens > 0).then(tokens));
            items.extend((detail >= 3 && cache > 0).then(|| words.fill("footer.cache", &[&cache])));
            items.push(agent.spent.money());
        }
        items.retain(|item| !item.is_empty());
        items
    }
}

fn running(call: &Running, width: usize, now: Instant) -> Vec<Row> {
    let time = span(format!(" {}", duration(now - call.started)), DIM);
    let title = Row::from(vec![
        span("◦ ", ACCENT),
        span(&call.tool, BOLD),
        span(format!(" {}", headline(&call.summary, width)), PLAIN),
    ]);
    let mut title = truncate(&title, width.saturating_sub(time.width()));
    title.push_span(time);
    [title].into_iter().chain(call.output.lines().map(|line| row(format!("  {line}"), DIM))).collect()
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

fn count(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
