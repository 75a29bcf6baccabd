//! The daemon in chat apps, against local servers that follow each app's documentation.

mod conversation;
mod delivery;
mod feishu;
mod news;
mod pairing;

use std::fs::File;
use std::path::PathBuf;
use std::process::Child;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

/// The Telegram user who is paired.
pub const ME: i64 = 1001;

/// Dropping it kills it, with no chance to tidy up.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(rig: &Rig) -> Self {
        let log = rig.user.join(format!("daemon-{}.log", fastrand::u64(..)));
        Self { child: rig.command(&["daemon"]).stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    #[track_caller]
    fn logs(&self, words: &str) -> String {
        wait_for(words, || std::fs::read_to_string(&self.log).ok().filter(|log| log.contains(words)))
    }

    fn stop(mut self) {
        crate::signal(&self.child, Signal::TERM);
        self.child.wait().unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if !std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap();
            crate::assert_lacks!(log, "panicked", Telegram::TOKEN, Feishu::SECRET);
        }
    }
}

pub fn switch_on(rig: &mut Rig, app: &str, url: &str) {
    rig.set(&format!("KONGMING_CHANNELS_{app}_ENABLED"), "true");
    rig.set(&format!("KONGMING_CHANNELS_{app}_API_URL"), url);
}

/// The model says `re` and the last message.
fn echoing() -> Rig {
    let rig = Rig::new();
    rig.model.answer_with(|request| say(&format!("re {}", request.asked().last().unwrap())));
    rig
}

fn with_telegram() -> (Rig, Telegram) {
    let (mut rig, telegram) = (echoing(), Telegram::start());
    switch_on(&mut rig, "TELEGRAM", &telegram.server.url);
    rig.set("TELEGRAM_BOT_TOKEN", Telegram::TOKEN);
    (rig, telegram)
}

#[track_caller]
fn channels(rig: &Rig, arguments: &[&str]) -> Value {
    rig.run(&[&["channels", "--json"], arguments].concat()).exits(0).json()
}

fn pair_line(rig: &Rig) -> String {
    format!("/pair {}", channels(rig, &["pair"])["code"].as_str().unwrap())
}

pub fn pair(rig: &Rig, telegram: &Telegram, user: i64) {
    telegram.write(user, &pair_line(rig));
    told(telegram, user, "You are paired");
}

fn paired() -> (Rig, Telegram, Daemon) {
    let (rig, telegram) = with_telegram();
    let daemon = Daemon::start(&rig);
    pair(&rig, &telegram, ME);
    (rig, telegram, daemon)
}

/// Waits for a message with these words.
#[track_caller]
fn told(telegram: &Telegram, user: i64, words: &str) -> String {
    wait_for(words, || telegram.texts(user).into_iter().find(|text| text.contains(words)))
}

/// The command in a question that starts so.
#[track_caller]
pub fn command_in(question: &str, start: &str) -> String {
    question.split_whitespace().find(|word| word.starts_with(start)).unwrap().to_owned()
}

fn database(rig: &Rig) -> rusqlite::Connection {
    rusqlite::Connection::open(rig.home.join("channels.db")).unwrap()
}

pub fn wait_for_empty_outbox(rig: &Rig) {
    let count = || database(rig).query_row("SELECT count(*) FROM outbox", [], |row| row.get::<_, u32>(0));
    wait_for("an empty outbox", || count().ok().filter(|count| *count == 0));
}

/// Adds a task whose prompt is its name, and asks for one run.
fn run_task(rig: &Rig, name: &str) {
    rig.run(&["schedule", "add", "2999-01-01", name]).exits(0);
    rig.run(&["schedule", "run-now", name]).exits(0);
}
