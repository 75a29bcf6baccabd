//! Repairs malformed tool calls where the model's meaning is plain, whichever protocol carried them. It runs before
//! the answer is stored, so the gate, the log and the model's next request all see the repaired call.

mod aliases;
mod dialect;
pub(super) mod json;
mod markup;
mod patch;
mod slip;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use super::{Block, History, Stop, ToolCall, Toolset, arguments};
use markup::Finding;
pub use slip::Slip;

/// The strictest limits among providers.
const MAX_CALL_ID_BYTES: usize = 40;
const MAX_TOOL_NAME_BYTES: usize = 64;
const CUT_OFF: &str = "The call was cut off by the output limit, and did not run. Do the work in smaller pieces.";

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
    /// The earlier pieces of this answer, if it is being continued. `None` if its text is not searched for calls.
    pub text_before: Option<&'a str>,
}

impl Repair<'_> {
    /// Leaves the blocks in a form that every provider accepts.
    pub fn apply(&self, blocks: &mut Vec<Block>) -> Repaired {
        let last_call = blocks.len().checked_sub(1).filter(|&last| matches!(blocks[last], Block::Call(_)));
        let finding = match self.text_before {
            Some(before) => self.take_markup(blocks, before),
            None => Finding::Prose,
        };

        let mut calls: Vec<Call> = Vec::new();
        for (position, block) in std::mem::take(blocks).into_iter().enumerate() {
            match block {
                Block::Call(call) if Some(position) == last_call && self.is_cut_off(&call) => {
                    self.add(self.reject(call, CUT_OFF.to_owned()), blocks, &mut calls);
                }
                Block::Call(call) => {
                    for repaired in self.calls_for(call) {
                        self.add(repaired, blocks, &mut calls);
                    }
                }
                // This block held only markup, which has been cut out.
                Block::Text { text, .. } if text.is_empty() && matches!(finding, Finding::Calls { .. }) => {}
                other => blocks.push(other),
            }
        }

        let has_unclear_markup = finding == Finding::Unclear && calls.is_empty();
        if let Finding::Calls { calls: written, .. } = finding {
            self.add_markup_calls(written, blocks, &mut calls);
        }
        Repaired { calls, has_unclear_markup }
    }

    /// Whether the output limit ended the answer before this call's arguments were complete.
    fn is_cut_off(&self, call: &ToolCall) -> bool {
        self.stop == Stop::Length
            && !serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok_and(|parsed| !parsed.is_empty())
    }

    fn add_markup_calls(&self, written: Vec<ToolCall>, blocks: &mut Vec<Block>, calls: &mut Vec<Call>) {
        let parsed_by_server = calls.len();
        for (stored, mut call) in written.into_iter().flat_map(|call| self.calls_for(call)) {
            // Some servers parse a call and pass its text on too.
            let is_duplicate = calls[..parsed_by_server]
                .iter()
                .any(|parsed| parsed.name == call.name && parsed.arguments == call.arguments);
            if !is_duplicate {
                call.slips.insert(0, Slip::Markup);
                self.add((stored, call), blocks, calls);
            }
        }
    }

    /// A call from the log, which was repaired before it was stored.
    pub fn stored(&self, call: ToolCall) -> Call {
        let id = call.id.clone();
        let (_, repaired) = self.repair_call(call);
        Call { id, slips: Vec::new(), ..repaired }
    }

    /// Finds calls in the text, or else in the reasoning, and cuts their markup out.
    fn take_markup(&self, blocks: &mut [Block], before: &str) -> Finding {
        let is_whole = self.stop != Stop::Length;
        let finding = markup::find(&format!("{before}{}", Block::text_of(blocks)), before.len(), is_whole);
        if let Finding::Calls { start, .. } = finding {
            truncate_text(blocks, start - before.len());
        }

        if finding != Finding::Prose || !is_whole || Block::calls(blocks).next().is_some() {
            return finding;
        }
        take_markup_from_reasoning(blocks)
    }

    /// Each call as it is stored, and as it is run. Only a patch becomes more than one.
    fn calls_for(&self, call: ToolCall) -> Vec<(ToolCall, Call)> {
        let Some(patch) = patch::inside(&call).filter(|_| self.tools.get(&call.name).is_err()) else {
            return vec![self.repair_call(call)];
        };
        match patch::calls(&patch) {
            Err(why) => vec![self.reject(ToolCall { name: "edit_file".to_owned(), ..call }, why)],
            Ok(mut calls) => {
                calls[0].sealed = call.sealed;
                let mut repaired: Vec<_> = calls.into_iter().map(|call| self.repair_call(call)).collect();
                for (_, call) in &mut repaired {
                    call.slips.push(Slip::Name);
                }
                repaired
            }
        }
    }

    /// Returns the call as it is stored, and as it is run.
    fn repair_call(&self, written: ToolCall) -> (ToolCall, Call) {
        let mut call = self.resolve(&written.name, &written.arguments);
        let mut stored = ToolCall { name: call.name.clone(), arguments: stored_arguments(&call), ..written };
        if let Ok(outer_arguments) = &call.arguments
            && let Some((name, arguments)) = self.tools.inner_call(&call.name, outer_arguments)
        {
            let inner = self.resolve(&name, &arguments.to_string());
            if let Ok(arguments) = &inner.arguments {
                stored.arguments = json!({"name": inner.name, "arguments": arguments}).to_string();
            }
            call = Call { slips: [call.slips, inner.slips].concat(), ..inner };
        }
        (stored, call)
    }

    /// Makes a call that does not run, and has `why` as its result.
    fn reject(&self, written: ToolCall, why: String) -> (ToolCall, Call) {
        let call = Call { arguments: Err(why), slips: Vec::new(), ..self.resolve(&written.name, "") };
        (ToolCall { name: call.name.clone(), arguments: stored_arguments(&call), ..written }, call)
    }

    /// Finds the tool that the name means, and reads the arguments for it. The call has no id yet.
    fn resolve(&self, written_name: &str, raw: &str) -> Call {
        let known = self.tools.callable_names();
        let meant = known.iter().find(|name| *name == written_name).or_else(|| aliases::tool(written_name, &known));
        let name = meant.cloned().unwrap_or_else(|| acceptable_name(aliases::bare(written_name)));
        let mut slips = Vec::new();
        if meant.is_some_and(|meant| meant != written_name) {
            slips.push(Slip::Name);
        }

        let given = match json::arguments(raw) {
            Ok(given) => given,
            Err(why) => return Call { id: String::new(), name, arguments: Err(why), slips },
        };
        let is_json_object = serde_json::from_str::<serde::de::IgnoredAny>(raw).is_ok() && raw.trim().starts_with('{');
        if !is_json_object && !given.is_empty() {
            slips.push(Slip::Json);
        }

        let Ok((spec, tool)) = self.tools.get(&name) else {
            return Call { id: String::new(), name, arguments: Ok(given), slips };
        };
        let policy = tool.argument_policy();
        let mut arguments = aliases::arguments(given.clone(), &spec, policy, aliases::bare(written_name));
        arguments::convert_all(&mut arguments, &spec, policy);
        if arguments != given {
            slips.push(Slip::Arguments);
        }
        Call { id: String::new(), name, arguments: Ok(arguments), slips }
    }

    /// Appends the call to both lists, with an id that every provider accepts.
    fn add(&self, (mut stored, call): (ToolCall, Call), blocks: &mut Vec<Block>, calls: &mut Vec<Call>) {
        let id = &stored.id;
        let is_taken = self.history.has_call(id) || calls.iter().any(|call| call.id == *id);
        if id.is_empty() || id.len() > MAX_CALL_ID_BYTES || !id.chars().all(is_identifier_char) || is_taken {
            stored.id = ToolCall::random_id();
        }
        calls.push(Call { id: stored.id.clone(), ..call });
        blocks.push(Block::Call(stored));
    }
}

