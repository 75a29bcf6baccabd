//! The settings as typed values. `config/setting.yaml` has their defaults and meanings.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::background::{EvolutionSettings, SchedulerSettings, SitianSettings};
use super::deserializers::{all_or_names, amount, at_least, count, names, rules, seconds, timeout};
use super::media::{ComputerSettings, DocumentSettings, ImageSettings, SlideSettings};
use super::serving::{ChannelSettings, ClusterSettings, TeamSettings, WebSettings};
use super::{ConfigError, Effort, Hook, McpServer, Rule, missing_feature};
use crate::system::net::NatsAddress;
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
    pub check: CheckSettings,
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

impl Settings {
    /// If a NATS server is set, makes it the session backend, unless sessions are kept only in memory.
    pub(super) fn join_cluster(&mut self) -> Result<(), ConfigError> {
        let ClusterSettings { nats_url, name, lease_seconds, replicas, .. } = &self.cluster;
        let Some(url) = nats_url.as_ref().filter(|url| !url.trim().is_empty()) else {
            if self.session.backend == Backend::Nats {
                let message = "session.backend is nats, and cluster.nats_url names no server. Set it, or choose file.";
                return Err(ConfigError(message.to_owned()));
            }
            return Ok(());
        };
        if !cfg!(feature = "cluster") {
            let missing = missing_feature("cluster", "The setting cluster.nats_url");
            return Err(ConfigError(format!("{missing} Or remove that setting, to work on this machine alone.")));
        }

        let address = NatsAddress::new(url, name, Duration::from_secs((*lease_seconds).into()), *replicas as usize);
        self.session.nats = Some(address.map_err(ConfigError)?);
        if self.session.backend != Backend::Memory {
            self.session.backend = Backend::Nats;
        }
        Ok(())
    }

    /// The cluster, if runs go to its workers.
    pub fn workers(&self) -> Option<&NatsAddress> {
        self.session.nats.as_ref().filter(|_| self.session.backend == Backend::Nats)
    }
}

#[derive(Clone, Deserialize)]
pub struct ModelSettings {
    pub preset_id: String,
    pub reasoning_effort: Option<Effort>,
    pub fallbacks: Vec<String>,
    pub auto_policy: AutoPolicy,
    pub vision_preset_id: Option<String>,
    pub currency: Currency,
}

#[derive(Clone, Deserialize)]
pub struct RunnerSettings {
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_turns: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_checks: u32,
    #[serde(deserialize_with = "amount")]
    pub max_cost: Option<f64>,
    pub when: Timing,
}

choices!(Currency { Dollar = "USD" | "usd", Yuan = "CNY" | "cny" | "RMB" | "rmb" });
choices!(
    /// When a run may ask its model.
    Timing { Now = "now", Cheap = "cheap" }
);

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
    pub mask_old_output: bool,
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
    pub ask: Vec<Rule>,
    #[serde(deserialize_with = "rules")]
    pub deny: Vec<Rule>,
}

#[derive(Clone, Deserialize)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub network: NetworkAccess,
    pub writable: Vec<PathBuf>,
}

/// Written as `false`, `listed` or `true`. The variants are ordered from the strictest to the most lenient.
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
        match access {
            NetworkAccess::Off => false.into(),
            NetworkAccess::Listed => "listed".into(),
            NetworkAccess::On => true.into(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct CheckSettings {
    pub enabled: bool,
    pub command: Option<String>,
    #[serde(deserialize_with = "timeout")]
    pub timeout_seconds: Duration,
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
    pub nats: Option<NatsAddress>,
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
