//! The one connection to a NATS server that the whole process shares, and our streams on that server.
//! The connection has a thread of its own, so that code which blocks can use it too.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::jetstream::stream::{Config, Republish, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context, kv};
use async_nats::{Client, ConnectOptions};
use tokio::runtime::Handle;

use super::blobs::{Blobs, DAY};
use super::fault::Fault;
use crate::system::net::NatsAddress;

impl NatsAddress {
    async fn connect(&self) -> Result<Client, async_nats::ConnectError> {
        let options = match (self.secret(), self.user()) {
            (Some(password), Some(user)) => ConnectOptions::with_user_and_password(user, password),
            (Some(token), None) => ConnectOptions::with_token(token),
            (None, _) => ConnectOptions::new(),
        };
        options
            .name("kongming")
            .reconnect_delay_callback(|attempt| Duration::from_millis(attempt.min(10) as u64 * 100))
            .connect(self.place())
            .await
    }
}

/// A stream, the start of its subjects, and where its large bodies go.
#[derive(Clone)]
pub struct StreamStore {
    pub stream: Stream,
    pub prefix: String,
    pub blobs: Blobs,
}

pub struct Bus {
    pub address: NatsAddress,
    pub client: Client,
    /// How long a lock or a job stays held without renewal. The first host to set up the server has chosen it.
    pub lease: Duration,
    pub sessions: StreamStore,
    /// What workers report of a job, and the commands to them.
    pub runs: StreamStore,
    pub queue: StreamStore,
    pub(super) jetstream: Context,
    pub(super) locks: kv::Store,
    pub(super) runtime: Handle,
}

impl Bus {
    /// Returns the shared connection. The first call blocks to connect. Later ones fail at once if the server is down.
    pub fn shared(address: &NatsAddress) -> Result<Arc<Self>, Fault> {
        static OPEN: Mutex<Vec<Arc<Bus>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        match open.iter().find(|bus| bus.address == *address) {
            Some(bus) if bus.is_connected() => Ok(bus.clone()),
            Some(_) => Err(address.fault("the connection is lost")),
            None => {
                let bus = Arc::new(Self::start(address).map_err(|error| address.fault(error))?);
                open.push(bus.clone());
                Ok(bus)
            }
        }
    }

    fn start(address: &NatsAddress) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let address = address.clone();
        let (sender, receiver) = std::sync::mpsc::channel();
        let work = async move {
            let bus = Self::set_up(address).await;
            let is_set_up = bus.is_ok();
            let is_received = sender.send(bus).is_ok();
            // The runtime has to keep running, since it drives the connection.
            if is_set_up && is_received {
                std::future::pending::<()>().await;
            }
        };
        std::thread::Builder::new().name("nats".to_owned()).spawn(move || runtime.block_on(work))?;
        receiver.recv()?
    }

    async fn set_up(address: NatsAddress) -> anyhow::Result<Self> {
        let client = address.connect().await?;
        let jetstream = jetstream::new(client.clone());
        let NatsAddress { name, replicas, .. } = &address;
        let open_store = async |kind: &str, config: Config, blobs: &Blobs| {
            let prefix = format!("{name}.{kind}");
            let subjects = vec![format!("{prefix}.>")];
            let config = Config { name: format!("{name}-{kind}"), subjects, num_replicas: *replicas, ..config };
            let stream = jetstream.get_or_create_stream(config).await?;
            anyhow::Ok(StreamStore { stream, prefix, blobs: blobs.clone() })
        };

        let permanent_blobs = Blobs::open(&jetstream, &address, "large", Duration::ZERO).await?;
        let expiring_blobs = Blobs::open(&jetstream, &address, "files", 14 * DAY).await?;
        // The server republishes a message only once it can be read, so the copy serves to notify followers.
        let notifications = Republish {
            source: format!("{name}.runs.>"),
            destination: format!("bell.{name}.runs.>"),
            headers_only: true,
        };
        let runs = Config { max_age: 7 * DAY, republish: Some(notifications), ..Config::default() };
        let queue = Config { max_age: 7 * DAY, retention: RetentionPolicy::WorkQueue, ..Config::default() };
        let locks = open_lock_bucket(&jetstream, &address).await?;

        Ok(Self {
            lease: locks.stream.cached_info().config.max_age.max(Duration::from_secs(1)),
            sessions: open_store("sessions", Config::default(), &permanent_blobs).await?,
            runs: open_store("runs", runs, &expiring_blobs).await?,
            queue: open_store("queue", queue, &expiring_blobs).await?,
            runtime: Handle::current(),
            address,
            client,
            jetstream,
            locks,
        })
    }

    /// Makes whichever streams the server lacks.
    pub async fn recreate_streams(&self) -> anyhow::Result<()> {
        Self::set_up(self.address.clone()).await.map(drop)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// Blocks until the work is done, also inside another runtime.
    pub fn block_on<T: Send>(&self, work: impl Future<Output = Result<T, Fault>> + Send) -> Result<T, Fault> {
        let done = std::thread::scope(|scope| scope.spawn(|| self.runtime.block_on(work)).join());
        done.unwrap_or_else(|_| Err(self.address.fault("its client failed")))
    }

    /// Whether anybody answers at this subject within a second.
    pub async fn has_responder(&self, subject: &str) -> bool {
        let request = self.client.request(format!("{}.{subject}", self.address.name), Default::default());
        self.is_connected()
            && tokio::time::timeout(Duration::from_secs(1), request).await.is_ok_and(|reply| reply.is_ok())
    }

    /// Answers at this subject for as long as it is polled.
    pub async fn answer(&self, subject: &str) {
        if let Ok(mut requests) = self.client.subscribe(format!("{}.{subject}", self.address.name)).await {
            while let Some(message) = futures_util::StreamExt::next(&mut requests).await {
                if let Some(reply) = message.reply {
                    let _ = self.client.publish(reply, Default::default()).await;
                }
            }
        }
        std::future::pending().await
    }
}

/// Creates the bucket as a stream, because the client's own way to create one fails on a server before 2.10.
async fn open_lock_bucket(jetstream: &Context, address: &NatsAddress) -> anyhow::Result<kv::Store> {
    let bucket = format!("{}-locks", address.name);
    let config = Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_messages_per_subject: 1,
        max_age: address.lease,
        allow_rollup: true,
        num_replicas: address.replicas,
        ..Config::default()
    };
    jetstream.get_or_create_stream(config).await?;
    Ok(jetstream.get_key_value(bucket).await?)
}
