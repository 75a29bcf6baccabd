//! One review: what the reviewer reads, its only tool, and what becomes of its lessons.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Choice, Lesson, Lessons, decide};
use crate::agent::memory::{Memory, essence};
use crate::config::Config;
use crate::kernel::{
    Access, Capabilities, History, Intent, Message, Origin, Param, Part, Tool, ToolContext, ToolKind, ToolOutput,
    ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::text::{choices, estimate_tokens, head_tokens, headline};

const MAX_WINDOW_TOKENS: u64 = 12_000;
const MIN_EVIDENCE_BYTES: usize = 6;
const MAX_OWN_WORDS_CHARS: usize = 300;

choices!(Kind { Memory = "memory", Workflow = "workflow", Error = "error" });

/// The part of a session that a review reads.
pub struct Window(Vec<Said>);

struct Said {
    seq: u64,
    speaker: &'static str,
    /// Of a person's message, only what they typed.
    text: String,
}

impl Window {
    /// The latest messages after `seq`. The person's own get their room first.
    pub fn after(history: &History, seq: u64, max_messages: u32, model_window: u64) -> Self {
        let said =
            history.transcript().rev().take_while(|(at, _)| *at > seq || *at == 0).filter_map(|(seq, message)| {
                let text = match &**message {
                    Message::User { origin: Origin::Person, parts } => head_tokens(Part::typed(parts), 1000).to_owned(),
                    Message::User { .. } => return None,
                    _ => head_tokens(&message.plain(), 300).to_owned(),
                };
                Some(Said { seq, speaker: message.speaker(), text })
            });
        let (mut said, mut room) = (said.collect::<Vec<_>>(), MAX_WINDOW_TOKENS.min(model_window / 2));
        said.sort_by_key(|said| said.speaker != "user");
        said.truncate(max_messages as usize);
        said.retain(|said| room.checked_sub(estimate_tokens(said.text.as_bytes())).map(|left| room = left).is_some());
        said.sort_by_key(|said| said.seq);
        Self(said)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Review {
    pub config: Config,
    pub session_id: String,
    pub run_id: String,
    pub window: Window,
    pub trigger: &'static str,
    /// The first entry that a person is known to have typed. Piped messages may be anybody's text.
    pub typed_from: Option<u64>,
    /// A summary and the lessons, once the reviewer has handed them in.
    pub found: Mutex<Option<(String, Vec<Lesson>)>>,
}

#[derive(Deserialize)]
struct Findings {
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
}

impl Review {
    pub fn message(&self, focus: &str) -> String {
        let lines = self.window.0.iter().map(|said| json!({said.speaker: said.text}).to_string());
        let known = Memory::new(&self.config).snapshot(4000).ok().flatten().unwrap_or_default();
        let focus = if focus.is_empty() { String::new() } else { format!("\n\nLook above all at: {focus}") };
        format!("{known}\n\n# The conversation\n{}{focus}", lines.collect::<Vec<_>>().join("\n")).trim().to_owned()
    }

    fn lesson(
        &self,
        Proposal { kind, title, content, evidence, confidence, about_user }: Proposal,
    ) -> Result<Lesson, String> {
        let (evidence, memory) = (evidence.trim(), Memory::new(&self.config));
        let holders: Vec<&Said> = self
            .window
            .0
            .iter()
            .filter(|said| evidence.len() >= MIN_EVIDENCE_BYTES && said.text.contains(evidence))
            .collect();
        if holders.is_empty() {
            return Err(format!("\"{title}\": its evidence is not a quotation from the conversation"));
        }
        let is_about_user = about_user && kind == Kind::Memory && holders.iter().any(|said| said.speaker == "user");
        Ok(Lesson {
            nutrient_id: format!("l-{:08x}", fastrand::u32(..)),
            kind: kind.to_string(),
            content: memory
                .admit(&content)
                .and_then(|content| memory.admit(evidence).map(|_| content))
                .map_err(|why| format!("\"{title}\": {why}"))?,
            title: headline(&title, 100),
            confidence: confidence.clamp(0.0, 1.0),
            evidence: evidence.to_owned(),
            evidence_turns: holders.iter().map(|said| said.seq).collect(),
            source_run_id: self.run_id.clone(),
            source_session_id: self.session_id.clone(),
            suggested_target: Some(
                if is_about_user {
                    "user"
                } else if kind == Kind::Workflow {
                    "skill"
                } else {
                    "memory"
                }
                .to_owned(),
            ),
            workspace: Some(self.config.workspace.display().to_string()),
            status: String::new(),
        })
    }

    /// Stores how it went, and returns what to tell the person.
    pub fn conclude(&self, failure: Option<String>) -> Result<Vec<String>, String> {
        let (store, words, found) = (
            Lessons::new(&self.config),
            self.config.words(),
            self.found.lock().unwrap_or_else(PoisonError::into_inner).take(),
        );
        let (status, seqs) = (
            if found.is_some() { "completed" } else { "failed" },
            [self.window.0.first(), self.window.0.last()].map(|said| said.map(|said| said.seq)),
        );
        let (summary, mut lessons) = found.unwrap_or_default();
        let (lock, known) = (store.lock()?, store.all()?);
        // What is applied unasked is the person's own sentence, so nothing that the reviewer has read can ride along.
        let applies = |lesson: &Lesson| {
            self.config.settings.evolution.learning.auto_apply
                && lesson.suggested_target.as_deref() == Some("user")
                && self.own_words(lesson).is_some()
        };
        for lesson in lessons.iter_mut().filter(|lesson| applies(lesson)) {
            lesson.content = format!("The user said: {}", self.own_words(lesson).unwrap_or_default());
        }
        let mut said: HashSet<String> = known.iter().map(|old| essence(&old.content)).collect();
        lessons.retain(|lesson| said.insert(essence(&lesson.content)));
        let result = json!({"review_summary": summary, "nutrients": lessons, "skip_reasons": Vec::from_iter(&failure)});
        let review = json!({"version": 1, "run_id": self.run_id, "session_id": self.session_id, "status": status, "trigger_reason": self.trigger, "transcript_window": seqs, "result": result});
        store.record_review(review, &lessons)?;
        // A window whose review failed is not paid for again and again.
        store.record_state(
            &self.session_id,
            &json!({"last_reviewed_run_id": self.run_id, "last_review_status": status, "last_reviewed_seq": seqs[1]}),
        )?;
        drop(lock);
        if status == "failed" {
            return Err(failure.unwrap_or("the reviewer handed in nothing".to_owned()));
        }
        let (applied, open): (Vec<&Lesson>, Vec<&Lesson>) =
            lessons.iter().partition(|lesson| applies(lesson) && decide(lesson, Choice::Memory, &self.config).is_ok());
        let notices =
            applied.iter().map(|lesson| words.fill("evolve.applied", &[&lesson.content, &lesson.nutrient_id]));
        Ok(notices.chain((!open.is_empty()).then(|| words.fill("evolve.found", &[&open.len()]))).collect())
    }

    /// The whole sentences that the evidence is from: a few words out of them could say the opposite.
    fn own_words(&self, lesson: &Lesson) -> Option<&str> {
        let mut typed = self
            .window
            .0
            .iter()
            .filter(|said| said.speaker == "user" && self.typed_from.is_some_and(|seq| said.seq >= seq));
        let (text, at) = typed.find_map(|said| Some((&said.text, said.text.find(&lesson.evidence)?)))?;
        let stops = text
            .char_indices()
            .filter(|&(at, c)| "\n。！？".contains(c) || (".!?".contains(c) && text[at + 1..].starts_with(' ')));
        let ends: Vec<usize> = stops.map(|(at, c)| at + c.len_utf8()).collect();
        let start = ends.iter().copied().rfind(|&end| end <= at).unwrap_or(0);
        let words =
            text[start..ends.into_iter().find(|&end| end >= at + lesson.evidence.len()).unwrap_or(text.len())].trim();
        // A long message is mostly pasted.
        (text.chars().count() <= 2 * MAX_OWN_WORDS_CHARS && words.chars().count() <= MAX_OWN_WORDS_CHARS)
            .then_some(words)
    }
}

#[async_trait]
impl Tool for Review {
    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let lesson = json!({
            "type": "object",
            "properties": {"kind": {"type": "string", "enum": Kind::WORDS}, "title": text, "content": text, "evidence": text, "confidence": {"type": "number"}, "about_user": {"type": "boolean"}},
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
        let (Findings { summary, mut lessons }, settings) =
            (parse_arguments(arguments)?, &self.config.settings.evolution.learning);
        lessons.retain(|lesson| lesson.confidence >= settings.nutrient_confidence_threshold);
        lessons.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let (mut sound, mut faults) = (Vec::new(), Vec::new());
        for proposal in lessons.into_iter().take(settings.max_nutrients as usize) {
            self.lesson(proposal).map_or_else(|fault| faults.push(fault), |lesson| sound.push(lesson));
        }
        *self.found.lock().unwrap_or_else(PoisonError::into_inner) = Some((headline(&summary, 500), sound));
        if !faults.is_empty() {
            return Err(format!("{}. Call again with the whole list, mended or without those.", faults.join("; ")));
        }
        // A closing word would cost one more request.
        context.cancel.cancel();
        Ok("Stored.".to_owned().into())
    }
}

/// The focus of a review that the model has asked for.
pub type Requested = Arc<Mutex<Option<String>>>;

pub struct RequestTool(pub Requested);

impl RequestTool {
    pub const NAME: &str = "request_evolution_review";
}

#[async_trait]
impl Tool for RequestTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Have this conversation reviewed for lasting lessons, after this turn.",
            [Param::string("focus")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::LEARN | Capabilities::PERSIST).unlisted().trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Internal, summary: headline(arguments["focus"].as_str().unwrap_or_default(), 300) })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(self.intent(arguments)?.summary);
        Ok("It will be reviewed in the background. The user decides on its lessons.".to_owned().into())
    }
}
