//! Which apps there are, what each lets through, and what the host needs of one.

use std::time::Duration;

use async_trait::async_trait;

use super::outbox::OutgoingMessage;
use super::retry::Fault;
use super::router::Router;
use crate::config::Config;
use crate::system::text::choices;

choices!(App { Telegram = "telegram", Feishu = "feishu", Wecom = "wecom" });

/// Where a message goes. The robot has only one chat, which has no id.
#[derive(Clone, PartialEq, Eq)]
pub struct Chat {
    pub app: App,
    pub id: String,
}

/// What a person wrote in a private chat.
pub struct Incoming {
    /// The same when the app delivers it again.
    pub id: String,
    pub chat: Chat,
    pub sender: String,
    pub name: String,
    /// `None` for a picture, a file and the like.
    pub text: Option<String>,
}

#[async_trait(?Send)]
pub trait Service {
    fn app(&self) -> App;

    async fn send(&self, letter: &OutgoingMessage) -> Result<(), Fault>;

    /// Brings what people write to the desk, for good.
    async fn listen(&self, _desk: &Router) {}
}

impl App {
    pub fn enabled(config: &Config) -> Vec<Self> {
        let apps = &config.settings.channels;
        let all = [(Self::Telegram, &apps.telegram), (Self::Feishu, &apps.feishu), (Self::Wecom, &apps.wecom)];
        all.into_iter().filter(|(_, settings)| settings.enabled).map(|(app, _)| app).collect()
    }

    /// One chat takes so many messages in so long.
    pub(super) fn rate(self) -> (usize, Duration) {
        match self {
            Self::Telegram => (3, Duration::from_secs(3)),
            Self::Feishu => (5, Duration::from_secs(1)),
            Self::Wecom => (20, Duration::from_secs(60)),
        }
    }

    /// Of one message, in the unit of [`Self::size_of`].
    fn capacity(self) -> usize {
        match self {
            Self::Telegram => 4096,
            // The 30 KB are those of the whole request, and Feishu's own markup counts too.
            Self::Feishu => 20_000,
            Self::Wecom => 2048,
        }
    }

    fn size_of(self, c: char) -> usize {
        match self {
            Self::Telegram => c.len_utf16(),
            // Its text is JSON within JSON.
            Self::Feishu if matches!(c, '"' | '\\' | '\n' | '\t') => 4,
            Self::Feishu | Self::Wecom => c.len_utf8(),
        }
    }

    /// The messages that carry a text. Each ends with a line, or else a word, unless that would leave it half empty.
    pub(super) fn messages(self, text: &str) -> Vec<String> {
        // WeCom reads `<@name>` as a mention even in plain text.
        let text = if self == Self::Wecom { text.replace("<@", "<\u{200b}@") } else { text.to_owned() };
        let (mut rest, mut messages) = (text.as_str(), Vec::new());
        while !rest.is_empty() {
            let mut size = 0;
            let overflow = rest.char_indices().find(|(_, c)| {
                size += self.size_of(*c);
                size > self.capacity()
            });
            let end = overflow.map_or(rest.len(), |(full, _)| {
                let after = |mark: char| rest[..full].rfind(mark).map(|at| at + 1).filter(|end| *end > full / 2);
                after('\n').or_else(|| after(' ')).unwrap_or(full)
            });
            messages.push(rest[..end].to_owned());
            rest = &rest[end..];
        }
        messages.retain(|message| !message.trim().is_empty());
        messages
    }
}
