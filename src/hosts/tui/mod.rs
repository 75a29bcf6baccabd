//! The terminal front end. It sends operations to a conversation and draws its events.
//! Finished output goes once into the terminal's own scrollback; only the last few rows are redrawn.

mod app;
mod chat;
mod composer;
mod drawing;
mod event_loop;
mod events;
#[cfg(fuzzing)]
pub mod fuzz;
mod keys;
mod markdown;
mod overlay;
mod painter;
mod playback;
mod question;
mod screen;
mod theme;
mod transcript;
mod view;
mod work;
mod wrap;

pub use chat::{Options, chat};
pub use playback::Playback;
