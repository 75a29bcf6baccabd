//! `kongming daemon`: runs the schedules and Sitian's scans, and talks to the chat apps, in the foreground.

use std::time::Duration;

use clap::{Args, Subcommand};
use tokio_util::sync::CancellationToken;

use super::Place;
use crate::agent::{observe_when_due, unattended};
use crate::config::Config;
use crate::features::schedules as scheduler;
use crate::features::sitian::{Files, WorkItem};
use crate::hosts::chat_apps as channels;
use crate::hosts::headless::console;
use crate::system::process::{Signal, Signals};

#[derive(Args)]
pub struct Daemon {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
enum Action {
    /// Write a systemd or launchd unit that keeps the daemon running
    Install,
}

impl Daemon {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        if let Some(Action::Install) = self.action {
            let (path, enable) = scheduler::install(&config)?;
            let keys = config.home.show(&config.env.file);
            console::line(&format!(
                "Wrote {}. To start it now and at each login:\n  {enable}\nIt takes keys from {keys}, not from your shell.",
                config.home.show(&path)
            ))?;
            return Ok(0);
        }
        let (mut signals, stop) = (Signals::listen()?, CancellationToken::new());
        let chat_apps = channels::Host::new(&config, console::warn)?;
        console::note("kongming: the daemon is running; Ctrl-C stops it");
        let interrupts = std::cell::Cell::new(false);
        let watch = async {
            let _stops_both = stop.drop_guard_ref();
            let heard = |signal: &Signal| {
                interrupts.set(*signal == Signal::Interrupt);
                stop.cancel();
            };
            keep_watch(&config, async { stop.run_until_cancelled(signals.next()).await.inspect(heard) }).await
        };
        let talk = async { Box::pin(chat_apps.serve(&stop, &interrupts)).await.inspect_err(|_| stop.cancel()) };
        let (watched, talked) = tokio::join!(watch, talk);
        watched.and(talked).map(|()| 0)
    }
}

/// Runs the schedules and Sitian's scans until `stop` is ready.
pub(super) async fn keep_watch(config: &Config, stop: impl Future) -> anyhow::Result<()> {
    observe_aside(config.clone())?;
    if config.settings.scheduler.enabled {
        let worker = scheduler::Worker { work: unattended::work, announce: channels::announce };
        scheduler::serve(config, worker, console::note, console::warn, stop).await?;
    } else {
        console::warn(config.words().get("schedule.off"));
        stop.await;
    }
    Ok(())
}

/// A scan reads files without yielding, so it gets a thread of its own.
fn observe_aside(config: Config) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let observe = move || {
        runtime.block_on(async {
            let usual = Duration::from_secs(config.settings.sitian.default_scan_interval_sec.into());
            let mut last_fault = None;
            loop {
                let observed = observe_when_due(&config).await.and_then(|wait| pass_news_on(&config).map(|()| wait));
                let observed = observed.map_err(|error| format!("Sitian: {error:#}"));
                let fault = observed.as_ref().err().cloned();
                fault.iter().filter(|_| fault != last_fault).for_each(|fault| console::warn(fault));
                last_fault = fault;
                tokio::time::sleep(observed.unwrap_or(usual).max(Duration::from_secs(1))).await;
            }
        })
    };
    std::thread::Builder::new().name("sitian".to_owned()).spawn(observe).map(drop)
}

fn pass_news_on(config: &Config) -> anyhow::Result<()> {
    if !config.settings.channels.has_any() {
        return Ok(());
    }
    let news = |item: &WorkItem| (item.id.clone(), format!("{} [{}]", item.title, item.id));
    channels::announce_news(config, &Files::new(config)?.state()?.open().map(news).collect::<Vec<_>>())
}
