//! Calls the models on behalf of a member. The member chooses a preset and the messages. The provider's address, its
//! key and the record of what is spent stay in the server.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::routing::post;
use futures_util::stream;
use serde_json::Value;
use tokio::net::UnixListener;
use tokio::sync::mpsc;

use super::context::TeamContext;
use super::limited::LimitedListener;
use super::quota::Quota;
use super::spending::Spending;
use crate::agent::providers::relay::{Call, RelayMessage, RelayRequest};
use crate::agent::providers::{HttpProvider, HttpService};
use crate::config::Preset;
use crate::features::support::http::{ApiError, ApiResult};
use crate::kernel::{Delta, Fault, Provider, ProviderError, Purpose, Request, Service, Spend, Usage};
use crate::system::text::estimate_tokens;

/// How many calls one member may have open at once. This bounds how far a budget can be overrun.
const MAX_CALLS: usize = 8;
const MAX_REQUEST_MIB: u32 = 32;
const SERVICES: [&str; 2] = ["embeddings", "images/generations"];

type Sender = mpsc::UnboundedSender<RelayMessage>;

#[derive(Clone)]
pub struct ModelProxy {
    team: Arc<TeamContext>,
    spending: Arc<Spending>,
    quota: Arc<Quota>,
}

/// The cost of one call. It is charged on drop, so that a member cannot make a call free by disconnecting.
struct PendingCharge<'a> {
    spending: &'a Spending,
    preset: &'a Preset,
    /// This is an estimate until the provider reports the usage, and `None` if the provider refused the call.
    usage: Option<Usage>,
}

impl Drop for PendingCharge<'_> {
    fn drop(&mut self) {
        let Some(usage) = self.usage else { return };
        let pricing = self.preset.pricing.as_ref();
        self.spending.charge(Spend {
            preset_id: self.preset.id.clone(),
            purpose: Purpose::default(),
            usage,
            cost: pricing.map(|pricing| pricing.cost(usage, crate::system::process::now_ms())),
            currency: pricing.map(|pricing| pricing.currency.clone()),
            ..Spend::default()
        });
    }
}

/// Streams the reply to one call as lines of JSON.
async fn handle_call(State(proxy): State<ModelProxy>, body: Body) -> ApiResult<Body> {
    let body = axum::body::to_bytes(body, (MAX_REQUEST_MIB as usize) << 20).await;
    let body = body.map_err(|_| ApiError::too_large(MAX_REQUEST_MIB))?;
    let request: RelayRequest = serde_json::from_slice(&body)?;
    let estimate = Usage { input_tokens: estimate_tokens(&body), ..Usage::default() };
    let (sender, mut receiver) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        tokio::select! {
            result = proxy.call(request, estimate, &sender) => drop(sender.send(result.unwrap_or_else(RelayMessage::Failed))),
            () = sender.closed() => {}
        }
    });
    let line = |reply: RelayMessage| Ok::<_, Infallible>(serde_json::to_string(&reply).unwrap_or_default() + "\n");
    let lines = stream::poll_fn(move |context| receiver.poll_recv(context).map(|reply| reply.map(line)));
    Ok(Body::from_stream(lines))
}

/// Returns the message for a delta, and its text.
fn relayed(delta: Delta<'_>) -> (RelayMessage, &str) {
    match delta {
        Delta::Text(text) => (RelayMessage::Text(text.to_owned()), text),
        Delta::Reasoning(text) => (RelayMessage::Reasoning(text.to_owned()), text),
        Delta::Reset => (RelayMessage::Reset, ""),
    }
}

fn setup_error(error: impl std::fmt::Display) -> ProviderError {
    ProviderError::of_setup(error.to_string())
}

fn fatal(why: impl ToString) -> ProviderError {
    ProviderError::new(Fault::Fatal, why.to_string())
}

impl ModelProxy {
    pub fn new(team: Arc<TeamContext>, spending: Arc<Spending>, quota: Arc<Quota>) -> Self {
        Self { team, spending, quota }
    }

