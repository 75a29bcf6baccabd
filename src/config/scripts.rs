//! The project's own scripts that its settings and MCP servers run. Trust in a setting covers them too.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::system::text::sha256;

/// The first operand of these is a script.
const INTERPRETERS: [&str; 17] = [
    "sh", "bash", "zsh", "dash", "source", ".", "python", "node", "deno", "bun", "tsx", "ts-node", "ruby", "perl",
    "php", "uv", "pwsh",
];
const MAX_SCRIPT_MIB: u64 = 64;

/// The scripts in the workspace that the commands in a file of settings or of servers run.
pub fn named_in(text: &str, workspace: &Path) -> Vec<PathBuf> {
    let json = || serde_json::from_str(text).ok().or_else(|| json5::from_str(text).ok());
    let whole: Value = json().or_else(|| super::yaml::parse(text).ok()).unwrap_or_default();
    let (mut left, mut scripts) = (vec![&whole], Vec::new());
    while let Some(value) = left.pop() {
        left.extend(value.as_array().into_iter().flatten());
        for (key, field) in value.as_object().into_iter().flatten() {
            left.push(field);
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
    let script = |word: &String| {
        let mut paths = [folder, workspace].into_iter().map(|from| from.join(without_variable(word)));
        paths.find_map(|path| path.canonicalize().ok().filter(|real| real.starts_with(workspace) && real.is_file()))
    };
    let is_interpreter = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        name == "." || INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    };
    let of_command = |command: &str| {
        let unquoted = || command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
        let words: Vec<String> = shlex::split(command).unwrap_or_else(unquoted);
        let is_prefix =
            |word: &&String| word.contains('=') || ["exec", "env", "if", "then", "do", "!"].contains(&word.as_str());
        let program = words.iter().find(|word| !is_prefix(word)).filter(|word| word.contains('/'));
        let rest = &words[words.iter().position(is_interpreter).unwrap_or(words.len())..];
        // The script is the first operand, unless that may be an option's value. After `-m` there is none.
        let is_operand = |pair: &&[String]| !pair[1].starts_with('-') && pair[1] != "run" && !is_interpreter(&pair[1]);
        let first = rest.windows(2).take_while(|pair| pair[0] != "-m").filter(is_operand).find_map(|pair| {
            let found = script(&pair[1]);
            (found.is_some() || !pair[0].starts_with('-')).then_some(found)
        });
        program.and_then(script).into_iter().chain(first.flatten())
    };
    line.split([';', '|', '&', '\n', '(', ')', '`']).flat_map(of_command).collect()
}

/// A variable at the start of a path, such as `${workspaceFolder}`, is taken for the workspace.
fn without_variable(word: &str) -> &str {
    word.strip_prefix('$').map_or(word, |rest| rest.split_once('/').map_or("", |(_, path)| path))
}

/// It is empty for a file that cannot be read.
pub fn digest(script: &Path) -> String {
    crate::system::fs::read_file(script, MAX_SCRIPT_MIB).map(sha256).unwrap_or_default()
}
