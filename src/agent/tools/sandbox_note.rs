//! Tells the model when a command's output suggests that the sandbox blocked it, and what it can do about that.

use std::path::{Path, PathBuf};

use crate::system::process::{Network, Reach, SandboxPolicy};

const DENIED: [&str; 11] = [
    "permission denied",
    "permissionerror",
    "not permitted",
    "eacces",
    "read-only file system",
    "erofs",
    "resource busy",
    "权限不够",
    "不允许的操作",
    "只读文件系统",
    "资源忙",
];
const OFFLINE: [&str; 8] = [
    "not resolve",
    "name resolution",
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "unknownhost",
    "网络不可达",
    "无法解析",
];
const MAX_NAMED: usize = 5;
const ADVICE: &str =
    "If that stopped it and the task needs it, call it again with outside_sandbox: true, which asks the user.";

#[derive(Default)]
pub struct SandboxNote {
    /// What the sandbox allowed. `None` if there was none.
    limits: Option<&'static str>,
    hidden: Vec<PathBuf>,
    cwd: PathBuf,
}

impl SandboxNote {
    pub fn of(terms: Option<&SandboxPolicy<'_>>, cwd: &Path) -> Self {
        let Some(terms) = terms else { return Self::default() };
        let limits = match (&terms.reach, terms.sandbox.network) {
            (Reach::ReadOnly, _) => {
                "is read-only and has no network, as the line seemed only to read; with `env` before it, it is an ordinary command"
            }
            (_, Network::Off) => {
                "has no network, and can write only in the workspace and the temporary folder, and not to git's hooks or configuration"
            }
            (_, Network::On) => {
                "can write only in the workspace and the temporary folder, and not to git's hooks or configuration. It reaches other hosts only through $https_proxy, and no process or socket that it did not start"
            }
        };
        Self { limits: Some(limits), hidden: terms.off_limits.hidden.clone(), cwd: cwd.to_owned() }
    }

    /// Appends the note if the output has a telling error message. The exit code is ignored, since a later command of
    /// the line may hide the failure of an earlier one.
    pub fn append_to(&self, output: String) -> String {
        let Some(limits) = self.limits else { return output };
        if !contains_any(&output, &DENIED) && !contains_any(&output, &OFFLINE) {
            return output;
        }

        let denied = self.denied_hidden_paths(&output);
        let hiding = if denied.is_empty() {
            String::new()
        } else {
            format!(
                " It hides {}, which may hold secrets. The user can open a project's own with a rule such as read_file(.env).",
                denied.join(", ")
            )
        };
        format!("{output}\n[This ran in a sandbox, which {limits}.{hiding} {ADVICE}]")
    }

    /// Lists the hidden paths that the output's error lines mention.
    fn denied_hidden_paths(&self, output: &str) -> Vec<String> {
        let denials: Vec<&str> = output.lines().filter(|line| contains_any(line, &DENIED)).collect();
        let is_mentioned = |path: &&PathBuf| {
            let last_two: PathBuf = path.iter().skip(path.iter().count().saturating_sub(2)).collect();
            let name = path.strip_prefix(&self.cwd).unwrap_or(&last_two).to_string_lossy();
            denials.iter().any(|line| line.contains(&*name))
        };
        let show = |path: &PathBuf| path.strip_prefix(&self.cwd).unwrap_or(path).display().to_string();
        self.hidden.iter().filter(is_mentioned).take(MAX_NAMED).map(show).collect()
    }
}

/// Ignores case. The phrases must be in lower case.
fn contains_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}
