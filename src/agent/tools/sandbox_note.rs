//! Tells the model when a command's output looks like the sandbox's doing, and what it can do about that.

use std::path::{Path, PathBuf};

use crate::system::process::{Network, Reach, Terms};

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
const WAY_OUT: &str =
    "If that stopped it and the task needs it, call it again with outside_sandbox: true, which asks the user.";

#[derive(Default)]
pub struct SandboxNote {
    /// What the sandbox allowed. `None` if there was none.
    limits: Option<&'static str>,
    hidden: Vec<PathBuf>,
    cwd: PathBuf,
}

impl SandboxNote {
    pub fn of(terms: Option<&Terms<'_>>, cwd: &Path) -> Self {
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

    /// The exit code is no sign, since a later command of the line may hide the failure of an earlier one.
    pub fn added_to(&self, output: String) -> String {
        let shows = |text: &str, signs: &[&str]| {
            let text = text.to_lowercase();
            signs.iter().any(|sign| text.contains(sign))
        };
        let Some(limits) = self.limits.filter(|_| shows(&output, &DENIED) || shows(&output, &OFFLINE)) else {
            return output;
        };
        let denials: Vec<&str> = output.lines().filter(|line| shows(line, &DENIED)).collect();
        let is_named = |path: &&PathBuf| {
            let end: PathBuf = path.iter().skip(path.iter().count().saturating_sub(2)).collect();
            let name = path.strip_prefix(&self.cwd).unwrap_or(&end).to_string_lossy();
            denials.iter().any(|line| line.contains(&*name))
        };
        let shown = |path: &PathBuf| path.strip_prefix(&self.cwd).unwrap_or(path).display().to_string();
        let named: Vec<String> = self.hidden.iter().filter(is_named).take(MAX_NAMED).map(shown).collect();
        let hiding = match named.is_empty() {
            true => String::new(),
            false => format!(
                " It hides {}, which may hold secrets. The user can open a project's own with a rule such as read_file(.env).",
                named.join(", ")
            ),
        };
        format!("{output}\n[This ran in a sandbox, which {limits}.{hiding} {WAY_OUT}]")
    }
}
