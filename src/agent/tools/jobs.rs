//! The commands that an agent has running in the background. The model is told when one ends.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::join_all;

use super::sandbox_note::SandboxNote;
use crate::agent::shell_services::FollowedService;
use crate::kernel::{BackgroundJobs, Control, NoticeSender, ToolContext};
use crate::system::process::{Ending, Job};
use crate::system::text::{headline, tail_tokens};

const MAX_RUNNING: usize = 16;
const MAX_REMEMBERED: i64 = 64;
/// The news of a job's end has this much of its last output.
const NEWS_LINES: usize = 20;
const NEWS_TOKENS: u64 = 500;
/// A screen that has not changed for this long is taken to be complete.
const QUIET_TIME: Duration = Duration::from_millis(700);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const RESTORE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Jobs(Mutex<BTreeMap<i64, Arc<BackgroundJob>>>);

pub struct ShellTask {
    pub job: Job,
    pub note: SandboxNote,
}

pub struct BackgroundJob {
    id: i64,
    /// The start of its command line.
    title: String,
    started: Instant,
    pub task: Task,
    /// A report holds this lock while it waits, so that an end which it sees is not also sent as news.
    told: tokio::sync::Mutex<Told>,
}

pub enum Task {
    Shell(ShellTask),
    Service(FollowedService),
}

/// How the model has been told of a job's end.
enum Told {
    NotYet,
    ByNews(Control, String),
    ByReport,
}

impl Jobs {
    fn table(&self) -> MutexGuard<'_, BTreeMap<i64, Arc<BackgroundJob>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn ensure_room(&self) -> Result<(), String> {
        if self.table().values().filter(|background| background.running_job().is_some()).count() >= MAX_RUNNING {
            return Err(format!(
                "{MAX_RUNNING} commands already run in the background. Stop one with shell_job first."
            ));
        }
        Ok(())
    }

    /// The command is ended once it has run for the time `limit`.
    pub(super) fn add_command(
        &self,
        task: ShellTask,
        line: &str,
        started: Instant,
        limit: Option<Duration>,
        context: &ToolContext,
    ) -> Arc<BackgroundJob> {
        let ended = task.job.wait();
        let notices = context.notices();
        let background = self.add(Task::Shell(task), notices.redactor.redact(line.to_owned()), started);
        tokio::spawn(watch(Arc::downgrade(&background), ended, limit, context.control.clone(), notices));
        background
    }

    pub(super) fn add_service(&self, service: FollowedService) -> Arc<BackgroundJob> {
        self.add(Task::Service(service), String::new(), Instant::now())
    }

    fn add(&self, task: Task, line: String, started: Instant) -> Arc<BackgroundJob> {
        let mut table = self.table();
        let id = table.last_key_value().map_or(1, |(last, _)| last + 1);
        let background =
            Arc::new(BackgroundJob { id, title: headline(&line, 120), started, task, told: Told::NotYet.into() });
        table.insert(id, background.clone());
        table.retain(|&old, background| old + MAX_REMEMBERED > id || background.running_job().is_some());
        background
    }

    pub(super) fn get(&self, id: i64) -> Result<Arc<BackgroundJob>, String> {
        let table = self.table();
        if let Some(background) = table.get(&id) {
            return Ok(background.clone());
        }
        let known = table.keys().map(i64::to_string).collect::<Vec<_>>().join(", ");
        Err(format!("There is no job {id}; jobs end when kongming does. The jobs are: [{known}]."))
    }
}

#[async_trait]
impl BackgroundJobs for Jobs {
    async fn stop_all(&self) -> Vec<String> {
        let running: Vec<_> = self.table().values().filter(|it| it.running_job().is_some()).cloned().collect();
        join_all(running.iter().filter_map(|background| background.running_job()).map(Job::stop)).await;
        running.iter().map(|background| background.title.clone()).collect()
    }
}

impl BackgroundJob {
    fn running_job(&self) -> Option<&Job> {
        match &self.task {
            Task::Shell(ShellTask { job, .. }) if job.ending().is_none() => Some(job),
            _ => None,
        }
    }

