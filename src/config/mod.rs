//! Settings, keys and the model catalog, resolved once into plain values. No global state.

mod background;
mod catalog;
mod choices;
mod edit;
mod environment;
pub mod flags;
mod front_matter;
mod home;
mod hook;
mod layers;
mod media;
mod preset;
mod project;
mod reasoning;
mod rule;
mod scripts;
mod servers;
mod serving;
mod settings;
mod shared_models;
mod tool_names;
mod words;
mod yaml;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

pub use catalog::Catalog;
pub use choices::Choices;
pub use edit::{store_key, store_setting};
pub use environment::Environment;
pub use front_matter::FrontMatter;
pub use home::Home;
pub use hook::{Action, AgentAction, CommandAction, Comparison, Condition, Hook, HttpAction};
pub use layers::{Layers, Source};
pub use preset::{KeyHeader, Model, Preset, Protocol};
pub use project::Project;
pub use reasoning::Effort;
pub use rule::{Rule, Subject};
pub use servers::{Grant, McpServer, OAuth, ServerFile};
pub use settings::{
    ApprovalMode, AutoPolicy, Backend, CompactorSettings, Guest, Keys, NetworkAccess, Profile, SandboxMode,
    SearchSettings, SessionSettings, Settings,
};
pub use shared_models::{Relay, SharedPreset};
pub use tool_names::{list as tool_list, tool_aliased};
pub use words::Words;
pub use yaml::{merge, parse_data, read_bytes, read_yaml};

use crate::kernel::RetryPolicy;
use crate::system::text::Redactor;

/// The preset id that leaves the choice to kongming.
pub const AUTO: &str = "auto";
/// The preset of a scripted model.
pub const SCRIPTED_PRESET: &str = "fixture";
pub const TAVILY_KEY: &str = "TAVILY_API_KEY";

/// A mistake in how kongming was set up or called. Nothing was sent.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// The error for something that needs a Cargo feature which this build lacks. `what` starts the sentence.
pub fn left_out(feature: &str, what: &str) -> ConfigError {
    ConfigError(format!(
        "{what} needs the Cargo feature \"{feature}\", which this build of kongming leaves out. \
        In kongming's source folder, run `make install`, which builds every feature."
    ))
}

/// What the command line, or the embedding program, says about settings.
#[derive(Clone, Default)]
pub struct Overrides {
    pub home: Option<PathBuf>,
    pub file: Option<PathBuf>,
    pub workdir: Option<PathBuf>,
    pub added_folders: Vec<PathBuf>,
    /// A key, its value, and the flag that gave it.
    pub flags: Vec<(&'static str, Value, &'static str)>,
    pub instructions: Vec<PathBuf>,
    /// MCP servers that the host brings.
    pub servers: Vec<McpServer>,
}

#[derive(Clone)]
pub struct Config {
    /// What it was loaded with.
    pub overrides: Overrides,
    pub servers: Vec<McpServer>,
    /// A file of servers could not be read.
    pub has_broken_servers: bool,
    pub home: Home,
    /// A folder that takes the place of the person's own instructions, skills and roles.
    pub library: Option<PathBuf>,
    /// A team's settings, instructions, skills and roles, which lie under the person's own.
    pub base: Option<PathBuf>,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
    /// More folders that count as the workspace.
    pub added_folders: Vec<PathBuf>,
    pub project: Project,
    pub env: Environment,
    pub layers: Layers,
    pub settings: Settings,
    pub catalog: Catalog,
    /// What the preset `auto` stands for in this session. Until that is settled, the cheapest.
    pub auto_choice: Option<String>,
    pub warnings: Vec<String>,
}

