//! Finds the hooks that match an event, runs their actions and gathers the results.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::{AcquireError, OwnedSemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::action::ActionOutcome;
use super::context::HookContext;
use super::event_data::EventData;
use super::state::HookState;
use super::{agent, claude, command, http};
use crate::agent::safety::ModeSwitch;
use crate::config::foreign::HookInput;
use crate::config::{Action, Config, Hook};
use crate::kernel::{Approval, Control, HookEvent, Hooks, Launcher, NoticeSender, Parent, Reaction};
use crate::system::process::{Sandbox, Shell};

const MAX_OUTPUT_BYTES: usize = 16_000;

#[derive(Clone)]
pub struct Dispatcher(Arc<HookContext>);

impl Dispatcher {
    pub fn new(
        config: &Config,
        (sandbox, gate, mode): (Arc<Sandbox>, Arc<dyn Approval>, ModeSwitch),
        notice_sender: NoticeSender,
        control: Control,
        lasting: Arc<HookState>,
        launcher: Arc<dyn Launcher>,
    ) -> Self {
        let hooks = config.settings.hook.entries.clone();
        Self(Arc::new(HookContext {
            env: (!hooks.is_empty()).then(|| config.env.clone()),
            hooks,
            foreign: config.foreign.clone(),
            mode,
            decoder: config.settings.text.decoder,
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

    /// Runs the hooks that were written for Claude Code, side by side as they run there.
    async fn fire_for_claude(&self, event: HookEvent, data: &Value) -> Vec<Reaction> {
        let context = &self.0;
        if context.foreign.hooks.is_empty() {
            return Vec::new();
        }
        let Some(input) = HookInput::new(event, data, &context.cwd, context.mode.get()).map(Arc::new) else {
            return Vec::new();
        };
        let (in_background, awaited): (Vec<_>, Vec<_>) =
            context.foreign.hooks.iter().filter(|hook| input.is_for(hook)).partition(|hook| hook.is_async);
        for hook in in_background {
            let permit = context.lasting.background.clone().acquire_owned().await;
            let (context, hook, input) = (context.clone(), hook.clone(), input.clone());
            tokio::spawn(async move {
                for remark in claude::run(&context, &hook, &input).await.remarks {
                    context.control.post(remark);
                }
                drop(permit);
            });
        }
        join_all(awaited.into_iter().map(|hook| claude::run(context, hook, &input))).await
    }

    /// Runs an async hook without waiting for it. It holds the permit until it ends.
    fn spawn(
        &self,
        hook: &Hook,
        name: String,
        data: Arc<EventData>,
        run: Option<&Parent>,
        permit: Result<OwnedSemaphorePermit, AcquireError>,
    ) {
        let context = self.0.clone();
        let hook = hook.clone();
        let run = if matches!(hook.action, Action::Agent(_)) { run.cloned() } else { None };
        let pending_work = run.as_ref().map(|run| run.control.await_work());

        tokio::spawn(async move {
            match run_hook(&context, &hook, &name, &data, run.as_ref()).await {
                ActionOutcome::Remark(remark) => context.control.post(remark),
                ActionOutcome::Refusal(_) => {
                    context.notice_sender.warn(format!("the hook \"{name}\" is async, so it cannot block a call"))
                }
                ActionOutcome::Nothing => {}
            }
            drop(permit);
            drop(pending_work);
        });
    }
}

/// Runs the hook's action, and words its outcome for the model. A failure is shown to the user.
async fn run_hook(
    context: &HookContext,
    hook: &Hook,
    name: &str,
    data: &EventData,
    run: Option<&Parent>,
) -> ActionOutcome {
    let outcome = match &hook.action {
        Action::Command(action) => command::run(context, action, hook.event, data).await,
        Action::Http(action) => http::send(context, action, data).await.map(|()| ActionOutcome::Nothing),
        Action::Agent(action) => agent::run(context, action, name, data, run).await,
        Action::Prompt { text, .. } => {
            Ok(ActionOutcome::Remark(crate::system::text::expand(text, |name| data.variable(name))))
        }
    };

    let can_block = hook.event == HookEvent::PreToolUse && !hook.is_async && matches!(hook.action, Action::Command(_));
    match outcome {
        Ok(ActionOutcome::Remark(text)) => ActionOutcome::Remark(format!("[From the user's hook \"{name}\"]\n{text}")),
        Ok(ActionOutcome::Refusal(why)) => ActionOutcome::Refusal(format!("the hook \"{name}\" blocked it: {why}")),
        Ok(ActionOutcome::Nothing) => ActionOutcome::Nothing,
        // The hook may be the only check on a harmful call, so its failure refuses the call.
        Err(why) if can_block => {
            context.notice_sender.warn(format!("the hook \"{name}\" failed, so the call is refused: {why}"));
            ActionOutcome::Refusal(format!(
                "the hook \"{name}\", which checks it first, failed: {}",
                why.trim_end_matches('.')
            ))
        }
        Err(why) => {
            context.notice_sender.warn(format!("the hook \"{name}\" failed: {why}"));
            ActionOutcome::Nothing
        }
    }
}

#[async_trait]
impl Hooks for Dispatcher {
    fn listens(&self, event: HookEvent) -> bool {
        self.0.hooks.iter().any(|hook| hook.event == event)
            || self.0.foreign.hooks.iter().any(|hook| hook.event == event)
    }

    async fn fire(
        &self,
        event: HookEvent,
        mut data: Value,
        cancel: &CancellationToken,
        run: Option<&Parent>,
    ) -> Reaction {
        let mut reaction = Reaction::default();
        for answer in cancel.run_until_cancelled(self.fire_for_claude(event, &data)).await.unwrap_or_default() {
            reaction.add(answer);
        }
        if reaction.refusal.is_some() {
            return reaction;
        }
        // The user's own hooks come last, so that they check the call that will really run.
        if let Some(arguments) = &reaction.arguments {
            data["tool_input"] = arguments.clone();
        }

        let data = Arc::new(EventData::new(event, data, &self.0.cwd));
        for (hook, number) in self.0.hooks.iter().zip(1..) {
            if hook.event != event || !hook.condition.iter().all(|condition| data.satisfies(condition)) {
                continue;
            }
            let name = hook.name.clone().unwrap_or_else(|| format!("{event} {number}"));
            if hook.once && !self.0.lasting.mark_fired(format!("{event} {name}"), data.text("session_id")) {
                continue;
            }

            if hook.is_async {
                let acquiring = self.0.lasting.background.clone().acquire_owned();
                let Some(permit) = cancel.run_until_cancelled(acquiring).await else { break };
                self.spawn(hook, name, data.clone(), run, permit);
                continue;
            }

            let running = run_hook(&self.0, hook, &name, &data, run);
            // A sub-agent notices an interrupt by itself and ends cleanly, so it must not be dropped.
            let is_agent = matches!(hook.action, Action::Agent(_));
            let outcome = if is_agent { Some(running.await) } else { cancel.run_until_cancelled(running).await };
            match outcome {
                Some(ActionOutcome::Remark(remark)) => reaction.remarks.push(remark),
                Some(ActionOutcome::Refusal(why)) => return Reaction { refusal: Some(why), ..reaction },
                Some(ActionOutcome::Nothing) | None => {}
            }
        }
        reaction
    }
}
