//! Commands that only look: `/help`, `/status`, `/context`, `/usage`, `/copy`.

use super::{Effect, registry};
use crate::agent::sessions::{Grouping, Ledger, Report};
use crate::agent::{Agent, AgentState};
use crate::config::Words;
use crate::conversation::Output;
use crate::kernel::Tally;
use crate::system::text::table;

pub fn help(state: &AgentState, _: &str) -> Vec<Output> {
    let rows: Vec<_> = registry::all().map(|command| vec![command.usage(), command.help(state.words)]).collect();
    vec![Output::Text(table(&rows))]
}

pub fn status(state: &AgentState, _: &str) -> Vec<Output> {
    let words = state.words;
    let AgentState { session_id, preset_id, model, approval, folder, context, window, spent, .. } = state;
    let usage = spent.usage;
    let effort = state.effort.map_or(words.get("status.no_effort"), |effort| effort.as_str());
    let no_cost = if spent.calls == 0 { "0" } else { words.get("status.no_prices") };
    let cost = Some(spent.money()).filter(|cost| !cost.is_empty()).unwrap_or_else(|| no_cost.to_owned());
    let cached = spent.cache_percent();
    vec![Output::Text(words.fill(
        "status",
        &[
            session_id,
            preset_id,
            model,
            &effort,
            &approval.get(),
            folder,
            &context.tokens,
            window,
            &usage.input_tokens,
            &cached,
            &usage.output_tokens,
            &cost,
        ],
    ))]
}

pub fn context(state: &AgentState, _: &str) -> Vec<Output> {
    const BAR: u64 = 24;
    let words = state.words;
    let fill = &state.context;
    let window = state.window;
    let rows = fill.parts.iter().filter(|(_, tokens)| *tokens > 0).map(|(name, tokens)| {
        let bar = "▇".repeat(tokens.saturating_mul(BAR).div_ceil(fill.tokens.max(1)).min(BAR) as usize);
        vec![words.get(name).to_owned(), format!("{tokens:>7}"), bar]
    });
    let head = words.fill("fill.total", &[&fill.tokens, &window, &state.context_percent()]);
    let foot = fill.compacts_at.map_or(words.get("fill.off").to_owned(), |at| words.fill("fill.compacts", &[&at]));
    let mut lines = vec![head, table(&rows.collect::<Vec<_>>()), foot];
    let files = state.instruction_files();
    if !files.is_empty() {
        lines.push(words.get("fill.files").to_owned());
        lines.extend(files.iter().map(|(file, tokens)| format!("{tokens:>7}  {file}")));
    }
    vec![Output::Text(lines.join("\n").replace("\n\n", "\n"))]
}

pub fn usage(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    let ledger = Ledger::new(&agent.config().home.root);
    let words = agent.config().words();
    let session = usage_table(&ledger.report(None, Some(agent.session_id().as_str()))?, &[Grouping::Purpose], words);
    let week = usage_table(&ledger.report(Some(7), None)?, &[Grouping::Day, Grouping::Model], words);
    Ok(Effect::text(format!("{}\n{session}\n\n{}\n{week}", words.get("usage.this"), words.get("usage.week"))))
}

/// Shows the total, and for each grouping the latest days or the largest rows.
pub fn usage_table(report: &Report, groupings: &[Grouping], words: Words) -> String {
    let shown = if groupings.len() == 1 { usize::MAX } else { 7 };
    let row = |name: &str, tally: &Tally| {
        let numbers = [tally.calls, tally.usage.input_tokens].map(|number| number.to_string());
        let speed = tally.tokens_per_second.map(|speed| speed.to_string()).unwrap_or_default();
        let rest = [format!("{}%", tally.cache_percent()), tally.usage.output_tokens.to_string(), tally.money(), speed];
        [name.to_owned()].into_iter().chain(numbers).chain(rest).collect::<Vec<String>>()
    };
    let mut rows = vec![words.get("usage.columns").split('|').map(str::to_owned).collect()];
    rows.push(row(words.get("usage.total"), &report.total));
    for (grouping, groups) in groupings.iter().filter_map(|grouping| report.by.get_key_value(grouping)) {
        let mut groups: Vec<(&String, &Tally)> = groups.iter().rev().collect();
        if *grouping != Grouping::Day {
            groups.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.usage.input_tokens));
        }
        rows.push(vec![words.get(&format!("usage.{grouping}")).to_owned()]);
        rows.extend(groups.iter().take(shown).map(|(name, tally)| row(&format!("  {name}"), tally)));
        if groups.len() > shown {
            rows.push(vec![format!("  … --by {grouping}")]);
        }
    }
    table(&rows)
}

pub fn copy(state: &AgentState, _: &str) -> Vec<Output> {
    let words = state.words;
    vec![state.last_answer.clone().map_or_else(|| Output::Text(words.get("copy.none").to_owned()), Output::Copy)]
}
