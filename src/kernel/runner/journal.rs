//! Keeps a session and its history in step: nothing enters the context before it is stored.

use std::sync::Arc;

use crate::kernel::{Entry, Epoch, History, Message, Origin, Part, Parts, Record, Session, SessionError};
use crate::system::process::now_ms;

const REPLACES: &str = include_str!("../../../config/prompts/replaces.md");
const PLAN_BEGAN: &str = include_str!("../../../config/prompts/plan-began.md");
const PLAN_ENDED: &str = include_str!("../../../config/prompts/plan-ended.md");

pub struct Journal {
    pub session: Box<dyn Session>,
    pub history: History,
}

impl Journal {
    pub async fn record(&mut self, record: Record) -> Result<(), SessionError> {
        let entry = self.store(None, record).await?;
        self.history.push(&entry);
        Ok(())
    }

    /// `entries` must be the whole log, because the history itself keeps too little to go back.
    pub async fn rewind(&mut self, parent: u64, mut entries: Vec<Entry>) -> Result<(), SessionError> {
        entries.push(self.store(Some(parent), Record::Rewind {}).await?);
        self.history = History::new(&entries);
        Ok(())
    }

    async fn store(&mut self, parent: Option<u64>, record: Record) -> Result<Entry, SessionError> {
        let entry = Entry { parent, ..Entry::new(self.history.next_seq(), now_ms(), record) };
        self.session.append(&entry).await?;
        Ok(entry)
    }

    pub async fn message(&mut self, message: Message) -> Result<(), SessionError> {
        self.record(Record::Message(Arc::new(message))).await
    }

    pub async fn user_message(&mut self, origin: Origin, parts: Vec<Part>) -> Result<(), SessionError> {
        self.message(Message::User { origin, parts }).await
    }

    /// Writes the first entry of a new session.
    pub async fn start(&mut self, parts: &Parts) -> Result<(), SessionError> {
        if self.history.next_seq() == 1 {
            self.record(Record::Start { workspace: parts.system_prompt.workspace.clone(), child_of: None }).await?;
        }
        Ok(())
    }

    /// Starts an epoch if the model, prompt or tools have changed. A new date or branch arrives
    /// as a message instead, which keeps the provider's cached prefix.
    pub async fn open_epoch(&mut self, parts: &Parts, model: String) -> Result<(), SessionError> {
        let system_prompt = &parts.system_prompt;
        self.start(parts).await?;
        let current = self.history.epoch();
        if current.model != model || current.prompt != system_prompt.prompt || current.tools != parts.tools.listed {
            self.start_epoch(parts, model).await?;
        } else if self.history.surroundings() != system_prompt.surroundings {
            self.user_message(Origin::Surroundings, vec![Part::text(&system_prompt.surroundings)]).await?;
        }
        self.update_notes(parts).await
    }

    /// Sends each note that differs from the model's latest on its topic. A topic that is gone gets the note "None."
    pub async fn update_notes(&mut self, parts: &Parts) -> Result<(), SessionError> {
        let mut wanted = notes(parts);
        let known = self.history.notes();
        let topics = known.iter().filter_map(|note| note.lines().next());
        let gone = topics.filter(|topic| wanted.iter().all(|note| note.lines().next() != Some(topic)));
        let retractions: Vec<String> = gone.map(|topic| format!("{topic}\nNone.")).collect();
        wanted.extend(retractions);

        wanted.retain(|note| !known.contains(note));
        for note in wanted {
            self.user_message(Origin::Note, vec![Part::text(note), Part::text(REPLACES.trim())]).await?;
        }
        self.update_plan_mode(parts).await
    }

    /// The mode is told in a message, because the system prompt would go on saying it after it has changed.
    pub async fn update_plan_mode(&mut self, parts: &Parts) -> Result<(), SessionError> {
        let (origin, text) = match (self.history.is_planning(), parts.approval.is_planning()) {
            (false, true) if !parts.tools.listed.is_empty() => (Origin::PlanBegan, PLAN_BEGAN),
            (true, false) => (Origin::PlanEnded, PLAN_ENDED),
            _ => return Ok(()),
        };
        self.user_message(origin, vec![Part::text(text.trim())]).await
    }

    pub async fn start_epoch(&mut self, parts: &Parts, model: String) -> Result<(), SessionError> {
        let epoch = Epoch {
            model,
            prompt: parts.system_prompt.prompt.clone(),
            surroundings: parts.system_prompt.surroundings.clone(),
            place: parts.system_prompt.place.clone(),
            notes: notes(parts),
            tools: parts.tools.listed.clone(),
        };
        self.record(Record::Epoch(Arc::new(epoch))).await
    }
}

fn notes(Parts { system_prompt, tools, .. }: &Parts) -> Vec<String> {
    let of_tools = system_prompt.tool_notes.iter().filter(|(tool, _)| tools.lists(tool) || tools.has(tool));
    let notes = of_tools.map(|(_, note)| note).chain(&system_prompt.server_note).chain(&system_prompt.user_notes);
    notes.cloned().chain(tools.note()).collect()
}
