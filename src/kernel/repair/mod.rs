//! Makes proper calls of what a model plainly meant, whichever protocol carried it. It runs before the
//! answer is stored, so the gate, the log and the model's next request all see the proper call.

mod aliases;
mod dialect;
pub(super) mod json;
mod markup;
mod patch;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use super::{Block, History, Stop, ToolCall, Toolset, arguments};
use crate::system::text::choices;
use markup::Finding;

/// The strictest limits among providers.
const MAX_CALL_ID_BYTES: usize = 40;
const MAX_TOOL_NAME_BYTES: usize = 64;
const CUT_OFF: &str = "The call was cut off by the output limit, and did not run. Do the work in smaller pieces.";

choices!(
    /// What was wrong with a call that has been repaired.
    Slip {
        /// It was written as text, or inside the reasoning.
        Markup = "markup",
        Name = "name",
        /// Its arguments were almost JSON, or encoded twice.
        Json = "json",
        /// Its arguments were wrapped, or had other names or types.
        Arguments = "arguments",
    }
);

/// A call as it is run. For `call_tool` it is the call inside.
pub struct Call {
    pub id: String,
    pub name: String,
    /// An `Err` is text for the model.
    pub arguments: Result<Map<String, Value>, String>,
    pub slips: Vec<Slip>,
}

pub struct Repaired {
    pub calls: Vec<Call>,
    /// The answer calls nothing, and holds markup that may be a call.
    pub has_unclear_markup: bool,
}

pub struct Repair<'a> {
    pub tools: &'a Toolset,
    pub history: &'a History,
    pub stop: Stop,
    /// The earlier pieces of this answer, if it is being continued. `None` if its text never holds a call.
    pub text_before: Option<&'a str>,
}

