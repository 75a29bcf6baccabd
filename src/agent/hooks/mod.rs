//! Hooks: what the person has set up to happen at moments of an agent's work.

mod command;
mod facts;
mod http;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::config::{Action, AgentAction, Config, Environment, Hook, Project};
use crate::kernel::{Approval, ChildRequest, Control, HookEvent, Hooks, Launcher, NoticeSender, Parent, Reaction};
use crate::system::process::{Sandbox, Shell};
use facts::Facts;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const AGENT_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 16_000;
const MAX_IN_BACKGROUND: u32 = 32;

/// What outlives a change of settings.
pub struct Lasting {
    /// The hooks with `once` that have fired, each with its session.
    spent: Mutex<HashSet<(String, String)>>,
    background: Arc<Semaphore>,
}

impl Default for Lasting {
    fn default() -> Self {
        Self { spent: Mutex::default(), background: Arc::new(Semaphore::new(MAX_IN_BACKGROUND as usize)) }
    }
}

impl Lasting {
    /// Waits for the hooks that run in the background. Each has a timeout.
    pub async fn settle(&self) {
        drop(self.background.acquire_many(MAX_IN_BACKGROUND).await);
    }
}

#[derive(Clone)]
pub struct Dispatcher(Arc<Setup>);

struct Setup {
    hooks: Vec<Hook>,
    cwd: PathBuf,
    project: Project,
    user_home: PathBuf,
    env: Option<Environment>,
    shell: Shell,
    sandbox: Arc<Sandbox>,
    gate: Arc<dyn Approval>,
    notice_sender: NoticeSender,
    control: Control,
    lasting: Arc<Lasting>,
    launcher: Arc<dyn Launcher>,
}

/// What came of one action.
enum Said {
    Nothing,
    Remark(String),
    Refusal(String),
}

impl Dispatcher {
    pub fn new(
        config: &Config,
        (sandbox, gate): (Arc<Sandbox>, Arc<dyn Approval>),
        notice_sender: NoticeSender,
        control: Control,
        lasting: Arc<Lasting>,
        launcher: Arc<dyn Launcher>,
    ) -> Self {
        let hooks = config.settings.hook.entries.clone();
        Self(Arc::new(Setup {
            env: (!hooks.is_empty()).then(|| config.env.clone()),
            hooks,
            cwd: config.cwd.clone(),
            project: config.project.clone(),
            user_home: config.home.user.clone(),
            shell: Shell::new(config.key_variables(), MAX_OUTPUT_BYTES, config.settings.text.decoder),
            sandbox,
            gate,
            notice_sender,
            control,
            lasting,
            launcher,
        }))
    }
}

impl Setup {
    async fn act(&self, hook: &Hook, name: &str, facts: &Facts, run: Option<&Parent>) -> Said {
        let said = match &hook.action {
            Action::Command(action) => command::run(self, action, hook.event, facts).await,
            Action::Http(action) => http::send(self, action, facts).await.map(|()| Said::Nothing),
            Action::Agent(action) => self.consult(action, name, facts, run).await,
            Action::Prompt { text, .. } => {
                Ok(Said::Remark(crate::system::text::expand(text, |name| facts.variable(name))))
            }
        };
        match said {
            Ok(Said::Remark(text)) => Said::Remark(format!("[From the user's hook \"{name}\"]\n{text}")),
            Ok(Said::Refusal(why)) => Said::Refusal(format!("the hook \"{name}\" blocked it: {why}")),
            Ok(Said::Nothing) => Said::Nothing,
            // It may be all that stands between the call and harm.
            Err(why)
                if hook.event == HookEvent::PreToolUse
                    && !hook.is_async
                    && matches!(hook.action, Action::Command(_)) =>
            {
                self.notice_sender.warn(format!("the hook \"{name}\" failed, so the call is refused: {why}"));
                Said::Refusal(format!(
                    "the hook \"{name}\", which checks it first, failed: {}",
                    why.trim_end_matches('.')
                ))
            }
            Err(why) => {
                self.notice_sender.warn(format!("the hook \"{name}\" failed: {why}"));
                Said::Nothing
            }
        }
    }

    async fn consult(
        &self,
        action: &AgentAction,
        name: &str,
        facts: &Facts,
        run: Option<&Parent>,
    ) -> Result<Said, String> {
        let run = run.ok_or("an agent needs a run to belong to, so it cannot start at this event")?;
        // Its own calls would start it again.
        if run.depth > 0 {
            return Ok(Said::Nothing);
        }
        let order = ChildRequest {
            name: name.to_owned(),
            prompt: crate::system::text::expand(&action.prompt, |name| facts.variable(name)),
            role: Some(action.role.as_deref().unwrap_or("explore").to_owned()),
            tools: action.allow_tools.clone(),
            max_turns: action.max_iterations,
            timeout: Some(action.timeout.unwrap_or(AGENT_TIMEOUT)),
            ..ChildRequest::default()
        };
        let outcome = self.launcher.launch(order, run).await;
        outcome.error.map_or(Ok(Said::Remark(outcome.text)), Err)
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.env.as_ref()?.get(name).map(str::to_owned)
    }
}

#[async_trait]
impl Hooks for Dispatcher {
    fn listens(&self, moment: HookEvent) -> bool {
        self.0.hooks.iter().any(|hook| hook.event == moment)
    }

    async fn fire(
        &self,
        moment: HookEvent,
        facts: Value,
        cancel: &CancellationToken,
        run: Option<&Parent>,
    ) -> Reaction {
        let (facts, mut reaction) = (Arc::new(Facts::new(moment, facts, &self.0.cwd)), Reaction::default());
        for (hook, number) in self.0.hooks.iter().zip(1..) {
            if hook.event != moment || !hook.condition.iter().all(|condition| facts.meet(condition)) {
                continue;
            }
            let name = hook.name.clone().unwrap_or_else(|| format!("{moment} {number}"));
            let key = (format!("{moment} {name}"), facts.text("session_id"));
            if hook.once && !self.0.lasting.spent.lock().unwrap_or_else(PoisonError::into_inner).insert(key) {
                continue;
            }
            if hook.is_async {
                let Some(permit) = cancel.run_until_cancelled(self.0.lasting.background.clone().acquire_owned()).await
                else {
                    break;
                };
                let (setup, hook, facts) = (self.0.clone(), hook.clone(), facts.clone());
                let run = run.filter(|_| matches!(hook.action, Action::Agent(_))).cloned();
                let awaited = run.as_ref().map(|run| run.control.await_work());
                tokio::spawn(async move {
                    match setup.act(&hook, &name, &facts, run.as_ref()).await {
                        Said::Remark(remark) => setup.control.post(remark),
                        Said::Refusal(_) => {
                            setup.notice_sender.warn(format!("the hook \"{name}\" is async, so it cannot block a call"))
                        }
                        Said::Nothing => {}
                    }
                    drop((permit, awaited));
                });
                continue;
            }
            let acting = self.0.act(hook, &name, &facts, run);
            // An agent hears of an interrupt itself, and ends in order.
            let is_agent = matches!(hook.action, Action::Agent(_));
            match if is_agent { Some(acting.await) } else { cancel.run_until_cancelled(acting).await } {
                Some(Said::Remark(remark)) => reaction.remarks.push(remark),
                Some(Said::Refusal(why)) => return Reaction { refusal: Some(why), ..reaction },
                Some(Said::Nothing) | None => {}
            }
        }
        reaction
    }
}
