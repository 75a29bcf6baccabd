//! Decides which tools a model is offered, and how large their results may be for its context window.

use std::sync::{Arc, Once};

use super::Setup;
use super::dynamic_tools::{DynamicTools, is_chosen, is_dynamic};
use crate::agent::context::Recall;
use crate::agent::extension::{Launchers, ToolEntry, ToolSetup};
use crate::agent::memory::{Memory, MemoryTool};
use crate::agent::readers::Reader;
use crate::agent::shell_services::ServiceLauncher;
use crate::agent::skills::SkillTool;
use crate::agent::tools::{self, Commands, ToolEnvironment, WebFetch, WebSearch};
use crate::agent::{guests, mcp};
use crate::config::{Backend, Config, ConfigError, Profile, Rule, Settings, Subject, tool_aliased};
use crate::kernel::{Capabilities, Epoch, Listing, NETWORK, Offered, Parts, Tool, ToolSource, ToolSpec, Toolset};
use crate::system::process::Shell;
use crate::system::text::did_you_mean;

const LEAN_BELOW_TOKENS: u64 = 32_000;

pub struct Toolbox {
    /// `Full` or `Lean`, never `Auto`.
    pub profile: Profile,
    pub environment: Arc<ToolEnvironment>,
    pub commands: Arc<Commands>,
    setup: Arc<Setup>,
    /// The built-in tools and those of the features, whether or not this agent gets them.
    entries: Vec<ToolEntry>,
    dynamic_tools: Arc<DynamicTools>,
    rules_checked: Once,
    window: u64,
}

impl Toolbox {
    /// The background commands of `earlier` keep running.
    pub fn new(setup: &Arc<Setup>, launchers: &Launchers, window: u64, earlier: Option<&Commands>) -> Self {
        let Setup { config, safeguards, resources, .. } = &**setup;
        let settings = &config.settings.tool;
        let profile = match settings.profile {
            Profile::Auto if window < LEAN_BELOW_TOKENS => Profile::Lean,
            Profile::Auto => Profile::Full,
            chosen => chosen,
        };
        let decoder = config.settings.text.decoder;
        let environment = Arc::new(ToolEnvironment {
            cwd: config.cwd.clone(),
            user_home: config.home.user.clone(),
            decoder,
            converter: Arc::new(Reader::new(config)),
            redactor: config.redactor(),
            sandbox: safeguards.sandbox.clone(),
            recent: Default::default(),
            is_scripted: setup.options.scripted_model.is_some(),
            numbers_lines: profile == Profile::Full,
            page_bytes: settings.file.read_max_bytes as usize,
            // A tool that has pages of its own stays under the size at which a result is replaced by a preview.
            page_tokens: config.settings.compactor.result_tokens(window) - 100,
        });
        let mut shell = Shell::new(config.key_variables(), settings.shell.max_stream_bytes as usize, decoder);
        if let Some(root) = &config.overrides.worktree {
            shell = shell.with_variables(crate::agent::worktree::variables(config.project.workspace(), root));
        }
        let commands = Commands::new(shell, safeguards.sandbox.clone(), settings.shell.timeout_seconds, earlier);
        let commands = Arc::new(commands);

        let mut entries = built_in_tools(setup, &environment, &commands, profile);
        let mode = &safeguards.mode;
        let for_features =
            ToolSetup { config, environment: &environment, mode, children: &resources.children, launchers };
        for extension in resources.extensions.iter() {
            entries.extend(extension.tools(&for_features));
        }
        let dynamic_tools = Arc::new(DynamicTools::new(config, setup.capabilities(), resources.hub.clone()));
        Self {
            profile,
            environment,
            commands,
            setup: setup.clone(),
            entries,
            dynamic_tools,
            rules_checked: Once::new(),
            window,
        }
    }

