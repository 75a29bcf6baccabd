//! Which tools a model is offered, and how much each may say, given its window.

use std::sync::{Arc, Once};

use super::late_tools::{LateTools, is_chosen, is_late};
use super::launcher::ChildLauncher;
use super::{Audience, Base, Host, Placement};
use crate::agent::context::Recall;
use crate::agent::memory::{Memory, MemoryTool};
use crate::agent::readers::Reader;
use crate::agent::skills::SkillTool;
use crate::agent::tools::{self, Commands, ToolEnvironment, WebFetch, WebSearch};
use crate::config::{Backend, Config, ConfigError, Profile, Rule, Settings, Subject, tool_aliased};
use crate::features::evolution::RequestTool;
use crate::features::schedules::ScheduleTool;
use crate::features::subagents::{SpawnTool, StatusTool};
use crate::features::workflows::Workflows;
use crate::kernel::{Epoch, Parts, Tool, ToolSource, ToolSpec, Toolset};
use crate::system::process::Shell;
use crate::system::text::did_you_mean;

const LEAN_BELOW_TOKENS: u64 = 32_000;
/// The lean profile lists only these.
const ESSENTIAL: [&str; 7] = ["read_file", "write_file", "edit_file", "list_dir", "grep", "run_shell", "skill"];
/// The full profile lists all but these.
const RARE: [&str; 7] = [
    "run_agent_workflow",
    "schedule",
    "request_evolution_review",
    "task_status",
    "make_slides",
    "generate_image",
    "computer",
];

pub struct Toolbox {
    /// `Full` or `Lean`, never `Auto`.
    pub profile: Profile,
    pub environment: Arc<ToolEnvironment>,
    pub commands: Arc<Commands>,
    /// The tools that need more than a desk.
    others: Vec<Arc<dyn Tool>>,
    delegating: Vec<Arc<dyn Tool>>,
    /// Those whose effect outlasts the session, each with whether it is switched on.
    lasting: Vec<(bool, Arc<dyn Tool>)>,
    host: Host,
    rules_checked: Once,
    late: Arc<LateTools>,
    window: u64,
}

impl Toolbox {
    /// Commands that `earlier` runs in the background go on.
    pub fn new(base: &Arc<Base>, window: u64, earlier: Option<&Commands>) -> Self {
        let Base { config, safeguards, store, extensions, .. } = &**base;
        let settings = &config.settings.tool;
        let profile = match settings.profile {
            Profile::Auto if window < LEAN_BELOW_TOKENS => Profile::Lean,
            Profile::Auto => Profile::Full,
            chosen => chosen,
        };
        // A tool that has pages of its own stays under the size at which a result is shelved.
        let page_tokens = config.settings.compactor.result_tokens(window) - 100;
        let decoder = config.settings.text.decoder;
        let environment = Arc::new(ToolEnvironment {
            cwd: config.cwd.clone(),
            user_home: config.home.user.clone(),
            decoder,
            converter: Arc::new(Reader::new(config)),
            redactor: config.redactor(),
            sandbox: safeguards.sandbox.clone(),
            recent: Default::default(),
            is_scripted: base.host.scripted_model.is_some(),
            page_bytes: settings.file.read_max_bytes as usize,
            page_tokens,
        });
        let shell = Shell::new(config.key_variables(), settings.shell.max_stream_bytes as usize, decoder);
        Self {
            profile,
            others: vec![
                Arc::new(Recall { archive: store.clone(), page_tokens }),
                Arc::new(SkillTool {
                    skills: extensions.skills.clone(),
                    serving: extensions.serving.clone(),
                    page_tokens,
                }),
                Arc::new(WebFetch::new(
                    environment.clone(),
                    settings.web_fetch.allow_private,
                    settings.web_fetch.timeout_seconds,
                )),
            ],
            lasting: [lasting(base), super::media::tools(base, &environment)].concat(),
            host: base.host.clone(),
            rules_checked: Once::new(),
            delegating: vec![
                Arc::new(SpawnTool {
                    launcher: Arc::new(ChildLauncher(base.clone(), Placement::Here)),
                    patience: config.settings.subagent.foreground_seconds,
                }),
                Arc::new(StatusTool(extensions.registry.clone())),
                Arc::new(Workflows {
                    root: config.workflows_folder(),
                    workspace: config.workspace.clone(),
                    decoder,
                    launcher: Arc::new(ChildLauncher(base.clone(), Placement::Anywhere)),
                }),
            ],
            environment,
            commands: Arc::new(Commands::new(
                shell,
                safeguards.sandbox.clone(),
                settings.shell.timeout_seconds,
                earlier,
            )),
            late: Arc::new(LateTools::new(config, extensions.hub.clone())),
            window,
        }
    }

