//! The commands that a host sends to a run under way, and the questions that it answers.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::{EventKind, Part, Question, Reply};

#[derive(Debug)]
pub enum Command {
    /// A message that joins the conversation at the next step.
    Steer(Vec<Part>),
    Interrupt,
    /// The commands that the model is waiting for go on in the background.
    MoveToBackground,
    /// An interrupt because the host is closing. A question that is open stays open in the log, so that it is asked
    /// again when the session is resumed.
    Suspend,
    Answer {
        id: u64,
        reply: Reply,
    },
}

/// A handle on a Runner that any task may hold.
#[derive(Clone, Default)]
pub struct Control {
    inbox: watch::Sender<Inbox>,
    /// Sub-agents share the queue of their root agent.
    questions: Arc<QuestionQueue>,
    /// They share this too.
    moves_to_background: Arc<Notify>,
}

#[derive(Default)]
struct Inbox {
    cancel: CancellationToken,
    is_suspended: bool,
    steering: Vec<Vec<Part>>,
    /// Messages for the model that are not the user's, such as a hook's remark or a sub-agent's report.
    news: Vec<String>,
    /// Whether the model has to read the news before the run may end.
    is_urgent: bool,
    /// How many background tasks the run waits for.
    background_tasks: usize,
}

/// Makes sure that the user gets one question at a time.
#[derive(Default)]
struct QuestionQueue {
    /// The id of the last question. An agent holds this lock for as long as it is asking.
    last_id: tokio::sync::Mutex<u64>,
    /// The id of the question that waits for a reply, and where to send that reply.
    open: Mutex<Option<(u64, oneshot::Sender<Reply>)>>,
}

/// The run does not end while one of these exists.
pub struct BackgroundGuard(Control);

impl BackgroundGuard {
    /// Posts news that the model must read before the run ends.
    pub fn report(self, news: String) {
        self.0.post_urgent(news);
    }
}

impl Drop for BackgroundGuard {
    fn drop(&mut self) {
        self.0.inbox.send_modify(|inbox| inbox.background_tasks -= 1);
    }
}

impl Control {
    pub(super) fn for_child(&self, cancel: CancellationToken) -> Self {
        Self { inbox: watch::Sender::new(Inbox { cancel, ..Inbox::default() }), ..self.clone() }
    }

    pub fn send(&self, command: Command) {
        match command {
            Command::Steer(parts) => self.inbox.send_modify(|inbox| inbox.steering.push(parts)),
            Command::Interrupt => self.cancellation().cancel(),
            Command::MoveToBackground => self.moves_to_background.notify_waiters(),
            Command::Suspend => {
                self.inbox.send_modify(|inbox| inbox.is_suspended = true);
                self.cancellation().cancel();
            }
            Command::Answer { id, reply } => {
                let question = self.open_question().take_if(|(open_id, _)| *open_id == id);
                if let Some((_, sender)) = question {
                    let _ = sender.send(reply);
                }
            }
        }
    }

    fn take<T: Default>(&self, take: impl FnOnce(&mut Inbox) -> T) -> T {
        let mut taken = T::default();
        self.inbox.send_modify(|inbox| taken = take(inbox));
        taken
    }

    /// Removes the steering messages that the model has not seen.
    pub fn take_steering(&self) -> Vec<Vec<Part>> {
        self.take(|inbox| std::mem::take(&mut inbox.steering))
    }

    pub(super) async fn next_steering(&self) -> Vec<Vec<Part>> {
        let _ = self.inbox.subscribe().wait_for(|inbox| !inbox.steering.is_empty()).await;
        self.take_steering()
    }

    /// Whether anything still waits for the answer to this question.
    pub fn is_asking(&self, id: u64) -> bool {
        self.open_question().as_ref().is_some_and(|(open, waiting)| *open == id && !waiting.is_closed())
    }

    /// What the steering messages that are waiting say.
    pub fn steering(&self) -> Vec<String> {
        self.inbox.borrow().steering.iter().map(|parts| Part::typed(parts).to_owned()).collect()
    }

    /// Leaves the model a message that is not the person's. It joins before the next request, if there is one.
    pub fn post(&self, news: String) {
        self.inbox.send_modify(|inbox| inbox.news.push(news));
    }

    /// The same for news that the model must read before a run that is under way may end.
    pub fn post_urgent(&self, news: String) {
        self.post(news);
        self.inbox.send_modify(|inbox| inbox.is_urgent = true);
    }

    /// Takes back news that the model has not read, because it has learnt the same in another way.
    pub fn withdraw(&self, news: &str) {
        self.inbox.send_modify(|inbox| {
            inbox.news.retain(|waiting| waiting != news);
            inbox.is_urgent &= !inbox.news.is_empty();
        });
    }

    /// Returns at the next [`Command::MoveToBackground`].
    pub async fn move_to_background(&self) {
        self.moves_to_background.notified().await;
    }

    pub fn await_work(&self) -> BackgroundGuard {
        self.inbox.send_modify(|inbox| inbox.background_tasks += 1);
        BackgroundGuard(self.clone())
    }

    pub(super) fn take_news(&self) -> Vec<String> {
        self.take(|inbox| {
            inbox.is_urgent = false;
            std::mem::take(&mut inbox.news)
        })
    }

    /// Whether the model has more input to read. While background tasks are running, it waits to find out.
    pub(super) async fn has_more(&self) -> bool {
        let has_more = |inbox: &Inbox| inbox.is_urgent || !inbox.steering.is_empty();
        self.inbox
            .subscribe()
            .wait_for(|inbox| has_more(inbox) || inbox.background_tasks == 0)
            .await
            .is_ok_and(|inbox| has_more(&inbox))
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.inbox.borrow().is_suspended
    }

    pub(super) fn has_report(&self) -> bool {
        self.inbox.borrow().is_urgent
    }

    pub(super) fn awaits_work(&self) -> bool {
        self.inbox.borrow().background_tasks > 0
    }

    pub(super) async fn all_work_ended(&self) {
        let _ = self.inbox.subscribe().wait_for(|inbox| inbox.background_tasks == 0).await;
    }

    /// Fires at the next interrupt, or at once if one came since the last [`Self::reset`].
    pub fn cancellation(&self) -> CancellationToken {
        self.inbox.borrow().cancel.clone()
    }

    /// Forgets the interrupt of work that has ended.
    pub fn reset(&self) {
        self.inbox.send_modify(|inbox| inbox.cancel = CancellationToken::new());
    }

    /// Puts a question to the host. `None` if the run is interrupted first.
    pub(super) async fn ask(&self, question: Question, events: &Emitter) -> Option<Reply> {
        let mut last_id = self.lock_questions().await?;
        self.ask_with_lock(&mut last_id, question, events).await
    }

    /// Waits until no other agent of the tree is asking. `None` if the run is interrupted first.
    pub(super) async fn lock_questions(&self) -> Option<tokio::sync::MutexGuard<'_, u64>> {
        self.cancellation().run_until_cancelled(self.questions.last_id.lock()).await
    }

    pub(super) async fn ask_with_lock(
        &self,
        last_id: &mut tokio::sync::MutexGuard<'_, u64>,
        question: Question,
        events: &Emitter,
    ) -> Option<Reply> {
        let (sender, receiver) = oneshot::channel();
        **last_id += 1;
        let id = **last_id;
        *self.open_question() = Some((id, sender));
        events.emit(EventKind::Question { id, question });
        self.cancellation().run_until_cancelled(receiver).await?.ok()
    }

    fn open_question(&self) -> MutexGuard<'_, Option<(u64, oneshot::Sender<Reply>)>> {
        self.questions.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
