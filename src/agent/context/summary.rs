//! Builds the request for a summary, and the message that the summary becomes.

use std::sync::Arc;

use crate::kernel::{Epoch, History, Message, Origin, SummaryPlan};
use crate::system::text::{estimate_tokens, head_tokens, tail_tokens};

const SUMMARISE: &str = include_str!("../../../config/prompts/summarise.md");
const SUMMARY: &str = include_str!("../../../config/prompts/summary.md");
const MIN_LETTERS: usize = 10;
/// A message that is cut shorter than this tells nothing, so older ones are left out instead.
const MIN_TOKENS_PER_MESSAGE: u64 = 60;

/// How much of the person's own words a summary carries.
pub fn request_tokens(window: u64) -> u64 {
    (window / 8).min(20_000)
}

pub fn request(history: &History, plan: &SummaryPlan<'_>) -> (Arc<Epoch>, Vec<Arc<Message>>) {
    let words = (plan.window / 20).clamp(100, 2000);
    let focus = if plan.focus.is_empty() { String::new() } else { format!(" Above all, keep: {}", plan.focus) };
    let instruction = format!("{SUMMARISE}Write at most {words} words.{focus}");
    let Some(limit) = plan.input_tokens else {
        return (history.epoch().clone(), [history.messages(), &[Message::from_runner(instruction)]].concat());
    };

    let room = limit.saturating_sub(estimate_tokens(instruction.as_bytes()));
    let text = format!(
        "<conversation>\n{}</conversation>\n\n{instruction}",
        transcript(&history.messages()[..plan.older], room)
    );
    let epoch = Epoch { prompt: "You summarise an agent's conversation.".to_owned(), ..Epoch::default() };
    (Arc::new(epoch), vec![Message::from_runner(text)])
}

/// Renders the messages within `room` tokens. An earlier summary may take half of that. The other messages are all
/// cut to one size, so the longest lose the most.
fn transcript(messages: &[Arc<Message>], room: u64) -> String {
    let is_summary = |message: &Arc<Message>| matches!(**message, Message::User { origin: Origin::Summary, .. });
    let (summaries, mut rest) = messages.split_at(usize::from(messages.first().is_some_and(is_summary)));
    let mut text: String = summaries.iter().map(|summary| shorten(&summary.plain(), room / 2) + "\n\n").collect();
    let room = room.saturating_sub(estimate_tokens(text.as_bytes()));

    let fits = |sizes: &[u64], share: u64| sizes.iter().map(|size| share.min(*size)).sum::<u64>() <= room;
    let mut sizes: &[u64] = &rest.iter().map(|message| message.tokens()).collect::<Vec<_>>();
    while !fits(sizes, MIN_TOKENS_PER_MESSAGE) {
        let dropped = sizes.len().div_ceil(10);
        sizes = &sizes[dropped..];
        rest = &rest[dropped..];
    }
    let mut share = room.max(MIN_TOKENS_PER_MESSAGE);
    while !fits(sizes, share) {
        share = (share - share / 8).max(MIN_TOKENS_PER_MESSAGE);
    }

    for message in rest {
        text += &format!("[{}]\n{}\n\n", message.speaker(), shorten(&message.plain(), share));
    }
    text
}

fn shorten(text: &str, tokens: u64) -> String {
    if estimate_tokens(text.as_bytes()) <= tokens {
        return text.to_owned();
    }
    format!("{}\n[…]\n{}", head_tokens(text, tokens / 2), tail_tokens(text, tokens / 3))
}

/// Whether the summary has any text apart from its headings.
pub fn has_content(summary: &str) -> bool {
    let body = summary.lines().filter(|line| !line.trim_start().starts_with('#'));
    body.flat_map(str::chars).filter(|c| c.is_alphanumeric()).count() >= MIN_LETTERS
}

/// Builds the message that replaces the older turns: the user's requests word for word, and then the summary.
pub fn message_text(history: &History, kept_from: u64, window: u64, summary: &str, can_recall: bool) -> String {
    let (requests, left_out) = quote_requests(history, kept_from, window);
    let recall_hint = if can_recall { " The recall tool searches the original." } else { "" };
    let left_out_note =
        if left_out > 0 { format!(", but for {left_out} requests that did not fit") } else { String::new() };
    format!(
        "{}{recall_hint}\nWhat the user asked{left_out_note}:\n{requests}\n<summary>\n{summary}\n</summary>",
        SUMMARY.trim_end()
    )
}

/// Quotes the user's requests in their order, and counts those that did not fit. The latest gets room first, then the
/// first, and then the others from the newest back.
fn quote_requests(history: &History, kept_from: u64, window: u64) -> (String, usize) {
    let mut requests: Vec<(u64, &str)> =
        history.prompts().rev().filter(|(seq, _)| *seq < kept_from && !history.is_withdrawn(*seq)).collect();
    if requests.len() > 2 {
        requests[1..].rotate_right(1);
    }

    let mut room = request_tokens(window);
    let mut kept = Vec::new();
    for (seq, text) in &requests {
        let share = if requests.len() > 1 { room.min(request_tokens(window) / 2) } else { room };
        if share >= MIN_TOKENS_PER_MESSAGE.min(estimate_tokens(text.as_bytes())) {
            let line = format!("<request>\n{}\n</request>\n", shorten(text, share));
            room = room.saturating_sub(estimate_tokens(line.as_bytes()));
            kept.push((*seq, line));
        }
    }

    kept.sort();
    let left_out = requests.len() - kept.len();
    (kept.into_iter().map(|(_, line)| line).collect(), left_out)
}