    /// Returns a warning for each rule of the settings, and of `more`, that can match no call. Rules for MCP tools are
    /// not checked, since those tools are not known yet.
    pub fn unmatched_rule_warnings(&self, more: &[String]) -> Vec<String> {
        let known = std::cell::LazyCell::new(|| {
            let tools = self.entries.iter().map(|entry| &entry.tool).chain(&self.setup.options.tools);
            let others = [WebSearch::NAME, NETWORK, guests::OTHER_TOOL, mcp::PREFIX].map(str::to_owned);
            tools.map(|tool| tool.spec().name.to_lowercase()).chain(others).collect::<Vec<_>>()
        });
        let warning = |text: &str| match text.parse() {
            Ok(Rule { subject: Subject::Tool { name, is_prefix }, .. }) if !is_dynamic(&name) => {
                let is_unmatched = !known.iter().any(|tool| *tool == name || (is_prefix && tool.starts_with(&name)));
                let hint = did_you_mean(&name, known.iter().map(String::as_str));
                is_unmatched.then(|| format!("\"{text}\" names no tool, so it has no effect.{hint}"))
            }
            parsed => parsed.err(),
        };
        rules_of_settings(&self.setup.config).chain(more.iter().map(String::as_str)).filter_map(warning).collect()
    }

    /// The tools that this agent gets, apart from those of MCP servers.
    pub fn offer(&self) -> Result<Toolset, ConfigError> {
        let capabilities = self.setup.capabilities();
        if !capabilities.contains(Capabilities::TOOLS) {
            return Ok(Toolset::default());
        }

        let chosen = self.setup.config.settings.tool.enabled.as_deref();
        let mut known = vec![WebSearch::NAME.to_owned()];
        let mut offered = Offered::new();
        let mut listed = Vec::new();
        for ToolEntry { tool, is_enabled } in &self.entries {
            let spec = if self.profile == Profile::Lean { tool.spec().lean() } else { tool.spec() };
            known.push(spec.name.clone());
            if *is_enabled && capabilities.contains(tool.traits().needs) && is_chosen(chosen, &spec.name) {
                // Whoever names the tools wants the model to see them all.
                if chosen.is_some() || self.is_listed(&**tool) {
                    listed.push(spec.clone());
                }
                offered.push((spec, tool.clone()));
            }
        }

        for tool in &self.setup.options.tools {
            let spec = tool.spec();
            ensure_name_is_free(&spec.name, &known)?;
            known.push(spec.name.clone());
            listed.push(spec.clone());
            offered.push((spec, tool.clone()));
        }

        ensure_chosen_tools_exist(&self.setup.config, &known)?;
        if chosen.is_none_or(|chosen| chosen.iter().any(|name| is_dynamic(name))) {
            listed.extend(Toolset::lookup_specs());
        }
        Ok(Toolset { listed, fixed: offered.into(), source: Some(self.dynamic_tools.clone()) })
    }

    fn is_listed(&self, tool: &dyn Tool) -> bool {
        match tool.traits().listing {
            Listing::Always => true,
            Listing::FullProfile => self.profile == Profile::Full,
            Listing::Never => false,
        }
    }

    /// Adds the MCP servers' tools to the list. While the epoch lasts, its list is kept, for the provider's cache.
    /// Otherwise each server's tools are listed if all of them fit.
    pub fn toolset(&self, epoch: &Epoch, parts: &Parts) -> Toolset {
        self.rules_checked.call_once(|| {
            for warning in self.unmatched_rule_warnings(&[]) {
                self.setup.notice_sender().warn(warning);
            }
        });

        let mut listed: Vec<ToolSpec> =
            parts.tools.listed.iter().filter(|spec| !is_dynamic(&spec.name)).cloned().collect();
        let is_same_epoch = epoch.model == parts.provider.identity() && epoch.prompt == parts.system_prompt.prompt;
        match epoch.tools.strip_prefix(&listed[..]) {
            Some(rest) if is_same_epoch && rest.iter().all(|spec| is_dynamic(&spec.name)) => {
                listed.extend_from_slice(rest)
            }
            _ => listed.extend(self.dynamic_tools_that_fit()),
        }
        Toolset { listed, ..parts.tools.clone() }
    }

