//! Runs a scheduled task as an ordinary session. It keeps to the daily budget, and expects that nobody may be there
//! to answer questions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Budget;
use crate::agent::cluster::cluster;
use crate::agent::{Agent, Attempt, Options, Placement, Request, SessionChoice};
use crate::config::Config;
use crate::conversation::questions::QuestionStore;
use crate::kernel::{
    Capabilities, Command, Control, Event, EventKind, EventSink, Outcome, Part, Question, Reply, SessionId, Status,
    ToolKind,
};

const RECONNECT_INTERVAL: Duration = Duration::from_secs(2);

pub struct ScheduledRun {
    pub config: Config,
    pub session: SessionId,
    pub title: String,
    pub prompt: String,
    /// Context that the model gets in addition to the prompt.
    pub briefing: String,
    pub cancel: CancellationToken,
    /// It is set for a run that goes to a worker.
    pub attempt: Option<Attempt>,
}

/// Charges each model call as it ends, so that runs side by side see each other's spending.
struct UnattendedSink {
    config: Config,
    control: Control,
    session: SessionId,
    title: String,
    refusal: OnceLock<String>,
    /// Whether a call has started that may change something. Such a run must not be repeated.
    has_acted: AtomicBool,
    /// A person who did not answer once is not waited for again.
    has_timed_out: Arc<AtomicBool>,
    /// Cancelled when the run ends, which takes any open question off the board.
    ended: CancellationToken,
}

impl EventSink for UnattendedSink {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::Question { id, question } => self.ask(*id, question),
            EventKind::ToolStart { kind, .. }
                if !matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Fetch) =>
            {
                self.has_acted.store(true, Ordering::Relaxed);
            }
            EventKind::Usage(spend) => {
                Budget::spend(&self.config, spend.usage, spend.cost);
            }
            EventKind::TurnStart { .. } | EventKind::Child(_) if let Some(why) = Budget::refusal(&self.config) => {
                self.refusal.get_or_init(|| why);
                self.control.send(Command::Interrupt);
            }
            _ => {}
        }
    }
}

impl UnattendedSink {
    /// Posts the question on the board, if a page or a chat app could show it to somebody.
    fn ask(&self, id: u64, question: &Question) {
        let board = QuestionStore::new(&self.config.home);
        let timeout = self.config.settings.scheduler.approval_wait_seconds;
        let may_ask = !timeout.is_zero() && !self.has_timed_out.load(Ordering::Relaxed) && board.is_attended();
        let folder = self.config.home.show(&self.config.cwd);
        let posted = if may_ask { board.post(&self.session, &self.title, folder, question.clone()).ok() } else { None };
        let Some(pending) = posted else {
            self.control.send(Command::Answer { id, reply: Reply::Nobody });
            return;
        };

        let control = self.control.clone();
        let has_timed_out = self.has_timed_out.clone();
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
            let reply = tokio::time::timeout(timeout, pending.reply()).await;
            has_timed_out.store(reply.is_err(), Ordering::Relaxed);
            control.send(Command::Answer { id, reply: reply.unwrap_or(Reply::Nobody) });
        }));
    }

    /// A run that was interrupted because of the budget has reached a limit. It was not cancelled by the user.
    fn apply_budget_refusal(&self, mut outcome: Outcome) -> Outcome {
        if let (Some(why), Status::Cancelled) = (self.refusal.get(), outcome.status) {
            outcome.status = Status::Limit;
            outcome.error = Some(why.clone());
        }
        outcome
    }
}

pub async fn run(scheduled_run: ScheduledRun) -> Outcome {
    Box::pin(try_to_run(scheduled_run)).await.unwrap_or_else(Outcome::failed)
}

async fn try_to_run(scheduled_run: ScheduledRun) -> anyhow::Result<Outcome> {
    let ScheduledRun { mut config, session, title, prompt, briefing, cancel, attempt } = scheduled_run;
    // The worker may have results already, so a NATS server that is away is no reason to give them up.
    if let Some(cluster) = cluster(&config).filter(|_| attempt.as_ref().is_some_and(|it| it.is_repeated)) {
        while !cancel.is_cancelled() && cluster.reach(&config).await.is_err() {
            cancel.run_until_cancelled(tokio::time::sleep(RECONNECT_INTERVAL)).await;
        }
    }
    if config.model()?.preset.pricing.is_some() {
        let caps = config.settings.runner.max_cost.into_iter().chain(Budget::cost_left(&config));
        config.settings.runner.max_cost = caps.reduce(f64::min);
    }

    let control = Control::default();
    let sink = Arc::new(UnattendedSink {
        config: config.clone(),
        control: control.clone(),
        session: session.clone(),
        title: title.clone(),
        refusal: OnceLock::new(),
        // The calls that an earlier daemon saw are not reported again, so any of them may have changed something.
        has_acted: AtomicBool::new(attempt.as_ref().is_some_and(|it| it.is_repeated)),
        has_timed_out: Arc::default(),
        ended: CancellationToken::new(),
    });
    let _ended = sink.ended.drop_guard_ref();

    let options = Options {
        session: SessionChoice::Named(session),
        capabilities: Capabilities::UNATTENDED,
        sink: sink.clone(),
        control: control.clone(),
        placement: Placement::Anywhere,
        ..Options::default()
    };
    let mut agent = tokio::task::spawn_blocking(|| Agent::open(config, options)).await??;
    control.post(briefing);
    let outcome =
        agent.run_until_cancelled(Request { is_last: true, attempt, ..vec![Part::text(prompt)].into() }, &cancel).await;
    let mut outcome = sink.apply_budget_refusal(outcome);
    outcome.is_transient &= !sink.has_acted.load(Ordering::Relaxed);

    // A title is not worth failing a run for.
    if agent.cluster().is_none() || (agent.history().next_seq() > 1 && agent.acquire_session().await.is_ok()) {
        let _ = agent.rename(title).await;
    }
    agent.close().await;
    agent.release_session().await;
    Ok(outcome)
}
