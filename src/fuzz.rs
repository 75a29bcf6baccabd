//! The way in for `fuzz/run`. A target takes any bytes, and panics if a parser breaks a promise.

use std::sync::LazyLock;

use crate::config::{Config, Overrides};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
static STRETCHES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FUZZ_STRETCH").is_some());
static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::load(&Overrides::default()).unwrap());

/// Just under the limit of a shell line.
const STRETCH_BYTES: usize = 120_000;

/// Gives the input to the target that `FUZZ_TARGET` names.
pub fn run(input: &[u8]) {
    let bytes = if *STRETCHES { stretch(input) } else { input.to_vec() };
    let text = String::from_utf8_lossy(&bytes);
    // A target that takes several texts gets the parts between unit separators.
    let mut parts = text.splitn(3, '\x1f');
    let [first, second, third] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    match TARGET.as_str() {
        "stream" => crate::agent::providers::fuzz::stream(&bytes),
        "response" => crate::agent::providers::fuzz::response(&bytes, &CONFIG),
        "session" => crate::agent::sessions::fuzz::log(&bytes),
        "shell" => crate::agent::safety::fuzz::verdict(first, second, &CONFIG),
        "schedule" => crate::features::fuzz::when(first, second, third),
        "skill" => crate::agent::skills::fuzz::file(&bytes),
        "markdown" => crate::hosts::tui::fuzz::markdown(first, second),
        "arguments" => crate::kernel::fuzz::arguments(&text),
        "splice" => crate::agent::tools::fuzz::edit(first, second, third),
        other => panic!("FUZZ_TARGET is \"{other}\", and must name a file in fuzz/seeds"),
    }
}

/// Repeats one piece of the input. Inputs of the usual size show neither quadratic time nor deep recursion.
fn stretch(input: &[u8]) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(input.iter().fold(0, |sum, &byte| sum.rotate_left(7) ^ u64::from(byte)));
    let start = random.usize(..=input.len());
    let longest = [2, 8, 32, 256][random.usize(..4)];
    let end = input.len().min(start + random.usize(1..=longest));
    [&input[..start], &input[start..end].repeat(STRETCH_BYTES / (end - start).max(1)), &input[end..]].concat()
}
