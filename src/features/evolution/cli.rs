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
use crate::features::evolution::slash::{act, describe};
use crate::features::evolution::{Choice, Lesson, Lessons};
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
        let (lessons, words) = (Lessons::new(&config), config.words());
        let (verb, id) = match self.action.as_ref().unwrap_or(&Action::List { all: false }) {
            Action::Accept { id, form } => (form.map_or("accept", Choice::as_str), id),
            Action::Ignore { id } => ("ignore", id),
            Action::Revert { id } => ("revert", id),
            Action::List { all } => {
                let listed: Vec<Lesson> =
                    lessons.all().map_err(ConfigError)?.into_iter().filter(|lesson| *all || lesson.is_open()).collect();
                let shown = |lesson: &Lesson| {
                    format!(
                        "{}  {}  {}  {}\n{}\n",
                        lesson.nutrient_id,
                        lesson.status,
                        lesson.kind,
                        lesson.title,
                        describe(lesson)
                    )
                };
                let text = listed.iter().map(shown).collect::<Vec<_>>().join("\n");
                return self
                    .print(&json!(listed), if text.is_empty() { words.get("evolve.none") } else { text.trim_end() });
            }
            Action::Review { session, focus, new, model_preset } => {
                model_preset.iter().for_each(|id| config.settings.model.preset_id.clone_from(id));
                let notices = review(config, session.clone(), focus, if *new { "requested" } else { "manual" }).await?;
                let text = notices.join("\n").replace("/evolve", "kongming evolve");
                return self.print(
                    &json!({"notices": notices}),
                    if text.is_empty() { words.get("evolve.nothing") } else { &text },
                );
            }
        };
        let said = act(&config, verb, id).map_err(ConfigError)?;
        self.print(&json!(lessons.named(id).map_err(ConfigError)?), &said)
    }

    fn print(&self, record: &serde_json::Value, text: &str) -> anyhow::Result<u8> {
        if self.json { console::json(record) } else { console::line(text) }?;
        Ok(0)
    }
}

/// It only reads the session, so that can go on meanwhile.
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
            store
                .list(Some(&config.workspace.display().to_string()), 1)?
                .pop()
                .context("no session was started here")?
                .session_id
        }
    };
    let history = History::new(&store.read(&id)?.entries);
    let agent = Agent::open(config, Options::model_only())?;
    let (work, _) =
        reviewer::review(&AgentView { session_id: &id, history: &history, ..agent.view() }, focus, trigger, None)?;
    work.await.map_err(|why| anyhow!("the review failed: {why}"))
}
