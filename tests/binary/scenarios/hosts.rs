//! Each host, driven as its user would, behind one interface.

use std::fs::File;
use std::io::Write;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::acp::Editor;
use crate::chat_apps::{Daemon, ME, command_in, pair, switch_on};
use crate::support::*;

pub trait Host {
    fn send(&mut self, line: &str);

    /// All that the user has been shown since the last start, in the host's own form.
    fn shown(&mut self) -> String;

    /// Waits until an approval is asked for.
    fn await_question(&mut self);

    fn approve(&mut self);

    fn choose_first_option(&mut self);

    /// Kills kongming, starts it again, and comes back to the same conversation.
    fn restart(&mut self);

    /// Waits for the receipt of a turn that deleted a test, in words or, for a page, as data.
    fn see_receipt(&mut self) {
        let is_shown =
            |shown: String| shown.contains("Tests were deleted: test_a.py") || shown.contains("test_deleted");
        wait_for("the receipt", || is_shown(self.shown()).then_some(()));
    }

    #[track_caller]
    fn see(&mut self, words: &str) {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(20);
        while !self.shown().contains(words) {
            assert!(std::time::Instant::now() < deadline, "no {words:?} in:\n{}", self.shown());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

/// `kongming cli` in a terminal. With `pipe`, its lines come from a pipe, and only its questions use the terminal.
pub struct Cli<'a> {
    rig: &'a Rig,
    terminal: Terminal<'a>,
    pipe: Option<File>,
}

impl<'a> Cli<'a> {
    pub fn start(rig: &'a Rig, is_piped: bool) -> Self {
        let fifo = rig.user.join("lines");
        let pipe = is_piped.then(|| {
            let _ = rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, 0o600.into());
            File::options().read(true).write(true).open(&fifo).unwrap()
        });
        let input = if is_piped { "< ../lines" } else { "" };
        let line = format!("sh -c 'echo $$ > ../pid; exec \"$0\" cli --session-id s' {BINARY} {input}");
        let terminal = Terminal::sized(rig, &line, 160, 40);
        if !is_piped {
            terminal.see("~/work");
        }
        Self { rig, terminal, pipe }
    }
}

impl Host for Cli<'_> {
    fn send(&mut self, line: &str) {
        match &mut self.pipe {
            Some(pipe) => writeln!(pipe, "{line}").unwrap(),
            // The space closes the menu of completions.
            None => drop(self.terminal.enter(&format!("{line} "))),
        }
    }

    fn shown(&mut self) -> String {
        self.terminal.text()
    }

    fn await_question(&mut self) {
        self.terminal.see(if self.pipe.is_some() { "[y/N]" } else { "y once" });
    }

    fn approve(&mut self) {
        self.await_question();
        self.terminal.press(if self.pipe.is_some() { "y Enter" } else { "y" });
    }

    fn choose_first_option(&mut self) {
        self.terminal.see("or a number").press("1");
    }

    fn restart(&mut self) {
        let pid = self.rig.read("../pid");
        kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
        self.terminal.see("EXIT=");
        *self = Self::start(self.rig, self.pipe.is_some());
    }
}

pub struct Acp<'a> {
    rig: &'a Rig,
    editor: Editor<'a>,
    session: Value,
}

impl<'a> Acp<'a> {
    pub fn start(rig: &'a Rig) -> Self {
        let mut editor = Editor::start(rig);
        Self { session: editor.open(json!([])), rig, editor }
    }
}

impl Host for Acp<'_> {
    fn send(&mut self, line: &str) {
        self.editor.prompt(&self.session, line);
    }

    fn shown(&mut self) -> String {
        let heard = self.editor.heard();
        let chunks = heard.iter().filter_map(|message| message["params"]["update"]["content"]["text"].as_str());
        format!("{}\n{}", chunks.collect::<String>(), json!(heard))
    }

    fn await_question(&mut self) {
        self.see("session/request_permission");
    }

    fn approve(&mut self) {
        self.editor.choose("allow_once");
    }

    fn choose_first_option(&mut self) {
        self.approve();
    }

    fn restart(&mut self) {
        self.editor.kill();
        self.editor = Editor::start(self.rig);
        self.editor.ask("session/load", json!({"sessionId": self.session, "cwd": self.rig.work, "mcpServers": []}));
    }
}

