//! Loads everything that configures kongming in one folder: settings, keys, models and MCP servers.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::foreign::{Folders, Foreign, Reading};
use super::{
    Backend, Catalog, ConfigError, Environment, Home, Layers, McpServer, Project, Relay, ServerFile, Settings, Source,
    Words, missing_feature, serving, yaml,
};
use crate::kernel::{RetryPolicy, Verdict};
use crate::system::fs::RealPath;
use crate::system::text::Redactor;

pub const TAVILY_KEY: &str = "TAVILY_API_KEY";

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
    /// Whether the session is to have a worktree of its own.
    pub wants_worktree: bool,
    /// The worktree that takes the workspace's place. Settings, trust and rules are still those of the workspace.
    pub worktree: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Config {
    /// What it was loaded with.
    pub overrides: Overrides,
    pub servers: Vec<McpServer>,
    /// Whether a file of servers, or an entry in one, could not be read.
    pub has_broken_servers: bool,
    pub home: Home,
    /// A folder that replaces the user's own instructions, skills and roles.
    pub library: Option<PathBuf>,
    /// The folder of a team's settings, instructions, skills and roles. The user's own take precedence.
    pub base: Option<PathBuf>,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
    /// More folders that count as the workspace.
    pub added_folders: Vec<PathBuf>,
    pub project: Project,
    /// What applies of other agents' settings. Their rules and servers are also among ours.
    pub foreign: Arc<Foreign>,
    pub env: Environment,
    pub layers: Layers,
    pub settings: Settings,
    pub catalog: Catalog,
    /// The preset that `auto` means in this session. Until one is chosen, it means the cheapest.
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
        let added_folders =
            overrides.added_folders.iter().map(|folder| added_folder(folder, &cwd, &home)).collect::<Result<_, _>>()?;

        let mut layers = Layers::built_in();
        let base = env.get("KONGMING_BASE").map(|folder| home.expand(folder.as_ref()));
        if let Some(relay) = Relay::of(&env) {
            layers.add_file_if_present(&relay.folder.join("setting.yaml"), &mut warnings)?;
        }
        if let Some(base) = &base {
            layers.add_file_if_present(&base.join("setting.yaml"), &mut warnings)?;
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
        layers.resolve_paths(&home);

        let mut settings = layers.settings()?;
        settings.join_cluster()?;
        if settings.tool.computer.enabled && !cfg!(feature = "desktop") {
            warnings.push(missing_feature("desktop", "The setting tool.computer.enabled").0);
        }

        let mut catalog = Catalog::load(&home, &env, &mut warnings)?;
        if settings.model.currency == super::settings::Currency::Yuan {
            catalog.switch_to_yuan();
        }
        let foreign =
            Foreign::load(&home, &Folders::new(&home, &env, &workspace, &cwd), &project, Reading::WhatApplies)?;
        let mut config = Self {
            foreign: Arc::new(foreign),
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
        config.apply_foreign_rules();
        config.gather_servers();
        if let Some(root) = &overrides.worktree {
            config.move_to_worktree(root);
        }
        Ok(config)
    }

    /// Makes a copy of the workspace the place to work in.
    pub fn move_to_worktree(&mut self, root: &Path) {
        let below_top = self.cwd.strip_prefix(&self.workspace).unwrap_or("".as_ref());
        let cwd: PathBuf = root.join(below_top).components().collect();
        self.cwd = if cwd.is_dir() { cwd } else { root.to_owned() };
        self.workspace = root.to_owned();
        self.overrides.worktree = Some(root.to_owned());
    }

    pub fn foreign_folders(&self) -> Folders {
        Folders::new(&self.home, &self.env, &self.workspace, &self.cwd)
    }

    fn apply_foreign_rules(&mut self) {
        let safety = &mut self.settings.safety;
        for (verdict, rule) in self.foreign.rules.iter().cloned() {
            match verdict {
                Verdict::Allow => safety.allow.push(rule),
                Verdict::Ask => safety.ask.push(rule),
                Verdict::Deny => safety.deny.push(rule),
            }
        }

        self.warnings.extend(self.foreign.lost_rules.iter().cloned());
        let waiting = self.foreign.claims.iter().filter(|claim| !claim.is_personal && !claim.is_trusted);
        let mut files: Vec<String> = waiting.map(|claim| self.home.show(&claim.file)).collect();
        files.dedup();
        if !files.is_empty() {
            let files = files.join(", ");
            self.warnings.push(format!("allow rules, hooks or servers in {files} are not trusted as they are. Run `kongming trust` to read and apply them"));
        }
    }

    pub fn home_servers_file(&self) -> PathBuf {
        self.home.root.join("mcp.json")
    }

    /// Of entries with the same id, the last wins. A broken file does not affect the servers of the others.
    fn gather_servers(&mut self) {
        let source = self.layers.source("mcp.servers").describe("mcp.servers");
        let mut all: Vec<McpServer> = self
            .settings
            .mcp
            .servers
            .iter()
            .map(|server| McpServer { source: source.clone(), ..server.clone() })
            .collect();

        let of_project = self.project_servers();
        let files = [ServerFile::open(&self.home_servers_file()).map(|file| file.servers()), of_project];
        for entry in files.into_iter().flat_map(|file| file.unwrap_or_else(|error| vec![Err(error.0)])) {
            match entry {
                Ok(server) => all.push(server),
                Err(why) => {
                    self.has_broken_servers = true;
                    self.warnings.push(why);
                }
            }
        }

        for mut server in self.foreign.servers.iter().cloned().chain(all).chain(self.overrides.servers.clone()) {
            server.fill_folders(&self.workspace, &self.home.user);
            if server.server_id.trim().is_empty() {
                self.warnings.push(format!("{}: skipped an MCP server that has no server_id", server.source));
            } else {
                self.servers.retain(|earlier| earlier.server_id != server.server_id);
                self.servers.push(server);
            }
        }
    }

    fn project_servers(&mut self) -> Result<Vec<Result<McpServer, String>>, ConfigError> {
        let file = &self.project.servers_file;
        let Some(text) = yaml::read_text(file)? else { return Ok(Vec::new()) };
        if self.project.trusts(&text) {
            return Ok(ServerFile::parse(&text, file)?.servers());
        }

        // A file that does not parse cannot be trusted, so the advice to trust it would not help.
        let warning = match ServerFile::parse(&text, file) {
            Ok(_) => self.project.skipped_warning(&self.home.show(file)),
            Err(error) => error.0,
        };
        self.warnings.push(warning);
        Ok(Vec::new())
    }

    /// The size and modification time of each file that it may have been read from, to tell when one changes.
    pub fn stamps(&self) -> Vec<Option<(u64, SystemTime)>> {
        let stamp = |file: &PathBuf| {
            let metadata = file.metadata().ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        };
        self.source_files().iter().map(stamp).collect()
    }

    fn source_files(&self) -> Vec<PathBuf> {
        let mut files = vec![
            self.env.file.clone(),
            self.project.file.clone(),
            self.project.settings_file.clone(),
            self.project.servers_file.clone(),
            self.home.settings_file(),
            self.home.root.join("model-providers.yaml"),
            self.home_servers_file(),
        ];
        for name in ["KONGMING_CONFIG", "KONGMING_MODEL_PROVIDER_CATALOG"] {
            if let Some(file) = self.env.get(name) {
                files.push(self.home.expand(file.as_ref()));
            }
        }
        if let Some(file) = &self.overrides.file {
            files.push(self.home.expand(file));
        }
        if let Some(base) = &self.base {
            files.push(base.join("setting.yaml"));
        }
        files.extend(self.foreign.watched.iter().cloned());
        files
    }

    /// The configuration in which to look for instructions, skills and roles. A library replaces the home there.
    pub fn for_discovery(&self) -> Cow<'_, Self> {
        match &self.library {
            Some(folder) => Cow::Owned(Self {
                home: Home::self_contained(folder),
                base: None,
                foreign: Arc::default(),
                ..self.clone()
            }),
            None => Cow::Borrowed(self),
        }
    }

    /// Learning stores text from conversations, so it is off with the memory backend, which promises to store none.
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

    /// The variables that hold our keys, which no command may inherit.
    pub fn key_variables(&self) -> Vec<String> {
        let of_presets = self.catalog.secret_variables.iter().map(String::as_str);
        let of_servers = self.servers.iter().flat_map(|server| server.secret_env_keys.iter().map(String::as_str));
        let known = of_presets.chain(of_servers).chain([TAVILY_KEY]).chain(serving::SECRETS);
        let mut names: Vec<String> = known.map(str::to_owned).chain(self.env.secret_names()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// If the user has set only a number of retries, the default time budget does not cut them short.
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

fn added_folder(folder: &Path, cwd: &Path, home: &Home) -> Result<PathBuf, ConfigError> {
    let started_in = std::env::current_dir().unwrap_or_else(|_| cwd.to_owned());
    let real = crate::system::fs::resolve(folder, &started_in, &home.user);
    if !real.is_dir() {
        return Err(ConfigError(format!("--add-dir: {} is not a folder. Make it first.", real.display())));
    }
    Ok(real)
}

pub fn working_folder(asked: Option<&Path>, home: &Home) -> Result<PathBuf, ConfigError> {
    let folder = asked.map_or(PathBuf::from("."), |folder| home.expand(folder));
    let usable = folder
        .real_path()
        .and_then(|real| if real.is_dir() { Ok(real) } else { Err(std::io::ErrorKind::NotADirectory.into()) });
    usable.map_err(|error| {
        ConfigError(format!("cannot work in {}: {error}. Name a folder that exists with -C.", folder.display()))
    })
}
