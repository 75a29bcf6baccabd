//! `kongming serve`, and a program that calls it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Rig, wait_for};

/// Dropping it kills it, with no chance to tidy up.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Site {
    pub process: Running,
    pub url: String,
    /// Empty for a team.
    pub token: String,
}

#[derive(Clone)]
pub struct Caller {
    url: String,
    pub headers: Vec<(String, String)>,
}

pub struct Answer {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    body: BufReader<ureq::BodyReader<'static>>,
    /// Of the last event that was read.
    pub last_id: String,
}

impl Site {
    pub fn start(rig: &Rig, flags: &[&str]) -> Self {
        let port: &[&str] = if flags.contains(&"--port") { &[] } else { &["--port", "0"] };
        let log = std::fs::File::create(rig.user.with_file_name("serve.log")).unwrap();
        let mut child =
            rig.command(&[&["serve", "--json"], port, flags].concat()).stderr(Stdio::from(log)).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let printed: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{}", rig.read("../../serve.log")));
        let [url, token] = ["url", "token"].map(|key| printed[key].as_str().unwrap_or_default().to_owned());
        Self { process: Running(child), url, token }
    }

    pub fn stranger(&self) -> Caller {
        Caller::at(&self.url)
    }

    pub fn owner(&self) -> Caller {
        self.stranger().with("authorization", &format!("Bearer {}", self.token))
    }

    /// As a browser does.
    #[track_caller]
    pub fn log_in(&self, proof: Value) -> Caller {
        let answer = self.stranger().send("POST", "/api/login", proof).is(200);
        let cookie = answer.header("set-cookie").split(';').next().unwrap().to_owned();
        self.stranger().with("cookie", &cookie).with("x-kongming-key", answer.json()["key"].as_str().unwrap())
    }
}

impl Caller {
    pub fn at(url: &str) -> Self {
        Self { url: url.to_owned(), headers: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn send_bytes(&self, method: &str, path: &str, body: impl ureq::AsSendBody) -> Answer {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let (head, body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        let (status, body) = (head.status.as_u16(), BufReader::new(body.into_reader()));
        Answer { status, headers: head.headers, body, last_id: String::new() }
    }

    /// `Null` is no body.
    pub fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        match body {
            Value::Null => self.send_bytes(method, path, ()),
            body => self.clone().with("content-type", "application/json").send_bytes(method, path, body.to_string()),
        }
    }

    pub fn ask(&self, path: &str) -> Answer {
        self.send("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ask(path).is(200).json()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, body).is(200).json()
    }

    /// The path of a new thread.
    #[track_caller]
    pub fn thread(&self, choices: Value) -> String {
        format!("/api/threads/{}", self.post("/api/threads", choices)["id"].as_str().unwrap())
    }

    /// Its events from now on.
    #[track_caller]
    pub fn follow(&self, thread: &str) -> Answer {
        self.ask(&format!("{thread}/events?after={}", self.get(thread)["cursor"].as_str().unwrap())).is(200)
    }

    #[track_caller]
    pub fn tell(&self, thread: &str, text: &str) {
        self.post(&format!("{thread}/messages"), json!({"text": text}));
    }

    /// Sends a line, and returns its events.
    #[track_caller]
    pub fn turn(&self, thread: &str, text: &str) -> Vec<Value> {
        let mut events = self.follow(thread);
        self.tell(thread, text);
        events.until_idle()
    }

    #[track_caller]
    pub fn question(&self) -> Value {
        wait_for("a question", || self.get("/api/questions").get(0).cloned())
    }

    #[track_caller]
    pub fn reply(&self, question: &Value, reply: Value) {
        self.post(&format!("/api/questions/{}", question["id"].as_str().unwrap()), json!({"reply": reply}));
    }

    /// Its snapshot, once it is not busy.
    #[track_caller]
    pub fn settled(&self, thread: &str) -> Value {
        // A host may not have found its NATS server again yet.
        let look = || Some(self.ask(thread)).filter(|answer| answer.status != 503).map(|answer| answer.is(200).json());
        wait_for("the thread to fall idle", || look().filter(|it| it["state"]["busy"] == false))
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert!(self.status == status, "HTTP {}, not {status}: {}", { self.status }, self.text());
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn bytes(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.body.read_to_end(&mut bytes).unwrap();
        bytes
    }

    pub fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn error(self, status: u16) -> String {
        self.is(status).json()["error"].as_str().unwrap().to_owned()
    }

    /// `None` at the end of the stream.
    pub fn event(&mut self) -> Option<Value> {
        let mut data = None;
        for line in (&mut self.body).lines().map_while(Result::ok) {
            match line.split_once(": ") {
                Some(("id", id)) => self.last_id = id.to_owned(),
                Some(("data", text)) => data = Some(serde_json::from_str(text).unwrap_or(text.into())),
                None if data.is_some() => break,
                _ => {}
            }
        }
        data
    }

    #[track_caller]
    pub fn until(&mut self, is_last: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut events = Vec::new();
        while !events.last().is_some_and(&is_last) {
            let Some(event) = self.event() else { panic!("the stream ended after {events:#?}") };
            events.push(event);
        }
        events
    }

    #[track_caller]
    pub fn until_idle(&mut self) -> Vec<Value> {
        self.until(|event| event["payload"]["busy"] == false)
    }
}

/// The `text` of each event of that kind.
pub fn texts<'a>(events: impl IntoIterator<Item = &'a Value>, kind: &str) -> Vec<&'a str> {
    events
        .into_iter()
        .filter(|event| event["kind"] == kind)
        .filter_map(|event| event["payload"]["text"].as_str())
        .collect()
}
