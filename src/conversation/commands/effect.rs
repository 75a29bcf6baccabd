//! What a slash command asks its conversation to do.

use crate::agent::AgentState;
use crate::config::Choices;
use crate::conversation::event::{Menu, Output};
use crate::kernel::Outcome;

pub enum Effect {
    /// The agent has worked, and the run's events have shown that.
    Ran(Outcome),
    Show(Vec<Output>),
    /// Applies and keeps these choices. `notice` then says what holds.
    Choose {
        choices: Choices,
        notice: fn(&AgentState) -> String,
    },
    /// The command has opened another session.
    Opened {
        notice: String,
        clears_screen: bool,
    },
    /// A message was taken back, and is the user's to edit.
    Draft {
        notice: String,
        text: String,
    },
}

impl Effect {
    pub fn text(text: String) -> Self {
        Output::Text(text).into()
    }

    pub fn markdown(text: String) -> Self {
        Output::Markdown(text).into()
    }

    pub fn menu(menu: Menu) -> Self {
        Output::Menu(menu).into()
    }
}

impl From<Output> for Effect {
    fn from(output: Output) -> Self {
        Self::Show(vec![output])
    }
}
