//! The settings as typed values. `config/setting.yaml` has their defaults and meanings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::background::{EvolutionSettings, SchedulerSettings, SitianSettings};
use super::media::{ComputerSettings, DocumentSettings, ImageSettings, SlideSettings};
use super::serving::{ChannelSettings, ClusterSettings, TeamSettings, WebSettings};
use super::{Effort, Hook, McpServer, Rule, tool_names};
use crate::system::text::{Decoder, choices};

choices!(ApprovalMode {
    Interactive = "interactive" | "user",
    AcceptEdits = "accept_edits",
    Llm = "llm",
    AutoAllow = "auto_allow" | "full_trust",
    AutoDeny = "auto_deny",
    Plan = "plan",
});
choices!(SandboxMode { Auto = "auto", Always = "always", Off = "off" });
choices!(Backend { File = "file", Sqlite = "sqlite", Memory = "memory", Nats = "nats" });
choices!(Guest { Claude = "claude" | "claude-code" | "claude_code", Codex = "codex" });
choices!(Keys { Emacs = "emacs", Vi = "vi" | "vim" });
choices!(Language { Auto = "auto", English = "en", Chinese = "zh" | "zh-cn" | "zh_cn" });
choices!(AutoPolicy { Price = "price", Latency = "latency" });
choices!(Profile { Auto = "auto", Full = "full", Lean = "lean" });

#[derive(Clone, Deserialize)]
pub struct Settings {
    pub model: ModelSettings,
    pub runner: RunnerSettings,
    pub retry: RetrySettings,
    pub compactor: CompactorSettings,
    pub stream: StreamSettings,
    pub approval: ApprovalSettings,
    pub safety: SafetySettings,
    pub sandbox: SandboxSettings,
    pub undo: UndoSettings,
    pub session: SessionSettings,
    pub tool: ToolSettings,
    pub web_search: SearchSettings,
    pub documents: DocumentSettings,
    pub slides: SlideSettings,
    pub image: ImageSettings,
    pub mcp: McpSettings,
    pub subagent: SubagentSettings,
    pub guest: GuestSettings,
    pub scheduler: SchedulerSettings,
    pub sitian: SitianSettings,
    pub evolution: EvolutionSettings,
    pub web: WebSettings,
    pub team: TeamSettings,
    pub cluster: ClusterSettings,
    pub channels: ChannelSettings,
    pub hook: HookSettings,
    pub text: TextSettings,
    pub trace: TraceSettings,
    pub cli: CliSettings,
}

#[derive(Clone, Deserialize)]
pub struct ModelSettings {
    pub preset_id: String,
    pub reasoning_effort: Option<Effort>,
    pub fallbacks: Vec<String>,
    pub auto_policy: AutoPolicy,
}

#[derive(Clone, Deserialize)]
pub struct RunnerSettings {
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_turns: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_checks: u32,
    #[serde(deserialize_with = "amount")]
    pub max_cost: Option<f64>,
}

#[derive(Clone, Deserialize)]
pub struct RetrySettings {
    #[serde(deserialize_with = "seconds")]
    pub budget_seconds: Duration,
    #[serde(deserialize_with = "count")]
    pub max_retries: Option<u32>,
    #[serde(deserialize_with = "seconds")]
    pub retry_backoff: Duration,
    #[serde(deserialize_with = "seconds")]
    pub wait_for_quota: Duration,
}

#[derive(Clone, Deserialize)]
pub struct CompactorSettings {
    pub enabled: bool,
    pub preset_id: Option<String>,
    #[serde(deserialize_with = "at_least::<100, _>")]
    pub reserve_tokens: u32,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub keep_tokens: u32,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub keep_messages: u32,
    #[serde(deserialize_with = "at_least::<500, _>")]
    pub max_result_tokens: u32,
}

impl CompactorSettings {
    pub fn threshold(&self, window: u64) -> Option<u64> {
        self.enabled.then(|| window - u64::from(self.reserve_tokens).min(window / 4))
    }

    pub fn result_tokens(&self, window: u64) -> u64 {
        u64::from(self.max_result_tokens).min((window / 4).max(500))
    }
}

#[derive(Clone, Deserialize)]
pub struct StreamSettings {
    pub enabled: bool,
    #[serde(deserialize_with = "timeout")]
    pub read_timeout: Duration,
}

#[derive(Clone, Deserialize)]
pub struct ApprovalSettings {
    pub mode: ApprovalMode,
    pub judge_preset_id: Option<String>,
    pub ask_for_reads: bool,
}

#[derive(Clone, Deserialize)]
pub struct SafetySettings {
    #[serde(deserialize_with = "rules")]
    pub allow: Vec<Rule>,
    #[serde(deserialize_with = "rules")]
    pub deny: Vec<Rule>,
}

#[derive(Clone, Deserialize)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub network: NetworkAccess,
    pub writable: Vec<PathBuf>,
}

/// Written as `false`, `listed` or `true`. The order is from the strictest on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "serde_json::Value")]
pub enum NetworkAccess {
    Off,
    /// Only a rule or a person lets a host pass.
    Listed,
    On,
}

impl TryFrom<serde_json::Value> for NetworkAccess {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        match value.as_bool() {
            Some(is_on) => Ok(if is_on { Self::On } else { Self::Off }),
            None if value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("listed")) => Ok(Self::Listed),
            None => Err(format!("{value} is not one of true, false, listed")),
        }
    }
}

impl From<NetworkAccess> for serde_json::Value {
    fn from(access: NetworkAccess) -> Self {
        if access == NetworkAccess::Listed { "listed".into() } else { (access == NetworkAccess::On).into() }
    }
}

