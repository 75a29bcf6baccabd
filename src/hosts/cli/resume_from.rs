//! `--resume-from`: chooses a session of another agent.

use std::str::FromStr;
use std::sync::Arc;

use super::input::read_line;
use crate::agent::SessionChoice;
use crate::config::foreign::{OtherAgent, SessionFile};
use crate::config::{Config, ConfigError};
use crate::system::console;
use crate::system::process::local_time;
use crate::system::text::table;

const MAX_LISTED: usize = 20;

#[derive(Clone)]
pub struct ResumeFrom {
    agent: OtherAgent,
    /// A part of the session's id, or nothing.
    id: String,
}

/// Which session is taken if several fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Latest,
    Ask,
}

impl FromStr for ResumeFrom {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (agent, id) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self { agent: agent.parse()?, id: id.trim().to_owned() })
    }
}

impl ResumeFrom {
    pub fn session(&self, config: &Config, pick: Pick) -> anyhow::Result<SessionChoice> {
        let folders = config.foreign_folders();
        let sessions: Vec<SessionFile> =
            self.agent.sessions(&folders, &self.id).take(if pick == Pick::Ask { MAX_LISTED } else { 1 }).collect();
        let chosen = match &sessions[..] {
            [] => {
                let which = if self.id.is_empty() { String::new() } else { format!(" {}", self.id) };
                let (agent, folder) = (self.agent.name(), config.home.show(&config.cwd));
                anyhow::bail!(ConfigError(format!(
                    "{agent} has no session{which} in {folder}. Run this in the folder where that session began."
                )));
            }
            [only] => only,
            several => ask(several)?,
        };
        Ok(SessionChoice::CopyOf(Arc::new(chosen.read()?)))
    }
}

fn ask(sessions: &[SessionFile]) -> anyhow::Result<&SessionFile> {
    let row = |(session, number): (&SessionFile, usize)| {
        vec![format!("{number:>3}."), local_time(session.updated_ms).to_string(), session.title.clone()]
    };
    console::line(&table(&sessions.iter().zip(1..).map(row).collect::<Vec<_>>()))?;
    loop {
        console::write("Go on with [1]: ")?;
        let typed = read_line()?.ok_or_else(|| ConfigError("no session was chosen.".to_owned()))?;
        let number = if typed.is_empty() { Some(1) } else { typed.parse::<usize>().ok() };
        match number.and_then(|number| sessions.get(number.checked_sub(1)?)) {
            Some(session) => return Ok(session),
            None => console::note(&format!("Type a number from 1 to {}.", sessions.len())),
        }
    }
}
