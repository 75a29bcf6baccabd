//! The worker's side of a job. JetStream leases each job to one worker, and hands it to another if the lease runs out.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use futures_util::future::{BoxFuture, join_all};
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::commits::Commits;
use super::copy::WorkspaceCopy;
use super::progress::{EventForwarder, Progress};
use super::report::{JobChannel, LANES, QueuedJob, Report, VERSION, WORKERS_SUBJECT};
use super::workspace::{Listing, Workspace};
use crate::config::Config;
use crate::kernel::{Control, Event, EventKind, EventSink, Outcome, Status};
use crate::system::net::NatsAddress;
use crate::system::net::nats::{Bus, Fault, Record, Topic, with_retries};
use crate::system::process::{host_name, local_time, now_ms};
use crate::system::text::versioned;

/// A job during which this many workers have died is not given to another.
const MAX_ATTEMPTS: usize = 5;

/// Runs a job as an agent. All its events go to the sink, except the last, which is returned as the outcome.
pub type Work = fn(Config, Assignment) -> BoxFuture<'static, Outcome>;

pub struct Assignment {
    pub run: Value,
    /// The copy of the workspace.
    pub folder: PathBuf,
    pub sink: Arc<dyn EventSink>,
    pub progress: Arc<Progress>,
}

struct Worker {
    config: Config,
    bus: Arc<Bus>,
    name: String,
    work: Work,
    log: fn(&str),
    stop: CancellationToken,
}

/// Takes jobs until `stop` is ready, and then hands back those under way. `log` gets a line for each.
pub async fn serve(
    config: &Config,
    address: &NatsAddress,
    work: Work,
    log: fn(&str),
    stop: impl Future,
) -> anyhow::Result<()> {
    let bus = Bus::shared(address)?;
    let name = format!("{}:{}", host_name(), std::process::id());
    let worker = Arc::new(Worker { config: config.clone(), bus, name, work, log, stop: CancellationToken::new() });
    let slots = config.settings.cluster.worker_slots;
    let mut lanes = Vec::new();
    for lane in 0..LANES {
        lanes.push((worker.consumer(lane).await?, Arc::new(Semaphore::new(slots as usize))));
    }

    log(&format!("kongming: worker {} takes jobs from {}; Ctrl-C stops it", worker.name, address.place()));
    tokio::select! {
        _ = stop => worker.stop.cancel(),
        () = worker.bus.answer(WORKERS_SUBJECT) => {}
        () = worker.watch_streams() => {}
        _ = join_all(lanes.iter().map(|(consumer, slots)| worker.clone().pull(consumer, slots))) => {}
    }

    // A job frees its slot once it has been handed back.
    let idle = join_all(lanes.iter().map(|(_, free)| free.acquire_many(slots)));
    let hand_back = async {
        let _slots = idle.await;
        let _ = worker.bus.client.flush().await;
    };
    let _ = tokio::time::timeout(Duration::from_secs(2), hand_back).await;
    Ok(())
}

impl Worker {
    fn log_with_time(&self, text: &str) {
        (self.log)(&format!("{} {text}", local_time(now_ms())));
    }

