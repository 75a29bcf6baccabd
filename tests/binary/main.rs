//! Tests of the real binary. Only the model is scripted. One test program keeps linking quick.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod acp;
mod agents;
mod approval;
mod architecture;
mod browser;
mod catalog;
mod chat;
mod chat_apps;
mod cluster;
mod composer;
mod computer;
mod context;
mod cost;
mod crashes;
mod document_index;
mod documents;
mod edits;
mod embed;
mod errors;
mod evals;
mod files;
mod formats;
mod gate;
mod guests;
mod hooks;
mod hosts;
mod images;
mod instructions;
mod isolation;
mod jobs;
mod learning;
mod live;
mod mcp;
mod mcp_oddities;
mod mentions;
mod models;
mod outages;
mod output;
mod overwrites;
mod planning;
mod prices;
mod proof;
mod questions;
mod reload;
mod replay;
mod review;
mod routing;
mod runner;
mod sandbox;
mod scenarios;
mod schedule;
mod schema;
mod serve;
mod services;
mod session_commands;
mod sessions;
mod settings;
mod setup;
mod shell;
mod sitian;
mod skill_versions;
mod skills;
mod slash;
mod slides;
mod slips;
mod smoke;
mod soak;
mod spelling;
mod streams;
mod switch;
mod undo;
mod web;
mod what_the_model_sees;
mod workflows;

/// Asserts that the text holds each of the pieces.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($piece:expr),+) => {{
        let text = String::from(&$text as &str);
        $(assert!(text.contains($piece), "no {:?} in:\n{text}", $piece);)+
    }};
}

#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $($piece:expr),+) => {{
        let text = String::from(&$text as &str);
        $(assert!(!text.contains($piece), "{:?} is in:\n{text}", $piece);)+
    }};
}

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into_owned()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

fn sha256(text: &str) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
