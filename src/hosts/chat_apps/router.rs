//! Routes an incoming message as a pairing, an answer, an interruption, or a line for the sender's thread. The router
//! knows no app's protocol.

use std::cell::RefCell;
use std::slice;
use std::sync::Arc;

use super::app::{Chat, Incoming};
use super::pairing::PairedUser;
use super::questions;
use super::replies::Replies;
use super::store::Store;
use super::unpaired::UnpairedUsers;
use crate::config::{Choices, Config};
use crate::conversation::Line;
use crate::conversation::threads::{Thread, Threads};
use crate::kernel::{SessionError, SessionId};
use crate::system::text::headline;

pub struct Router {
    pub threads: Arc<Threads<Replies>>,
    pub store: Arc<Store>,
    pub warn: fn(&str),
    unpaired: RefCell<UnpairedUsers>,
}

impl Router {
    pub fn open(config: &Config, store: Arc<Store>, warn: fn(&str)) -> anyhow::Result<Self> {
        let replies_store = store.clone();
        let replies = move |thread: &SessionId| Replies { thread: thread.clone(), store: replies_store.clone(), warn };
        let threads = Threads::start(config, "chat", replies)?;
        Ok(Self { threads, store, warn, unpaired: RefCell::default() })
    }

    /// After an `Err` the app should deliver the message again.
    pub async fn receive(&self, message: &Incoming) -> anyhow::Result<()> {
        if self.store.has_seen(message)? {
            return Ok(());
        }
        let is_sender = |user: &PairedUser| user.app == message.chat.app && user.id == message.sender;
        let user = self.store.paired_users()?.into_iter().find(is_sender);
        let words = self.store.words;
        let text = message.text.as_deref().unwrap_or_default().trim();
        let (name, argument) = match Line::parse(text) {
            Line::Slash { name, argument } => (name.to_lowercase(), argument),
            _ => Default::default(),
        };
        let reply = match (user, name.as_str()) {
            (_, "pair" | "start") if !argument.is_empty() => self.pair(message, argument)?,
            (None, _) => self.unpaired.borrow_mut().take_hint(message).then(|| words.get("channels.hint").to_owned()),
            (Some(_), _) if text.is_empty() => Some(words.get("channels.only_text").to_owned()),
            (Some(_), "pair" | "start") => Some(words.get("channels.welcome").to_owned()),
            (Some(user), _) => {
                self.handle_line(&user, text, &name, argument).await.unwrap_or_else(|error| Some(format!("{error:#}")))
            }
        };
        self.store.mark_seen(message)?;
        reply.map_or(Ok(()), |reply| self.send_reply(&message.chat, &reply))
    }

    fn send_reply(&self, chat: &Chat, text: &str) -> anyhow::Result<()> {
        self.store.post(slice::from_ref(chat), text)
    }

    fn pair(&self, message: &Incoming, code: &str) -> anyhow::Result<Option<String>> {
        let mut unpaired = self.unpaired.borrow_mut();
        let words = self.store.words;
        if !unpaired.may_try_code(message) {
            return Ok(None);
        }
        if !self.store.pair(message, code)? {
            return Ok(unpaired.count_wrong_code(message).map(|left| words.fill("channels.wrong_code", &[&left])));
        }
        // Wake the relay, so that the new user is sent the questions that are already open.
        self.threads.changed.send_replace(());
        Ok(Some(words.get("channels.welcome").to_owned()))
    }

    /// `name` is empty unless the line is a command. Returns the immediate reply, if there is one.
    async fn handle_line(
        &self,
        user: &PairedUser,
        line: &str,
        name: &str,
        argument: &str,
    ) -> anyhow::Result<Option<String>> {
        let words = self.store.words;
        if let Some((verb, id)) = questions::command(name) {
            return questions::answer(&self.threads.board, verb, id, argument, words).map(Some);
        }
        let thread = self.thread_of(user)?;
        if name != "stop" {
            self.threads.submit(&thread, line).await?;
            return Ok((name == "help").then(|| words.get("channels.welcome").to_owned()));
        }
        if !thread.conversation.state().is_busy() {
            return Ok(Some(words.get("channels.idle").to_owned()));
        }
        let unsent: Vec<String> = thread.conversation.take_back().iter().map(|line| headline(line, 200)).collect();
        thread.conversation.interrupt();
        Ok((!unsent.is_empty()).then(|| words.fill("channels.unsent", &[&unsent.join("\n")])))
    }

    fn thread_of(&self, user: &PairedUser) -> anyhow::Result<Arc<Thread<Replies>>> {
        match user.thread.as_ref().map(|id| self.threads.open(id)) {
            Some(Err(error)) if matches!(error.downcast_ref(), Some(SessionError::Unknown(_))) => {}
            Some(opened) => return opened,
            None => {}
        }
        let thread = self.threads.create(Choices::default())?;
        self.store.set_thread(user, &thread.id)?;
        Ok(thread)
    }
}