/// A page that has loaded a thread, and follows its events.
pub struct Web<'a> {
    rig: &'a Rig,
    site: Option<Site>,
    owner: Caller,
    thread: String,
    shown: std::sync::Arc<std::sync::Mutex<String>>,
}

impl<'a> Web<'a> {
    pub fn start(rig: &'a Rig) -> Self {
        let site = Site::start(rig, &[]);
        let owner = site.owner();
        let mut web = Self { rig, thread: owner.thread(json!({})), site: Some(site), owner, shown: Default::default() };
        web.load();
        web
    }

    fn load(&mut self) {
        let snapshot = self.owner.get(&self.thread);
        let mut events =
            self.owner.ask(&format!("{}/events?after={}", self.thread, snapshot["cursor"].as_str().unwrap()));
        self.shown = std::sync::Arc::new(snapshot["events"].to_string().into());
        let shown = self.shown.clone();
        std::thread::spawn(move || {
            while let Some(event) = events.event() {
                *shown.lock().unwrap() += &format!("\n{event}");
            }
        });
    }
}

impl Host for Web<'_> {
    fn send(&mut self, line: &str) {
        self.owner.tell(&self.thread, line);
    }

    fn shown(&mut self) -> String {
        let shown = self.shown.lock().unwrap().clone();
        let events = shown.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        if let Some(moved) = events.into_iter().find(|event| event["kind"] == "thread.moved") {
            self.thread = format!("/api/threads/{}", moved["payload"]["id"].as_str().unwrap());
            self.load();
        }
        shown
    }

    fn await_question(&mut self) {
        self.owner.question();
    }

    fn approve(&mut self) {
        self.owner.reply(&self.owner.question(), json!("yes"));
    }

    fn choose_first_option(&mut self) {
        let question = self.owner.question();
        self.owner.reply(&question, json!({"text": question["options"][0]}));
    }

    fn restart(&mut self) {
        self.site = None;
        let site = self.site.insert(Site::start(self.rig, &[]));
        self.owner = site.owner();
        self.load();
    }
}

pub struct ChatApp<'a> {
    rig: &'a Rig,
    telegram: &'a Telegram,
    daemon: Option<Daemon>,
    /// How many messages were sent before the last start.
    earlier: usize,
}

impl<'a> ChatApp<'a> {
    pub fn switch_on(rig: &mut Rig) -> Telegram {
        let telegram = Telegram::start();
        switch_on(rig, "TELEGRAM", &telegram.server.url);
        rig.set("TELEGRAM_BOT_TOKEN", Telegram::TOKEN);
        telegram
    }

    pub fn start(rig: &'a Rig, telegram: &'a Telegram) -> Self {
        let daemon = Some(Daemon::start(rig));
        pair(rig, telegram, ME);
        Self { rig, telegram, daemon, earlier: 0 }
    }
}

impl Host for ChatApp<'_> {
    fn send(&mut self, line: &str) {
        self.telegram.write(ME, line);
    }

    fn shown(&mut self) -> String {
        self.telegram.texts(ME)[self.earlier..].join("\n")
    }

    fn await_question(&mut self) {
        self.see("/yes_");
    }

    fn approve(&mut self) {
        self.await_question();
        let yes = command_in(&self.shown(), "/yes_");
        self.send(&yes);
    }

    fn choose_first_option(&mut self) {
        self.see("/answer_");
        let answer = command_in(&self.shown(), "/answer_");
        self.send(&format!("{answer} 1"));
    }

    fn restart(&mut self) {
        // A message that was sent, and not yet struck from the outbox, would be sent again.
        crate::chat_apps::wait_for_empty_outbox(self.rig);
        self.daemon = None;
        self.earlier = self.telegram.texts(ME).len();
        self.daemon = Some(Daemon::start(self.rig));
    }
}