    fn dynamic_tools_that_fit(&self) -> Vec<ToolSpec> {
        let mut budget = u64::from(self.setup.config.settings.mcp.max_tool_tokens).min(self.window / 10);
        let mut fitting = Vec::new();
        let server = |(spec, _): &(ToolSpec, _)| spec.name.split("__").nth(1).map(str::to_owned);
        for server_tools in self.dynamic_tools.tools().chunk_by(|a, b| server(a) == server(b)) {
            if let Some(left) = budget.checked_sub(server_tools.iter().map(|(spec, _)| spec.tokens()).sum()) {
                fitting.extend(server_tools.iter().map(|(spec, _)| spec.clone()));
                budget = left;
            }
        }
        fitting
    }
}

/// The tools that belong to no feature. A model sees them in this order.
fn built_in_tools(
    setup: &Setup,
    environment: &Arc<ToolEnvironment>,
    commands: &Arc<Commands>,
    profile: Profile,
) -> Vec<ToolEntry> {
    let Setup { config, store, resources, .. } = setup;
    let settings = &config.settings;
    let page_tokens = environment.page_tokens;
    let has_files = settings.tool.file.enabled;
    let fetch = &settings.tool.web_fetch;
    let services = setup.capabilities().contains(Capabilities::PERSIST);
    let services = services.then(|| ServiceLauncher { config: config.clone(), mode: setup.safeguards.mode.clone() });
    vec![
        ToolEntry::new(has_files, tools::ReadFile(environment.clone())),
        ToolEntry::new(has_files, tools::WriteFile(environment.clone())),
        ToolEntry::new(has_files, tools::EditFile(environment.clone())),
        ToolEntry::new(has_files, tools::ListDir(environment.clone())),
        ToolEntry::new(has_files, tools::Glob(environment.clone())),
        ToolEntry::new(has_files, tools::Grep(environment.clone())),
        ToolEntry::new(
            true,
            tools::RunShell { environment: environment.clone(), commands: commands.clone(), services },
        ),
        ToolEntry::new(true, tools::ShellJob(commands.jobs.clone())),
        ToolEntry::new(true, Recall { archive: store.clone(), page_tokens }),
        ToolEntry::new(
            true,
            SkillTool { skills: resources.skills.clone(), serving: resources.serving.clone(), page_tokens },
        ),
        ToolEntry::new(true, WebFetch::new(environment.clone(), fetch.allow_private, fetch.timeout_seconds)),
        ToolEntry::new(profile == Profile::Full, tools::AskUser),
        ToolEntry::new(profile == Profile::Full, tools::UpdatePlan),
        ToolEntry::new(settings.session.backend != Backend::Memory, MemoryTool(Memory::new(config))),
    ]
}

fn rules_of_settings(config: &Config) -> impl Iterator<Item = &str> {
    let Settings { safety, subagent, .. } = &config.settings;
    let rules = safety.deny.iter().chain(&safety.ask).chain(&safety.allow).map(|rule| &rule.text);
    rules.chain(&subagent.denied_tools).chain(&subagent.background_denied_tools).map(String::as_str)
}

fn ensure_name_is_free(name: &str, known: &[String]) -> Result<(), ConfigError> {
    // Aliases are reserved too, or a rule that allowed a tool called `shell` would also allow `run_shell`.
    let is_reserved = is_dynamic(name) || tool_aliased(name).is_some();
    let is_used =
        known.iter().any(|known| known == name) || Toolset::lookup_specs().iter().any(|fixed| fixed.name == name);
    if is_reserved || is_used {
        return Err(ConfigError(format!("the tool name \"{name}\" is taken. Choose another.")));
    }
    Ok(())
}

fn ensure_chosen_tools_exist(config: &Config, known: &[String]) -> Result<(), ConfigError> {
    let mut chosen = config.settings.tool.enabled.iter().flatten();
    let Some(unknown) = chosen.find(|name| !known.contains(name) && !is_dynamic(name)) else { return Ok(()) };
    let source = config.layers.source("tool.enabled").describe("tool.enabled");
    let hint = did_you_mean(unknown, known.iter().map(String::as_str));
    Err(ConfigError(format!("{source}: there is no tool \"{unknown}\".{hint} The tools are: {}.", known.join(", "))))
}