    pub async fn serve(self, listener: UnixListener) -> std::io::Result<()> {
        // A member's client uses each connection for one call.
        let listener = LimitedListener::new(listener, MAX_CALLS);
        axum::serve(listener, Router::new().route("/", post(handle_call)).with_state(self)).await
    }

    /// An error in the server's own setup goes to the operator's log, and the member gets a general message instead.
    fn error_for_member(&self, error: ProviderError) -> ProviderError {
        let is_about_setup = matches!(error.fault, Fault::Unreachable | Fault::Exhausted) || error.needs_setup;
        let names_address = |preset: &Preset| error.message.contains(&preset.address());
        if !is_about_setup && !self.team.config.catalog.presets().iter().any(names_address) {
            return error;
        }
        (self.team.warn)(&error.message);
        let message = "the team's model cannot be used now. Ask whoever runs this server; its log says why.";
        ProviderError::new(error.fault, message)
    }

    async fn call(
        &self,
        request: RelayRequest,
        estimate: Usage,
        sender: &Sender,
    ) -> Result<RelayMessage, ProviderError> {
        self.quota.check_disk().map_err(fatal)?;
        let (Some(key), Call::Chat { effort, session_id, epoch, messages }) = (&request.key, &request.call) else {
            return self.call_on_budget(request, estimate, sender).await.map_err(|it| self.error_for_member(it));
        };
        let TeamContext { config, models, .. } = &*self.team;
        let model = models.with_own_key(config, &request.preset_id, *effort, key);
        let model = model.ok_or(fatal("your own key cannot be used with that model. Remove it in the settings."))?;
        let mut on_delta = |delta: Delta<'_>| drop(sender.send(relayed(delta).0));
        let provider = HttpProvider::new(model, config.redactor(), None);
        match provider.answer(Request { session_id, epoch, messages }, &mut on_delta).await {
            Ok(answer) => Ok(RelayMessage::Answer(answer)),
            Err(error) if error.needs_setup || matches!(error.fault, Fault::Exhausted) => {
                (self.team.warn)(&error.message);
                Err(fatal("the provider refused the call with your own key. Check the key and its credit."))
            }
            Err(error) => Err(self.error_for_member(error)),
        }
    }

    async fn call_on_budget(
        &self,
        request: RelayRequest,
        estimate: Usage,
        sender: &Sender,
    ) -> Result<RelayMessage, ProviderError> {
        let TeamContext { config, accounts, models, .. } = &*self.team;
        let preset = models.preset(&request.preset_id);
        let preset = preset.ok_or(fatal("the team does not lend that model. /model lists those that it does."))?;
        if self.spending.budget(config, accounts).map_err(fatal)?.is_spent() {
            return Err(fatal("your budget for today is spent. Wait for tomorrow, or ask whoever runs this server."));
        }
        let mut charge = PendingCharge { spending: &self.spending, preset, usage: None };
        match request.call {
            Call::Chat { effort, session_id, epoch, messages } => {
                let provider = models.provider(config, &preset.id, effort).map_err(setup_error)?;
                let so_far = charge.usage.insert(estimate);
                let mut on_delta = |delta: Delta<'_>| {
                    let (reply, text) = relayed(delta);
                    so_far.output_tokens += estimate_tokens(text.as_bytes()).max(1);
                    let _ = sender.send(reply);
                };
                let request = Request { session_id: &session_id, epoch: &epoch, messages: &messages };
                let answer = provider.answer(request, &mut on_delta).await;
                charge.usage = match &answer {
                    Ok(answer) if answer.usage.input_tokens > 0 => Some(answer.usage),
                    Ok(_) => charge.usage,
                    Err(_) => charge.usage.filter(|so_far| so_far.output_tokens > 0),
                };
                answer.map(RelayMessage::Answer)
            }
            Call::Service { path, body: body @ Value::Object(_) } if SERVICES.contains(&path.as_str()) => {
                let service = HttpService::new(config, "team.presets", &preset.id, None).map_err(setup_error)?;
                charge.usage = Some(estimate);
                let response = service.call(&path, body).await;
                if response.is_err() {
                    charge.usage = None;
                }
                response.map(RelayMessage::Served)
            }
            Call::Service { .. } => Err(fatal("the team does not lend that service.")),
        }
    }
}
