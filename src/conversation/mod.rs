//! Conversation.

pub mod commands;
pub mod threads;