    /// Waits until the job ends, its screen is complete, or `wait` passes. Gives what it printed since the last report.
    pub async fn report(&self, wait: Duration, context: &ToolContext) -> String {
        let id = self.id;
        let report = match &self.task {
            Task::Shell(task) => self.report_on_command(task, wait, context).await,
            Task::Service(service) => {
                context.cancel.run_until_cancelled(tokio::time::timeout(wait, service.ended())).await;
                let state = if service.is_running() {
                    format!("is a service. The user stops it with `kongming services stop {}`", service.service_id)
                } else {
                    "has ended".to_owned()
                };
                format!("{}\n[job {id} {state}]", service.take_output().trim_end())
            }
        };
        report.trim_start_matches('\n').to_owned()
    }

    async fn report_on_command(
        &self,
        ShellTask { job, note }: &ShellTask,
        wait: Duration,
        context: &ToolContext,
    ) -> String {
        let mut told = self.told.lock().await;
        tokio::select! {
            biased;
            _ = job.wait() => {}
            () = tokio::time::sleep(wait) => {}
            () = quiet_screen(job, wait) => {}
            () = context.control.move_to_background() => {}
            () = context.cancel.cancelled() => {}
        }
        let state = match job.ending() {
            Some(ending) => {
                if let Told::ByNews(control, news) = std::mem::replace(&mut *told, Told::ByReport) {
                    control.withdraw(&news);
                }
                format!("ended: {ending}")
            }
            None => format!("has run for {:.1} s; follow it with shell_job", self.started.elapsed().as_secs_f64()),
        };
        format!("{}\n[job {} {state}]", note.append_to(job.take_report()), self.id)
    }
}

/// Returns when a job's screen has changed and then stayed the same, or has not changed for the time `silence`. It never
/// returns for a job that has no terminal.
pub async fn quiet_screen(job: &Job, silence: Duration) {
    if !job.output().has_screen() {
        return std::future::pending().await;
    }
    let started = Instant::now();
    while job.output().last_output.map_or(started.elapsed() < silence, |last| last.elapsed() < QUIET_TIME) {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Tells the model and the user when the job ends. The reference is weak, because dropping a job is what stops it.
async fn watch(
    background: Weak<BackgroundJob>,
    ended: impl Future<Output = Ending>,
    limit: Option<Duration>,
    control: Control,
    notices: NoticeSender,
) {
    let mut ended = std::pin::pin!(ended);
    let mut has_timed_out = false;
    let ending = loop {
        if let Ok(ending) = tokio::time::timeout(RESTORE_INTERVAL, &mut ended).await {
            break ending;
        }
        // A command that began in the foreground is not kept from every protected file, so those are watched.
        let Some(background) = background.upgrade() else { return };
        for text in background.running_job().map(Job::restore_protected_files).unwrap_or_default() {
            notices.warn(text);
        }
        if limit.is_some_and(|limit| background.started.elapsed() >= limit)
            && let Some(job) = background.running_job()
        {
            has_timed_out = true;
            job.stop().await;
        }
    };

    let Some(background) = background.upgrade().filter(|_| has_timed_out || ending != Ending::Stopped) else { return };
    let BackgroundJob { id, title, task: Task::Shell(ShellTask { job, .. }), told, .. } = &*background else { return };
    let mut told = told.lock().await;
    if !matches!(*told, Told::NotYet) {
        return;
    }
    let has_succeeded = ending == Ending::Exited(0);
    let ending = if has_timed_out { "it reached its timeout".to_owned() } else { ending.to_string() };
    let last_lines = job.output().last_lines(NEWS_LINES);
    let news = format!("[kongming] Job {id} (`{title}`) ended: {ending}.\n{}", tail_tokens(&last_lines, NEWS_TOKENS));
    if has_succeeded {
        control.post(news.clone());
    } else {
        control.post_urgent(news.clone());
    }
    *told = Told::ByNews(control, news);
    for text in job.restorations().into_iter().chain([format!("job {id} (`{title}`) ended: {ending}")]) {
        notices.warn(text);
    }
}
