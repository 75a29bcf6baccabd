//! Feishu and Lark: messages go out over HTTP with a token that expires, and come in over the long connection.

mod client;
mod connection;
mod event;
mod frame;
mod service;

pub use client::Feishu;
