//! Serves an editor over the Agent Client Protocol, on stdin and stdout. Each session is a conversation.

mod input;
mod protocol;
mod session;
mod updates;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_client_protocol::v1::schema::{
    CancelNotification, InitializeRequest, LoadSessionRequest, McpServer, NewSessionRequest, PromptRequest,
    SetSessionModeRequest,
};
use agent_client_protocol::{Agent, Error, Stdio, on_receive_notification, on_receive_request};
use serde_json::{Value, json};

use crate::agent::SessionChoice;
use crate::agent::sessions::Store;
use crate::config::{ApprovalMode, Config, Overrides};
use crate::kernel::SessionId;
use crate::system::process::Signals;
use protocol::{Editor, failure, typed};
use session::Session;

struct Sessions {
    overrides: Overrides,
    open: Mutex<HashMap<String, Session>>,
}

impl Sessions {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Session>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, id: &str, act: impl FnOnce(&Session) -> T) -> Result<T, Error> {
        self.lock().get(id).map(act).ok_or_else(|| failure(format!("the session {id} is not open; load it first")))
    }

    /// Returns the session's id, and the description of the session that the editor is sent.
    async fn open(
        &self,
        cwd: PathBuf,
        servers: &[McpServer],
        id: Option<String>,
        editor: Editor,
    ) -> anyhow::Result<(String, Value)> {
        let servers = servers.iter().map(input::server).collect::<Result<_, _>>()?;
        let config = Config::load(&Overrides { workdir: Some(cwd), servers, ..self.overrides.clone() })?;
        let choice = match id {
            None => SessionChoice::New,
            Some(id) => {
                let earlier = self.lock().remove(&id);
                let id: SessionId = id.parse().map_err(anyhow::Error::msg)?;
                match earlier {
                    Some(session) => session.close().await,
                    None => drop(Store::new(&config.settings.session).read(&id)?),
                }
                SessionChoice::Named(id)
            }
        };
        let words = config.words();
        let mode = |id: &&str| json!({"id": id, "name": id, "description": words.get(&format!("mode.{id}"))});
        let modes: Value = ApprovalMode::WORDS.iter().map(mode).collect();
        let session = Session::open(config, choice, editor, self.lock().is_empty())?;
        let agent = session.agent()?;
        let id = agent.session_id.to_string();
        let modes = json!({"currentModeId": agent.approval.get(), "availableModes": modes});
        self.lock().insert(id.clone(), session);
        Ok((id.clone(), json!({"sessionId": id, "modes": modes})))
    }
}

/// Serves until the editor closes stdin, and returns the exit code.
pub async fn serve(overrides: Overrides) -> anyhow::Result<u8> {
    let sessions = Sessions { overrides, open: Mutex::default() };
    let mut signals = Signals::listen()?;
    let serving = Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, responder, _: Editor| {
                responder.respond_with_result(typed(json!({
                    "protocolVersion": 1,
                    "agentInfo": {"name": "kongming", "version": env!("CARGO_PKG_VERSION")},
                    "agentCapabilities": {
                        "loadSession": true,
                        "promptCapabilities": {"image": true, "embeddedContext": true},
                        "mcpCapabilities": {"http": true},
                    },
                })))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, editor: Editor| match sessions
                .open(request.cwd, &request.mcp_servers, None, editor)
                .await
            {
                Ok((id, described)) => {
                    responder.respond_with_result(typed(described)).and(sessions.with(&id, Session::begin))
                }
                Err(error) => responder.respond_with_error(failure(error)),
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, editor: Editor| match sessions
                .open(request.cwd, &request.mcp_servers, Some(request.session_id.to_string()), editor)
                .await
            {
                Ok((id, described)) => {
                    responder.respond_with_result(typed(described)).and(sessions.with(&id, Session::begin))
                }
                Err(error) => responder.respond_with_error(failure(error)),
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder, _: Editor| {
                let mode = request.mode_id.to_string().parse::<ApprovalMode>().map_err(failure);
                let set = mode.and_then(|mode| {
                    sessions.with(&request.session_id.to_string(), |session| session.set_mode(mode))?.map_err(failure)
                });
                responder.respond_with_result(set.and_then(|()| typed(json!({}))))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, editor: Editor| {
                match sessions.with(&request.session_id.to_string(), Session::clone) {
                    // A separate task waits for the answer, so that a cancel notification can still be received.
                    Ok(session) => editor.spawn(async move {
                        let reason = session.prompt(json!(request.prompt)).await.map_err(failure);
                        responder.respond_with_result(reason.and_then(|reason| typed(json!({"stopReason": reason}))))
                    }),
                    Err(error) => responder.respond_with_error(error),
                }
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _: Editor| {
                sessions.with(&cancel.session_id.to_string(), Session::interrupt).or(Ok(()))
            },
            on_receive_notification!(),
        )
        .connect_with(Stdio::new(), async |editor: Editor| {
            editor.incoming_closed().await;
            Ok(())
        });
    let code = tokio::select! {
        ended = serving => ended.map(|()| 0),
        signal = signals.next() => Ok(signal.exit_code()),
    };
    let open = std::mem::take(&mut *sessions.lock());
    futures_util::future::join_all(open.into_values().map(Session::close)).await;
    Ok(code?)
}
