//! `kongming cli` on a pseudo-terminal, timed to the moment that it writes something.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::json;

use crate::support::*;
use crate::{median, ms};

struct Chat {
    started: Instant,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    _pty: Box<dyn MasterPty + Send>,
}

impl Chat {
    fn start(rig: &Rig, arguments: &[&str]) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 40, cols: 100, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.args([&["cli"], arguments].concat());
        command.cwd(&rig.work);
        command.env_clear();
        rig.env.iter().for_each(|(name, value)| command.env(name, value));
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while reader.read(&mut chunk).is_ok_and(|count| count > 0 && sender.send(chunk[..count].to_vec()).is_ok()) {
            }
        });
        let started = Instant::now();
        Self {
            started,
            child: pty.slave.spawn_command(command).unwrap(),
            keys: pty.master.take_writer().unwrap(),
            output,
            _pty: pty.master,
        }
    }

    fn wait_for(&self, text: &str) -> Instant {
        let mut recent = Vec::new();
        while !recent.windows(text.len()).any(|window| window == text.as_bytes()) {
            recent.drain(..recent.len().saturating_sub(text.len()));
            recent.extend(self.output.recv_timeout(Duration::from_secs(60)).unwrap());
        }
        Instant::now()
    }

    /// How often the process's threads have gone to sleep. Linux only; elsewhere 0.
    fn sleeps(&self) -> f64 {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.process_id().unwrap()))
            .into_iter()
            .flatten()
            .flatten();
        let count = |status: String| {
            status.split("\nvoluntary_ctxt_switches:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()
        };
        threads.filter_map(|thread| count(std::fs::read_to_string(thread.path().join("status")).ok()?)).sum()
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        let _ = self.keys.write_all(b"\x15\x04");
        let _ = self.child.wait();
    }
}

pub fn start_and_idle() -> [f64; 2] {
    let rig = Rig::new();
    let chat = Chat::start(&rig, &[]);
    let ready = chat.wait_for("? for keys") - chat.started;
    std::thread::sleep(Duration::from_millis(500));
    let before = chat.sleeps();
    std::thread::sleep(Duration::from_secs(1));
    [ms(ready), chat.sleeps() - before]
}

/// The model sends a word every millisecond meanwhile.
pub fn key_while_streaming() -> [f64; 1] {
    let rig = Rig::new();
    let words =
        (0..5000).map(|number| chunk(json!({"content": if number % 30 == 0 { "line.\n" } else { "word " }}), None));
    rig.model.script([Reply { pause: Duration::from_millis(1), ..stream(words) }]);
    let mut chat = Chat::start(&rig, &["go"]);
    chat.wait_for("word word");
    let delays = "一二三四五六七八九十".chars().map(String::from).map(|key| {
        std::thread::sleep(Duration::from_millis(23));
        let pressed = Instant::now();
        chat.keys.write_all(key.as_bytes()).unwrap();
        ms(chat.wait_for(&key) - pressed)
    });
    [median(delays.collect())]
}

/// Markdown in both languages, in deltas of a few characters.
pub fn long_answer(bytes: usize) -> f64 {
    let rig = Rig::new();
    let section = "## Notes\n\n天下大势，**分久必合**，合久必分。 The `wind` turns east, and the boats come back full of arrows.\n\n- one\n- two\n\n";
    // The sections are numbered, because an answer that only repeats itself is stopped.
    let sections = (0..bytes / section.len()).map(|number| section.replace("Notes", &number.to_string()));
    let text: Vec<char> = format!("{}THE-END\n", String::from_iter(sections)).chars().collect();
    let deltas: String =
        text.chunks(16).map(|piece| chunk(json!({"content": String::from_iter(piece)}), None)).collect();
    rig.model.script([stream([deltas + &chunk(json!({}), Some("stop"))])]);
    let chat = Chat::start(&rig, &["go"]);
    ms(chat.wait_for("THE-END") - chat.started)
}

pub fn resume() -> [f64; 1] {
    let rig = Rig::new();
    rig.put(rig.home.join("sessions/long/long.jsonl"), crate::sessions::log("", 10_000, 0));
    let chat = Chat::start(&rig, &["--session-id", "long"]);
    [ms(chat.wait_for("10000.") - chat.started)]
}