#[derive(Clone, Deserialize)]
pub struct UndoSettings {
    pub enabled: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct SessionSettings {
    pub backend: Backend,
    pub file_store_path: PathBuf,
    pub store_path: PathBuf,
    /// From the settings under `cluster`.
    #[serde(skip)]
    pub nats: Option<crate::system::net::NatsAddress>,
}

#[derive(Clone, Deserialize)]
pub struct ToolSettings {
    /// `None` is every tool.
    #[serde(deserialize_with = "all_or_names")]
    pub enabled: Option<Vec<String>>,
    pub profile: Profile,
    pub file: FileToolSettings,
    pub shell: ShellSettings,
    pub web_fetch: FetchSettings,
    pub computer: ComputerSettings,
}

#[derive(Clone, Deserialize)]
pub struct FetchSettings {
    pub allow_private: bool,
    #[serde(deserialize_with = "timeout")]
    pub timeout_seconds: Duration,
}

#[derive(Clone, Deserialize)]
pub struct SearchSettings {
    pub enabled: bool,
    pub search_tool_name: Option<String>,
    pub searxng_url: Option<String>,
    pub tavily_url: String,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_results: u32,
}

#[derive(Clone, Deserialize)]
pub struct McpSettings {
    pub servers: Vec<McpServer>,
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub max_tool_tokens: u32,
}

#[derive(Clone, Deserialize)]
pub struct SubagentSettings {
    #[serde(deserialize_with = "at_least::<0, _>")]
    pub max_depth: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_concurrent: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_turns: u32,
    #[serde(deserialize_with = "timeout")]
    pub foreground_seconds: Duration,
    #[serde(deserialize_with = "names")]
    pub denied_tools: Vec<String>,
    #[serde(deserialize_with = "names")]
    pub background_denied_tools: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct GuestSettings {
    pub name: Option<Guest>,
    pub model: Option<String>,
    pub claude_command: String,
    pub codex_command: String,
}

impl GuestSettings {
    pub fn command(&self, guest: Guest) -> &str {
        if guest == Guest::Claude { &self.claude_command } else { &self.codex_command }
    }
}

#[derive(Clone, Deserialize)]
pub struct HookSettings {
    pub entries: Vec<Hook>,
}

#[derive(Clone, Deserialize)]
pub struct FileToolSettings {
    pub enabled: bool,
    #[serde(deserialize_with = "at_least::<100, _>")]
    pub read_max_bytes: u32,
}

#[derive(Clone, Deserialize)]
pub struct ShellSettings {
    pub enabled: bool,
    #[serde(deserialize_with = "timeout")]
    pub timeout_seconds: Duration,
    #[serde(deserialize_with = "at_least::<100, _>")]
    pub max_stream_bytes: u32,
}

#[derive(Clone, Deserialize)]
pub struct TextSettings {
    #[serde(rename = "region")]
    pub decoder: Decoder,
}

#[derive(Clone, Deserialize)]
pub struct TraceSettings {
    pub enabled: bool,
    pub output_path: PathBuf,
    pub raw_llm: bool,
}

#[derive(Clone, Deserialize)]
pub struct CliSettings {
    pub show_reasoning: bool,
    pub language: Language,
    pub keys: Keys,
    pub bell: bool,
}

pub(super) fn at_least<'de, const MIN: u32, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let whole = value.as_f64().filter(|n| n.fract() == 0.0 && (f64::from(MIN)..=f64::from(u32::MAX)).contains(n));
    whole
        .map(|n| n as u32)
        .ok_or_else(|| Error::custom(format!("{value} is not a whole number from {MIN} to {}", u32::MAX)))
}

fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let value: Value = unquoted(deserializer)?;
    (!value.is_null()).then(|| at_least::<0, _>(value).map_err(Error::custom)).transpose()
}

pub(super) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let value = Value::deserialize(deserializer)?;
    let seconds = value.as_f64().filter(|n| (0.0..=YEAR).contains(n));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| Error::custom(format!("{value} is not a number of seconds from 0 to {YEAR}")))
}

pub(super) fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        None if value.is_null() => Ok(None),
        Some(amount) if amount > 0.0 && amount.is_finite() => Ok(Some(amount)),
        _ => Err(Error::custom(format!("{value} is not an amount of more than 0, such as 2.5"))),
    }
}

pub(super) fn timeout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Some(seconds(deserializer)?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| Error::custom("a timeout must be more than 0 seconds"))
}

fn rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    Vec::<String>::deserialize(deserializer)?.iter().map(|rule| rule.parse().map_err(Error::custom)).collect()
}

fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names: Vec<String> = match Value::deserialize(deserializer)? {
        Value::String(names) => vec![names],
        other => serde_json::from_value(other).map_err(|_| Error::custom("expected a list of tool names"))?,
    };
    Ok(tool_names::list(&names.join(",")))
}

pub(super) fn all_or_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let names = Option::<Value>::deserialize(deserializer)?.map(names).transpose().map_err(Error::custom)?;
    Ok(names.filter(|names| *names != ["all"]))
}

/// A number, or `true` or `false`, which people also write in quotes.
pub(super) fn unquoted<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let inner = value.as_str().and_then(|text| serde_json::from_str(&text.to_lowercase()).ok());
    serde_json::from_value(inner.unwrap_or(value)).map_err(Error::custom)
}

/// People leave numbers and `true` unquoted.
fn as_text<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        other => Err(E::custom(format!("{other} is not text"))),
    }
}

pub(super) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    as_text(Value::deserialize(deserializer)?)
}

pub(super) fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Option::<Vec<Value>>::deserialize(deserializer)?.into_iter().flatten().map(as_text).collect()
}

pub(super) fn text_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let pairs = Option::<BTreeMap<String, Value>>::deserialize(deserializer)?.into_iter().flatten();
    pairs.map(|(name, value)| Ok((name, as_text(value)?))).collect()
}
