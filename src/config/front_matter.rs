//! Reads the front matter of a Markdown file that describes a skill or a role, as leniently as other agents do.

use serde_json::{Map, Value};

use super::{tool_names, yaml};

/// Fields whose value is a sentence, in which `#12` is no comment.
const PROSE: [&str; 4] = ["description", "desc", "when-to-use", "when_to_use"];

/// Its keys are in lower case, with hyphens.
#[derive(Default)]
pub struct FrontMatter(Map<String, Value>);

impl FrontMatter {
    /// The head, which may be missing, and the body with plain line endings.
    pub fn split(text: &str) -> Result<(Self, String), String> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines = text.trim_start().split_inclusive('\n');
        if lines.next().is_none_or(|first| first.trim_end() != "---") {
            return Ok((Self::default(), text.trim().to_owned()));
        }

        let head: Vec<&str> = lines.clone().take_while(|line| line.trim_end() != "---").collect();
        lines.nth(head.len()).ok_or("its front matter has no closing ---")?;
        let head: Vec<String> = head.into_iter().filter(|line| !line.starts_with('#')).map(plainly_indented).collect();

        let parsed = match yaml::parse(&head.concat()) {
            Ok(Value::Object(fields)) if !fields.keys().any(|key| key.contains([':', '：'])) => fields,
            _ => fields(&head).map(|(key, written)| (key, value(&written))).collect(),
        };
        let fields: Map<String, Value> = parsed.into_iter().chain(fields(&head).filter_map(prose)).collect();
        Ok((Self::from(fields), lines.collect::<String>().trim().to_owned()))
    }

    pub fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.get(key) {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        if text.is_empty() { None } else { Some(text) }
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|word| ["true", "yes", "on"].contains(&&*word.to_lowercase()))
    }

    /// A list of tools or rules, such as `Read, Bash(git diff:*)`, in our own names. For a mapping such as
    /// `{write: false}`, it lists the tools that are switched on.
    pub fn tools(&self, key: &str) -> Option<Vec<String>> {
        let written = match self.get(key) {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
            Value::Object(_) => return Some(self.switched(key, true)),
            Value::Null => return None,
            _ => self.text(key).unwrap_or_default(),
        };
        Some(tool_names::list(&written))
    }

    /// The tools that a mapping switches on, or off.
    pub fn switched(&self, key: &str, on: bool) -> Vec<String> {
        let switches = self.section(key);
        let names = self.get(key).as_object().into_iter().flatten().map(|(name, _)| name);
        names
            .filter(|name| (switches.flag(&plain_key(name)) == Some(true)) == on)
            .flat_map(|name| tool_names::list(name))
            .collect()
    }

    /// The fields under a key.
    pub fn section(&self, key: &str) -> Self {
        self.get(key).as_object().cloned().unwrap_or_default().into()
    }
}

impl From<Map<String, Value>> for FrontMatter {
    fn from(fields: Map<String, Value>) -> Self {
        Self(fields.into_iter().map(|(key, value)| (plain_key(&key), value)).collect())
    }
}

fn plain_key(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

fn plainly_indented(line: &str) -> String {
    let content = line.trim_start_matches(|c| c == ' ' || c == '\t' || yaml::LOOKALIKE_SPACES.contains(&c));
    line[..line.len() - content.len()].replace('\t', "    ").replace(yaml::LOOKALIKE_SPACES, "  ") + content
}

/// Each key, and all that is written after its colon.
fn fields(head: &[String]) -> impl Iterator<Item = (String, String)> {
    let fields = head.chunk_by(|_, next| next.starts_with([' ', '-', '\n'])).map(<[String]>::concat);
    fields.filter_map(|field| field.split_once([':', '：']).map(|(key, rest)| (key.to_owned(), rest.to_owned())))
}

/// Reads a value as YAML, or as plain text if that fails.
fn value(written: &str) -> Value {
    let parsed = yaml::parse(&format!("key: {written}")).ok().and_then(|field| field.get("key").cloned());
    parsed.unwrap_or_else(|| one_line(written))
}

/// The whole text of a prose field, if YAML would cut it short at a `#`.
fn prose((key, written): (String, String)) -> Option<(String, Value)> {
    let is_plain = !written.trim_start().starts_with(['"', '\'', '|', '>']);
    let is_cut = written.split_whitespace().any(|word| word.starts_with('#') && word != "#");
    if is_plain && is_cut && PROSE.contains(&&*key.to_lowercase()) { Some((key, one_line(&written))) } else { None }
}

fn one_line(written: &str) -> Value {
    written.split_whitespace().collect::<Vec<_>>().join(" ").into()
}