impl Config {
    pub fn load(overrides: &Overrides) -> Result<Self, ConfigError> {
        let mut warnings = Vec::new();
        let home = if overrides.home.is_some() { Home::at(overrides.home.clone())? } else { Home::locate()? };
        let env = Environment::load(&home, &mut warnings)?;
        let cwd = working_folder(overrides.workdir.as_deref(), &home)?;
        let workspace = crate::system::fs::workspace(&cwd);
        let added = |folder: &PathBuf| {
            let real = crate::system::fs::resolve(
                folder,
                &std::env::current_dir().unwrap_or_else(|_| cwd.clone()),
                &home.user,
            );
            let missing = || ConfigError(format!("--add-dir: {} is not a folder. Make it first.", real.display()));
            real.is_dir().then(|| real.clone()).ok_or_else(missing)
        };
        let added_folders = overrides.added_folders.iter().map(added).collect::<Result<_, _>>()?;

        let mut layers = Layers::built_in();
        let base = env.get("KONGMING_BASE").map(|folder| home.expand(folder.as_ref()));
        for folder in Relay::of(&env).map(|relay| relay.folder).iter().chain(&base) {
            layers.add_file_if_present(&folder.join("setting.yaml"), &mut warnings)?;
        }
        layers.add_file_if_present(&home.settings_file(), &mut warnings)?;
        let project = Project::load(&home, &workspace)?;
        project.apply(&home, &mut layers, &mut warnings)?;
        if let Some(file) = overrides.file.clone().or_else(|| env.get("KONGMING_CONFIG").map(PathBuf::from)) {
            layers.add_file(&home.expand(&file), &mut warnings)?;
        }
        layers.add_environment(&env);
        for (key, value, flag) in &overrides.flags {
            layers.set(key, value.clone(), Source::Flag(flag));
        }
        layers.anchor_paths(&home);
        let mut settings = layers.settings()?;
        settings.join_cluster()?;
        if settings.tool.computer.enabled && !cfg!(feature = "desktop") {
            warnings.push(left_out("desktop", "The setting tool.computer.enabled").0);
        }
        let catalog = Catalog::load(&home, &env, &mut warnings)?;
        let mut config = Self {
            overrides: overrides.clone(),
            servers: Vec::new(),
            has_broken_servers: false,
            home,
            library: None,
            base,
            cwd,
            workspace,
            added_folders,
            project,
            env,
            layers,
            settings,
            catalog,
            auto_choice: None,
            warnings,
        };
        config.gather_servers();
        Ok(config)
    }

