//! Tools that a task describes as data. They read and change one JSON state, and nothing else.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::lenient::{List, Text};
use crate::kernel::{
    Access, ArgumentPolicy, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::text::sha256;

pub type State = Arc<Mutex<Map<String, Value>>>;

/// In paths, values and the result, `{name}` stands for that argument.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mock {
    pub name: String,
    description: String,
    /// Every parameter is required, and is text unless written as `name:integer`, `name:number` or `name:boolean`.
    #[serde(default)]
    parameters: List<String>,
    /// The values to set, by dotted path. All but the last step of a path must exist.
    #[serde(default)]
    set: BTreeMap<String, Value>,
    /// The dotted path of the value to answer with.
    get: Option<String>,
    result: Option<Text>,
}

impl Mock {
    pub fn fault(&self) -> Option<String> {
        let is_plain = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || !(1..=64).contains(&self.name.len()) {
            return Some(format!("the mock tool \"{}\" needs a name of ASCII letters, digits, _ and -", self.name));
        }
        let kinds = ["string", "integer", "number", "boolean"];
        let (name, _) = self.parameters().find(|(_, kind)| !kinds.contains(kind))?;
        Some(format!("the type of {}'s parameter {name} is not one of {}", self.name, kinds.join(", ")))
    }

    fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters.iter().map(|written| written.split_once(':').unwrap_or((written, "string")))
    }

    pub fn into_tool(self, state: &State) -> Arc<dyn Tool> {
        Arc::new(MockTool { mock: self, state: state.clone() })
    }
}

struct MockTool {
    mock: Mock,
    state: State,
}

#[async_trait]
impl Tool for MockTool {
    fn spec(&self) -> ToolSpec {
        let parameter = |(name, kind): (&str, &str)| Param::new(name, serde_json::json!({"type": kind})).required();
        ToolSpec::new(&self.mock.name, &self.mock.description, self.mock.parameters().map(parameter))
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::empty())
    }

    fn argument_policy(&self) -> ArgumentPolicy {
        ArgumentPolicy::Open
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Foreign { reads_only: self.mock.set.is_empty() }, summary: arguments.to_string() })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        let mut stored = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        // The call works on a copy, so that a call that fails changes nothing.
        let mut state = Value::from(stored.clone());
        let steps = |path: &str| path.split('.').map(|step| self.fill(step, arguments)).collect::<Vec<_>>();
        for (path, value) in &self.mock.set {
            let mut steps = steps(path);
            let last = steps.pop().unwrap_or_default();
            let parent = value_at(&mut state, &steps)?.as_object_mut().ok_or(format!("{path} cannot be set."))?;
            parent.insert(last, self.value(value, arguments));
        }
        let got = self.mock.get.as_ref().map(|path| value_at(&mut state, &steps(path)).cloned()).transpose()?;
        *stored = state.as_object().cloned().unwrap_or_default();
        let result = self.mock.result.as_ref().map(|text| self.fill(text, arguments));
        let lines: Vec<String> = result.into_iter().chain(got.as_ref().map(plain)).collect();
        Ok(if lines.is_empty() { "Done.".to_owned() } else { lines.join("\n") }.into())
    }
}

impl MockTool {
    fn fill(&self, text: &str, arguments: &Value) -> String {
        let fill = |text: String, (name, _)| text.replace(&format!("{{{name}}}"), &plain(&arguments[name]));
        self.mock.parameters().fold(text.to_owned(), fill)
    }

    /// A value that is only `{name}` keeps that argument's type.
    fn value(&self, written: &Value, arguments: &Value) -> Value {
        let Some(text) = written.as_str() else { return written.clone() };
        let whole = text.strip_prefix('{').and_then(|rest| arguments.get(rest.strip_suffix('}')?));
        whole.cloned().unwrap_or_else(|| self.fill(text, arguments).into())
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn value_at<'a>(state: &'a mut Value, steps: &[String]) -> Result<&'a mut Value, String> {
    steps.iter().try_fold(state, |inner, step| inner.get_mut(step).ok_or(format!("There is no {step}.")))
}

/// The SHA-256 of the compact JSON with sorted keys, which is how the Python kongming-agent computes it.
pub fn digest(state: &Map<String, Value>) -> String {
    let mut sorted = Value::from(state.clone());
    sorted.sort_all_objects();
    sha256(sorted.to_string())
}
