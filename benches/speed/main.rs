//! `make bench`: the figures of `docs/reference/performance.md`, against a scripted model on loopback.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::disallowed_methods)]

#[path = "../../tests/support/mod.rs"]
mod support;

mod chat;
mod daemon;
mod documents;
mod extensions;
mod run;
mod serving;
mod sessions;
mod sitian;

use std::time::Duration;

const ROUNDS: usize = 9;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Runs `measure` once to warm up and then `ROUNDS` times, and prints the median of each figure.
fn report<const N: usize>(names: [&str; N], measure: impl Fn() -> [f64; N]) {
    let rounds: Vec<[f64; N]> = (0..=ROUNDS).map(|_| measure()).skip(1).collect();
    for (index, name) in names.iter().enumerate() {
        println!("{name:<44} {:>8.2}", median(rounds.iter().map(|round| round[index]).collect()));
    }
}

const SECTIONS: [(&str, fn()); 15] = [
    ("run", || {
        let names = [
            "start to first request (ms)",
            "a shell step (ms)",
            "a read step (ms)",
            "peak memory (MiB)",
            "first request (KB)",
        ];
        report(names, run::forty_steps);
        report(["first request, lean profile (KB)"], run::lean_request);
        report(["the binary (MB)"], || [std::fs::metadata(support::BINARY).unwrap().len() as f64 / 1e6]);
    }),
    ("steps", || report(["step 10 (ms)", "step 1,000 (ms)", "request 1,000 (KB)"], sessions::thousand_steps)),
    ("tree", || report(["a shell step in 50,000 files (ms)"], run::big_tree())),
    ("skills", || report(["start with no skills (ms)", "start with 500 skills (ms)"], extensions::skills())),
    ("children", || report(["200 children of 1 s each (ms)", "200 children: peak memory (MiB)"], extensions::children)),
    ("daemon", || report(["daemon: wake-ups in an idle second", "daemon: 10,000 tasks (MiB)"], daemon::idle)),
    ("web", || report(["500 threads streaming: peak memory (MiB)", "500 threads: words lost"], serving::streams)),
    ("jobs", || {
        for model_ms in [0, 250] {
            let names = [0, 1, 3].map(|workers| format!("jobs a second: {workers} workers, {model_ms} ms model"));
            report(names.each_ref().map(String::as_str), || [0, 1, 3].map(|workers| serving::jobs(workers, model_ms)));
        }
    }),
    ("sitian", || report(["sitian: a rescan of 1 GB (ms)"], sitian::rescan())),
    ("documents", documents::search),
    ("chat", || {
        report(["chat: prompt ready (ms)", "chat: wake-ups in an idle second"], chat::start_and_idle);
        report(["chat: a key shows while streaming (ms)"], chat::key_while_streaming);
        report(["chat: a 100 KB answer (ms)", "chat: a 1 MB answer (ms)"], || {
            [100_000, 1_000_000].map(chat::long_answer)
        });
        report(["chat: resuming 10,000 messages (ms)"], chat::resume);
    }),
    ("sessions-10k", || many_sessions(10_000)),
    ("sessions-100k", || many_sessions(100_000)),
    ("resume-10k", || report(["resuming 10,000 messages (ms)"], || [sessions::long(10_000)])),
    ("resume-100k", || report(["resuming 100,000 messages (ms)"], || [sessions::long(100_000)])),
];

fn many_sessions(count: u64) {
    let names = ["start", "--resume-last", "list", "search"].map(|name| format!("{count} sessions: {name} (ms)"));
    report(names.each_ref().map(String::as_str), sessions::many(count));
}

/// Each section gets a process of its own: one that has grown takes longer to fork, which would count as start-up.
fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    if let Some((_, measure)) = SECTIONS.iter().find(|(name, _)| *name == wanted) {
        return measure();
    }
    for (name, _) in SECTIONS.iter().filter(|(name, _)| name.starts_with(&wanted)) {
        assert!(std::process::Command::new(std::env::current_exe().unwrap()).arg(name).status().unwrap().success());
    }
}
