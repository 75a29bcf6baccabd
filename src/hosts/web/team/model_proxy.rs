//! Asks the models for a member. The member chooses a preset and the words; the address, the key and
//! the account of what is spent stay here.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::routing::post;
use axum::serve::Listener;
use futures_util::stream;
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::io::InspectReader;

use super::{Spending, Team};
use crate::agent::providers::relay::{Asked, Call, Said};
use crate::agent::providers::{HttpProvider, HttpService};
use crate::config::{Config, ConfigError, Effort, Preset, Relay, SharedPreset};
use crate::features::support::http::Answer;
use crate::kernel::{Delta, Fault, Provider, ProviderError, Purpose, Request, Service, Spend, Usage};
use crate::system::fs::replace_private;
use crate::system::text::estimate_tokens;

/// Of one member at once. It bounds how far a budget can be overrun.
const MAX_CALLS: usize = 8;
const MAX_REQUEST_MIB: u32 = 32;
const SERVICES: [&str; 2] = ["embeddings", "images/generations"];

/// Those that the team may use. The first is its default.
pub struct Models {
    presets: Vec<Preset>,
    /// By preset and effort, to share their connections.
    providers: Mutex<HashMap<String, Arc<dyn Provider>>>,
}

impl Models {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let mut presets = vec![config.model()?.preset];
        for id in &config.settings.team.presets {
            let model = config.model_named(id, None).map_err(|why| ConfigError(format!("team.presets: {why}")))?;
            presets.extend(Some(model.preset).filter(|new| presets.iter().all(|known| known.id != new.id)));
        }
        Ok(Self { presets, providers: Mutex::default() })
    }

    /// Tells a member's process what there is.
    pub fn describe(&self, config: &Config, relay: &Relay) -> anyhow::Result<()> {
        let lent: Vec<SharedPreset> = self.presets.iter().map(SharedPreset::from).collect();
        replace_private(&relay.presets_file(), &serde_json::to_vec(&lent)?)?;
        let settings = json!({
            "model": {"preset_id": self.presets.first().map(|preset| &preset.id)},
            "web": {"max_upload_mib": config.settings.web.max_upload_mib},
        });
        Ok(replace_private(&relay.folder.join("setting.yaml"), serde_yaml::to_string(&settings)?.as_bytes())?)
    }

    fn provider(&self, config: &Config, id: &str, effort: Option<Effort>) -> Result<Arc<dyn Provider>, ConfigError> {
        let mut known = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
        let model = config.model_named(id, effort)?;
        let new = || Arc::new(HttpProvider::new(model, config.redactor(), None)) as Arc<dyn Provider>;
        let first = known.entry(format!("{id} {effort:?}")).or_insert_with(new);
        Ok(first.sibling().unwrap_or(first.clone()))
    }
}

#[derive(Clone)]
pub struct ModelProxy {
    team: Arc<Team>,
    spending: Arc<Spending>,
}

/// Charged when it is dropped, so that hanging up does not make a call free.
struct Bill<'a> {
    spending: &'a Spending,
    preset: &'a Preset,
    /// An estimate, until the provider has said. `None` if the provider refused the call.
    usage: Option<Usage>,
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        let Some(usage) = self.usage else { return };
        let (cost, currency) = self.preset.pricing.as_ref().map(|it| (it.cost(usage), it.currency.clone())).unzip();
        let (preset_id, purpose) = (self.preset.id.clone(), Purpose::default());
        self.spending.charge(Spend { preset_id, purpose, usage, cost, currency, latency_ms: None });
    }
}

/// Accepts no more than [`MAX_CALLS`] connections; a member's client uses each for one call.
struct Door(UnixListener, Arc<Semaphore>);

impl Listener for Door {
    type Io = InspectReader<UnixStream, Box<dyn FnMut(&[u8]) + Send>>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        let turn = self.1.clone().acquire_owned().await;
        let hold = move |_: &[u8]| {
            let _held = &turn;
        };
        (InspectReader::new(Listener::accept(&mut self.0).await.0, Box::new(hold)), ())
    }

    fn local_addr(&self) -> std::io::Result<()> {
        Ok(())
    }
}

