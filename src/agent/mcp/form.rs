//! Elicitation: a form that a server wants filled in during a call, put to the person one field at a time.

use serde_json::{Map, Value, json};

use crate::kernel::{Question, Reply, ToolContext};
use crate::system::text::headline;

const MAX_FIELDS: usize = 20;
const MAX_ATTEMPTS: usize = 3;
/// Each option gets a digit key.
const MAX_OPTIONS: usize = 9;
const LEAVE_OUT: &str = "(leave empty)";

/// Who answers a server's forms.
#[derive(Clone, Copy)]
pub enum Respondent<'a> {
    Person(&'a ToolContext),
    /// Each form is sent back with its own defaults, as the person has asked.
    Defaults,
    /// A form may ask for consent, so with nobody there it is declined.
    Nobody,
}

pub fn declined() -> Value {
    json!({"action": "decline"})
}

impl Respondent<'_> {
    /// The result for the server. `form` is the parameters of its `elicitation/create`.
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
        content.map_or_else(declined, |content: Map<String, Value>| json!({"action": "accept", "content": content}))
    }
}

async fn ask(context: &ToolContext, prompt: String, options: Vec<String>) -> Option<String> {
    if let Reply::Text(answer) = context.ask(Question::Choice { prompt, options }).await? { Some(answer) } else { None }
}

async fn ask_all(
    context: &ToolContext,
    heading: String,
    schema: &Value,
    fields: &Map<String, Value>,
) -> Option<Map<String, Value>> {
    if fields.is_empty() {
        return (ask(context, heading, vec!["no".to_owned(), "yes".to_owned()]).await? == "yes").then(Map::new);
    }
    let mut content = Map::new();
    for (name, field) in fields {
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let words = [field["title"].as_str().unwrap_or(name), field["description"].as_str().unwrap_or_default()];
        let prompt = format!("{heading}\n\n{}", headline(words.join(": ").trim_end_matches(": "), 400));
        content.extend(ask_field(context, &prompt, field, is_required).await?.map(|value| (name.clone(), value)));
    }
    Some(content)
}

/// The inner `None` is a field that is left empty, and the outer one a person who declines.
async fn ask_field(context: &ToolContext, prompt: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
    let allowed = allowed_words(field);
    let mut options: Vec<String> = field.get("default").map(spelled).into_iter().collect();
    options.extend(allowed.iter().filter(|word| field.get("default").map(spelled).as_ref() != Some(word)).cloned());
    options.truncate(MAX_OPTIONS - 1);
    options.extend((!is_required).then(|| LEAVE_OUT.to_owned()));
    let wanted = if allowed.is_empty() { spelled(&field["type"]) } else { allowed.join(", ") };
    for attempt in 0..MAX_ATTEMPTS {
        let prompt = if attempt == 0 { prompt.to_owned() } else { format!("{prompt}\n\nIt takes: {wanted}") };
        match ask(context, prompt, options.clone()).await?.trim() {
            LEAVE_OUT if !is_required => return Some(None),
            answer if let Some(value) = value_of(answer, field, &allowed) => return Some(Some(value)),
            _ => {}
        }
    }
    None
}

/// Empty for a field that takes any text or number.
fn allowed_words(field: &Value) -> Vec<String> {
    if field["type"] == "boolean" {
        return vec!["yes".to_owned(), "no".to_owned()];
    }
    let item = field.get("items").unwrap_or(field);
    let list = |key: &str| item[key].as_array().into_iter().flatten();
    list("enum").chain(list("oneOf").chain(list("anyOf")).map(|titled| &titled["const"])).map(spelled).collect()
}

fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => items.iter().map(spelled).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn value_of(answer: &str, field: &Value, allowed: &[String]) -> Option<Value> {
    let word = |answer: &str| match allowed.is_empty() {
        true => Some(Value::from(answer)),
        false => allowed.iter().find(|word| word.eq_ignore_ascii_case(answer.trim())).map(|word| word.as_str().into()),
    };
    match field["type"].as_str() {
        Some("boolean") => word(answer).map(|word| (word == "yes").into()),
        Some("integer") => answer.parse::<i64>().ok().map(Value::from),
        Some("number") => answer.parse::<serde_json::Number>().ok().map(Value::from),
        Some("array") => answer.split([',', '，']).map(word).collect(),
        _ => word(answer),
    }
}
