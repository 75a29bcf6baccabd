//! One review: the message that the reviewer gets, its only tool, and what becomes of its lessons.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::apply::replaced_by;
use super::window::{Excerpt, Window};
use super::{Choice, Lesson, LessonStore, decide};
use crate::agent::memory::{Memory, normalize_for_comparison};
use crate::config::Config;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::text::{choices, headline};

const MIN_EVIDENCE_BYTES: usize = 6;
const MAX_OWN_WORDS_CHARS: usize = 300;

choices!(Kind { Memory = "memory", Workflow = "workflow", Error = "error" });

pub struct Review {
    pub config: Config,
    pub session_id: String,
    pub run_id: String,
    pub window: Window,
    pub trigger: &'static str,
    /// The first entry that a person is known to have typed. Piped messages may be anybody's text.
    pub typed_from: Option<u64>,
    /// The summary and the lessons, once the reviewer has submitted them.
    pub submitted: Mutex<Option<(String, Vec<Lesson>)>>,
}

#[derive(Deserialize)]
struct Submission {
    #[serde(default)]
    summary: String,
    lessons: Vec<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    kind: Kind,
    title: String,
    content: String,
    evidence: String,
    confidence: f64,
    #[serde(default)]
    about_user: bool,
    replaces: Option<String>,
}

impl Review {
    pub fn message(&self, focus: &str) -> String {
        let lines: Vec<String> =
            self.window.messages.iter().map(|message| json!({message.speaker: message.text}).to_string()).collect();
        let known = Memory::new(&self.config).snapshot(4000).ok().flatten().unwrap_or_default();
        let focus = if focus.is_empty() { String::new() } else { format!("\n\nLook above all at: {focus}") };
        format!("{known}\n\n# The conversation\n{}{focus}", lines.join("\n")).trim().to_owned()
    }

    /// Checks a proposal. An error tells the reviewer what to correct.
    fn lesson_from(&self, proposal: Proposal) -> Result<Lesson, String> {
        let Proposal { kind, title, content, evidence, confidence, about_user, replaces } = proposal;
        let evidence = evidence.trim();
        let memory = Memory::new(&self.config);

        let quoted: Vec<&Excerpt> =
            self.window.messages.iter().filter(|message| message.text.contains(evidence)).collect();
        if evidence.len() < MIN_EVIDENCE_BYTES || quoted.is_empty() {
            return Err(format!("\"{title}\": its evidence is not a quotation from the conversation"));
        }

        let with_title = |why| format!("\"{title}\": {why}");
        let content = memory.admit(&content).map_err(with_title)?;
        memory.admit(evidence).map_err(with_title)?;

        let is_about_user = about_user && quoted.iter().any(|message| message.speaker == "user");
        let target = match kind {
            Kind::Memory if is_about_user => "user",
            Kind::Workflow => "skill",
            Kind::Memory | Kind::Error => "memory",
        };
        Ok(Lesson {
            nutrient_id: format!("l-{:08x}", fastrand::u32(..)),
            kind: kind.to_string(),
            content,
            title: headline(&title, 100),
            confidence: confidence.clamp(0.0, 1.0),
            evidence: evidence.to_owned(),
            evidence_turns: quoted.iter().map(|message| message.seq).collect(),
            source_run_id: self.run_id.clone(),
            source_session_id: self.session_id.clone(),
            suggested_target: Some(target.to_owned()),
            workspace: Some(self.config.workspace.display().to_string()),
            replaces: replaces.and_then(|quoted| known_entry(&memory, &quoted)),
            status: String::new(),
        })
    }

    /// Stores the review's result, and returns the notices for the user.
    pub fn conclude(&self, failure: Option<String>) -> Result<Vec<String>, String> {
        let submitted = self.submitted.lock().unwrap_or_else(PoisonError::into_inner).take();
        let is_completed = submitted.is_some();
        let (summary, mut lessons) = submitted.unwrap_or_default();

        let store = LessonStore::new(&self.config);
        let lock = store.lock()?;
        let known = store.all()?;
        // A lesson that is applied without asking holds only the user's own sentence, so that no other text that the
        // reviewer has read can get into memory with it.
        for lesson in lessons.iter_mut().filter(|lesson| self.applies_automatically(lesson)) {
            lesson.content = format!("The user said: {}", self.own_words(lesson).unwrap_or_default());
        }
        let mut seen: HashSet<String> = known.iter().map(|old| normalize_for_comparison(&old.content)).collect();
        lessons.retain(|lesson| seen.insert(normalize_for_comparison(&lesson.content)));
        let status = if is_completed { "completed" } else { "failed" };
        self.record(&store, status, &summary, &lessons, failure.as_deref())?;
        drop(lock);

        if !is_completed {
            return Err(failure.unwrap_or("the reviewer handed in nothing".to_owned()));
        }
        Ok(self.apply_and_announce(&lessons))
    }