async fn lend(State(model_proxy): State<ModelProxy>, body: Body) -> Answer<Body> {
    let body = axum::body::to_bytes(body, (MAX_REQUEST_MIB as usize) << 20).await;
    let body = body.map_err(|_| crate::features::support::http::ApiError::too_large(MAX_REQUEST_MIB))?;
    let (asked, (tell, mut told)) = (serde_json::from_slice::<Asked>(&body)?, mpsc::unbounded_channel());
    let estimate = Usage { input_tokens: estimate_tokens(&body), ..Usage::default() };
    tokio::spawn(async move {
        tokio::select! {
            said = model_proxy.answer(asked, estimate, &tell) => drop(tell.send(said.unwrap_or_else(|error| model_proxy.retell(error)))),
            () = tell.closed() => {}
        }
    });
    let line = |said: Said| Ok::<_, Infallible>(serde_json::to_string(&said).unwrap_or_default() + "\n");
    let lines = stream::poll_fn(move |context| told.poll_recv(context).map(|said| said.map(line)));
    Ok(Body::from_stream(lines))
}

fn fatal(why: impl ToString) -> ProviderError {
    ProviderError::new(Fault::Fatal, why.to_string())
}

impl ModelProxy {
    pub fn new(team: Arc<Team>, spending: Arc<Spending>) -> Self {
        Self { team, spending }
    }

    pub async fn serve(self, listener: UnixListener) -> std::io::Result<()> {
        let door = Door(listener, Arc::new(Semaphore::new(MAX_CALLS)));
        axum::serve(door, Router::new().route("/", post(lend)).with_state(self)).await
    }

    /// A fault in the server's own set-up is for its operator to read.
    fn retell(&self, error: ProviderError) -> Said {
        if !matches!(error.fault, Fault::Unreachable | Fault::Exhausted) && !error.message.contains("kongming init") {
            return Said::Failed(error);
        }
        (self.team.warn)(&error.message);
        let message = "the team's model cannot be used now. Ask whoever runs this server; its log says why.";
        Said::Failed(ProviderError::new(error.fault, message))
    }

    async fn answer(
        &self,
        asked: Asked,
        estimate: Usage,
        tell: &mpsc::UnboundedSender<Said>,
    ) -> Result<Said, ProviderError> {
        let Team { config, register, models, .. } = &*self.team;
        let preset = models.presets.iter().find(|preset| preset.id == asked.preset_id);
        let preset = preset.ok_or(fatal("the team does not lend that model. /model lists those that it does."))?;
        if self.spending.budget(config, register).map_err(fatal)?.is_spent() {
            return Err(fatal("your budget for today is spent. Wait for tomorrow, or ask whoever runs this server."));
        }
        let mut bill = Bill { spending: &self.spending, preset, usage: None };
        match asked.call {
            Call::Chat { effort, session_id, epoch, messages } => {
                let provider = models.provider(config, &preset.id, effort).map_err(fatal)?;
                let so_far = bill.usage.insert(estimate);
                let mut on_delta = |delta: Delta<'_>| {
                    let (said, text) = match delta {
                        Delta::Text(text) => (Said::Text(text.to_owned()), text),
                        Delta::Reasoning(text) => (Said::Reasoning(text.to_owned()), text),
                        Delta::Reset => (Said::Reset, ""),
                    };
                    so_far.output_tokens += estimate_tokens(text.as_bytes()).max(1);
                    let _ = tell.send(said);
                };
                let request = Request { session_id: &session_id, epoch: &epoch, messages: &messages };
                let answer = provider.answer(request, &mut on_delta).await;
                bill.usage = match &answer {
                    Ok(answer) if answer.usage.input_tokens > 0 => Some(answer.usage),
                    Ok(_) => bill.usage,
                    Err(_) => bill.usage.filter(|so_far| so_far.output_tokens > 0),
                };
                answer.map(Said::Answer)
            }
            Call::Service { path, body: body @ Value::Object(_) } if SERVICES.contains(&path.as_str()) => {
                let service = HttpService::new(config, "team.presets", &preset.id).map_err(fatal)?;
                bill.usage = Some(estimate);
                service.call(&path, body).await.inspect_err(|_| bill.usage = None).map(Said::Served)
            }
            Call::Service { .. } => Err(fatal("the team does not lend that service.")),
        }
    }
}
