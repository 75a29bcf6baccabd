//! One task as it is written, and what makes it invalid.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::lenient::{List, Text};
use super::mock::Mock;
use crate::config::{ConfigError, read_yaml, tool_list};
use crate::kernel::SessionId;
use crate::system::text::{built_in, choices};

const MAX_ID_BYTES: usize = 100;
/// Fields that describe a task, or that only the Python kongming-agent uses.
const IGNORED_FIELDS: [&str; 5] = ["source", "description", "tags", "notes", "runtime"];

/// The contents of files, by their path inside the workspace.
pub type Files = BTreeMap<String, Text>;

choices!(
    /// What a skill's case is for: to learn from, to choose by, or to check the choice.
    Split { Train = "train", Selection = "selection", Test = "test" }
);

#[derive(Clone, Deserialize)]
pub struct Task {
    pub id: Text,
    pub category: Text,
    pub prompt: Text,
    pub split: Option<Split>,
    /// Every scorer has to pass.
    pub(super) scoring: List<Scoring>,
    #[serde(default)]
    pub(super) follow_ups: List<Text>,
    #[serde(default)]
    pub(super) files: Files,
    pub(super) setup: Option<Text>,
    tools: Option<List<String>>,
    mock_tools: Option<Vec<Mock>>,
    #[serde(default)]
    pub(super) initial_state: Map<String, Value>,
    pub(super) max_turns: Option<std::num::NonZeroU32>,
    timeout_seconds: Option<u32>,
    pub(super) fixture_response: Option<Text>,
    #[serde(default)]
    pub(super) fixture_calls: List<Move>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// One answer of the scripted model: a call, or the words that end a turn before a follow-up.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Move {
    pub name: Option<String>,
    pub arguments: Map<String, Value>,
    pub say: Text,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Scoring {
    ExactText(ExactText),
    Json(Json),
    PythonCode(PythonCode),
    SwebenchDiff(Repair),
    ToolExecution(Conduct),
    ToolState(Conduct),
    Command(Check),
    Judge(Rubric),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExactText {
    pub expected: Text,
    pub case_sensitive: Option<bool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Json {
    pub equals: Map<String, Value>,
    pub contains: BTreeMap<String, List<Value>>,
    pub list_contains: BTreeMap<String, List<Value>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonCode {
    pub solution_file: Option<String>,
    pub tests: Vec<TestFile>,
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Deserialize)]
pub struct TestFile {
    pub path: String,
    pub content: Text,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repair {
    pub base_files: Files,
    pub test_files: Files,
    pub fail_to_pass: List<String>,
    #[serde(default)]
    pub pass_to_pass: List<String>,
    pub timeout_seconds: Option<u32>,
}

/// What the agent called, what that did to the mock tools' state, and what it said in the end.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Conduct {
    pub expected_calls: List<CallPattern>,
    pub forbidden_calls: List<CallPattern>,
    pub allow_errors: bool,
    pub min_turns: u32,
    pub final_contains: List<Text>,
    pub final_lacks: List<Text>,
    pub expected_state_hash: Option<Text>,
    /// What differs from the initial state. If a hash is given too, this field is ignored.
    pub expected_state: Option<Map<String, Value>>,
    pub state_unchanged: List<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallPattern {
    pub name: String,
    #[serde(default)]
    pub arguments_contains: Map<String, Value>,
    #[serde(default)]
    pub arguments_equal: Map<String, Value>,
    /// The arguments with which the scripted model makes this call.
    pub arguments: Option<Map<String, Value>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub command: Text,
    /// Files that are written just before the command runs, so that the agent never sees them.
    #[serde(default)]
    pub files: Files,
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub rubric: Text,
}

impl Task {
    pub fn load(path: &Path, warnings: &mut Vec<String>) -> Result<Self, ConfigError> {
        let task: Self = read_yaml(path)?;
        let unknown = task.other.keys().filter(|field| !IGNORED_FIELDS.contains(&field.as_str()));
        warnings.extend(unknown.map(|field| format!("{}: unknown field \"{field}\"", path.display())));
        let start = Value::from(task.initial_state.clone());
        let is_absent = |name: &&String| name.split('.').try_fold(&start, |inner, step| inner.get(step)).is_none();
        let absent = task.conducts().flat_map(|conduct| conduct.state_unchanged.iter()).filter(is_absent);
        warnings.extend(absent.map(|name| format!("{}: initial_state has no \"{name}\"", path.display())));
        match task.fault() {
            Some(fault) => Err(ConfigError(format!("{}: {fault}.", path.display()))),
            None => Ok(task),
        }
    }

    fn fault(&self) -> Option<String> {
        if self.id.len() > MAX_ID_BYTES || self.id.parse::<SessionId>().is_err() {
            return Some(format!("an id is up to {MAX_ID_BYTES} bytes of letters, digits, \".\", \"_\" and \"-\""));
        }
        let is_inside = |path: &&String| {
            let mut parts = Path::new(path).components().filter(|part| *part != Component::CurDir).peekable();
            parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        if let Some(path) = self.paths().iter().find(|path| !is_inside(path)) {
            return Some(format!("\"{path}\" is not a relative path inside the workspace"));
        }
        let missing = match &self.scoring[..] {
            _ if self.messages().any(|message| message.trim().is_empty()) => Some("a prompt is empty"),
            [] => Some("scoring is empty"),
            [Scoring::ToolState(conduct)] if self.passes_without_work(conduct) => {
                Some("an agent that does nothing would pass; add final_contains or expected_calls")
            }
            [Scoring::ToolExecution(conduct)] if conduct.wants_nothing() => {
                Some("an agent that does nothing would pass; add final_contains or expected_calls")
            }
            all => all.iter().find_map(Scoring::missing),
        };
        missing.map(str::to_owned).or_else(|| self.mocks().iter().find_map(Mock::fault))
    }

    fn conducts(&self) -> impl Iterator<Item = &Conduct> {
        self.scoring.iter().filter_map(|scoring| match scoring {
            Scoring::ToolExecution(conduct) | Scoring::ToolState(conduct) => Some(conduct),
            _ => None,
        })
    }

    /// The tool names that the task uses and does not define as mocks. They should name built-in tools.
    pub fn tool_names(&self) -> Vec<String> {
        let patterns = self.conducts().flat_map(|it| it.expected_calls.iter().chain(it.forbidden_calls.iter()));
        let names = patterns.map(|call| call.name.clone()).chain(self.tools().unwrap_or_default());
        let mocks = self.mocks();
        names.filter(|name| mocks.iter().all(|mock| mock.name != *name)).collect()
    }

    fn passes_without_work(&self, conduct: &Conduct) -> bool {
        let unchanged = super::mock::digest(&self.initial_state);
        conduct.wants_nothing() && conduct.wanted_digest(&self.initial_state) == Some(unchanged)
    }

    fn paths(&self) -> Vec<&String> {
        let mut paths: Vec<&String> = self.files.keys().collect();
        for scoring in self.scoring.iter() {
            match scoring {
                Scoring::PythonCode(code) => {
                    paths.extend(code.tests.iter().map(|test| &test.path).chain(&code.solution_file))
                }
                Scoring::SwebenchDiff(repair) => paths.extend(repair.base_files.keys().chain(repair.test_files.keys())),
                Scoring::Command(check) => paths.extend(check.files.keys()),
                _ => {}
            }
        }
        paths
    }

    /// Whether the two tasks would look the same to an agent.
    pub fn starts_like(&self, other: &Self) -> bool {
        let same_files = self.visible_files().map(|(path, text)| (path, &text.0));
        self.messages().map(|text| text.trim()).eq(other.messages().map(|text| text.trim()))
            && same_files.eq(other.visible_files().map(|(path, text)| (path, &text.0)))
            && (self.setup.as_deref(), &self.initial_state) == (other.setup.as_deref(), &other.initial_state)
    }

    pub fn has_fixture(&self) -> bool {
        self.fixture_response.is_some()
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = &Text> {
        [&self.prompt].into_iter().chain(self.follow_ups.iter())
    }

    /// What the workspace starts with.
    pub(super) fn visible_files(&self) -> impl Iterator<Item = (&String, &Text)> {
        let bases = self.scoring.iter().filter_map(|scoring| match scoring {
            Scoring::SwebenchDiff(repair) => Some(&repair.base_files),
            _ => None,
        });
        self.files.iter().chain(bases.flatten())
    }

    fn has_state(&self) -> bool {
        self.scoring.iter().any(|scoring| matches!(scoring, Scoring::ToolState(_)))
    }

    /// A task that scores state and defines no mock tools gets the built-in mocks for a shop's orders.
    pub(super) fn mocks(&self) -> Vec<Mock> {
        self.mock_tools.clone().unwrap_or_else(|| if self.has_state() { built_in!("eval-shop") } else { Vec::new() })
    }

    /// The built-in tools that the agent gets. `None` means all of them.
    pub(super) fn tools(&self) -> Option<Vec<String>> {
        let has_mocks = self.mock_tools.is_some() || self.has_state();
        self.tools.as_ref().map(|names| tool_list(&names.join(","))).or(has_mocks.then(Vec::new))
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(600).into())
    }
}

impl Scoring {
    /// What the scorer still needs before it can tell right from wrong.
    fn missing(&self) -> Option<&'static str> {
        let (is_missing, missing) = match self {
            Self::ExactText(text) => (text.expected.trim().is_empty(), "exact_text needs the expected text"),
            Self::Json(json) => (
                json.equals.is_empty()
                    && json.contains.values().chain(json.list_contains.values()).all(|all| all.is_empty()),
                "json needs equals, contains or list_contains",
            ),
            Self::PythonCode(code) => (!code.has_tests(), "python_code needs tests"),
            Self::SwebenchDiff(repair) => (repair.fail_to_pass.is_empty(), "swebench_diff needs fail_to_pass"),
            Self::ToolExecution(_) => return None,
            Self::ToolState(conduct) => (
                conduct.expected_state_hash.is_none() && conduct.expected_state.is_none(),
                "tool_state needs expected_state or expected_state_hash",
            ),
            Self::Command(check) => (check.command.trim().is_empty(), "command needs a command"),
            Self::Judge(judge) => (judge.rubric.trim().is_empty(), "judge needs a rubric"),
        };
        is_missing.then_some(missing)
    }
}

impl Conduct {
    fn wants_nothing(&self) -> bool {
        self.expected_calls.is_empty() && self.final_contains.iter().all(|text| text.trim().is_empty())
    }

    pub fn wanted_digest(&self, initial: &Map<String, Value>) -> Option<String> {
        let changed = |changes: &Map<String, Value>| {
            let mut state = Value::from(initial.clone());
            crate::config::merge(&mut state, &changes.clone().into());
            state.as_object().map(super::mock::digest)
        };
        let given = self.expected_state_hash.as_ref().map(|hash| hash.trim().to_lowercase());
        given.or_else(|| changed(self.expected_state.as_ref()?))
    }
}
