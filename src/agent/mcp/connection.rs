//! One live connection to a server, over stdio or streamable HTTP.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam,
    ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
    ServiceError,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify, broadcast, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{form, grant, oauth};
use crate::config::{Config, McpServer};
use crate::kernel::Converter;
use crate::system::net::{self, root_cause};
use crate::system::process::Service;
use crate::system::text::headline;

const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// Unless its entry has a timeout, a server has this long to start: `npx` and `uvx` may first download it.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const WAIT_AT_START: Duration = Duration::from_secs(10);
const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);

/// All that it takes to reach a server.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub id: String,
    pub entry: Result<McpServer, String>,
    cwd: PathBuf,
    /// Variables that it does not inherit.
    pub(super) hidden: Hidden,
    pub(super) logins: PathBuf,
}

/// A new key is no reason to restart a server.
#[derive(Clone)]
pub(super) struct Hidden(pub Vec<String>);

impl PartialEq for Hidden {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Launch {
    pub fn new(entry: &McpServer, config: &Config) -> Self {
        Self {
            id: entry.server_id.clone(),
            entry: entry.resolved(&config.env).map(|entry| McpServer { source: String::new(), ..entry }),
            cwd: crate::system::fs::resolve(
                &entry.cwd.clone().unwrap_or_default(),
                &config.workspace,
                &config.home.user,
            ),
            hidden: Hidden(config.key_variables()),
            logins: config.home.logins(),
        }
    }

    fn own_timeout(&self) -> Option<Duration> {
        self.entry.as_ref().ok()?.initialize_timeout_ms.map(|ms| Duration::from_millis(ms.into()))
    }

    /// How long it may take to start, and again to list its tools.
    pub(super) fn patience(&self) -> Duration {
        self.own_timeout().unwrap_or(START_TIMEOUT)
    }

    /// How long a run waits for it. One with a timeout of its own is waited for until it is ready or has failed.
    pub(super) fn wait_at_start(&self) -> Duration {
        self.own_timeout().map_or(WAIT_AT_START, |timeout| timeout * 2 + WAIT_AT_START)
    }
}

#[derive(Debug)]
pub enum Failure {
    /// It wants a login, or a wider one. This is its `WWW-Authenticate`.
    Login(Option<String>),
    /// Trying again cannot help.
    Final(String),
    /// It has answered `initialize` with an error, as a server of the revision 2026-07-28 does.
    Handshake(String),
    Other(String),
}

impl Failure {
    pub fn explain(&self, id: &str) -> String {
        match self {
            Self::Login(challenge) => {
                let scope = challenge.as_deref().filter(|text| text.contains("insufficient_scope"));
                let scope = scope.and_then(|text| text.split_once("scope=\"")?.1.split('"').next());
                let wider =
                    scope.and_then(|scope| shlex::try_quote(scope).ok()).map(|scope| format!(" --scope {scope}"));
                format!(
                    "it needs a login: run `kongming mcp login {id}{}`, or check its headers",
                    wider.unwrap_or_default()
                )
            }
            Self::Final(why) | Self::Handshake(why) | Self::Other(why) => headline(why, 1000),
        }
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            _ if error.auth_challenge().is_some() || error.is_authorization_required() => {
                Self::Login(error.auth_challenge().map(str::to_owned))
            }
            ServiceError::McpError(error) => Self::Other(error.message.into_owned()),
            ServiceError::Timeout { timeout } => {
                Self::Other(format!("it was silent for {} s (call_timeout_ms)", timeout.as_secs_f64()))
            }
            ServiceError::TransportClosed => Self::Other("the connection broke, so the outcome is unknown".to_owned()),
            error => Self::Other(root_cause(&error)),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match &error {
            _ if error.auth_challenge().is_some() || error.is_authorization_required() => {
                Self::Login(error.auth_challenge().map(str::to_owned))
            }
            ClientInitializeError::TransportError { error, .. } => Self::Other(net::explain(&*error.error)),
            ClientInitializeError::JsonRpcError(error) => Self::Handshake(error.message.to_string()),
            error => Self::Other(root_cause(error)),
        }
    }
}

/// A server's form, and where its answer goes.
pub(super) type Form = (Value, oneshot::Sender<Value>);

/// What a server tells us unasked.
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
        // Each request under way listens for progress. With none, nobody is there to put the form to.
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
        let seconds = launch.patience().as_secs_f64();
        let late = |_| Err(Failure::Other(format!("it did not start within {seconds} s (initialize_timeout_ms)")));
        let running = match (tokio::time::timeout(launch.patience(), connecting).await.unwrap_or_else(late), &process) {
            (Err(Failure::Other(why)), Some(process)) => return Err(Failure::Other(with_words(&why, process).await)),
            (running, _) => running?,
        };
        let (peer, closed) = (running.peer().clone(), CancellationToken::new());
        if !has_handshake(&peer) {
            tokio::spawn(closed.clone().run_until_cancelled_owned(subscribe(peer.clone(), changed.clone())));
        }
        let ended = closed.clone();
        tokio::spawn(async move {
            ended.run_until_cancelled(running.waiting()).await;
            ended.cancel();
        });
        let timeout = Duration::from_millis(entry.call_timeout_ms.into());
        let (forms, server_id) = (forms.into(), launch.id.clone());
        Ok(Self {
            peer,
            changed,
            progress,
            forms,
            server_id,
            converter,
            process,
            timeout,
            _end_on_drop: closed.clone().drop_guard(),
            closed,
        })
    }

    pub(super) async fn why_closed(&self) -> String {
        match &self.process {
            Some(process) => with_words("it has ended", process).await,
            None => "the connection broke".to_owned(),
        }
    }

    /// An HTTP server that has restarted does not say so: its session just stops answering.
    pub(super) async fn verify(&self) {
        let ping = ClientRequest::PingRequest(Default::default());
        if self.process.is_none()
            && has_handshake(&self.peer)
            && !matches!(
                tokio::time::timeout(PING_TIMEOUT, self.peer.send_request(ping)).await,
                Ok(Ok(_) | Err(ServiceError::McpError(_)))
            )
        {
            self.closed.cancel();
        }
    }

    /// Waits for an answer to a plain request.
    pub(super) async fn within<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, Failure> {
        let answer = tokio::time::timeout(self.timeout, request).await;
        Ok(answer.unwrap_or(Err(ServiceError::Timeout { timeout: self.timeout }))?)
    }
}

/// Whether the server speaks a revision before 2026-07-28, which has sessions and `ping`.
fn has_handshake(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
}

/// From the revision 2026-07-28 on, a server tells of changes only to those who ask.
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

/// `initialize` is tried first, since many servers crash or fall silent at any other first request. One that
/// refuses it is asked anew with `server/discover`.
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

async fn with_words(why: &str, process: &Service) -> String {
    match process.last_words().await {
        words if words.is_empty() => why.to_owned(),
        words => format!("{why}; it last said: {words}"),
    }
}

async fn over_stdio(
    launch: &Launch,
    entry: &McpServer,
    listener: Listener,
    mode: ClientLifecycleMode,
    process: &mut Option<Service>,
) -> Result<Running, Failure> {
    let program = entry.command.as_deref().unwrap_or_default();
    let mut command = tokio::process::Command::new(program);
    launch.hidden.0.iter().for_each(|name| _ = command.env_remove(name));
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
    let header = |(name, value): (&String, &String)| {
        name.parse()
            .ok()
            .zip(value.parse().ok())
            .ok_or_else(|| Failure::Final(format!("its header {name} is not valid")))
    };
    let headers: HashMap<_, _> = entry.headers.iter().map(header).collect::<Result<_, _>>()?;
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
