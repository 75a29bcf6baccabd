//! The side that does jobs. JetStream leases each to one worker, and hands it on when that falls silent.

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

use super::copy::Copy;
use super::dispatch::WORKERS;
use super::progress::{Outbox, Progress};
use super::report::{LANES, Line, Report, Ticket, VERSION};
use super::workspace::{Listing, Workspace};
use crate::config::Config;
use crate::kernel::{Control, Event, EventKind, EventSink, Outcome};
use crate::system::net::NatsAddress;
use crate::system::net::nats::{Bus, Fault, Record, Topic, patiently};
use crate::system::process::{host_name, local_time, now_ms};
use crate::system::text::versioned;

/// A job that has ended so many workers is not given to another.
const MAX_ATTEMPTS: usize = 5;

/// Does an errand as an agent. Its events go to the sink, but for the last, which is the outcome.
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
    let (bus, name) = (Bus::at(address)?, format!("{}:{}", host_name(), std::process::id()));
    let worker = Arc::new(Worker { config: config.clone(), bus, name, work, log, stop: CancellationToken::new() });
    let slots = config.settings.cluster.worker_slots;
    let mut lanes = Vec::new();
    for lane in 0..LANES {
        lanes.push((worker.consumer(lane).await?, Arc::new(Semaphore::new(slots as usize))));
    }
    log(&format!("kongming: worker {} takes jobs from {}; Ctrl-C stops it", worker.name, address.place()));
    tokio::select! {
        _ = stop => worker.stop.cancel(),
        () = worker.bus.answer(WORKERS) => {}
        () = worker.mend_streams() => {}
        _ = join_all(lanes.iter().map(|(consumer, slots)| worker.clone().pull(consumer, slots))) => {}
    }
    let idle = join_all(lanes.iter().map(|(_, free)| free.acquire_many(slots)));
    let _ = tokio::time::timeout(Duration::from_secs(2), async { (idle.await, worker.bus.client.flush().await) }).await;
    Ok(())
}

