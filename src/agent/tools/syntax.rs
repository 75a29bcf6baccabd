//! Detects that a change has broken the syntax of a file that parsed before.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::sync::CancellationToken;

use super::ToolEnvironment;
use crate::system::process::limited::{self, Limits};
use crate::system::text::{built_in, headline};

const MAX_BYTES: usize = 1 << 20;
const LIMITS: Limits = Limits { time: Duration::from_secs(3), memory_mib: None, output_mib: 4 };
/// A shell script that prints the checker's errors if it fails, and nothing otherwise.
const REPORT_FAILURE: &str = r#"said=$("$@" 2>&1 >/dev/null) || printf '%s ' "$said""#;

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
        folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !environment.sandbox.lets_write(&real))
    };
    let path = std::env::join_paths(std::env::split_paths(&std::env::var_os("PATH")?).filter(is_safe)).ok()?;
    let program = which::which_in(name, Some(&path), "/").ok().filter(is_safe)?;

    let mut command = Command::new("/bin/sh");
    command.args(["-c", REPORT_FAILURE, "sh"]).arg(program).args(arguments).current_dir("/");
    // Variables such as NODE_OPTIONS name code to load, and others hold keys.
    command.env_clear();
    for variable in ["HOME", "RUSTUP_HOME", "PYENV_ROOT"] {
        if let Some(value) = std::env::var_os(variable) {
            command.env(variable, value);
        }
    }
    command.env("PATH", path).env("LC_ALL", "C.UTF-8");

    let output = limited::run(command, text.into(), &LIMITS, cancel).ok()?;
    if output.is_empty() {
        return Some(Ok(()));
    }
    // Node follows its message with a stack trace, which is left out.
    let output = String::from_utf8_lossy(&output);
    let lines: Vec<&str> = output.lines().take_while(|line| !line.starts_with("    at ")).collect();
    Some(Err(format!("{name}: {}", lines.join(" "))))
}
