//! Settings, keys and the model catalog, resolved once into plain values. No global state.

mod background;
mod broken_file;
mod catalog;
mod choices;
mod deserializers;
mod edit;
mod environment;
mod error;
pub mod flags;
pub mod foreign;
mod front_matter;
mod home;
mod hook;
mod layers;
mod media;
mod model;
mod names;
mod preset;
mod project;
mod protocol;
mod reasoning;
mod relay;
mod resolved;
mod rule;
mod scripts;
mod server_file;
mod servers;
mod serving;
mod settings;
mod shared_models;
mod tool_names;
mod words;
mod yaml;

pub use broken_file::broken_file;
pub use catalog::{Catalog, SCRIPTED_PRESET};
pub use choices::Choices;
pub use edit::{remove_key, store_key, store_setting};
pub use environment::Environment;
pub use error::{ConfigError, missing_feature};
pub use front_matter::FrontMatter;
pub use home::Home;
pub use hook::{Action, AgentAction, CommandAction, Comparison, Condition, Hook, HttpAction};
pub use layers::{Layers, Source};
pub use model::{AUTO, Model};
pub use names::{check_name, time_zone};
pub use preset::{Preset, SearchRequest};
pub use project::Project;
pub use protocol::{KeyHeader, Protocol};
pub use reasoning::Effort;
pub use relay::Relay;
pub use resolved::{Config, Overrides, TAVILY_KEY, working_folder};
pub use rule::{Rule, Subject};
pub use server_file::ServerFile;
pub use servers::{Grant, McpServer, OAuth};
pub use serving::TeamSettings;
pub use settings::{
    ApprovalMode, AutoPolicy, Backend, CompactorSettings, Guest, Keys, NetworkAccess, Profile, SandboxMode,
    SearchSettings, SessionSettings, Settings, Timing,
};
pub use shared_models::{OwnKey, SharedPreset, own_keys};
pub use tool_names::{list as tool_list, tool_aliased};
pub use words::Words;
pub use yaml::{merge, parse_data, read_bytes, read_yaml};