    /// The size and time of each file that it may have been read from, to tell when one changes.
    pub fn stamps(&self) -> Vec<Option<(u64, SystemTime)>> {
        let named = ["KONGMING_CONFIG", "KONGMING_MODEL_PROVIDER_CATALOG"].iter().filter_map(|name| self.env.get(name));
        let named = named.map(PathBuf::from).chain(self.overrides.file.clone()).map(|file| self.home.expand(&file));
        let Project { file, settings_file, servers_file, .. } = &self.project;
        let ours = [self.home.settings_file(), self.home.root.join("model-providers.yaml"), self.home_servers_file()];
        let files = [&self.env.file, file, settings_file, servers_file].into_iter().cloned().chain(ours).chain(named);
        let files = files.chain(self.base.iter().map(|base| base.join("setting.yaml")));
        files.map(|file| file.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)))).collect()
    }

    /// Itself, for those who look for instructions, skills and roles.
    pub fn for_finding(&self) -> Cow<'_, Self> {
        self.library.as_ref().map_or(Cow::Borrowed(self), |folder| {
            Cow::Owned(Self { home: Home::self_contained(folder), base: None, ..self.clone() })
        })
    }

    /// With the memory backend, no text of a conversation reaches the disk.
    pub fn can_learn(&self) -> bool {
        let settings = &self.settings;
        settings.evolution.learning.enabled
            && settings.session.backend != Backend::Memory
            && settings.guest.name.is_none()
    }

    /// The workspace, and the folders that were added to it.
    pub fn workspaces(&self) -> Vec<PathBuf> {
        [&self.workspace].into_iter().chain(&self.added_folders).cloned().collect()
    }

    pub fn workflows_folder(&self) -> PathBuf {
        self.home.root.join("agent-workflows")
    }

    /// From the workspace down to the working folder.
    pub fn project_folders(&self) -> Vec<PathBuf> {
        let inside = self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.workspace));
        let mut folders: Vec<PathBuf> = inside.map(Path::to_owned).collect();
        folders.reverse();
        folders
    }

    /// The model that the settings select.
    pub fn model(&self) -> Result<Model, ConfigError> {
        self.model_named(&self.settings.model.preset_id, self.settings.model.reasoning_effort)
    }

    pub fn model_named(&self, preset_id: &str, effort: Option<Effort>) -> Result<Model, ConfigError> {
        let preset = match (preset_id.eq_ignore_ascii_case(AUTO), &self.auto_choice) {
            (true, Some(chosen)) => self.catalog.preset(chosen)?,
            (true, None) => self.keyed_presets().first().copied().cloned().ok_or_else(|| {
                ConfigError(
                    "the preset auto chooses among presets that have a key, and none has. Run kongming init."
                        .to_owned(),
                )
            })?,
            (false, _) => self.catalog.preset(preset_id)?,
        };
        Model::resolve(preset, effort, self)
    }

    /// Cheapest first, for a call with ten tokens in to each token out. Those without prices come last.
    pub fn keyed_presets(&self) -> Vec<&Preset> {
        let price = |preset: &Preset| {
            preset.pricing.as_ref().map_or(f64::INFINITY, |price| 10.0 * price.input_per_mtok + price.output_per_mtok)
        };
        let mut keyed: Vec<&Preset> =
            self.catalog.presets().iter().filter(|preset| preset.key(&self.env).is_some()).collect();
        keyed.sort_by(|a, b| price(a).total_cmp(&price(b)));
        keyed
    }

    /// The variables that hold our keys, which no command may inherit.
    pub fn key_variables(&self) -> Vec<String> {
        let of_presets = self.catalog.presets().iter().flat_map(|preset| preset.secret_variables());
        let of_servers = self.servers.iter().flat_map(|server| server.secret_env_keys.iter().cloned());
        let of_services = [TAVILY_KEY].into_iter().chain(serving::SECRETS).map(str::to_owned);
        let mut names: Vec<String> =
            of_presets.chain(self.env.secret_names()).chain(of_servers).chain(of_services).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A person who has set only a number of retries gets them all, however long they take.
    pub fn retry_policy(&self) -> RetryPolicy {
        let retry = &self.settings.retry;
        let has_budget = retry.max_retries.is_none() || *self.layers.source("retry.budget_seconds") != Source::BuiltIn;
        let budget = has_budget.then_some(retry.budget_seconds);
        RetryPolicy { budget, max_retries: retry.max_retries, backoff: retry.retry_backoff }
    }

    pub fn words(&self) -> Words {
        Words::new(self.settings.cli.language, &self.env)
    }

    pub fn redactor(&self) -> Redactor {
        // The Python kongming-agent also takes keys in its settings.
        let in_settings = ["model.api_key", "safety.approval.llm.api_key"]
            .map(|key| Some(self.layers.value(key)?.as_str()?.to_owned()));
        let names = self.key_variables();
        let of_servers = self.servers.iter().flat_map(|server| server.resolved(&self.env)).flat_map(McpServer::secrets);
        let of_variables = names.iter().flat_map(|name| self.env.every_value(name));
        let of_cluster = self.settings.session.nats.iter().flat_map(|address| address.secret());
        Redactor::new(of_variables.chain(in_settings.into_iter().flatten()).chain(of_servers).chain(of_cluster))
    }
}

pub fn working_folder(asked: Option<&Path>, home: &Home) -> Result<PathBuf, ConfigError> {
    let folder = asked.map_or(PathBuf::from("."), |folder| home.expand(folder));
    let usable = folder
        .canonicalize()
        .and_then(|real| if real.is_dir() { Ok(real) } else { Err(std::io::ErrorKind::NotADirectory.into()) });
    usable.map_err(|error| {
        ConfigError(format!("cannot work in {}: {error}. Name a folder that exists with -C.", folder.display()))
    })
}
