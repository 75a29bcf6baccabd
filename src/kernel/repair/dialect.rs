//! Reads one call in one of the dialects of `config/call-markup.yaml`.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::json;
use crate::kernel::ToolCall;
use crate::system::text::Pattern;

/// A JSON body may hold the end tag in a string, so this many of them are tried.
const MAX_END_TAGS: usize = 16;
const MAX_NESTING: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    pub marks: Vec<String>,
    pub wrapper: Pattern,
    pub call: Pattern,
    call_end: Pattern,
    argument: Pattern,
    argument_end: Pattern,
    padded: bool,
}

impl Dialect {
    /// The calls with which the text starts, and what follows them. `is_whole` is false if the output limit cut the
    /// text off. Servers strip the token that ends an answer, so in a whole text valid JSON needs no end tag.
    pub fn read<'t>(&self, text: &'t str, is_whole: bool) -> Option<(Vec<ToolCall>, &'t str)> {
        let start_tag = self.call.at_start(text)?;
        let body = &text[start_tag.name("body").map_or(start_tag.get_match().end(), |body| body.start())..];
        let Some(name) = start_tag.name("name").map(|name| name.as_str()) else {
            let (written, rest) = self.json_body(body, is_whole)?;
            let each = if let Value::Array(calls) = written { calls } else { vec![written] };
            let calls: Vec<ToolCall> = each.into_iter().map(call_of_json).collect::<Option<_>>()?;
            return (!calls.is_empty()).then_some((calls, rest));
        };

        let is_json = body.trim_start().starts_with(['{', '"', '`']);
        let (arguments, rest) = if is_json { self.json_body(body, is_whole)? } else { self.tagged_body(body)? };
        Some((vec![call(name, &arguments)], rest))
    }

    fn json_body<'t>(&self, body: &'t str, is_whole: bool) -> Option<(Value, &'t str)> {
        for tag in self.call_end.find_all(body).take(MAX_END_TAGS) {
            let end = tag.get_match().range();
            if let Ok(value) = json::value(&body[..end.start]) {
                return Some((value, &body[end.end..]));
            }
        }

        // Without an end tag, only strict JSON proves that the call is complete.
        if !is_whole || serde_json::from_str::<Value>(body).is_err() {
            return None;
        }
        Some((json::value(body).ok()?, ""))
    }

    fn tagged_body<'t>(&self, mut rest: &'t str) -> Option<(Value, &'t str)> {
        let mut arguments = Map::new();
        loop {
            if let Some(after) = self.call_end.strip(rest.trim_start()) {
                return Some((arguments.into(), after));
            }
            let (key, value, after) = self.argument(rest, 0)?;
            if arguments.insert(key.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
                return None;
            }
            rest = after;
        }
    }

    /// The argument with which the text starts, and what follows it.
    fn argument<'t>(&self, text: &'t str, nesting: usize) -> Option<(&'t str, Value, &'t str)> {
        let text = text.trim_start();
        let start_tag = self.argument.at_start(text)?;
        let key = start_tag.name("key")?.as_str();
        let rest = &text[start_tag.get_match().end()..];

        // A value may hold its own end tag. The real one is followed by more of the call.
        let end = self.argument_end.find_all(rest).find(|end| {
            let after = rest[end.get_match().end()..].trim_start();
            end.name("key").is_none_or(|name| name.as_str() == key)
                && (after.is_empty() || [&self.argument, &self.call_end].iter().any(|tag| tag.strip(after).is_some()))
        })?;
        let written = &rest[..end.get_match().start()];
        let after = &rest[end.get_match().end()..];

        let value = if end.name("key").is_some() {
            self.nested(written, nesting).unwrap_or_else(|| written.into())
        } else if self.contains_next_argument(written) || self.contains_next_call(written) {
            return None;
        } else if start_tag.name("json").is_some() {
            json::value(written).unwrap_or_else(|_| written.into())
        } else {
            self.unpadded(written).into()
        };
        Some((key, value, after))
    }

    /// Whether a missing end tag has made the next argument a part of this value.
    fn contains_next_argument(&self, value: &str) -> bool {
        self.argument.is_match(value) && !self.argument_end.is_match(value)
    }

    /// Whether an unclosed call has made the next call a part of this value.
    fn contains_next_call(&self, value: &str) -> bool {
        let first_end = self.argument_end.find_all(value).next();
        first_end.is_some_and(|end| self.call.is_match(&value[end.get_match().end()..]))
    }

    fn unpadded<'t>(&self, value: &'t str) -> &'t str {
        match value.strip_prefix('\n') {
            Some(inside) if self.padded => inside.strip_suffix('\n').unwrap_or(inside),
            _ => value,
        }
    }

    /// A list or an object written as tags. Only a tag with the dialect's own mark counts, since a value may be HTML.
    fn nested(&self, mut rest: &str, nesting: usize) -> Option<Value> {
        if nesting > MAX_NESTING || !self.marks.iter().any(|mark| rest.trim_start().starts_with(mark)) {
            return None;
        }
        let mut fields = Vec::new();
        while !rest.trim().is_empty() {
            let (key, value, after) = self.argument(rest, nesting + 1)?;
            fields.push((key.to_owned(), value));
            rest = after;
        }

        if fields.iter().all(|(key, _)| key == "item") {
            Some(fields.into_iter().map(|(_, item)| item).collect())
        } else {
            Some(Value::Object(fields.into_iter().collect()))
        }
    }
}

fn call(name: &str, arguments: &Value) -> ToolCall {
    ToolCall { name: name.to_owned(), arguments: arguments.to_string(), ..ToolCall::default() }
}

/// Every field but `name` counts as an argument. A wrapper other than the usual `arguments` is removed later.
fn call_of_json(mut written: Value) -> Option<ToolCall> {
    if written["function"].is_object() {
        written = written["function"].take();
    }
    let name = written.as_object_mut()?.shift_remove("name")?;
    let is_usual = written.as_object()?.keys().all(|key| ["arguments", "id", "type"].contains(&key.as_str()));
    let arguments = match written.get("arguments") {
        Some(arguments) if is_usual => arguments,
        _ => &written,
    };
    Some(call(name.as_str()?, arguments))
}
