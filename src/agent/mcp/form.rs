//! Elicitation: a form that a server wants filled in during a call. The user is asked one field at a time.

use serde_json::{Map, Value, json};

use crate::kernel::{Question, Reply, ToolContext};
use crate::system::text::headline;

const MAX_FIELDS: usize = 20;
const MAX_ATTEMPTS: usize = 3;
/// Each option gets a digit key.
const MAX_OPTIONS: usize = 9;
const LEAVE_EMPTY: &str = "(leave empty)";

/// Who answers a server's forms.
#[derive(Clone, Copy)]
pub enum Respondent<'a> {
    Person(&'a ToolContext),
    /// Each form is sent back with its own defaults, because the user has asked for that.
    Defaults,
    /// A form may ask for consent, so with nobody there it is declined.
    Nobody,
}

pub fn declined() -> Value {
    json!({"action": "decline"})
}

impl Respondent<'_> {
    /// Returns the result for the server. `form` is the parameters of its `elicitation/create`.
    pub async fn fill(self, server_id: &str, form: &Value) -> Value {
        let schema = &form["requestedSchema"];
        let fields = schema["properties"].as_object().cloned().unwrap_or_default();
        let content = match self {
            _ if form["mode"] == "url" || fields.len() > MAX_FIELDS => None,
            Self::Nobody => None,
            Self::Defaults => Some(
                fields.iter().filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect(),
            ),
            Self::Person(context) => {
                let message = headline(form["message"].as_str().unwrap_or_default(), 1000);
                ask_all(context, format!("The MCP server {server_id} asks: {message}"), schema, &fields).await
            }
        };
        match content {
            Some(content) => json!({"action": "accept", "content": content}),
            None => declined(),
        }
    }
}

async fn ask(context: &ToolContext, prompt: String, options: Vec<String>) -> Option<String> {
    match context.ask(Question::Choice { prompt, options }).await? {
        Reply::Text(answer) => Some(answer),
        _ => None,
    }
}

async fn ask_all(
    context: &ToolContext,
    heading: String,
    schema: &Value,
    fields: &Map<String, Value>,
) -> Option<Map<String, Value>> {
    if fields.is_empty() {
        // A form without fields only asks for consent.
        let answer = ask(context, heading, vec!["no".to_owned(), "yes".to_owned()]).await?;
        return if answer == "yes" { Some(Map::new()) } else { None };
    }

    let mut content = Map::new();
    for (name, field) in fields {
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let words = [field["title"].as_str().unwrap_or(name), field["description"].as_str().unwrap_or_default()];
        let prompt = format!("{heading}\n\n{}", headline(words.join(": ").trim_end_matches(": "), 400));
        if let Some(value) = ask_field(context, &prompt, field, is_required).await? {
            content.insert(name.clone(), value);
        }
    }
    Some(content)
}

/// Returns `Some(None)` if the field is left empty, and `None` if the user declines or gives no valid answer.
async fn ask_field(context: &ToolContext, prompt: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
    let allowed = allowed_words(field);
    let default = field.get("default").map(to_text);
    let mut options: Vec<String> = default.iter().cloned().collect();
    options.extend(allowed.iter().filter(|word| default.as_ref() != Some(word)).cloned());
    options.truncate(MAX_OPTIONS - 1);
    if !is_required {
        options.push(LEAVE_EMPTY.to_owned());
    }

    let wanted = if allowed.is_empty() { to_text(&field["type"]) } else { allowed.join(", ") };
    for attempt in 0..MAX_ATTEMPTS {
        let prompt = if attempt == 0 { prompt.to_owned() } else { format!("{prompt}\n\nIt takes: {wanted}") };
        match ask(context, prompt, options.clone()).await?.trim() {
            LEAVE_EMPTY if !is_required => return Some(None),
            answer if let Some(value) = value_of(answer, field, &allowed) => return Some(Some(value)),
            _ => {}
        }
    }
    None
}

/// The values that a field allows. The list is empty for a field that takes any text or number.
fn allowed_words(field: &Value) -> Vec<String> {
    if field["type"] == "boolean" {
        return vec!["yes".to_owned(), "no".to_owned()];
    }
    let item = field.get("items").unwrap_or(field);
    let list = |key: &str| item[key].as_array().into_iter().flatten();
    list("enum").chain(list("oneOf").chain(list("anyOf")).map(|titled| &titled["const"])).map(to_text).collect()
}

fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => items.iter().map(to_text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn value_of(answer: &str, field: &Value, allowed: &[String]) -> Option<Value> {
    let word = |answer: &str| {
        if allowed.is_empty() {
            return Some(Value::from(answer));
        }
        allowed.iter().find(|word| word.eq_ignore_ascii_case(answer.trim())).map(|word| word.as_str().into())
    };
    match field["type"].as_str() {
        Some("boolean") => word(answer).map(|word| (word == "yes").into()),
        Some("integer") => answer.parse::<i64>().ok().map(Value::from),
        Some("number") => answer.parse::<serde_json::Number>().ok().map(Value::from),
        Some("array") => answer.split([',', '，']).map(word).collect(),
        _ => word(answer),
    }
}
