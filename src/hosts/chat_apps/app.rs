//! The supported apps, the types of their chats and incoming messages, and each app's limits on rate and size.

use std::time::Duration;

use crate::config::Config;
use crate::system::text::choices;

choices!(App { Telegram = "telegram", Feishu = "feishu", Wecom = "wecom" });

/// Where a message goes. The WeCom robot has only one chat, whose id is empty.
#[derive(Clone, PartialEq, Eq)]
pub struct Chat {
    pub app: App,
    pub id: String,
}

/// What a user wrote in a private chat.
pub struct Incoming {
    /// The id stays the same when the app delivers the message again.
    pub id: String,
    pub chat: Chat,
    pub sender: String,
    pub name: String,
    /// This is `None` for a picture, a file and the like.
    pub text: Option<String>,
}

impl App {
    pub fn enabled(config: &Config) -> Vec<Self> {
        let apps = &config.settings.channels;
        let all = [(Self::Telegram, &apps.telegram), (Self::Feishu, &apps.feishu), (Self::Wecom, &apps.wecom)];
        all.into_iter().filter(|(_, settings)| settings.enabled).map(|(app, _)| app).collect()
    }

    /// Returns how many messages one chat accepts, and in what period.
    pub(super) fn rate_limit(self) -> (usize, Duration) {
        match self {
            Self::Telegram => (3, Duration::from_secs(3)),
            Self::Feishu => (5, Duration::from_secs(1)),
            Self::Wecom => (20, Duration::from_secs(60)),
        }
    }

    /// The largest size of one message, in the unit of [`Self::size_of`].
    fn max_message_size(self) -> usize {
        match self {
            Self::Telegram => 4096,
            // Feishu's limit of 30 KB applies to the whole request, and its own markup counts too.
            Self::Feishu => 20_000,
            Self::Wecom => 2048,
        }
    }

    fn size_of(self, c: char) -> usize {
        match self {
            Self::Telegram => c.len_utf16(),
            // Feishu's text is JSON within JSON, so these characters are escaped twice.
            Self::Feishu if matches!(c, '"' | '\\' | '\n' | '\t') => 4,
            Self::Feishu | Self::Wecom => c.len_utf8(),
        }
    }

    /// Splits a text into messages that fit. Each ends at a line break, or else at a space, unless that would leave it
    /// half empty.
    pub(super) fn split_text(self, text: &str) -> Vec<String> {
        // WeCom reads `<@name>` as a mention even in plain text.
        let text = if self == Self::Wecom { text.replace("<@", "<\u{200b}@") } else { text.to_owned() };
        let mut rest = text.as_str();
        let mut messages = Vec::new();
        while !rest.is_empty() {
            let mut size = 0;
            let overflow = rest.char_indices().find(|(_, c)| {
                size += self.size_of(*c);
                size > self.max_message_size()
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
