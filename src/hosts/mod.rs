//! The ways in which people and programs reach kongming. A host turns input into operations on a conversation,
//! and the conversation's events into output. It does not know how an agent is built or what a slash command does.

pub mod acp;
#[cfg(feature = "chat-apps")]
pub mod chat_apps;
pub mod cli;
pub mod daemon;
pub mod embed;
pub mod headless;
pub mod tui;
#[cfg(feature = "web")]
pub mod web;
