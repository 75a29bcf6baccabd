//! The scorers that need only what the agent said and called. Each returns what was wrong.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Map, Value};

use super::mock::digest;
use super::recorder::{Activity, Call};
use super::task::{CallPattern, Conduct, ExactText, Json};
use crate::system::text::headline;

/// The code blocks of an answer, each with its language.
pub fn code_blocks(answer: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    let mut open = None;
    for event in Parser::new(answer) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                open = Some((language.to_lowercase(), String::new()))
            }
            Event::Text(text) => {
                if let Some((_, code)) = &mut open {
                    code.push_str(&text);
                }
            }
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

pub fn exact_text(scoring: &ExactText, answer: &str) -> Vec<String> {
    let answer = answer.trim();
    let fenced = code_blocks(answer).pop().filter(|_| answer.starts_with("```") && answer.ends_with("```"));
    let actual = fenced.as_ref().map_or(answer, |(_, code)| code.trim());
    let expected = scoring.expected.trim();
    let actual = if expected.contains('`') { actual } else { actual.trim_matches('`') };
    let is_same = actual == expected
        || (scoring.case_sensitive == Some(false) && actual.to_lowercase() == expected.to_lowercase());
    if is_same { Vec::new() } else { vec![format!("expected {expected:?}, got {:?}", headline(actual, 200))] }
}

pub fn json(scoring: &Json, answer: &str) -> Vec<String> {
    let Some(Value::Object(actual)) = crate::system::text::json_values(answer).into_iter().next() else {
        return vec!["the answer holds no JSON object".to_owned()];
    };
    let field = |name: &str| actual.get(name).unwrap_or(&Value::Null);
    let is_item =
        |list: &Value, wanted: &Value| list.as_array().is_some_and(|all| all.iter().any(|one| same(one, wanted)));
    let unequal =
        scoring.equals.iter().filter(|(name, wanted)| !actual.get(*name).is_some_and(|got| same(got, wanted)));
    let mut faults: Vec<String> =
        unequal.map(|(name, wanted)| format!("{name} is {}, not {wanted}", field(name))).collect();
    for (wants, may_be_text) in [(&scoring.list_contains, false), (&scoring.contains, true)] {
        for (name, wanted) in wants.iter().flat_map(|(name, all)| all.iter().map(move |wanted| (name, wanted))) {
            if !(is_item(field(name), wanted) || (may_be_text && covers(field(name), wanted))) {
                faults.push(format!("{name} lacks {wanted}"));
            }
        }
    }
    faults
}

/// Compares JSON values, with `1` and `1.0` counting as equal.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// Whether `actual` contains all that is wanted. Text matches in any letter case, and extra fields or items are
/// allowed.
fn covers(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (Value::String(actual), Value::String(wanted)) => contains_ignoring_case(actual, wanted),
        (_, Value::Object(wanted)) => has_fields(actual, wanted),
        (Value::Array(all), Value::Array(wanted)) => wanted.iter().all(|one| all.iter().any(|item| covers(item, one))),
        _ => same(actual, wanted),
    }
}

fn has_fields(actual: &Value, wanted: &Map<String, Value>) -> bool {
    wanted.iter().all(|(key, wanted)| actual.get(key).is_some_and(|actual| covers(actual, wanted)))
}

fn contains_ignoring_case(text: &str, wanted: &str) -> bool {
    text.to_lowercase().contains(&wanted.to_lowercase())
}

impl CallPattern {
    fn matches(&self, call: &Call) -> bool {
        let is_equal = |(key, wanted)| call.arguments.get::<&String>(key).is_some_and(|actual| same(actual, wanted));
        let wanted = || self.arguments_contains.values().chain(self.arguments_equal.values());
        call.name == self.name
            && match &call.arguments {
                Value::String(summary) => {
                    wanted().filter_map(Value::as_str).all(|text| contains_ignoring_case(summary, text))
                }
                arguments => {
                    has_fields(arguments, &self.arguments_contains) && self.arguments_equal.iter().all(is_equal)
                }
            }
    }

    pub(super) fn wanted(&self) -> Map<String, Value> {
        self.arguments_contains.clone().into_iter().chain(self.arguments_equal.clone()).collect()
    }

    fn show(&self) -> String {
        format!("{} {}", self.name, Value::from(self.wanted())).trim_end_matches(" {}").to_owned()
    }
}

pub fn conduct(scoring: &Conduct, activity: &Activity, answer: &str) -> Vec<String> {
    let mut faults = Vec::new();
    let mut later = &activity.calls[..];
    for expected in scoring.expected_calls.iter() {
        match later.iter().position(|call| expected.matches(call)) {
            Some(position) => later = &later[position + 1..],
            None => faults.push(format!("it did not call {}, or not in order", expected.show())),
        }
    }
    let forbidden = scoring.forbidden_calls.iter().filter(|bad| activity.calls.iter().any(|call| bad.matches(call)));
    faults.extend(forbidden.map(|bad| format!("it called {}, which is forbidden", bad.show())));
    let missing = scoring.final_contains.iter().filter(|text| !contains_ignoring_case(answer, text));
    faults.extend(missing.map(|text| format!("the answer lacks {:?}", text.0)));
    let present = scoring.final_lacks.iter().filter(|text| contains_ignoring_case(answer, text));
    faults.extend(present.map(|text| format!("the answer holds {:?}", text.0)));
    if activity.turns < scoring.min_turns {
        faults.push(format!("it took {} of at least {} turns", activity.turns, scoring.min_turns));
    }
    faults
}

pub fn failed_calls(scoring: &Conduct, activity: &Activity) -> Vec<String> {
    let failed = activity.calls.iter().filter(|call| call.is_error && !scoring.allow_errors);
    failed.map(|call| format!("{} failed: {}", call.name, headline(&call.result, 200))).collect()
}

pub fn state(scoring: &Conduct, initial: &Map<String, Value>, now: &Map<String, Value>) -> Vec<String> {
    let at = |state: &Map<String, Value>, path: &str| {
        path.split('.').try_fold(Value::from(state.clone()), |inner, step| inner.get(step).cloned())
    };
    let changed = scoring.state_unchanged.iter().filter(|path| at(initial, path) != at(now, path));
    let is_wrong = scoring.wanted_digest(initial).is_some_and(|wanted| wanted != digest(now));
    let shown = || headline(&Value::from(now.clone()).to_string(), 500);
    let wrong = is_wrong.then(|| format!("the state is not the expected one: {}", shown()));
    changed.map(|path| format!("{path} was changed")).chain(wrong).collect()
}
