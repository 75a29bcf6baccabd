//! One live connection to a server, over stdio or streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam,
    ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService, ServiceError,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify, broadcast, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::failure::Failure;
use super::launch::Launch;
use super::{form, grant, oauth};
use crate::config::McpServer;
use crate::kernel::Converter;
use crate::system::net::{self, root_cause};
use crate::system::platform;
use crate::system::process::Service;

const PING_TIMEOUT: Duration = Duration::from_secs(3);
const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);

/// A server's form, with the channel for its answer.
pub(super) type Form = (Value, oneshot::Sender<Value>);

/// Handles the notifications and requests that a server sends on its own.
#[derive(Clone)]
struct Listener {
    changed: Arc<Notify>,
    progress: broadcast::Sender<ProgressNotificationParam>,
    forms: mpsc::Sender<Form>,
}

impl ClientHandler for Listener {
    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        // Each running request listens for progress. If none is running, nobody is there to answer the form.
        let (reply, answer) = oneshot::channel();
        let is_passed_on = self.progress.receiver_count() > 0 && self.forms.try_send((json!(form), reply)).is_ok();
        let answer = if is_passed_on { answer.await.ok() } else { None };
        serde_json::from_value(answer.unwrap_or_else(form::declined))
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let _ = self.progress.send(params);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"elicitation": {"form": {}}})).unwrap_or_default();
        ClientConfig::new(capabilities, Implementation::new("kongming", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

/// Dropping it ends the session, and the server's process.
pub struct Connection {
    pub(super) peer: Peer<RoleClient>,
    pub(super) changed: Arc<Notify>,
    pub(super) closed: CancellationToken,
    pub(super) timeout: Duration,
    pub(super) progress: broadcast::Sender<ProgressNotificationParam>,
    pub(super) forms: Mutex<mpsc::Receiver<Form>>,
    pub(super) server_id: String,
    pub(super) converter: Arc<dyn Converter>,
    process: Option<Service>,
    _end_on_drop: tokio_util::sync::DropGuard,
}

type Running = RunningService<RoleClient, Listener>;

impl Connection {
    pub async fn open(launch: &Launch, converter: Arc<dyn Converter>) -> Result<Self, Failure> {
        let entry = launch.entry.as_ref().map_err(|why| Failure::Final(why.clone()))?;
        let (form_sender, forms) = mpsc::channel(8);
        let listener = Listener { changed: Arc::default(), progress: broadcast::Sender::new(16), forms: form_sender };
        let Listener { changed, progress, .. } = listener.clone();

        let mut process = None;
        let connecting = connect(launch, entry, listener, &mut process);
        let connected = match tokio::time::timeout(launch.start_timeout(), connecting).await {
            Ok(connected) => connected,
            Err(_) => {
                let seconds = launch.start_timeout().as_secs_f64();
                Err(Failure::Other(format!("it did not start within {seconds} s (initialize_timeout_ms)")))
            }
        };
        let running = match (connected, &process) {
            (Err(Failure::Other(why)), Some(process)) => {
                return Err(Failure::Other(with_last_output(&why, process).await));
            }
            (running, _) => running?,
        };

        let peer = running.peer().clone();
        let closed = CancellationToken::new();
        if !has_handshake(&peer) {
            tokio::spawn(closed.clone().run_until_cancelled_owned(subscribe(peer.clone(), changed.clone())));
        }
        let ended = closed.clone();
        tokio::spawn(async move {
            ended.run_until_cancelled(running.waiting()).await;
            ended.cancel();
        });

        Ok(Self {
            peer,
            changed,
            progress,
            forms: forms.into(),
            server_id: launch.id.clone(),
            converter,
            process,
            timeout: Duration::from_millis(entry.call_timeout_ms.into()),
            _end_on_drop: closed.clone().drop_guard(),
            closed,
        })
    }

    pub(super) async fn why_closed(&self) -> String {
        match &self.process {
            Some(process) => with_last_output("it has ended", process).await,
            None => "the connection broke".to_owned(),
        }
    }

    /// Pings an HTTP server, and closes the connection if it does not answer. A server that has restarted does not say
    /// so: its session just stops answering.
    pub(super) async fn close_if_unresponsive(&self) {
        if self.process.is_some() || !has_handshake(&self.peer) {
            return;
        }
        let ping = ClientRequest::PingRequest(Default::default());
        let answer = tokio::time::timeout(PING_TIMEOUT, self.peer.send_request(ping)).await;
        let is_alive = matches!(answer, Ok(Ok(_) | Err(ServiceError::McpError(_))));
        if !is_alive {
            self.closed.cancel();
        }
    }

    /// Waits for the answer to a request, up to the server's call timeout.
    pub(super) async fn with_timeout<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, Failure> {
        let answer = tokio::time::timeout(self.timeout, request).await;
        Ok(answer.unwrap_or(Err(ServiceError::Timeout { timeout: self.timeout }))?)
    }
}

/// Whether the server speaks a revision before 2026-07-28, which has sessions and `ping`.
fn has_handshake(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
}

/// From the revision 2026-07-28 on, a server announces changes only to clients that subscribe.
async fn subscribe(peer: Peer<RoleClient>, changed: Arc<Notify>) {
    let filter = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().build();
    while let Ok(mut subscription) = peer.listen(filter.clone()).await {
        while let Ok(Some(_)) = subscription.next().await {
            changed.notify_one();
        }
        tokio::time::sleep(RESUBSCRIBE_AFTER).await;
        changed.notify_one();
    }
}

/// Tries `initialize` first, since many servers crash or fall silent at any other first request. If the server refuses
/// it, a new connection tries `server/discover`.
async fn connect(
    launch: &Launch,
    entry: &McpServer,
    listener: Listener,
    process: &mut Option<Service>,
) -> Result<Running, Failure> {
    let mut attempt = async |mode| match &entry.url {
        Some(url) => over_http(launch, entry, url, listener.clone(), mode).await,
        None => over_stdio(launch, entry, listener.clone(), mode, process).await,
    };
    let why = match attempt(ClientLifecycleMode::Initialize).await {
        Err(Failure::Handshake(why)) => why,
        // Over HTTP the refusal may be a bare status.
        Err(Failure::Other(why)) if entry.url.is_some() => why,
        ended => return ended,
    };
    match attempt(ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }).await {
        Err(Failure::Handshake(_) | Failure::Other(_)) => Err(Failure::Other(why)),
        ended => ended,
    }
}

async fn with_last_output(why: &str, process: &Service) -> String {
    let output = process.stderr_tail().await;
    if output.is_empty() { why.to_owned() } else { format!("{why}; it last said: {output}") }
}

async fn over_stdio(
    launch: &Launch,
    entry: &McpServer,
    listener: Listener,
    mode: ClientLifecycleMode,
    process: &mut Option<Service>,
) -> Result<Running, Failure> {
    let program = entry.command.as_deref().unwrap_or_default();
    let search =
        entry.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, search)| search.as_str());
    let mut command = tokio::process::Command::new(platform::launcher_of(program, search, &launch.cwd));
    for name in &launch.hidden_variables.0 {
        command.env_remove(name);
    }
    command.args(&entry.args).envs(&entry.env).current_dir(&launch.cwd);

    let advice = "check that it is installed, and that its arguments are in args";
    let (service, stdout, stdin) =
        Service::start(command).map_err(|error| Failure::Final(format!("cannot run {program}: {error}; {advice}")))?;
    *process = Some(service);
    Ok(listener.serve_with_lifecycle((stdout, stdin), mode).await?)
}

async fn over_http(
    launch: &Launch,
    entry: &McpServer,
    url: &str,
    listener: Listener,
    mode: ClientLifecycleMode,
) -> Result<Running, Failure> {
    let url = net::parse(url).map_err(Failure::Final)?;
    let mut headers = HashMap::new();
    for (name, value) in &entry.headers {
        let (Ok(header_name), Ok(header_value)) = (name.parse(), value.parse()) else {
            return Err(Failure::Final(format!("its header {name} is not valid")));
        };
        headers.insert(header_name, header_value);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
    let client = net::client(&url).build().map_err(|error| Failure::Final(root_cause(&error)))?;

    let token = grant::token(url.as_str(), &entry.oauth).await;
    if let Some(token) = token.map_err(|error| Failure::Other(format!("it gave no token: {error:#}")))? {
        let transport = StreamableHttpClientTransport::with_client(client, config.auth_header(token));
        return Ok(listener.serve_with_lifecycle(transport, mode).await?);
    }
    Ok(match oauth::restore(launch, entry).await? {
        Some(manager) => {
            let transport = StreamableHttpClientTransport::with_client(AuthClient::new(client, manager), config);
            listener.serve_with_lifecycle(transport, mode).await?
        }
        None => listener.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), mode).await?,
    })
}
