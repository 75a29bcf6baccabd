//! The process that runs one service, for as long as any process of the service lives.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use async_trait::async_trait;
use serde_json::json;

use super::ShellService;
use super::launcher::{Order, STARTED};
use crate::agent::assembly::Safeguards;
use crate::agent::safety::Gate;
use crate::config::{Config, Overrides};
use crate::kernel::{Access, Approval, ApprovalRequest, History, NETWORK, SessionId, Verdict};
use crate::system::console;
use crate::system::fs::{PidLock, append_private, read_file, replace_private};
use crate::system::process::{HostGate, Input, Job, Reach, SERVICE_VARIABLE, SandboxPolicy, Shell, Signals};

const LOG_INTERVAL: Duration = Duration::from_millis(200);
/// Once the shell has ended, finding what it has left running means reading every process's environment.
const ORPHAN_INTERVAL: Duration = Duration::from_secs(2);
const MAX_LOG_BYTES: usize = 1 << 20;

struct Running {
    config: Config,
    service: ShellService,
    job: Job,
    signals: Signals,
    _lock: PidLock,
}

/// Reads its order on stdin, and says on stdout whether the command has started.
pub async fn supervise() -> anyhow::Result<()> {
    let started = start().await;
    console::line(&started.as_ref().map_or_else(|why| format!("{why:#}"), |_| STARTED.to_owned()))?;
    let Running { config, service, job, mut signals, _lock } = started?;

    let log = |text: String| {
        // A full disk is no reason to end the service.
        let _ = append(&service.log_file(), &config.redactor().redact(text));
    };
    while job.has_processes() {
        let lines = job.output().take_lines();
        log(lines);
        log(job.take_notes().iter().map(|note| format!("[{note}.]\n")).collect());
        let interval = if job.ending().is_some() { ORPHAN_INTERVAL } else { LOG_INTERVAL };
        if tokio::time::timeout(interval, signals.next()).await.is_ok() {
            break;
        }
    }
    let ending = job.stop().await;
    log(format!("{}\n[{ending}]\n", job.take_report()).trim_start_matches('\n').to_owned());
    Ok(())
}

async fn start() -> anyhow::Result<Running> {
    let signals = Signals::listen()?;
    let order: Order = serde_json::from_reader(io::stdin()).context("kongming alone starts this command")?;
    let config = Config::load(&Overrides {
        home: Some(order.home),
        file: order.settings_file,
        workdir: Some(order.workdir),
        added_folders: order.added_folders,
        flags: order.flags.into_iter().map(|(key, value)| (&*key.leak(), value, "the run")).collect(),
        ..Overrides::default()
    })?;
    let service = ShellService::open(&config.home, order.service_id)?.context("its record is gone")?;
    let lock =
        PidLock::acquire(&service.lock_file()).map_err(|_| anyhow!("cannot lock {}", service.lock_file().display()))?;

    let safeguards = Safeguards::new(&config);
    let mut terms = None;
    if order.is_sandboxed {
        let gate = safeguards.gate(&config);
        let off_limits = gate.off_limits(&order.session_id).await.map_err(|why| anyhow!(why))?;
        let hosts = Arc::new(UnattendedHosts { gate, session_id: order.session_id });
        let reach = if order.is_read_only { Reach::ReadOnly } else { Reach::Ordinary(hosts) };
        terms = Some(SandboxPolicy { sandbox: &safeguards.sandbox, off_limits, reach, is_in_background: true });
    }
    let shell = Shell::new(config.key_variables(), MAX_LOG_BYTES / 4, config.settings.text.decoder);
    let mark = [(SERVICE_VARIABLE.to_owned(), order.service_id.to_string())];
    // Some development servers end when their input does, so it stays open.
    let job = shell.start_with(&order.command, &service.cwd, Input::Open, terms, &mark)?;
    Ok(Running { config, service, job, signals, _lock: lock })
}

/// A log that has reached its limit loses its older half.
fn append(log: &Path, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let mut file = append_private(log)?;
    file.write_all(text.as_bytes())?;
    if file.metadata()?.len() > MAX_LOG_BYTES as u64 {
        let whole = String::from_utf8_lossy(&read_file(log, 4)?).into_owned();
        replace_private(log, &whole.as_bytes()[whole.ceil_char_boundary(whole.len() / 2)..])?;
    }
    Ok(())
}

/// Admits the hosts that the rules and the mode allow. Nobody can be asked about the others.
struct UnattendedHosts {
    gate: Gate,
    session_id: SessionId,
}

#[async_trait]
impl HostGate for UnattendedHosts {
    async fn admit(&self, host: &str, is_private: bool) -> Result<(), String> {
        let request = ApprovalRequest {
            tool: NETWORK,
            access: &Access::Host { host: host.to_owned(), is_private },
            arguments: &json!({"host": host}),
            session_id: &self.session_id,
            history: &History::default(),
            grants: &[],
        };
        let ruling = self.gate.decide(request).await;
        match ruling.verdict {
            Verdict::Allow => Ok(()),
            Verdict::Deny => Err(ruling.reason),
            Verdict::Ask => {
                Err(format!("a service cannot ask for approval. The rule {NETWORK}({host}) would allow it"))
            }
        }
    }
}
