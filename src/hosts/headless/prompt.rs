//! reedline's own prompt, for terminals that cannot show the full interface.

use std::borrow::Cow;
use std::io;

use reedline::{PromptEditMode, PromptHistorySearch, Reedline, Signal, Vi};
use tokio::sync::oneshot;

use crate::config::Keys;
use crate::system::console;

/// A prompt that reads only when asked to, so that a question during a run has the terminal to itself.
pub struct Prompt(std::sync::mpsc::Sender<oneshot::Sender<Option<String>>>);

impl Prompt {
    pub fn start(keys: Keys) -> Self {
        let (requests, requested) = std::sync::mpsc::channel::<oneshot::Sender<_>>();
        std::thread::spawn(move || {
            let mut editor = Reedline::create().with_ansi_colors(false).use_bracketed_paste(true);
            if keys == Keys::Vi {
                editor = editor.with_edit_mode(Box::<Vi>::default());
            }
            let mut editor = Some(editor);
            for reply in requested {
                let _ = reply.send(read(&mut editor));
            }
        });
        Self(requests)
    }

    /// Returns the next line that is not blank, or `None` when the user leaves.
    pub async fn next(&mut self) -> Option<String> {
        let (reply, replied) = oneshot::channel();
        self.0.send(reply).ok()?;
        replied.await.ok()?
    }
}

impl Drop for Prompt {
    /// A signal may end the chat while the editor has the terminal raw.
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

fn read(editor: &mut Option<Reedline>) -> Option<String> {
    loop {
        let line = match editor.as_mut().map(|editor| editor.read_line(&ArrowPrompt)) {
            Some(Ok(Signal::Success(line))) => line,
            Some(Ok(Signal::CtrlD)) => return None,
            Some(Ok(_)) => continue,
            // A terminal that cannot report its cursor gets the system's own line editing.
            Some(Err(_)) | None => {
                *editor = None;
                console::write_stderr("> ");
                io::stdin().lines().next()?.ok()?
            }
        };
        if !line.trim().is_empty() {
            return Some(line);
        }
    }
}

struct ArrowPrompt;

impl reedline::Prompt for ArrowPrompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("({}) ", search.term).into()
    }
}
