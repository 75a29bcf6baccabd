//! Another agent's program in the place of a model. Its tool use becomes our calls, so the Runner,
//! the gate and the front ends need not know of it. There is one process for each of its turns.

mod claude;
mod codex;
mod link;
mod tools;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
pub use tools::{EDIT as EDIT_TOOL, OTHER as OTHER_TOOL};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::config::Guest;
use crate::kernel::{
    Answer, Block, Delta, Fault, Message, Offered, Origin, Part, Pricing, Provider, ProviderError, Request, ToolCall,
    Usage,
};
use crate::system::text::{head_tokens, headline, tail_tokens};
use link::{Ask, Done, Event, Link, Step};

/// A guest keeps its own conversation short.
const WINDOW: u64 = 1_000_000_000;
const TRANSCRIPT_TOKENS: u64 = 20_000;
const TRANSCRIBED_RESULT_TOKENS: u64 = 300;

pub struct Setup {
    pub kind: Guest,
    /// The program, perhaps with arguments.
    pub command: String,
    pub model: Option<String>,
    /// A role's prompt, or nothing.
    pub instructions: String,
    pub cwd: PathBuf,
    pub user_home: PathBuf,
    /// Variables that hold keys. The program gets only its own maker's.
    pub hidden: Vec<String>,
    /// The prices of its model, where a cost limit needs them. Claude Code knows its own.
    pub pricing: Option<Pricing>,
}

pub fn open(setup: Setup) -> (Arc<dyn Provider>, Offered) {
    let program = Arc::new(Program { setup, turn: Mutex::default(), cost_left: Mutex::default() });
    let tools = tools::offer(&program);
    (program, tools)
}

struct Program {
    setup: Setup,
    /// Whoever awaits the turn takes it out, so that an interrupt drops it and ends the process.
    turn: Mutex<Option<Turn>>,
    /// `None` without a cost limit.
    cost_left: Mutex<Option<f64>>,
}

/// A turn of the guest's that has stopped at one of our calls.
struct Turn {
    link: Link,
    call_id: String,
    diff: Option<String>,
    waiting: Option<Waiting>,
}

enum Waiting {
    /// The call has not run. The steps that are left come after it.
    Gate(Ask),
    NextStep(Ask),
    /// The result of what it did without asking.
    Report(Result<String, String>),
}

#[async_trait]
impl Provider for Program {
    fn preset_id(&self) -> &str {
        self.setup.kind.as_str()
    }

    fn identity(&self) -> String {
        format!("guest:{}", self.preset_id())
    }

    fn pricing(&self) -> Option<&Pricing> {
        self.setup.pricing.as_ref()
    }

    fn limit_cost(&self, left: f64) {
        *self.cost_left() = Some(left);
    }

    fn is_agent(&self) -> bool {
        true
    }

    fn window(&self) -> u64 {
        WINDOW
    }

    async fn answer(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError> {
        let answered = request.messages.iter().rposition(|message| matches!(**message, Message::Assistant { .. }));
        let (earlier, news) = request.messages.split_at(answered.map_or(0, |at| at + 1));
        let mut session = earlier.iter().rev().find_map(|message| session_of(message));
        let mut link = match self.acquire_session(news).await {
            Some((link, Some(ask))) => return Ok(self.present(link, Said::default(), ask)),
            Some((link, None)) => link,
            None => self.start(session, earlier, news)?,
        };
        let (mut said, mut is_new_paragraph) = (Said::default(), false);
        loop {
            match link.next().await {
                Event::Paragraph => is_new_paragraph = !said.text.is_empty(),
                Event::Text(text) => {
                    let text = if std::mem::take(&mut is_new_paragraph) { format!("\n\n{text}") } else { text };
                    on_delta(Delta::Text(&text));
                    said.text.push_str(&text);
                }
                Event::Reasoning(text) => {
                    on_delta(Delta::Reasoning(&text));
                    said.reasoning.push_str(&text);
                }
                Event::Ask(ask) => return Ok(self.present(link, said, ask)),
                Event::Done(Done { mut step, result, .. }) => {
                    step.arguments[tools::UNASKED] = true.into();
                    return Ok(self.pause(link, said, step, Waiting::Report(result)));
                }
                Event::Used(usage) => said.usage += usage,
                // On a subscription it is not what the person pays, so it counts only against a limit.
                Event::Cost(cost) => said.cost_usd = self.cost_left().map(|_| cost),
                Event::End(stop) => {
                    let answer = Answer { stop, ..said.into_answer(&link, None) };
                    link.close().await;
                    return Ok(answer);
                }
                Event::Forgotten if session.take().is_some() => link = self.start(None, earlier, news)?,
                Event::Forgotten => return Err(self.failure("it has lost its session")),
                Event::Failed(cause) => {
                    link.close().await;
                    return Err(self.failure(&cause));
                }
                Event::Send(_) | Event::Session(_) => {}
            }
        }
    }
}

impl Program {
    fn cost_left(&self) -> MutexGuard<'_, Option<f64>> {
        self.cost_left.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn turn(&self) -> MutexGuard<'_, Option<Turn>> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The turn that is under way, and its request if more of that must pass the gate. A person's message
    /// ends the turn instead: only at the start of one is a message sure to be heard before anything else is done.
    async fn acquire_session(&self, news: &[Arc<Message>]) -> Option<(Link, Option<Ask>)> {
        let Turn { mut link, call_id, waiting, .. } = self.turn().take()?;
        let result = news.iter().find_map(|message| match &**message {
            Message::Tool(result) if result.call_id == call_id => Some(&result.text),
            _ => None,
        });
        let has_spoken = news.iter().any(|message| matches!(**message, Message::User { origin: Origin::Person, .. }));
        let Some(result) = result.filter(|_| !has_spoken) else {
            link.stop().await;
            return None;
        };
        let mut unfinished = None;
        match waiting {
            Some(Waiting::Gate(ask)) => link.refuse(ask, result),
            Some(Waiting::NextStep(ask)) => unfinished = Some(ask),
            Some(Waiting::Report(_)) | None => {}
        }
        for part in addressed(news) {
            if let Part::Text { text, .. } = part {
                link.remark(text);
            }
        }
        Some((link, unfinished))
    }

