//! A guest's running process, and what it says as events. It must not know either program's wire format.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout, timeout_at};

use crate::kernel::{Stop, Usage};
use crate::system::process::Service;

const MAX_LINE_MIB: usize = 32;
/// How long a result is still awaited once the guest has gone on to something else.
const STRAGGLE: Duration = Duration::from_secs(2);
/// How long it has to store its session and leave.
const FAREWELL: Duration = Duration::from_secs(2);
const STILL_RUNNING: &str = "It is still running, and the agent has gone on.";

/// One program's wire format.
pub trait Dialect: Send {
    fn read(&mut self, line: &Value) -> Vec<Event>;

    /// The answer to a request for approval.
    fn verdict(&self, request: &Value, refusal: Option<&str>) -> Vec<Value>;

    /// Words for a turn that is under way. They are lost if it ends first.
    fn remark(&self, text: &str) -> Value;
}

pub enum Event {
    Send(Value),
    Session(String),
    /// The session that it was to resume is gone.
    Forgotten,
    Paragraph,
    Text(String),
    Reasoning(String),
    Ask(Ask),
    Done(Done),
    /// Tokens that it has used since the last such event.
    Used(Usage),
    /// What its turn has cost, in US dollars.
    Cost(f64),
    End(Stop),
    Failed(String),
}

/// A tool use as one of our calls.
pub struct Step {
    pub tool: &'static str,
    pub arguments: Value,
    pub diff: Option<String>,
}

impl Step {
    pub fn new(tool: &'static str, arguments: Value) -> Self {
        Self { tool, arguments, diff: None }
    }
}

/// It is approved once all its steps have passed the gate.
pub struct Ask {
    pub id: String,
    pub request: Value,
    pub steps: VecDeque<Step>,
}

pub struct Done {
    pub id: String,
    pub step: Step,
    pub result: Result<String, String>,
}

/// Dropping it ends the process.
pub struct Link {
    dialect: Box<dyn Dialect>,
    service: Service,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    // Half a line is kept here, in either direction, so that a timeout loses nothing.
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    events: VecDeque<Event>,
    refused: HashSet<String>,
    pub session: Option<String>,
}

impl Link {
    pub fn start(command: Command, dialect: Box<dyn Dialect>, opening: &Value) -> io::Result<Self> {
        let (service, stdout, stdin) = Service::start(command)?;
        Ok(Self {
            dialect,
            service,
            stdin,
            stdout: BufReader::new(stdout),
            incoming: Vec::new(),
            outgoing: format!("{opening}\n").into_bytes(),
            events: VecDeque::new(),
            refused: HashSet::new(),
            session: None,
        })
    }

    fn send(&mut self, line: &Value) {
        self.outgoing.extend(format!("{line}\n").bytes());
    }

    pub fn remark(&mut self, text: &str) {
        self.send(&self.dialect.remark(text));
    }

    pub fn refuse(&mut self, ask: Ask, reason: &str) {
        self.dialect.verdict(&ask.request, Some(reason)).iter().for_each(|line| self.send(line));
        self.refused.insert(ask.id);
    }

    /// Waits for the result, unless the guest does not: a server or a sub-agent may run on while it asks for more.
    pub async fn approve(&mut self, ask: &Ask) -> Result<String, String> {
        self.dialect.verdict(&ask.request, None).iter().for_each(|line| self.send(line));
        let mut deadline = None;
        loop {
            let found = self.events.iter().position(|event| matches!(event, Event::Done(done) if done.id == ask.id));
            if let Some(Event::Done(done)) = found.and_then(|at| self.events.remove(at)) {
                return done.result;
            }
            if self.events.iter().any(|event| matches!(event, Event::Failed(_))) {
                return Err("The agent stopped; the outcome is unknown.".to_owned());
            }
            if self.events.iter().all(|event| matches!(event, Event::Done(_))) {
                self.listen().await;
            } else if timeout_at(*deadline.get_or_insert(Instant::now() + STRAGGLE), self.listen()).await.is_err() {
                return Ok(STILL_RUNNING.to_owned());
            }
        }
    }

    pub async fn next(&mut self) -> Event {
        loop {
            match self.events.pop_front() {
                Some(event) => return event,
                None => self.listen().await,
            }
        }
    }

    async fn listen(&mut self) {
        // If it has stopped reading, the end of its output says why.
        while !self.outgoing.is_empty()
            && let Ok(count @ 1..) = self.stdin.write(&self.outgoing).await
        {
            self.outgoing.drain(..count);
        }
        let room = (MAX_LINE_MIB << 20).saturating_sub(self.incoming.len());
        let read = (&mut self.stdout).take(room as u64).read_until(b'\n', &mut self.incoming).await;
        if self.incoming.len() >= MAX_LINE_MIB << 20 {
            return self.events.push_back(Event::Failed(format!("it sent a line of over {MAX_LINE_MIB} MiB")));
        }
        if !matches!(read, Ok(1..)) {
            let words = self.service.last_words().await;
            let colon = if words.is_empty() { "" } else { ": " };
            return self.events.push_back(Event::Failed(format!("it ended before its turn did{colon}{words}")));
        }
        let line = serde_json::from_slice(&std::mem::take(&mut self.incoming)).unwrap_or_default();
        for event in self.dialect.read(&line) {
            match event {
                Event::Send(line) => self.send(&line),
                Event::Session(id) => self.session = Some(id),
                Event::Done(done) if self.refused.remove(&done.id) => {}
                event => self.events.push_back(event),
            }
        }
    }

    /// Lets it leave by itself after its turn.
    pub async fn close(mut self) {
        drop(self.stdin);
        let _ = timeout(FAREWELL, tokio::io::copy(&mut self.stdout, &mut tokio::io::sink())).await;
    }

    /// Ends it in the middle of a turn, and waits, since the next process takes up the same session.
    pub async fn stop(mut self) {
        drop(self.service);
        let _ = timeout(FAREWELL, tokio::io::copy(&mut self.stdout, &mut tokio::io::sink())).await;
    }
}

pub fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
