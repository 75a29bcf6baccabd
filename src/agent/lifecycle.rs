//! The start and the end of an agent and of its sessions: MCP servers, hooks, and what features do at those times.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::kernel::{BackgroundJobs, Capabilities, HookEvent, SessionId};

impl Agent {
    /// Starts the MCP servers that the settings name, and stops the others.
    pub(super) fn configure_servers(&self) {
        if self.setup.capabilities().contains(Capabilities::MCP_SERVERS) {
            let converter = &self.toolbox.environment.converter;
            self.resources().hub.configure(self.config(), &self.setup.notice_sender(), converter);
        }
    }

    /// Waits for the MCP servers to start. A caller needs this if it cannot send its message a second time.
    pub async fn await_servers(&self) {
        self.control().cancellation().run_until_cancelled(self.resources().hub.wait_until_started()).await;
    }

    /// What has happened while the user was away.
    pub fn greeting(&self) -> Vec<String> {
        self.resources().extensions.iter().flat_map(|extension| extension.greeting(self.config())).collect()
    }

    /// Tells the features that a message in a chat has been answered.
    pub fn end_chat_run(&mut self, was_typed: bool) {
        let view = self.view();
        let extensions = self.resources().extensions.iter();
        let warnings: Vec<String> =
            extensions.filter_map(|extension| extension.after_chat_run(&view, was_typed).err()).collect();
        self.warn_once(warnings);
    }

    /// Fires the hooks of a program or a session that has begun since the last call.
    pub async fn fire_start_hooks(&mut self) {
        let id = self.session_id().clone();
        let cancel = self.control().cancellation();
        match self.started_session.replace(id.clone()) {
            Some(earlier) if earlier == id => return,
            Some(earlier) => self.fire(HookEvent::SessionEnd, &earlier, &cancel).await,
            None if self.setup.options.is_whole_program => self.fire(HookEvent::ProgramStart, &id, &cancel).await,
            None => {}
        }
        self.fire(HookEvent::SessionStart, &id, &cancel).await;
    }

    /// Fires the hooks for the end of the session and the program, and waits for hooks that run in the background.
    pub async fn close(&mut self) {
        let view = self.view();
        for extension in self.resources().extensions.iter() {
            extension.on_close(&view);
        }

        for command in self.toolbox.commands.jobs.stop_all().await {
            self.warn(self.config().words().fill("job.stopped", &[&command]));
        }
        self.fire_end_hooks().await;
        self.setup.safeguards.recorder.close();
        if self.setup.options.is_whole_program
            && let Some(notice) = super::worktree::leave(self.config())
        {
            self.warn(notice);
        }
    }

    async fn fire_end_hooks(&mut self) {
        let Some(id) = self.started_session.take() else { return };
        self.fire(HookEvent::SessionEnd, &id, &CancellationToken::new()).await;
        if self.setup.options.is_whole_program {
            self.fire(HookEvent::ProgramExit, &id, &CancellationToken::new()).await;
        }
        self.resources().hooks.wait_for_background().await;
    }

    async fn fire(&self, event: HookEvent, id: &SessionId, cancel: &CancellationToken) {
        let hooks = &self.runner.parts.hooks;
        if !hooks.listens(event) {
            return;
        }
        let payload = json!({"session_id": id, "is_resumed": !self.history().messages().is_empty()});
        let remarks = hooks.fire(event, payload, cancel, None).await.remarks;
        // The output of an end hook is dropped, since the model gets no further message.
        if matches!(event, HookEvent::ProgramStart | HookEvent::SessionStart) {
            for remark in remarks {
                self.control().post(remark);
            }
        }
    }
}
