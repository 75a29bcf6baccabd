//! The project's own scripts that its settings and MCP servers run. Trust in a setting covers them too.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::system::fs::RealPath;
use crate::system::platform;
use crate::system::text::sha256;

/// The first operand of these is a script.
const INTERPRETERS: [&str; 20] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "source",
    ".",
    "python",
    "node",
    "deno",
    "bun",
    "tsx",
    "ts-node",
    "ruby",
    "perl",
    "php",
    "uv",
    "pwsh",
    "powershell",
    "py",
    "cmd",
];
const MAX_SCRIPT_MIB: u64 = 64;

/// The scripts in the workspace that the commands in a file of settings or of servers run.
pub fn named_in(text: &str, workspace: &Path) -> Vec<PathBuf> {
    let json = || serde_json::from_str(text).ok().or_else(|| json5::from_str(text).ok());
    let whole: Value = json().or_else(|| super::yaml::parse(text).ok()).unwrap_or_default();

    let mut pending = vec![&whole];
    let mut scripts = Vec::new();
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        for (key, field) in value.as_object().into_iter().flatten() {
            pending.push(field);
            if key.ends_with("command") {
                let folder = value["working_dir"].as_str().or(value["cwd"].as_str()).unwrap_or_default();
                let lists = [field, &value["args"]].into_iter().filter_map(Value::as_array).flatten();
                let words: Vec<&str> = field.as_str().into_iter().chain(lists.filter_map(Value::as_str)).collect();
                scripts.extend(run_by(&words.join(" "), &workspace.join(without_variable(folder)), workspace));
            }
        }
    }
    scripts.sort_unstable();
    scripts.dedup();
    scripts
}

/// The scripts in the workspace that a shell line runs from `folder`.
pub fn run_by(line: &str, folder: &Path, workspace: &Path) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    let mut current = folder.to_owned();
    for command in line.split([';', '|', '&', '\n', '(', ')', '`']) {
        let words = split_words(command);
        if let [cd, target] = &words[..]
            && cd == "cd"
        {
            current = if target.starts_with('$') { workspace } else { &current }.join(without_variable(target));
        }
        let folder = &current;
        let operand = interpreted_script(&words, folder, workspace);
        let program = program_path(&words).and_then(|word| find_script(word, folder, workspace));
        scripts.extend(program);
        scripts.extend(operand);
    }
    scripts
}

/// The line was split without regard to quotes, so a command may have an open one. Its quotes are then dropped.
fn split_words(command: &str) -> Vec<String> {
    let command = &*platform::with_slashes(command);
    shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect())
}

/// The command's program, if it is given as a path.
fn program_path(words: &[String]) -> Option<&String> {
    let is_prefix = |word: &str| word.contains('=') || ["exec", "env", "if", "then", "do", "!"].contains(&word);
    words
        .iter()
        .find(|word| !is_prefix(word))
        .filter(|word| word.contains('/') || platform::program_name(word) != *word)
}

/// The script that the command gives to an interpreter, which is its first operand.
fn interpreted_script(words: &[String], folder: &Path, workspace: &Path) -> Option<PathBuf> {
    let interpreter = words.iter().position(|word| is_interpreter(word))?;
    for pair in words[interpreter..].windows(2) {
        let previous = &pair[0];
        let word = &pair[1];
        // `-m` runs a module instead of a script.
        if previous == "-m" {
            return None;
        }
        if word.starts_with('-') || ["run", "/c", "/d"].contains(&word.as_str()) || is_interpreter(word) {
            continue;
        }

        // A word that follows an option may be that option's value, so the search goes on if it is no script.
        let script = find_script(word, folder, workspace);
        if script.is_some() || !previous.starts_with('-') {
            return script;
        }
    }
    None
}

fn is_interpreter(word: &str) -> bool {
    // In `${PYTHON:-python3}`, the default says what kind of program it is.
    let default = word.strip_suffix('}').and_then(|inside| inside.split_once(":-"));
    let name = platform::program_name(default.map_or(word, |(_, default)| default));
    name == "." || INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// The file inside the workspace that a word names, relative to `folder` or else to the workspace.
fn find_script(word: &str, folder: &Path, workspace: &Path) -> Option<PathBuf> {
    let mut paths = [folder, workspace].into_iter().map(|from| from.join(without_variable(word)));
    paths.find_map(|path| path.real_path().ok().filter(|real| real.starts_with(workspace) && real.is_file()))
}

/// A variable at the start of a path, such as `${workspaceFolder}`, is taken for the workspace.
fn without_variable(word: &str) -> &str {
    word.strip_prefix('$').map_or(word, |rest| rest.split_once('/').map_or("", |(_, path)| path))
}

/// The script's digest, which is empty if the file cannot be read.
pub fn digest(script: &Path) -> String {
    crate::system::fs::read_file(script, MAX_SCRIPT_MIB).map(sha256).unwrap_or_default()
}
