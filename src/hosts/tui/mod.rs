//! The terminal interface. It sends operations to a conversation and draws its events. Finished output is written once
//! into the terminal's own scrollback, and only the last few rows are redrawn.

mod app;
mod chat;
mod composer;
mod event_loop;
mod events;
#[cfg(fuzzing)]
pub mod fuzz;
mod keys;
mod markdown;
mod overlay;
mod painter;
mod playback;
mod presenter;
mod presses;
mod question;
mod screen;
mod theme;
mod transcript;
mod view;
mod work;
mod wrap;

pub use chat::{Options, chat};
pub use playback::Playback;