    fn start(
        &self,
        session: Option<&str>,
        earlier: &[Arc<Message>],
        news: &[Arc<Message>],
    ) -> Result<Link, ProviderError> {
        let (setup, name) = (&self.setup, self.preset_id());
        let cannot = |why: &str| {
            let advice = format!("Install it, or correct guest.{name}_command.");
            ProviderError::new(Fault::Fatal, format!("cannot run \"{}\": {why}. {advice}", setup.command))
        };
        let words = shlex::split(&setup.command).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or_else(|| cannot("it is not a command"))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&setup.cwd);
        match (*self.cost_left(), setup.kind) {
            (Some(left), Guest::Claude) => drop(command.arg(format!("--max-budget-usd={left}"))),
            (Some(_), Guest::Codex) if setup.pricing.is_none() => {
                let why = "a cost limit cannot hold for Codex without the prices of its model. Set guest.model to one that has prices in model-providers.yaml, or use --max-turns.";
                return Err(ProviderError::new(Fault::Fatal, why));
            }
            _ => {}
        }
        let own_keys = match setup.kind {
            Guest::Claude => ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Guest::Codex => ["OPENAI_API_KEY", "CODEX_API_KEY"],
        };
        for key in setup.hidden.iter().filter(|key| !own_keys.contains(&key.as_str())) {
            command.env_remove(key);
        }
        let recap = (session.is_none() && !earlier.is_empty()).then(|| transcript(earlier));
        let message: Vec<Part> = recap.into_iter().chain(addressed(news).cloned()).collect();
        let started = match setup.kind {
            Guest::Claude => claude::start(command, setup, session, &message),
            Guest::Codex => codex::start(command, setup, session, &message),
        };
        started.map_err(|error| cannot(&error.to_string()))
    }

    fn present(&self, link: Link, said: Said, mut ask: Ask) -> Answer {
        let step = ask.steps.pop_front().unwrap_or_else(|| tools::other("unknown", &ask.request));
        self.pause(link, said, step, Waiting::Gate(ask))
    }

    fn pause(&self, link: Link, said: Said, Step { tool, arguments, diff }: Step, waiting: Waiting) -> Answer {
        let call_id = ToolCall::random_id();
        let (id, name, arguments) = (call_id.clone(), tool.to_owned(), arguments.to_string());
        let call = ToolCall { id, name, arguments, sealed: Value::Null };
        let answer = said.into_answer(&link, Some(call));
        *self.turn() = Some(Turn { link, call_id, diff, waiting: Some(waiting) });
        answer
    }

    fn failure(&self, cause: &str) -> ProviderError {
        let (name, cause) = (self.preset_id(), headline(cause, 600));
        let advice = format!("Check that `{}` works by itself, then try again.", self.setup.command);
        ProviderError::new(Fault::Fatal, format!("{name} failed: {}. {advice}", cause.trim_end_matches('.')))
    }
}

#[derive(Default)]
struct Said {
    text: String,
    reasoning: String,
    usage: Usage,
    cost_usd: Option<f64>,
}

impl Said {
    fn into_answer(self, link: &Link, call: Option<ToolCall>) -> Answer {
        let sealed = json!({"guest_session": link.session});
        let blocks = [
            (!self.reasoning.is_empty()).then_some(Block::Reasoning { text: self.reasoning, sealed: Value::Null }),
            (!self.text.is_empty()).then_some(Block::Text { text: self.text, sealed: sealed.clone() }),
            call.map(|call| Block::Call(ToolCall { sealed, ..call })),
        ];
        Answer {
            blocks: blocks.into_iter().flatten().collect(),
            usage: self.usage,
            cost_usd: self.cost_usd,
            ..Answer::default()
        }
    }
}

fn session_of(message: &Message) -> Option<&str> {
    let Message::Assistant { blocks } = message else { return None };
    blocks.iter().find_map(|block| {
        let (Block::Text { sealed, .. } | Block::Reasoning { sealed, .. } | Block::Call(ToolCall { sealed, .. })) =
            block;
        sealed["guest_session"].as_str().filter(|id| !id.is_empty())
    })
}

/// It finds out about its surroundings itself, and our notes are about tools that it does not have.
fn is_for_guests(message: &Message) -> bool {
    !matches!(message, Message::User { origin: Origin::Surroundings | Origin::Note, .. })
}

fn addressed(news: &[Arc<Message>]) -> impl Iterator<Item = &Part> {
    news.iter().flat_map(|message| match &**message {
        Message::User { parts, .. } if is_for_guests(message) => &parts[..],
        _ => &[],
    })
}

fn transcript(messages: &[Arc<Message>]) -> Part {
    let entries = messages.iter().filter(|message| is_for_guests(message)).map(|message| {
        let most = if matches!(**message, Message::Tool(_)) { TRANSCRIBED_RESULT_TOKENS } else { TRANSCRIPT_TOKENS };
        format!("{}: {}\n", message.speaker(), head_tokens(&message.plain(), most))
    });
    let whole: String = entries.collect();
    Part::text(format!("<earlier_conversation>\n{}</earlier_conversation>", tail_tokens(&whole, TRANSCRIPT_TOKENS)))
}
