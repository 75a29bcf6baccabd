//! The side that has a job: it hands it to the cluster, follows it, and brings its files home.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending};
use serde_json::Value;

use super::Workspace;
use super::report::{Line, Report, Ticket, VERSION, Word, encode};
use super::workspace::Listing;
use crate::kernel::{Checkpoints, EventKind, Outcome, Part, Proxy, Scope, Status};
use crate::system::net::NatsAddress;
use crate::system::net::nats::{Bus, Topic, patiently};

pub(super) const WORKERS: &str = "workers";
/// How long a worker has to wind down before the job is ended without it.
const WIND_DOWN: Duration = Duration::from_secs(15);

/// Connects without blocking the caller's thread.
pub async fn reach(address: &NatsAddress) -> anyhow::Result<Arc<Bus>> {
    let address = address.clone();
    Ok(tokio::task::spawn_blocking(move || Bus::at(&address)).await??)
}

/// An `Err` says why new runs are refused.
pub async fn has_worker(address: &NatsAddress) -> anyhow::Result<Arc<Bus>> {
    let bus = reach(address).await?;
    ensure!(
        bus.is_answered(WORKERS).await,
        "no worker answers at {}. Start one with `kongming worker`, or see that the NATS server is well.",
        address.place()
    );
    Ok(bus)
}

pub struct Dispatch<'a> {
    pub address: &'a NatsAddress,
    /// The same id again follows the job that has it.
    pub id: String,
    pub lane: u32,
    /// Whether it may have been handed over before.
    pub is_repeated: bool,
    pub workspace: Workspace,
    pub copy: Option<String>,
    pub run: Value,
    pub proxy: &'a Proxy,
    pub undo: &'a dyn Checkpoints,
    /// Saves the rules that the person allows for good.
    pub remember: &'a (dyn Fn(&[String], Scope) + Sync),
}

impl Dispatch<'_> {
    /// Returns how it ended, and every steering message that was sent to it.
    pub async fn run(mut self) -> anyhow::Result<(Outcome, Vec<Vec<Part>>)> {
        let bus = if self.is_repeated { Bus::at(self.address)? } else { has_worker(self.address).await? };
        let line = Line::new(&bus, &self.id);
        let seen =
            if self.is_repeated { line.reports.all_after(0).await?.pop().map(|last| last.sequence) } else { None };
        if seen.is_none() {
            let files = self.workspace.send(&bus.runs.blobs).await?;
            let ticket =
                Ticket { v: VERSION, id: self.id.clone(), files, copy: self.copy.take(), run: self.run.take() };
            Topic::new(&bus, |bus| &bus.queue, &self.lane.to_string()).take("job", encode(&ticket)).await?;
        }
        let (outcome, files) = self.follow(&line, seen.unwrap_or(0)).await?;
        if let Some((base, now)) = files {
            let blobs = &bus.runs.blobs;
            let (base, now) = (Listing::fetch(blobs, &base).await?, Listing::fetch(blobs, &now).await?);
            for text in self.workspace.merge(blobs, [&base, &now], self.undo).await {
                self.proxy.emit(EventKind::Warning { text });
            }
        }
        let mut steering = Vec::new();
        for record in patiently(|| line.words.all_after(0)).await? {
            if let Ok(Word::Steer(parts)) = serde_json::from_slice(&line.words.body(&record).await?) {
                steering.push(parts);
            }
        }
        Ok((outcome, steering))
    }

    /// The events up to `seen` are in the session already.
    async fn follow(&self, line: &Line, seen: u64) -> anyhow::Result<(Outcome, Option<(String, String)>)> {
        let (proxy, mut reports) = (self.proxy, line.reports.follow().await?);
        let (mut files, mut workers, mut is_stopping) = (None, 0, false);
        let mut asking: BoxFuture<'_, Option<Word>> = pending().boxed();
        let bus = &line.reports.bus;
        let mut deserted = async {
            while {
                tokio::time::sleep(bus.lease).await;
                bus.is_answered(WORKERS).await
            } {}
        }
        .boxed();
        let mut deadline: BoxFuture<'_, ()> = pending().boxed();
        loop {
            let (record, body) = tokio::select! {
                next = reports.next() => next?,
                answer = &mut asking => {
                    asking = pending().boxed();
                    if let Some(answer) = answer {
                        line.say(&answer).await?;
                    }
                    continue;
                }
                messages = proxy.steering() => {
                    for parts in messages {
                        line.say(&Word::Steer(parts)).await?;
                    }
                    continue;
                }
                () = proxy.cancel.cancelled(), if !is_stopping => {
                    line.say(&Word::Interrupt).await?;
                    is_stopping = true;
                    deadline = tokio::time::sleep(if workers == 0 { Duration::from_secs(1) } else { WIND_DOWN }).boxed();
                    continue;
                }
                () = &mut deserted => {
                    deserted = pending().boxed();
                    proxy.emit(EventKind::Warning { text: "no worker answers, so this run waits for one".to_owned() });
                    continue;
                }
                () = &mut deadline => {
                    deadline = pending().boxed();
                    line.take(&Report::Ended(Outcome { status: Status::Cancelled, ..Outcome::default() })).await?;
                    continue;
                }
            };
            let is_new = record.sequence > seen;
            match serde_json::from_slice(&body) {
                Ok(Report::Taken { worker }) => {
                    (workers, asking) = (workers + 1, pending().boxed());
                    if workers > 1 && is_new {
                        proxy.emit(EventKind::ContentReset {});
                        proxy
                            .emit(EventKind::Warning { text: format!("its worker fell silent, and {worker} goes on") });
                    }
                }
                Ok(Report::Events(events)) if is_new => events.into_iter().for_each(|event| proxy.pass(event)),
                Ok(Report::Asked { key, question }) => {
                    let ask = async move {
                        let reply = proxy.ask(question.clone()).await?;
                        if let Some((rules, scope)) = question.saved_by(&reply) {
                            (self.remember)(&rules, scope);
                        }
                        Some(Word::Answer { key, reply })
                    };
                    asking = ask.boxed();
                }
                Ok(Report::Answered) => asking = pending().boxed(),
                Ok(Report::Files { base, now }) => files = Some((base, now)),
                Ok(Report::Ended(outcome)) => return Ok((outcome, files)),
                Ok(Report::Events(_)) => {}
                // A newer worker may say more than we know.
                Err(why) => ensure!(
                    record.kind != Report::ENDED,
                    "cannot read how the job ended: {why}. Upgrade kongming here."
                ),
            }
        }
    }
}
