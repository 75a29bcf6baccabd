//! Runs scans with access to kongming's own sessions, asks a model to analyse the findings, and repeats both in the
//! background.

use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};

use super::watcher::Watcher;
use crate::agent::sessions::Store;
use crate::agent::{Agent, Options};
use crate::config::Config;
use crate::features::sitian::{self, Chat, Chats, Files, Scan, Scope, State};
use crate::features::support::background::{News, Notifier};
use crate::features::support::services::DAILY_BUDGETS;
use crate::kernel::{Part, Status};
use crate::system::console;
use crate::system::text::sanitize;

const PROMPT: &str = include_str!("../../../config/prompts/sitian-analysis.md");
const NEWS_SHOWN: usize = 10;
const SESSIONS_LISTED: usize = 500;
const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(300);

pub async fn scan(config: &Config, files: &Files, scope: Scope) -> anyhow::Result<Scan> {
    let (config, files) = (config.clone(), files.clone());
    let work = move || {
        let store = Store::new(&config.settings.session);
        let list = || {
            let chats = store.list_personal(None, SESSIONS_LISTED)?.into_iter().map(|listing| Chat {
                id: listing.session_id,
                title: listing.title,
                workspace: listing.workspace,
                updated_ms: listing.updated_ms,
            });
            Ok(chats.collect())
        };
        sitian::scan(&config, &files, &Chats { list: &list, archive: &store }, scope)
    };
    tokio::task::spawn_blocking(work).await?
}

/// Asks the model only if analysis is switched on and the findings have changed since its last answer.
pub async fn analyse(config: &Config, files: &Files, state: &State) -> anyhow::Result<()> {
    let settings = &config.settings.sitian.analyzer;
    if !settings.enabled || (state.open().next().is_none() && state.recent.is_empty()) {
        return Ok(());
    }

    let Some(_lock) = files.lock_analysis() else { return Ok(()) };
    if files.analysis(state)?.is_some() {
        return Ok(());
    }
    ensure!(
        !DAILY_BUDGETS.iter().any(|budget| (budget.is_spent)(config)),
        "today's budget for unattended work is spent. Raise it under scheduler, or wait."
    );
    let facts = findings_as_json_lines(state, settings.max_context_chars as usize);
    let message = format!("{PROMPT}{}\n\n{facts}", config.words().get("sitian.language"));

    let mut analysis_config = config.clone();
    analysis_config.settings.runner.max_turns = 2;
    if let Some(preset) = &settings.preset_id {
        analysis_config.settings.model.preset_id.clone_from(preset);
        analysis_config.settings.model.reasoning_effort = None;
    }
    // This agent stores no session, because the next scan would report it as the user's work.
    let mut agent = Agent::open(analysis_config, Options::model_only())?;
    let outcome = tokio::time::timeout(ANALYSIS_TIMEOUT, agent.run(vec![Part::text(message)]))
        .await
        .map_err(|_| anyhow!("the model took over five minutes. Name a faster one in sitian.analyzer.preset_id."))?;

    for budget in DAILY_BUDGETS {
        (budget.charge)(config, &outcome);
    }
    ensure!(outcome.status == Status::Completed, outcome.error.unwrap_or_default());
    files.store_analysis(state, &config.redactor().redact(sanitize(&outcome.text)))
}

fn findings_as_json_lines(state: &State, max_chars: usize) -> String {
    let open = state.open().map(|item| serde_json::json!({"id": item.id, "open": item.finding}));
    let recent = state.recent.iter().map(|finding| serde_json::json!({"recent": finding}));
    let lines: String = open.chain(recent).map(|fact| format!("{fact}\n")).collect();
    lines.chars().take(max_chars).collect()
}

/// Scans on a thread of its own, for as long as the process lasts, because a scan reads files without yielding.
pub fn observe_in_background(config: Config, notifier: Notifier) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let observe = move || runtime.block_on(keep_observing(&config, notifier));
    std::thread::Builder::new().name("sitian".to_owned()).spawn(observe).map(drop)
}

struct Observer<'a> {
    config: &'a Config,
    notifier: Notifier,
    watcher: Watcher,
    /// When the model and the chat apps last heard of the findings, and whether there has been a scan since.
    reported_at: Option<Instant>,
    has_unreported_scan: bool,
    scan_time: Duration,
}

impl Observer<'_> {
    fn interval(&self) -> Duration {
        Duration::from_secs(self.config.settings.sitian.default_scan_interval_sec.into())
    }

    /// Scans what is due or has changed, and returns the time until there is more to do. A scan that an event caused is
    /// reported at most once an interval, since each saved file would otherwise cost a call to the model.
    async fn observe(&mut self, changed: Vec<String>) -> anyhow::Result<Duration> {
        let (files, started, is_event) = (Files::new(self.config)?, Instant::now(), !changed.is_empty());
        let scan = scan(self.config, &files, Scope::Due(changed)).await?;
        self.watcher.follow(&scan, &files);
        self.scan_time = started.elapsed();
        self.has_unreported_scan |= scan.has_scanned;

        let pause = self.reported_at.map_or(Duration::ZERO, |at| self.interval().saturating_sub(at.elapsed()));
        if is_event && !pause.is_zero() {
            return Ok(scan.until_next.min(pause));
        }
        self.reported_at = is_event.then(Instant::now);
        if std::mem::take(&mut self.has_unreported_scan) {
            analyse(self.config, &files, &scan.state).await?;
        }
        send_news(self.config, self.notifier)?;
        Ok(scan.until_next)
    }
}

async fn keep_observing(config: &Config, notifier: Notifier) {
    let watcher = Watcher::new();
    let mut observer = Observer {
        config,
        notifier,
        watcher,
        reported_at: None,
        has_unreported_scan: false,
        scan_time: Duration::ZERO,
    };
    let (mut last_error, mut changed) = (None, Vec::new());
    loop {
        let observed = observer.observe(changed).await;
        let error = observed.as_ref().err().map(|error| format!("Sitian: {error:#}"));
        // A lasting error is reported once.
        if error != last_error
            && let Some(error) = &error
        {
            console::warn(error);
        }
        last_error = error;
        let wait = observed.unwrap_or(observer.interval()).max(Duration::from_secs(1));
        changed = observer.watcher.changed_sources(wait, observer.scan_time).await;
    }
}

fn send_news(config: &Config, notifier: Notifier) -> anyhow::Result<()> {
    if !config.settings.channels.has_any() {
        return Ok(());
    }
    let state = Files::new(config)?.state()?;
    let open: Vec<_> = state.open().map(|item| (item.id.clone(), format!("{} [{}]", item.title, item.id))).collect();
    let words = config.words();
    let compose = |new: Vec<String>| {
        let mut lines = vec![words.get("channels.news").to_owned()];
        lines.extend(new.iter().take(NEWS_SHOWN).map(|item| format!("- {item}")));
        if new.len() > NEWS_SHOWN {
            lines.push(words.fill("sitian.more", &[&(new.len() - NEWS_SHOWN)]));
        }
        lines.join("\n")
    };
    (notifier.send_news)(config, News { topic: "sitian", open: &open, compose: &compose })
}