    /// Our own tools, each with whether it is switched on.
    fn ours(&self, config: &Config, audience: Audience) -> impl Iterator<Item = (bool, Arc<dyn Tool>)> {
        let settings = &config.settings.tool;
        let groups = [
            (settings.file.enabled, tools::file_tools(&self.environment)),
            (settings.shell.enabled, tools::shell_tools(&self.environment, &self.commands)),
            (true, self.others.clone()),
            (config.settings.subagent.max_depth > 0, self.delegating.clone()),
            (audience == Audience::Person && self.profile == Profile::Full, tools::chat_tools()),
        ];
        let each = groups.into_iter().flat_map(|(is_on, tools)| tools.into_iter().map(move |tool| (is_on, tool)));
        each.chain(self.lasting.clone())
    }

    /// A warning for each rule that can match no call. What a server will bring is not known yet.
    fn idle_rules<'a>(&self, config: &Config, rules: impl Iterator<Item = &'a str>) -> Vec<String> {
        let known = std::cell::LazyCell::new(|| {
            let tools = self.ours(config, Audience::Person).map(|(_, tool)| tool).chain(self.host.tools.clone());
            let names = tools.map(|tool| tool.spec().name.to_lowercase());
            names
                .chain([WebSearch::NAME, "network", "guest_tool", crate::agent::mcp::PREFIX].map(str::to_owned))
                .collect::<Vec<_>>()
        });
        let fault = |text: &str| match text.parse() {
            Ok(Rule { subject: Subject::Tool { name, is_prefix }, .. }) if !is_late(&name) => {
                let is_idle = !known.iter().any(|tool| *tool == name || (is_prefix && tool.starts_with(&name)));
                let hint = did_you_mean(&name, known.iter().map(String::as_str));
                is_idle.then(|| format!("\"{text}\" names no tool, so it has no effect.{hint}"))
            }
            parsed => parsed.err(),
        };
        rules.filter_map(fault).collect()
    }

    /// Our own tools, and the host's.
    pub fn offer(&self, config: &Config, audience: Audience) -> Result<Toolset, ConfigError> {
        let settings = &config.settings.tool;
        let (mut known, mut offered) = (vec![WebSearch::NAME.to_owned()], Vec::new());
        for (is_on, tool) in self.ours(config, audience) {
            let spec = tool.spec();
            known.push(spec.name.clone());
            if is_on
                && !config.withheld_tools.contains(&&*spec.name)
                && is_chosen(settings.enabled.as_deref(), &spec.name)
            {
                offered.push((if self.profile == Profile::Lean { spec.lean() } else { spec }, tool));
            }
        }
        let ours = offered.len();
        for tool in &self.host.tools {
            let spec = tool.spec();
            let name = &spec.name;
            // A rule that allowed a tool called `shell` would allow `run_shell`.
            let is_reserved = is_late(name) || tool_aliased(name).is_some();
            if known.contains(name) || is_reserved || Toolset::pair().iter().any(|fixed| fixed.name == *name) {
                return Err(ConfigError(format!("the tool name \"{name}\" is taken. Choose another.")));
            }
            known.push(name.clone());
            offered.push((spec, tool.clone()));
        }
        if let Some(unknown) = settings.enabled.iter().flatten().find(|name| !known.contains(name) && !is_late(name)) {
            let (source, hint) = (
                config.layers.source("tool.enabled").describe("tool.enabled"),
                did_you_mean(unknown, known.iter().map(String::as_str)),
            );
            return Err(ConfigError(format!(
                "{source}: there is no tool \"{unknown}\".{hint} The tools are: {}.",
                known.join(", ")
            )));
        }
        let is_listed =
            |name: &str| if self.profile == Profile::Full { !RARE.contains(&name) } else { ESSENTIAL.contains(&name) };
        let (ours, of_host) = offered.split_at(ours);
        let shown = ours.iter().filter(|(spec, _)| settings.enabled.is_some() || is_listed(&spec.name)).chain(of_host);
        let mut listed: Vec<ToolSpec> = shown.map(|(spec, _)| spec.clone()).collect();
        if settings.enabled.as_ref().is_none_or(|chosen| chosen.iter().any(|name| is_late(name))) {
            listed.extend(Toolset::pair());
        }
        Ok(Toolset { listed, fixed: offered.into(), source: Some(self.late.clone()) })
    }

    /// Adds the servers' tools to the list: those of the epoch while it lasts, else each server that fits.
    pub fn toolset(&self, config: &Config, epoch: &Epoch, parts: &Parts) -> Toolset {
        self.rules_checked.call_once(|| {
            let warnings = self.idle_rules(config, rules_of_settings(config));
            warnings.into_iter().for_each(|warning| self.host.notice_sender(config).warn(warning));
        });
        let mut listed: Vec<ToolSpec> =
            parts.tools.listed.iter().filter(|spec| !is_late(&spec.name)).cloned().collect();
        let goes_on = epoch.model == parts.provider.identity() && epoch.prompt == parts.brief.prompt;
        match epoch
            .tools
            .strip_prefix(&listed[..])
            .filter(|rest| goes_on && rest.iter().all(|spec| is_late(&spec.name)))
        {
            Some(rest) => listed.extend_from_slice(rest),
            None => {
                let mut room = u64::from(config.settings.mcp.max_tool_tokens).min(self.window / 10);
                let server = |(spec, _): &(ToolSpec, _)| spec.name.split("__").nth(1).map(str::to_owned);
                for group in self.late.tools().chunk_by(|a, b| server(a) == server(b)) {
                    if let Some(left) = room.checked_sub(group.iter().map(|(spec, _)| spec.tokens()).sum()) {
                        listed.extend(group.iter().map(|(spec, _)| spec.clone()));
                        room = left;
                    }
                }
            }
        }
        Toolset { listed, ..parts.tools.clone() }
    }
}

