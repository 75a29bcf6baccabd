//! `kongming evolve`: the lessons that reviews have proposed.

use anyhow::{Context, anyhow};
use clap::{Args, Subcommand};
use serde_json::json;

use super::reviewer;
use crate::agent::extension::AgentView;
use crate::agent::sessions::Store;
use crate::agent::{Agent, Options};
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::features::evolution::slash::{apply_decision, describe};
use crate::features::evolution::{Choice, Lesson, LessonStore};
use crate::kernel::{History, SessionId};
use crate::system::console;

#[derive(Args)]
pub struct Evolve {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// The lessons that wait for a decision
    List {
        /// Also those that were decided
        #[arg(long)]
        all: bool,
    },
    /// Turn a lesson into memory, or a workflow into a draft skill
    Accept {
        /// The lesson's id
        id: String,
        /// memory or skill
        #[arg(long = "as", value_name = "WHAT")]
        form: Option<Choice>,
    },
    /// Put a lesson aside
    Ignore {
        /// The lesson's id
        id: String,
    },
    /// Take a decision back
    Revert {
        /// The lesson's id
        id: String,
    },
    /// Review a session now; by default this workspace's latest
    Review {
        /// The session's id
        session: Option<SessionId>,
        /// What to look at above all
        #[arg(long, value_name = "TEXT", default_value = "")]
        focus: String,
        /// Only what no review has read yet
        #[arg(long)]
        new: bool,
        /// The reviewer's model
        #[arg(long, value_name = "ID")]
        model_preset: Option<String>,
    },
}

impl Evolve {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut config = self.place.load()?;
        let lessons = LessonStore::new(&config);
        let words = config.words();

        let (verb, id) = match self.action.as_ref().unwrap_or(&Action::List { all: false }) {
            Action::Accept { id, form } => (form.map_or("accept", Choice::as_str), id),
            Action::Ignore { id } => ("ignore", id),
            Action::Revert { id } => ("revert", id),
            Action::List { all } => {
                let mut listed = lessons.all().map_err(ConfigError)?;
                listed.retain(|lesson| *all || lesson.is_open());
                let text = listed.iter().map(list_entry).collect::<Vec<_>>().join("\n");
                let text = if text.is_empty() { words.get("evolve.none") } else { text.trim_end() };
                return self.print(&json!(listed), text);
            }
            Action::Review { session, focus, new, model_preset } => {
                if let Some(id) = model_preset {
                    config.settings.model.preset_id.clone_from(id);
                }
                let trigger = if *new { "requested" } else { "manual" };
                let notices = review(config, session.clone(), focus, trigger).await?;
                let text = notices.join("\n").replace("/evolve", "kongming evolve");
                let text = if text.is_empty() { words.get("evolve.nothing") } else { &text };
                return self.print(&json!({"notices": notices}), text);
            }
        };

        let message = apply_decision(&config, verb, id).map_err(ConfigError)?;
        let lesson = lessons.find(id).map_err(ConfigError)?;
        self.print(&json!(lesson), &message)
    }

    fn print(&self, record: &serde_json::Value, text: &str) -> anyhow::Result<u8> {
        if self.json {
            console::json(record)?;
        } else {
            console::line(text)?;
        }
        Ok(0)
    }
}

fn list_entry(lesson: &Lesson) -> String {
    format!("{}  {}  {}  {}\n{}\n", lesson.nutrient_id, lesson.status, lesson.kind, lesson.title, describe(lesson))
}

/// The session is only read and not locked, so it can stay in use during the review.
async fn review(
    config: Config,
    id: Option<SessionId>,
    focus: &str,
    trigger: &'static str,
) -> anyhow::Result<Vec<String>> {
    let store = Store::new(&config.settings.session);
    let id = match id {
        Some(id) => id,
        None => {
            let mut latest = store.list(Some(&config.workspace.display().to_string()), 1)?;
            latest.pop().context("no session was started here")?.session_id
        }
    };
    let history = History::new(&store.read(&id)?.entries);
    let agent = Agent::open(config, Options::model_only())?;
    let view = AgentView { session_id: &id, history: &history, ..agent.view() };
    let (work, _) = reviewer::review(&view, focus, trigger, None)?;
    work.await.map_err(|why| anyhow!("the review failed: {why}"))
}