    async fn consumer(&self, lane: u32) -> Result<PullConsumer, Fault> {
        let queue = &self.bus.queue;
        let name = format!("lane-{lane}");
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: format!("{}.{lane}", queue.prefix),
            ack_wait: self.bus.lease,
            max_ack_pending: -1,
            ..Default::default()
        };
        queue.stream.get_or_create_consumer(&name, config).await.map_err(|error| self.bus.address.fault(error))
    }

    /// Recreates the streams and consumers when a server comes back with an empty store.
    async fn watch_streams(&self) {
        loop {
            tokio::time::sleep(self.bus.lease).await;
            if self.bus.is_connected() && self.consumer(0).await.is_err() && self.bus.recreate_streams().await.is_ok() {
                self.log_with_time("made the streams anew");
            }
            join_all((0..LANES).map(|lane| self.consumer(lane))).await;
        }
    }

    /// Asks for one job at a time, so that none waits here while another worker is free.
    async fn pull(self: Arc<Self>, consumer: &PullConsumer, slots: &Arc<Semaphore>) {
        let poll_timeout = (self.bus.lease / 2).min(Duration::from_secs(3));
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let next =
                async { consumer.batch().max_messages(1).expires(poll_timeout).messages().await.ok()?.next().await };
            let asked_at = tokio::time::Instant::now();
            match tokio::time::timeout(poll_timeout + Duration::from_secs(1), next).await {
                Ok(Some(Ok(message))) => {
                    let worker = self.clone();
                    tokio::spawn(async move {
                        worker.handle_with_lease(message).await;
                        drop(slot);
                    });
                }
                _ => tokio::time::sleep_until(asked_at + Duration::from_millis(250)).await,
            }
        }
    }

    /// Renews the lease while the job runs. A job that is not acknowledged is delivered again.
    async fn handle_with_lease(&self, message: Message) {
        let renew = async {
            loop {
                tokio::time::sleep(self.bus.lease / 4).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        };
        let ack = tokio::select! {
            () = self.stop.cancelled() => Ok(Some(AckKind::Nak(None))),
            ack = self.handle(&message) => ack,
            never = renew => never,
        };
        match ack {
            Ok(Some(ack)) => drop(message.ack_with(ack).await),
            Ok(None) => {}
            Err(why) => self.log_with_time(&format!("let go of a job: {why:#}")),
        }
    }

    /// Returns how to acknowledge the message, or `None` to leave it for a later delivery.
    async fn handle(&self, message: &Message) -> anyhow::Result<Option<AckKind>> {
        let record = Record::new(0, message.headers.as_ref(), message.payload.clone());
        let body = Topic::new(&self.bus, |bus| &bus.queue, "any").body(&record).await?;
        let job: QueuedJob = versioned(&body, "v", VERSION).map_err(|why| anyhow::anyhow!("it {why}"))?;
        let channel = JobChannel::new(&self.bus, &job.id);
        let running_subject = format!("running.{}", job.id);

        let mut earlier = with_retries(|| channel.reports.all_after(0)).await?;
        if count(&earlier, Report::ENDED) > 0 {
            return Ok(Some(AckKind::Ack));
        }
        // A lease also runs out while the server is down, even though its worker is still running the job.
        if !earlier.is_empty() && self.bus.has_responder(&running_subject).await {
            return Ok(None);
        }

        // The earlier worker can write until this report, so what it added meanwhile has to be read too.
        let appender = channel.take(&Report::Taken { worker: self.name.clone() }).await?;
        let read_up_to = earlier.last().map_or(0, |last| last.sequence);
        earlier.extend(with_retries(|| channel.reports.all_after(read_up_to)).await?);
        if count(&earlier, Report::ENDED) > 0 {
            return Ok(Some(AckKind::Ack));
        }

        let id = job.id.clone();
        let attempts = count(&earlier, Report::TAKEN);
        self.log_with_time(&format!("{id} {}", if attempts > 1 { "resumed" } else { "started" }));
        let (base_name, latest_name) = latest_listings(&channel, &earlier, &job).await?;
        let copy = WorkspaceCopy::claim(&self.config.home.cache.join("workspaces"), job.copy.as_deref())?;
        let progress = Progress {
            attempt: appender.last,
            appender: appender.into(),
            workspace: Workspace { root: copy.folder.clone(), is_secret: Arc::new(|_| false) },
            base_name,
            start_files: Listing::default(),
            saved: latest_name.into(),
            history: job.history.clone(),
            commits: latest_commits(&channel, &earlier).await?.into(),
            control: Control::default(),
            kept: Default::default(),
            channel,
        };

        let status = tokio::select! {
            biased;
            () = self.bus.answer(&running_subject) => return Ok(None),
            status = self.run_and_report(job, progress, attempts) => status.with_context(|| id.clone())?,
        };
        self.log_with_time(&format!("{id} {}", serde_json::json!(status).as_str().unwrap_or_default()));
        Ok(Some(AckKind::Ack))
    }

    async fn run_and_report(&self, job: QueuedJob, mut progress: Progress, attempts: usize) -> Result<Status, Fault> {
        let fetched = if attempts > MAX_ATTEMPTS {
            Err(anyhow::anyhow!("{MAX_ATTEMPTS} workers died or were stopped during it. Send it again."))
        } else {
            progress.fetch_files().await
        };

        let progress = Arc::new(progress);
        let outcome = match fetched {
            Ok(()) => self.perform(job, &progress).await?,
            Err(why) => Outcome::failed(why),
        };

        let status = outcome.status;
        progress.report(&Report::Ended(outcome)).await?;
        Ok(status)
    }

    async fn perform(&self, job: QueuedJob, progress: &Arc<Progress>) -> Result<Outcome, Fault> {
        let (events, mut emitted) = mpsc::unbounded_channel();
        let folder = progress.workspace.root.clone();
        let is_child = job.copy.is_none();
        let sink = Arc::new(EventForwarder { events, child_control: is_child.then(|| progress.control.clone()) });
        let assignment = Assignment { run: job.run, folder, sink: sink.clone(), progress: progress.clone() };

        let done = CancellationToken::new();
        let work = async {
            let mut outcome = (self.work)(self.config.clone(), assignment).await;
            match progress.save_files().await {
                Ok(None) => {}
                Ok(Some(text)) => sink.emit(&Event::new(EventKind::Warning { text }, "".into(), 0)),
                Err(why) => {
                    outcome =
                        Outcome { text: outcome.text, ..Outcome::failed(why.context("its files cannot be sent back")) }
                }
            }
            done.cancel();
            Ok(outcome)
        };
        let send_events = async {
            let mut batch = Vec::new();
            loop {
                tokio::select! {
                    biased;
                    1.. = emitted.recv_many(&mut batch, 500) => progress.send_events(std::mem::take(&mut batch)).await?,
                    () = done.cancelled() => return Ok(()),
                }
            }
        };
        let (outcome, ()) = tokio::try_join!(work, send_events)?;
        Ok(outcome)
    }
}

fn count(records: &[Record], kind: &str) -> usize {
    records.iter().filter(|record| record.kind == kind).count()
}

/// Returns the names of two file listings: the one that the host sent, and the one that a worker reported last.
async fn latest_listings(
    channel: &JobChannel,
    reports: &[Record],
    job: &QueuedJob,
) -> anyhow::Result<(String, String)> {
    let Some(record) = reports.iter().rfind(|record| record.kind == Report::FILES) else {
        return Ok((job.files.clone(), job.files.clone()));
    };
    match serde_json::from_slice(&channel.reports.body(record).await?)? {
        Report::Files { base, now } => Ok((base, now)),
        _ => bail!("its record of files is damaged"),
    }
}

async fn latest_commits(channel: &JobChannel, reports: &[Record]) -> anyhow::Result<Option<Commits>> {
    let Some(record) = reports.iter().rfind(|record| record.kind == Report::COMMITS) else { return Ok(None) };
    match serde_json::from_slice(&channel.reports.body(record).await?)? {
        Report::Commits(commits) => Ok(Some(commits)),
        _ => bail!("its record of commits is damaged"),
    }
}
