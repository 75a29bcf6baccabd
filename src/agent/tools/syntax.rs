//! Detects that a change has broken the syntax of a file that parsed before.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::ToolEnvironment;
use crate::system::fs::RealPath;
use crate::system::process::limited::{self, Failure, Limits};
use crate::system::text::{built_in, headline};

const MAX_BYTES: usize = 1 << 20;
const LIMITS: Limits = Limits { time: Duration::from_secs(3), memory_mib: None, output_mib: 4 };
/// The exit code of the `python3` with which Windows offers to install Python.
const NOT_INSTALLED: i32 = 9009;

#[derive(Deserialize)]
struct Checker {
    extensions: Vec<String>,
    command: Vec<String>,
}

/// Whether a text parses, and else why not. `None` if that could not be found out.
type Verdict = Option<Result<(), String>>;

/// Returns the syntax error in the new text, if the old text had none. This call blocks.
pub fn new_error(
    environment: &ToolEnvironment,
    path: &Path,
    [old, new]: [&str; 2],
    cancel: &CancellationToken,
) -> Option<String> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    if old.trim().is_empty() || new.len() > MAX_BYTES {
        return None;
    }
    let check = |text: &str| match extension.as_str() {
        "json" | "jsonc" | "ipynb" => Some(check_json(text, serde_json::from_str::<IgnoredAny>(old).is_err())),
        "yaml" | "yml" => Some(check_yaml(text)),
        "toml" => Some(toml::from_str::<toml::Table>(text).map(drop).map_err(|error| error.to_string())),
        _ => run_checker(environment, &extension, text, cancel),
    };
    let error = check(new)?.err()?;
    check(old)?.is_ok().then(|| headline(&error, 400))
}

/// `is_lenient` allows comments and trailing commas, for a file that already had them.
fn check_json(text: &str, is_lenient: bool) -> Result<(), String> {
    let mut text = text.to_owned();
    if is_lenient {
        json_strip_comments::strip(&mut text).map_err(|error| error.to_string())?;
    }
    serde_json::from_str::<IgnoredAny>(&text).map(drop).map_err(|error| error.to_string())
}

fn check_yaml(text: &str) -> Result<(), String> {
    let mut documents = serde_yaml::Deserializer::from_str(text);
    documents.try_for_each(|document| IgnoredAny::deserialize(document).map(drop)).map_err(|error| error.to_string())
}

/// Runs an external checker. The gate does not see this command, so the model must have no influence on what runs:
/// the program has to lie outside the folders that the sandbox can write, and starts where no project's settings apply.
fn run_checker(environment: &ToolEnvironment, extension: &str, text: &str, cancel: &CancellationToken) -> Verdict {
    let checkers: Vec<Checker> = built_in!("syntax-checkers");
    let checker = checkers.into_iter().find(|checker| checker.extensions.iter().any(|known| known == extension))?;
    let (name, arguments) = checker.command.split_first()?;

    let is_safe = |folder: &PathBuf| {
        folder.is_absolute() && folder.real_path().is_ok_and(|real| !environment.sandbox.lets_write(&real))
    };
    let path = std::env::join_paths(std::env::split_paths(&std::env::var_os("PATH")?).filter(is_safe)).ok()?;
    let program = which::which_in(name, Some(&path), "/").ok().filter(is_safe)?;

    let mut command = Command::new(program);
    // Variables such as NODE_OPTIONS name code to load, and others hold keys.
    limited::keep_only_variables(&mut command, &["RUSTUP_HOME", "PYENV_ROOT"]);
    command.args(arguments).current_dir("/").env("PATH", path).env("LC_ALL", "C.UTF-8");

    let output = match limited::run(command, text.into(), &LIMITS, cancel) {
        Ok(_) => return Some(Ok(())),
        Err(Failure::Failed(status, stderr)) if status.code() != Some(NOT_INSTALLED) => stderr.text,
        Err(_) => return None,
    };
    // Node follows its message with a stack trace, which is left out.
    let lines: Vec<&str> = output.lines().take_while(|line| !line.starts_with("    at ")).collect();
    Some(Err(format!("{name}: {}", lines.join(" "))))
}
