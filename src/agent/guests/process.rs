//! Runs a guest's process, and reads its output as events. This file must
//! not know either program's wire format.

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
const LATE_RESULT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the process has to store its session and exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const STILL_RUNNING: &str = "It is still running, and the agent has gone on.";

/// One program's wire format.
pub trait Protocol: Send {
    fn read(&mut self, line: &Value) -> Vec<Event>;

    /// Returns the lines that answer a request for approval.
    fn approval_response(&self, request: &Value, refusal: Option<&str>) -> Vec<Value>;

    /// Returns the line that adds a message to a running turn. The message is lost if the turn ends first.
    fn steer(&self, text: &str) -> Value;
}

pub enum Event {
    /// A line that must be sent to the guest.
    Send(Value),
    Session(String),
    /// The session that the guest was told to resume no longer exists.
    SessionLost,
    Paragraph,
    Text(String),
    Reasoning(String),
    ApprovalNeeded(GuestRequest),
    ToolFinished(FinishedToolUse),
    /// Tokens that it has used since the last such event.
    Usage(Usage),
    /// What its turn has cost, in US dollars.
    Cost(f64),
    End(Stop),
    Failed(String),
}

/// A guest's tool use, or one part of it, in the form of one of our tool calls.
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

/// A guest's request to use a tool. It is approved once all its steps have passed the gate.
pub struct GuestRequest {
    pub id: String,
    pub request: Value,
    pub steps: VecDeque<Step>,
}

pub struct FinishedToolUse {
    pub id: String,
    pub step: Step,
    pub result: Result<String, String>,
}

/// Dropping it ends the process.
pub struct GuestProcess {
    protocol: Box<dyn Protocol>,
    service: Service,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    // Partial lines are kept in these two buffers, so that a timeout loses nothing.
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    events: VecDeque<Event>,
    /// The ids of refused requests. The guest still reports a result for each, which is dropped.
    refused: HashSet<String>,
    pub session: Option<String>,
}

impl GuestProcess {
    pub fn start(command: Command, protocol: Box<dyn Protocol>, first_line: &Value) -> io::Result<Self> {
        let (service, stdout, stdin) = Service::start(command)?;
        Ok(Self {
            protocol,
            service,
            stdin,
            stdout: BufReader::new(stdout),
            incoming: Vec::new(),
            outgoing: format!("{first_line}\n").into_bytes(),
            events: VecDeque::new(),
            refused: HashSet::new(),
            session: None,
        })
    }

    fn send(&mut self, line: &Value) {
        self.outgoing.extend(format!("{line}\n").bytes());
    }

    pub fn steer(&mut self, text: &str) {
        self.send(&self.protocol.steer(text));
    }

    pub fn refuse(&mut self, guest_request: GuestRequest, reason: &str) {
        for line in self.protocol.approval_response(&guest_request.request, Some(reason)) {
            self.send(&line);
        }
        self.refused.insert(guest_request.id);
    }

    /// Approves the request and waits for its result. The wait is short once the guest has gone on to something else,
    /// because a server or a sub-agent that it started may keep running.
    pub async fn approve(&mut self, guest_request: &GuestRequest) -> Result<String, String> {
        for line in self.protocol.approval_response(&guest_request.request, None) {
            self.send(&line);
        }

        let mut deadline = None;
        loop {
            let found = self
                .events
                .iter()
                .position(|event| matches!(event, Event::ToolFinished(done) if done.id == guest_request.id));
            if let Some(Event::ToolFinished(done)) = found.and_then(|at| self.events.remove(at)) {
                return done.result;
            }
            if self.events.iter().any(|event| matches!(event, Event::Failed(_))) {
                return Err("The agent stopped; the outcome is unknown.".to_owned());
            }
            if self.events.iter().all(|event| matches!(event, Event::ToolFinished(_))) {
                self.read_line().await;
                continue;
            }

            let deadline = *deadline.get_or_insert(Instant::now() + LATE_RESULT_TIMEOUT);
            if timeout_at(deadline, self.read_line()).await.is_err() {
                return Ok(STILL_RUNNING.to_owned());
            }
        }
    }

    pub async fn next(&mut self) -> Event {
        loop {
            match self.events.pop_front() {
                Some(event) => return event,
                None => self.read_line().await,
            }
        }
    }

    /// Sends what is waiting, then reads one line and queues its events.
    async fn read_line(&mut self) {
        // A write error is ignored. If the guest has stopped reading, the end of its output says why.
        while !self.outgoing.is_empty()
            && let Ok(count @ 1..) = self.stdin.write(&self.outgoing).await
        {
            self.outgoing.drain(..count);
        }

        let room = (MAX_LINE_MIB << 20).saturating_sub(self.incoming.len());
        let read = (&mut self.stdout).take(room as u64).read_until(b'\n', &mut self.incoming).await;
        if self.incoming.len() >= MAX_LINE_MIB << 20 {
            self.events.push_back(Event::Failed(format!("it sent a line of over {MAX_LINE_MIB} MiB")));
            return;
        }
        if !matches!(read, Ok(1..)) {
            let stderr = self.service.stderr_tail().await;
            let colon = if stderr.is_empty() { "" } else { ": " };
            self.events.push_back(Event::Failed(format!("it ended before its turn did{colon}{stderr}")));
            return;
        }

        let line = serde_json::from_slice(&std::mem::take(&mut self.incoming)).unwrap_or_default();
        for event in self.protocol.read(&line) {
            match event {
                Event::Send(line) => self.send(&line),
                Event::Session(id) => self.session = Some(id),
                Event::ToolFinished(done) if self.refused.remove(&done.id) => {}
                event => self.events.push_back(event),
            }
        }
    }

    /// Closes the process's input after its turn, and lets it exit by itself.
    pub async fn close(mut self) {
        drop(self.stdin);
        let _ = timeout(EXIT_TIMEOUT, tokio::io::copy(&mut self.stdout, &mut tokio::io::sink())).await;
    }

    /// Ends the process in the middle of a turn. It waits for the exit, because the next one resumes its session.
    pub async fn stop(mut self) {
        drop(self.service);
        let _ = timeout(EXIT_TIMEOUT, tokio::io::copy(&mut self.stdout, &mut tokio::io::sink())).await;
    }
}

pub fn as_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
