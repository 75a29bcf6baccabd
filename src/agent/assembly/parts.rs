//! Turns settings into the parts of a Runner.

use std::sync::Arc;

use super::{Setup, Toolbox, prompt};
use crate::agent::context::{Compactor, Recall};
use crate::agent::hooks::Dispatcher;
use crate::agent::options::Placement;
use crate::agent::providers::{HttpProvider, RawDump};
use crate::agent::safety::Audit;
use crate::agent::sessions::{Detail, Ledger, Trace};
use crate::config::{Backend, Config, ConfigError, Guest, Model, Timing};
use crate::kernel::{Capabilities, EventSink, Hooks, Launcher, Limits, NoHooks, Parts, Provider, Toolset};

pub struct Assembly<'a> {
    pub setup: &'a Setup,
    pub toolbox: &'a Toolbox,
    /// For the hooks whose action is an agent.
    pub launcher: Arc<dyn Launcher>,
    /// Collects what the user should hear about parts that had to be left out.
    pub notices: &'a mut Vec<String>,
}

impl Assembly<'_> {
    pub fn parts(mut self, model: &Model) -> Result<Parts, ConfigError> {
        let Setup { config, safeguards, resources, options, .. } = self.setup;
        let settings = &config.settings;

        let mut fallbacks = Vec::new();
        if settings.guest.name.is_none() {
            for id in &settings.model.fallbacks {
                if !id.eq_ignore_ascii_case(&model.preset.id) {
                    fallbacks.extend(self.optional_provider("model.fallbacks", id));
                }
            }
        }
        let summariser =
            settings.compactor.preset_id.as_ref().and_then(|id| self.optional_provider("compactor.preset_id", id));

        let describer =
            config.describer_for(&model.preset).and_then(|id| self.optional_provider("model.vision_preset_id", &id));
        if settings.runner.when == Timing::Cheap {
            model.preset.cheap_hours()?;
        }

        let (provider, tools) = match (settings.guest.name, &options.scripted_model) {
            (Some(kind), _) => guest(config, kind, settings.guest.model.clone(), ""),
            (None, Some(scripted)) => (scripted.clone(), self.toolbox.offer()?),
            (None, None) => (provider(config, model)?, self.toolbox.offer()?),
        };
        let can_recall = tools.has(Recall::NAME);

        let approval = Arc::new(safeguards.gate(config));
        let hooks: Arc<dyn Hooks> = if self.setup.capabilities().contains(Capabilities::HOOKS) {
            Arc::new(Dispatcher::new(
                config,
                (safeguards.sandbox.clone(), approval.clone(), safeguards.mode.clone()),
                self.setup.notice_sender(),
                options.control.clone(),
                resources.hooks.clone(),
                self.launcher.clone(),
            ))
        } else {
            Arc::new(NoHooks)
        };

        Ok(Parts {
            provider,
            fallbacks,
            describer,
            context: Arc::new(Compactor { settings: settings.compactor.clone(), summariser, can_recall }),
            tools,
            hooks,
            approval,
            checkpoints: safeguards.recorder.clone(),
            sinks: self.sinks(),
            redactor: config.redactor(),
            limits: Limits {
                max_turns: settings.runner.max_turns,
                max_checks: settings.runner.max_checks,
                retry: config.retry_policy(),
                wait_for_quota: settings.retry.wait_for_quota,
                max_cost: settings.runner.max_cost,
                waits_for_cheap_hours: settings.runner.when == Timing::Cheap,
            },
            audience: options.audience,
            system_prompt: prompt::system_prompt(config, self.toolbox.profile, options.audience),
        })
    }

    /// Opens a preset that the agent can do without. A failure becomes a notice.
    fn optional_provider(&mut self, key: &str, id: &str) -> Option<Arc<dyn Provider>> {
        let config = &self.setup.config;
        match config.model_named(id, None).and_then(|model| provider(config, &model)) {
            Ok(provider) => Some(provider),
            Err(error) => {
                self.notices.push(format!("{key}: passing over \"{id}\": {error}"));
                None
            }
        }
    }

    fn sinks(&mut self) -> Vec<Arc<dyn EventSink>> {
        if self.setup.options.scripted_model.is_some()
            || matches!(self.setup.options.placement, Placement::Worker { .. })
        {
            return vec![self.setup.options.sink.clone()];
        }

        let home = &self.setup.config.home.root;
        let trace = &self.setup.config.settings.trace;
        let keeps_text = keeps_text(&self.setup.config);
        let mut sinks = vec![self.setup.options.sink.clone(), Arc::new(Ledger::new(home))];
        match Audit::open(home, keeps_text) {
            Ok(audit) => sinks.push(Arc::new(audit)),
            Err(error) => {
                self.notices.push(format!("running without an audit log: cannot write in {}: {error}", home.display()))
            }
        }

        if trace.enabled {
            let path = &trace.output_path;
            let detail = if keeps_text { Detail::WithText } else { Detail::NumbersOnly };
            match Trace::open(path.clone(), detail, self.setup.config.redactor()) {
                Ok(trace) => sinks.push(Arc::new(trace)),
                Err(error) => {
                    self.notices.push(format!("running without a trace: cannot open {}: {error}", path.display()))
                }
            }
        }
        if trace.raw_llm && !keeps_text {
            self.notices.push("trace.raw_llm is ignored: with the memory backend no text reaches the disk".to_owned());
        }
        sinks
    }
}

fn keeps_text(config: &Config) -> bool {
    config.settings.session.backend != Backend::Memory
}

pub fn provider(config: &Config, model: &Model) -> Result<Arc<dyn Provider>, ConfigError> {
    let preset = &model.preset;
    if config.settings.runner.max_cost.is_some() && preset.pricing.is_none() && !preset.is_on_local_network() {
        return Err(ConfigError(format!(
            "a cost limit cannot hold for the preset \"{}\", which has no prices. Add its pricing to model-providers.yaml, or use --max-turns.",
            preset.id
        )));
    }

    let dump = (config.settings.trace.raw_llm && keeps_text(config))
        .then(|| RawDump { folder: config.home.root.join("debug"), redactor: config.redactor() });
    Ok(Arc::new(HttpProvider::new(model.clone(), config.redactor(), dump)))
}

/// Opens another agent's program as the provider, with tools that represent that program's own.
pub fn guest(config: &Config, kind: Guest, model: Option<String>, instructions: &str) -> (Arc<dyn Provider>, Toolset) {
    let needs_prices = kind == Guest::Codex && config.settings.runner.max_cost.is_some();
    let mut presets =
        config.catalog.presets().iter().filter(|preset| needs_prices && Some(&preset.model) == model.as_ref());
    let pricing = presets.find_map(|preset| preset.pricing.clone());

    let (provider, tools) = crate::agent::guests::open(crate::agent::guests::Setup {
        kind,
        command: config.settings.guest.command(kind).to_owned(),
        model,
        instructions: instructions.to_owned(),
        cwd: config.cwd.clone(),
        user_home: config.home.user.clone(),
        hidden: config.key_variables(),
        pricing,
    });
    let listed = tools.iter().map(|(spec, _)| spec.clone()).collect();
    (provider, Toolset { listed, fixed: tools.into(), source: None })
}
