//! What a line comes to. How that looks is up to the host.

use std::sync::Arc;

use crate::kernel::{Message, Outcome};

pub enum Effect {
    /// The agent worked, and its events have told the story.
    Ran(Outcome),
    Text(String),
    /// What a model wrote.
    Markdown(String),
    /// One after the other.
    Several(Vec<Effect>),
    /// Each file and its unified diff, which is empty for a file that is not text.
    Diffs(Vec<(String, String)>),
    Pick(Menu),
    /// Another session is open.
    Opened {
        notice: String,
        messages: Vec<Arc<Message>>,
        clears_screen: bool,
    },
    /// A message was taken back, and is the person's to edit.
    Draft {
        notice: String,
        text: String,
    },
    Copy(String),
    Quit,
}

impl Effect {
    /// For a host that can only show text.
    pub fn plain(self) -> String {
        match self {
            Self::Several(effects) => effects.into_iter().map(Self::plain).collect::<Vec<_>>().join("\n"),
            Self::Text(text) | Self::Markdown(text) | Self::Copy(text) | Self::Opened { notice: text, .. } => text,
            Self::Draft { notice, text } => format!("{text}\n{notice}"),
            Self::Diffs(diffs) => diffs.iter().map(|(path, diff)| format!("--- {path}\n+++ {path}\n{diff}")).collect(),
            Self::Pick(menu) => {
                let rows = menu.items.iter().map(|item| {
                    let label = if item.label == item.value { "" } else { &item.label };
                    format!("/{} {}  {}", menu.command, item.value, format!("{label}  {}", item.detail).trim())
                });
                rows.collect::<Vec<_>>().join("\n")
            }
            Self::Ran(_) | Self::Quit => String::new(),
        }
    }
}

/// A list to choose from. The choice is submitted as `/command value`.
pub struct Menu {
    pub title: String,
    pub command: &'static str,
    pub items: Vec<Item>,
    /// More about an item, by its value. It may read the disk, so a host asks only for the one in view.
    pub preview: Option<Preview>,
    /// The value that is in force, where the choice starts.
    pub current: Option<String>,
}

pub type Preview = Box<dyn Fn(&str) -> String + Send>;

pub struct Item {
    pub value: String,
    pub label: String,
    pub detail: String,
}