    fn record(
        &self,
        store: &LessonStore,
        status: &str,
        summary: &str,
        lessons: &[Lesson],
        failure: Option<&str>,
    ) -> Result<(), String> {
        let first_seq = self.window.messages.first().map(|message| message.seq);
        let last_seq = self.window.messages.last().map(|message| message.seq);
        let review = json!({
            "version": 1,
            "run_id": self.run_id,
            "session_id": self.session_id,
            "status": status,
            "trigger_reason": self.trigger,
            "transcript_window": [first_seq, last_seq],
            "result": {"review_summary": summary, "nutrients": lessons, "skip_reasons": Vec::from_iter(failure)},
        });
        store.record_review(review, lessons)?;

        // The messages count as reviewed even after a failure, so that they are not paid for again and again.
        let state =
            json!({"last_reviewed_run_id": self.run_id, "last_review_status": status, "last_reviewed_seq": last_seq});
        store.record_state(&self.session_id, &state)
    }

    /// Applies the lessons that need no decision, and returns the notices for the user.
    fn apply_and_announce(&self, lessons: &[Lesson]) -> Vec<String> {
        let words = self.config.words();
        let store = LessonStore::new(&self.config);
        let mut notices = Vec::new();
        let mut open: usize = 0;
        for lesson in lessons {
            if self.applies_automatically(lesson) && decide(lesson, Choice::Memory, &self.config).is_ok() {
                notices.push(words.fill("evolve.applied", &[&lesson.content, &lesson.nutrient_id]));
                notices.extend(replaced_by(lesson, &store).iter().map(|old| words.fill("memory.replaced", &[old])));
            } else {
                open += 1;
            }
        }
        if open > 0 {
            notices.push(words.fill("evolve.found", &[&open]));
        }
        notices
    }

    fn applies_automatically(&self, lesson: &Lesson) -> bool {
        self.config.settings.evolution.learning.auto_apply
            && lesson.suggested_target.as_deref() == Some("user")
            && self.own_words(lesson).is_some()
    }

    /// Returns the user's whole sentences around the evidence, because a few words out of them could say the opposite.
    fn own_words(&self, lesson: &Lesson) -> Option<&str> {
        let typed_from = self.typed_from?;
        let mut typed =
            self.window.messages.iter().filter(|message| message.speaker == "user" && message.seq >= typed_from);
        let (text, start) = typed.find_map(|message| Some((&message.text, message.text.find(&lesson.evidence)?)))?;
        let sentences = enclosing_sentences(text, start, start + lesson.evidence.len());

        // A long message is mostly pasted text, which is not the user's own.
        let is_short =
            text.chars().count() <= 2 * MAX_OWN_WORDS_CHARS && sentences.chars().count() <= MAX_OWN_WORDS_CHARS;
        is_short.then_some(sentences)
    }
}

/// The entry that the reviewer has quoted from the memory, perhaps with its date.
fn known_entry(memory: &Memory, quoted: &str) -> Option<String> {
    let quoted = quoted.trim().trim_start_matches("- ");
    let mut notes = memory.notes("").ok()?.into_iter();
    notes.find(|note| quoted == note.text || quoted == note.text.clone() + &note.date_suffix()).map(|note| note.text)
}

/// Widens a byte range of `text` to whole sentences.
fn enclosing_sentences(text: &str, start: usize, end: usize) -> &str {
    let sentence_ends: Vec<usize> = text
        .char_indices()
        .filter(|&(at, c)| "\n。！？".contains(c) || (".!?".contains(c) && text[at + 1..].starts_with(' ')))
        .map(|(at, c)| at + c.len_utf8())
        .collect();
    let start = sentence_ends.iter().copied().rfind(|&at| at <= start).unwrap_or(0);
    let end = sentence_ends.iter().copied().find(|&at| at >= end).unwrap_or(text.len());
    text[start..end].trim()
}

#[async_trait]
impl Tool for Review {
    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let lesson = json!({
            "type": "object",
            "properties": {
                "kind": {"type": "string", "enum": Kind::WORDS},
                "title": text,
                "content": text,
                "evidence": text,
                "confidence": {"type": "number"},
                "about_user": {"type": "boolean"},
                "replaces": text,
            },
            "required": ["kind", "title", "content", "evidence", "confidence"],
        });
        ToolSpec::new(
            "evolution_write",
            "Hand in the review.",
            [Param::string("summary"), Param::new("lessons", json!({"type": "array", "items": lesson})).required()],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::empty()).trusted()
    }

    fn intent(&self, _: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Internal, summary: String::new() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Submission { summary, mut lessons } = parse_arguments(arguments)?;
        let settings = &self.config.settings.evolution.learning;
        lessons.retain(|lesson| lesson.confidence >= settings.nutrient_confidence_threshold);
        lessons.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));

        let mut valid = Vec::new();
        let mut faults = Vec::new();
        for proposal in lessons.into_iter().take(settings.max_nutrients as usize) {
            match self.lesson_from(proposal) {
                Ok(lesson) => valid.push(lesson),
                Err(fault) => faults.push(fault),
            }
        }
        *self.submitted.lock().unwrap_or_else(PoisonError::into_inner) = Some((headline(&summary, 500), valid));
        if !faults.is_empty() {
            return Err(format!("{}. Call again with the whole list, corrected or without those.", faults.join("; ")));
        }

        // The run is ended here, because the model's closing message would cost one more request.
        context.cancel.cancel();
        Ok("Stored.".to_owned().into())
    }
}