impl Worker {
    async fn consumer(&self, lane: u32) -> Result<PullConsumer, Fault> {
        let (queue, name) = (&self.bus.queue, format!("lane-{lane}"));
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: format!("{}.{lane}", queue.prefix),
            ack_wait: self.bus.lease,
            max_ack_pending: -1,
            ..Default::default()
        };
        queue.stream.get_or_create_consumer(&name, config).await.map_err(|error| self.bus.address.fault(error))
    }

    /// A server may come back with an empty store.
    async fn mend_streams(&self) {
        loop {
            tokio::time::sleep(self.bus.lease).await;
            if self.bus.is_connected() && self.consumer(0).await.is_err() && self.bus.set_up_again().await.is_ok() {
                (self.log)(&format!("{} made the streams anew", local_time(now_ms())));
            }
            join_all((0..LANES).map(|lane| self.consumer(lane))).await;
        }
    }

    /// Asks for one job at a time, so that none waits here while another worker is free.
    async fn pull(self: Arc<Self>, consumer: &PullConsumer, slots: &Arc<Semaphore>) {
        let patience = (self.bus.lease / 2).min(Duration::from_secs(3));
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let next = async { consumer.batch().max_messages(1).expires(patience).messages().await.ok()?.next().await };
            let asked_at = tokio::time::Instant::now();
            match tokio::time::timeout(patience + Duration::from_secs(1), next).await {
                Ok(Some(Ok(message))) => {
                    let worker = self.clone();
                    tokio::spawn(async move { (worker.hold(message).await, slot) });
                }
                _ => tokio::time::sleep_until(asked_at + Duration::from_millis(250)).await,
            }
        }
    }

    /// Keeps the lease while the job is done. One that is not acknowledged comes again.
    async fn hold(&self, message: Message) {
        let renew = async {
            loop {
                tokio::time::sleep(self.bus.lease / 4).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        };
        let verdict = tokio::select! {
            () = self.stop.cancelled() => Ok(Some(AckKind::Nak(None))),
            verdict = self.take(&message) => verdict,
            never = renew => never,
        };
        match verdict {
            Ok(Some(verdict)) => drop(message.ack_with(verdict).await),
            Ok(None) => {}
            Err(why) => (self.log)(&format!("{} let go of a job: {why:#}", local_time(now_ms()))),
        }
    }

    async fn take(&self, message: &Message) -> anyhow::Result<Option<AckKind>> {
        let record = Record::new(0, message.headers.as_ref(), message.payload.clone());
        let body = Topic::new(&self.bus, |bus| &bus.queue, "any").body(&record).await?;
        let ticket: Ticket = versioned(&body, "v", VERSION).map_err(|why| anyhow::anyhow!("it {why}"))?;
        let (line, running) = (Line::new(&self.bus, &ticket.id), format!("running.{}", ticket.id));
        let count = |records: &[Record], kind| records.iter().filter(|record| record.kind == kind).count();
        let mut earlier = patiently(|| line.reports.all_after(0)).await?;
        if count(&earlier, Report::ENDED) > 0 {
            return Ok(Some(AckKind::Ack));
        }
        // A lease also runs out while the server is away, though its worker is well.
        if !earlier.is_empty() && self.bus.is_answered(&running).await {
            return Ok(None);
        }
        let pen = line.take(&Report::Taken { worker: self.name.clone() }).await?;
        let read_up_to = earlier.last().map_or(0, |last| last.sequence);
        earlier.extend(patiently(|| line.reports.all_after(read_up_to)).await?);
        if count(&earlier, Report::ENDED) > 0 {
            return Ok(Some(AckKind::Ack));
        }
        let (id, attempts) = (ticket.id.clone(), count(&earlier, Report::TAKEN));
        (self.log)(&format!("{} {id} {}", local_time(now_ms()), if attempts > 1 { "resumed" } else { "started" }));
        let latest = match earlier.iter().rfind(|record| record.kind == Report::FILES) {
            Some(record) => serde_json::from_slice(&line.reports.body(record).await?)?,
            None => Report::Files { base: ticket.files.clone(), now: ticket.files.clone() },
        };
        let Report::Files { base, now } = latest else { bail!("its record of files is damaged") };
        let copy = Copy::claim(&self.config.home.cache.join("workspaces"), ticket.copy.as_deref())?;
        let mut progress = Progress {
            attempt: pen.last,
            pen: pen.into(),
            workspace: Workspace { root: copy.folder.clone(), is_secret: Arc::new(|_| false) },
            base: (base, Listing::default()),
            saved: now.into(),
            control: Control::default(),
            kept: Default::default(),
            line,
        };
        let work = async {
            let fetched = if attempts > MAX_ATTEMPTS {
                Err(anyhow::anyhow!("{MAX_ATTEMPTS} workers died or were stopped during it. Send it again."))
            } else {
                progress.fetch_files().await
            };
            let progress = Arc::new(progress);
            let outcome = match fetched {
                Ok(()) => self.perform(ticket, &progress).await?,
                Err(why) => Outcome::failed(why),
            };
            let status = outcome.status;
            progress.report(&Report::Ended(outcome)).await.map(|()| status)
        };
        let status = tokio::select! {
            biased;
            () = self.bus.answer(&running) => return Ok(None),
            status = work => status.with_context(|| id.clone())?,
        };
        (self.log)(&format!(
            "{} {id} {}",
            local_time(now_ms()),
            serde_json::json!(status).as_str().unwrap_or_default()
        ));
        Ok(Some(AckKind::Ack))
    }

    async fn perform(&self, ticket: Ticket, progress: &Arc<Progress>) -> Result<Outcome, Fault> {
        let (events, mut emitted) = mpsc::unbounded_channel();
        let (folder, is_child) = (progress.workspace.root.clone(), ticket.copy.is_none());
        let sink = Arc::new(Outbox { events, patience: is_child.then(|| progress.control.clone()) });
        let assignment = Assignment { run: ticket.run, folder, sink: sink.clone(), progress: progress.clone() };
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
        let tell = async {
            let mut batch = Vec::new();
            loop {
                tokio::select! {
                    biased;
                    1.. = emitted.recv_many(&mut batch, 500) => progress.tell(std::mem::take(&mut batch)).await?,
                    () = done.cancelled() => return Ok(()),
                }
            }
        };
        tokio::try_join!(work, tell).map(|(outcome, ())| outcome)
    }
}