/// Keeps the first `bytes` of the blocks' text, without the white space at their end.
fn truncate_text(blocks: &mut [Block], bytes: usize) {
    let mut remaining = bytes;
    for block in blocks {
        if let Block::Text { text, .. } = block {
            let length = remaining.min(text.len());
            remaining -= length;
            text.truncate(if remaining == 0 { text[..length].trim_end().len() } else { length });
        }
    }
}

fn take_markup_from_reasoning(blocks: &mut [Block]) -> Finding {
    let has_no_answer = Block::are_empty(blocks);
    let last_reasoning = blocks.iter_mut().rfind(|block| matches!(block, Block::Reasoning { .. }));
    let Some(Block::Reasoning { text, sealed }) = last_reasoning else { return Finding::Prose };

    match markup::find_in_reasoning(text) {
        None if has_no_answer && markup::find(text, 0, true) != Finding::Prose => Finding::Unclear,
        None => Finding::Prose,
        // A model that has gone on to answer may have decided against the call.
        Some(_) if !has_no_answer => Finding::Unclear,
        Some((start, calls)) => {
            text.truncate(start);
            // Sealed data that only names a tag or a field stays valid. A signature or a copy of the text does not.
            if sealed["tag"].is_null() && sealed["field"].is_null() {
                *sealed = Value::Null;
            }
            Finding::Calls { start, calls }
        }
    }
}

fn stored_arguments(call: &Call) -> String {
    call.arguments.as_ref().ok().and_then(|whole| serde_json::to_string(whole).ok()).unwrap_or_else(|| "{}".to_owned())
}

fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn acceptable_name(written: &str) -> String {
    let name: String =
        written.chars().map(|c| if is_identifier_char(c) { c } else { '_' }).take(MAX_TOOL_NAME_BYTES).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}
