//! A NATS server with JetStream: our streams on it, and one connection for the whole process.
//! The connection has a thread of its own, so that code which blocks can use it too.

mod blobs;
mod lock;
mod topic;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::jetstream::stream::{Config, Republish, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context, kv};
use async_nats::{Client, ConnectOptions};
use tokio::runtime::Handle;

use super::NatsAddress;

pub use blobs::Blobs;
pub use lock::Lock;
pub use topic::{Appender, Record, Topic};

const DAY: Duration = Duration::from_secs(86_400);
/// How long a write goes on trying while the server is away.
const PATIENCE: Duration = Duration::from_secs(100);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("another writer has taken over")]
    Fenced,
    #[error("cannot use NATS at {place}: {cause}. Check that it runs with JetStream (-js), and cluster.nats_url.")]
    Server { place: String, cause: String },
}

impl NatsAddress {
    pub fn fault(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::Server { place: self.place(), cause: cause.to_string() }
    }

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
    /// As the server has it, which is as the first host set it.
    pub lease: Duration,
    pub sessions: StreamStore,
    /// What workers report of a job, and the commands to them.
    pub runs: StreamStore,
    pub queue: StreamStore,
    jetstream: Context,
    locks: kv::Store,
    runtime: Handle,
}

impl Bus {
    /// It blocks the first time, and fails at once while the server is away.
    pub fn at(address: &NatsAddress) -> Result<Arc<Self>, Fault> {
        static OPEN: Mutex<Vec<Arc<Bus>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        match open.iter().find(|bus| bus.address == *address) {
            Some(bus) if bus.is_connected() => Ok(bus.clone()),
            Some(_) => Err(address.fault("the connection is lost")),
            None => Ok(open.push_mut(Arc::new(Self::start(address).map_err(|error| address.fault(error))?)).clone()),
        }
    }

    fn start(address: &NatsAddress) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (address, (tell, told)) = (address.clone(), std::sync::mpsc::channel());
        let work = async move {
            let bus = Self::set_up(address).await;
            if bus.is_ok() & tell.send(bus).is_ok() {
                std::future::pending::<()>().await;
            }
        };
        std::thread::Builder::new().name("nats".to_owned()).spawn(move || runtime.block_on(work))?;
        told.recv()?
    }

    async fn set_up(address: NatsAddress) -> anyhow::Result<Self> {
        let client = address.connect().await?;
        let (jetstream, NatsAddress { name, replicas, .. }) = (jetstream::new(client.clone()), &address);
        let shelf = async |kind: &str, config: Config, blobs: &Blobs| {
            let (name, prefix) = (format!("{name}-{kind}"), format!("{name}.{kind}"));
            let config = Config { name, subjects: vec![format!("{prefix}.>")], num_replicas: *replicas, ..config };
            anyhow::Ok(StreamStore {
                stream: jetstream.get_or_create_stream(config).await?,
                prefix,
                blobs: blobs.clone(),
            })
        };
        let lasting = Blobs::open(&jetstream, &address, "large", Duration::ZERO).await?;
        let passing = Blobs::open(&jetstream, &address, "files", 14 * DAY).await?;
        // The copy rings a follower's bell, and only once the message can be read.
        let bell = Republish {
            source: format!("{name}.runs.>"),
            destination: format!("bell.{name}.runs.>"),
            headers_only: true,
        };
        let runs = Config { max_age: 7 * DAY, republish: Some(bell), ..Config::default() };
        let queue = Config { max_age: 7 * DAY, retention: RetentionPolicy::WorkQueue, ..Config::default() };
        let bucket = format!("{name}-locks");
        // The client's own way to make a bucket fails on a server before 2.10.
        let locks = Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            max_age: address.lease,
            allow_rollup: true,
            num_replicas: *replicas,
            ..Config::default()
        };
        jetstream.get_or_create_stream(locks).await?;
        let locks = jetstream.get_key_value(bucket).await?;
        Ok(Self {
            lease: locks.stream.cached_info().config.max_age.max(Duration::from_secs(1)),
            sessions: shelf("sessions", Config::default(), &lasting).await?,
            runs: shelf("runs", runs, &passing).await?,
            queue: shelf("queue", queue, &passing).await?,
            runtime: Handle::current(),
            address,
            client,
            jetstream,
            locks,
        })
    }

    /// Makes whichever streams the server lacks.
    pub async fn set_up_again(&self) -> anyhow::Result<()> {
        Self::set_up(self.address.clone()).await.map(drop)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// Blocks until the work is done, also inside another runtime.
    pub fn wait<T: Send>(&self, work: impl Future<Output = Result<T, Fault>> + Send) -> Result<T, Fault> {
        let done = std::thread::scope(|scope| scope.spawn(|| self.runtime.block_on(work)).join());
        done.unwrap_or_else(|_| Err(self.address.fault("its client failed")))
    }

    /// Whether anybody answers at this subject within a second.
    pub async fn is_answered(&self, subject: &str) -> bool {
        let asked = self.client.request(format!("{}.{subject}", self.address.name), Default::default());
        self.is_connected()
            && tokio::time::timeout(Duration::from_secs(1), asked).await.is_ok_and(|reply| reply.is_ok())
    }

    /// Answers at this subject for as long as it is polled.
    pub async fn answer(&self, subject: &str) {
        if let Ok(mut asked) = self.client.subscribe(format!("{}.{subject}", self.address.name)).await {
            while let Some(message) = futures_util::StreamExt::next(&mut asked).await {
                if let Some(reply) = message.reply {
                    let _ = self.client.publish(reply, Default::default()).await;
                }
            }
        }
        std::future::pending().await
    }
}

/// Tries again while the server fails, as it does during a restart.
pub async fn patiently<T, F: Future<Output = Result<T, Fault>>>(mut attempt: impl FnMut() -> F) -> Result<T, Fault> {
    let started = std::time::Instant::now();
    loop {
        match attempt().await {
            Err(Fault::Server { .. }) if started.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(250)).await
            }
            ended => return ended,
        }
    }
}
