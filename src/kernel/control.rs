//! The commands that a host sends to a run under way, and the questions that it answers.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::{EventKind, Part, Question, Reply};

#[derive(Debug)]
pub enum Command {
    /// A message that joins the conversation at the next step.
    Steer(Vec<Part>),
    Interrupt,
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
    /// Children share their root's.
    queue: Arc<Queue>,
}

#[derive(Default)]
struct Inbox {
    cancel: CancellationToken,
    is_suspended: bool,
    steering: Vec<Vec<Part>>,
    news: Vec<String>,
    /// The model has to hear the news before the run may end.
    is_urgent: bool,
    /// Work in the background that the run waits for.
    awaited: usize,
}

/// A person gets one question at a time.
#[derive(Default)]
struct Queue {
    /// The id of the last question. Whoever asks holds it.
    turn: tokio::sync::Mutex<u64>,
    open: Mutex<Option<(u64, oneshot::Sender<Reply>)>>,
}

/// The run does not end while one of these exists.
pub struct Awaited(Control);

impl Awaited {
    /// The model hears it before the run ends.
    pub fn report(self, news: String) {
        self.0.post(news);
        self.0.inbox.send_modify(|inbox| inbox.is_urgent = true);
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.inbox.send_modify(|inbox| inbox.awaited -= 1);
    }
}

impl Control {
    pub(super) fn of_child(&self, cancel: CancellationToken) -> Self {
        Self { inbox: watch::Sender::new(Inbox { cancel, ..Inbox::default() }), queue: self.queue.clone() }
    }

    pub fn send(&self, command: Command) {
        match command {
            Command::Steer(parts) => self.inbox.send_modify(|inbox| inbox.steering.push(parts)),
            Command::Interrupt => self.cancellation().cancel(),
            Command::Suspend => {
                self.inbox.send_modify(|inbox| inbox.is_suspended = true);
                self.cancellation().cancel();
            }
            Command::Answer { id, reply } => {
                let waiting = self.open_question().take_if(|(open, _)| *open == id);
                let _ = waiting.map(|(_, waiting)| waiting.send(reply));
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

    pub fn await_work(&self) -> Awaited {
        self.inbox.send_modify(|inbox| inbox.awaited += 1);
        Awaited(self.clone())
    }

    pub(super) fn take_news(&self) -> Vec<String> {
        self.take(|inbox| {
            inbox.is_urgent = false;
            std::mem::take(&mut inbox.news)
        })
    }

    /// Whether the model has more to hear. It waits for that while there is work in the background.
    pub(super) async fn has_more(&self) -> bool {
        let has_more = |inbox: &Inbox| inbox.is_urgent || !inbox.steering.is_empty();
        self.inbox
            .subscribe()
            .wait_for(|inbox| has_more(inbox) || inbox.awaited == 0)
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
        self.inbox.borrow().awaited > 0
    }

    pub(super) async fn all_work_ended(&self) {
        let _ = self.inbox.subscribe().wait_for(|inbox| inbox.awaited == 0).await;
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
        self.ask_in_turn(&mut self.turn().await?, question, events).await
    }

    /// Waits until no other agent of the tree is asking.
    pub(super) async fn turn(&self) -> Option<tokio::sync::MutexGuard<'_, u64>> {
        self.cancellation().run_until_cancelled(self.queue.turn.lock()).await
    }

    pub(super) async fn ask_in_turn(
        &self,
        turn: &mut tokio::sync::MutexGuard<'_, u64>,
        question: Question,
        events: &Emitter,
    ) -> Option<Reply> {
        let (answer, answered) = oneshot::channel();
        **turn += 1;
        *self.open_question() = Some((**turn, answer));
        events.emit(EventKind::Question { id: **turn, question });
        self.cancellation().run_until_cancelled(answered).await?.ok()
    }

    fn open_question(&self) -> MutexGuard<'_, Option<(u64, oneshot::Sender<Reply>)>> {
        self.queue.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