impl Repair<'_> {
    /// Leaves the blocks in a form that every provider accepts.
    pub fn apply(&self, blocks: &mut Vec<Block>) -> Repaired {
        let last_call = blocks.len().checked_sub(1).filter(|&last| matches!(blocks[last], Block::Call(_)));
        let is_cut_off = |position: usize, call: &ToolCall| {
            self.stop == Stop::Length
                && Some(position) == last_call
                && !serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok_and(|whole| !whole.is_empty())
        };
        let finding = self.text_before.map_or(Finding::Prose, |before| self.take_markup(blocks, before));
        let mut calls: Vec<Call> = Vec::new();
        for (position, block) in std::mem::take(blocks).into_iter().enumerate() {
            let repaired = match block {
                Block::Call(call) if is_cut_off(position, &call) => vec![self.refused(call, CUT_OFF.to_owned())],
                Block::Call(call) => self.calls_for(call),
                Block::Text { text, .. } if text.is_empty() && matches!(finding, Finding::Calls { .. }) => continue,
                other => {
                    blocks.push(other);
                    continue;
                }
            };
            repaired.into_iter().for_each(|pair| self.add(pair, blocks, &mut calls));
        }
        let has_unclear_markup = finding == Finding::Unclear && calls.is_empty();
        if let Finding::Calls { calls: written, .. } = finding {
            let parsed_by_server = calls.len();
            for (stored, mut call) in written.into_iter().flat_map(|call| self.calls_for(call)) {
                // Some servers parse a call and pass its text on too.
                if !calls[..parsed_by_server].iter().any(|it| it.name == call.name && it.arguments == call.arguments) {
                    call.slips.insert(0, Slip::Markup);
                    self.add((stored, call), blocks, &mut calls);
                }
            }
        }
        Repaired { calls, has_unclear_markup }
    }

    /// A call from the log, which was repaired before it was stored.
    pub fn stored(&self, call: ToolCall) -> Call {
        let id = call.id.clone();
        Call { id, slips: Vec::new(), ..self.understood(call).1 }
    }

    /// Finds calls in the text, or else in the reasoning, and cuts their markup out.
    fn take_markup(&self, blocks: &mut [Block], before: &str) -> Finding {
        let is_whole = self.stop != Stop::Length;
        let finding = markup::find(&format!("{before}{}", Block::text_of(blocks)), before.len(), is_whole);
        if let Finding::Calls { start, .. } = finding {
            let mut kept = start - before.len();
            for block in blocks.iter_mut() {
                if let Block::Text { text, .. } = block {
                    let length = kept.min(text.len());
                    kept -= length;
                    text.truncate(if kept == 0 { text[..length].trim_end().len() } else { length });
                }
            }
        }
        if finding != Finding::Prose || !is_whole || Block::calls(blocks).next().is_some() {
            return finding;
        }
        let is_silent = Block::are_empty(blocks);
        let Some(Block::Reasoning { text, sealed }) =
            blocks.iter_mut().rfind(|it| matches!(it, Block::Reasoning { .. }))
        else {
            return finding;
        };
        match markup::find_in_reasoning(text) {
            None if is_silent && markup::find(text, 0, true) != Finding::Prose => Finding::Unclear,
            None => Finding::Prose,
            // A model that has gone on to answer may have thought better of the call.
            Some(_) if !is_silent => Finding::Unclear,
            Some((start, calls)) => {
                text.truncate(start);
                // A signature would no longer fit, and the other sealed forms hold a copy of the text.
                if sealed["tag"].is_null() && sealed["field"].is_null() {
                    *sealed = Value::Null;
                }
                Finding::Calls { start, calls }
            }
        }
    }

    /// Each call as it is stored, and as it is run. Only a patch becomes more than one.
    fn calls_for(&self, call: ToolCall) -> Vec<(ToolCall, Call)> {
        let Some(patch) = patch::inside(&call).filter(|_| self.tools.get(&call.name).is_err()) else {
            return vec![self.understood(call)];
        };
        match patch::calls(&patch) {
            Err(why) => vec![self.refused(ToolCall { name: "edit_file".to_owned(), ..call }, why)],
            Ok(mut calls) => {
                calls[0].sealed = call.sealed;
                let mut repaired: Vec<_> = calls.into_iter().map(|call| self.understood(call)).collect();
                repaired.iter_mut().for_each(|(_, call)| call.slips.push(Slip::Name));
                repaired
            }
        }
    }

    fn understood(&self, written: ToolCall) -> (ToolCall, Call) {
        let mut call = self.resolved(&written.name, &written.arguments);
        let mut stored = ToolCall { name: call.name.clone(), arguments: stored_arguments(&call), ..written };
        if let Some((name, arguments)) =
            call.arguments.as_ref().ok().and_then(|it| self.tools.inner_call(&call.name, it))
        {
            let inner = self.resolved(&name, &arguments.to_string());
            if let Ok(arguments) = &inner.arguments {
                stored.arguments = json!({"name": inner.name, "arguments": arguments}).to_string();
            }
            call = Call { slips: [call.slips, inner.slips].concat(), ..inner };
        }
        (stored, call)
    }

    fn refused(&self, written: ToolCall, why: String) -> (ToolCall, Call) {
        let call = Call { arguments: Err(why), slips: Vec::new(), ..self.resolved(&written.name, "") };
        (ToolCall { name: call.name.clone(), arguments: stored_arguments(&call), ..written }, call)
    }

    fn resolved(&self, written_name: &str, raw: &str) -> Call {
        let known = self.tools.callable_names();
        let meant = known.iter().find(|name| *name == written_name).or_else(|| aliases::tool(written_name, &known));
        let name = meant.cloned().unwrap_or_else(|| acceptable_name(aliases::bare(written_name)));
        let is_renamed = meant.is_some_and(|meant| meant != written_name);
        let mut slips = Vec::from_iter(is_renamed.then_some(Slip::Name));
        let arguments = json::arguments(raw).map(|given| {
            let is_object = serde_json::from_str::<serde::de::IgnoredAny>(raw).is_ok() && raw.trim().starts_with('{');
            slips.extend((!is_object && !given.is_empty()).then_some(Slip::Json));
            let Ok((spec, tool)) = self.tools.get(&name) else { return given };
            let policy = tool.argument_policy();
            let mut arguments = aliases::arguments(given.clone(), &spec, policy, aliases::bare(written_name));
            arguments::convert_all(&mut arguments, &spec, policy);
            slips.extend((arguments != given).then_some(Slip::Arguments));
            arguments
        });
        Call { id: String::new(), name, arguments, slips }
    }

    /// Gives the call an id that every provider accepts.
    fn add(&self, (mut stored, call): (ToolCall, Call), blocks: &mut Vec<Block>, calls: &mut Vec<Call>) {
        let id = &stored.id;
        let is_taken = self.history.has_call(id) || calls.iter().any(|call| call.id == *id);
        if id.is_empty() || id.len() > MAX_CALL_ID_BYTES || !id.chars().all(is_plain) || is_taken {
            stored.id = ToolCall::random_id();
        }
        calls.push(Call { id: stored.id.clone(), ..call });
        blocks.push(Block::Call(stored));
    }
}

fn stored_arguments(call: &Call) -> String {
    call.arguments.as_ref().ok().and_then(|whole| serde_json::to_string(whole).ok()).unwrap_or_else(|| "{}".to_owned())
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn acceptable_name(written: &str) -> String {
    let name: String = written.chars().map(|c| if is_plain(c) { c } else { '_' }).take(MAX_TOOL_NAME_BYTES).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}