fn lasting(base: &Base) -> Vec<(bool, Arc<dyn Tool>)> {
    let (config, mode) = (&base.config, base.safeguards.mode.clone());
    let can_remember = config.settings.evolution.memory.enabled && config.settings.session.backend != Backend::Memory;
    vec![
        (can_remember, Arc::new(MemoryTool(Memory::new(config)))),
        (config.settings.scheduler.enabled, Arc::new(ScheduleTool::new(config, Arc::new(move || mode.get())))),
        (config.can_learn(), Arc::new(RequestTool(base.extensions.requested_review.clone()))),
    ]
}

fn rules_of_settings(config: &Config) -> impl Iterator<Item = &str> {
    let Settings { safety, subagent, .. } = &config.settings;
    let rules = safety.deny.iter().chain(&safety.allow).map(|rule| &rule.text);
    rules.chain(&subagent.denied_tools).chain(&subagent.background_denied_tools).map(String::as_str)
}

/// Fails if the settings choose a tool that does not exist. Warns of their rules, and `more`, that match nothing.
pub fn check_tool_names(config: &Config, more: &[String]) -> Result<Vec<String>, ConfigError> {
    let host = Host::new(Audience::Person, Arc::new(Nowhere), Default::default());
    let toolbox = Toolbox::new(&Arc::new(Base::new(config, host)), u64::MAX, None);
    toolbox.offer(config, Audience::Person)?;
    Ok(toolbox.idle_rules(config, rules_of_settings(config).chain(more.iter().map(String::as_str))))
}

pub struct Nowhere;

impl crate::kernel::EventSink for Nowhere {
    fn emit(&self, _: &crate::kernel::Event) {}
}
