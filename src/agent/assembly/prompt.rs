//! Puts the system prompt together from `config/prompts` and the agent's surroundings.

use crate::config::{Config, Profile};
use crate::kernel::{Audience, SystemPrompt};
use crate::system::platform;
use crate::system::process::{local_time, now_ms};

pub fn system_prompt(config: &Config, profile: Profile, audience: Audience) -> SystemPrompt {
    let base = match profile {
        Profile::Lean => include_str!("../../../config/prompts/system-lean.md"),
        _ => include_str!("../../../config/prompts/system.md"),
    };
    let headless = if audience == Audience::Program { include_str!("../../../config/prompts/headless.md") } else { "" };
    SystemPrompt {
        prompt: format!("{base}\n{headless}").trim_end().to_owned(),
        workspace: config.workspace.display().to_string(),
        ..SystemPrompt::default()
    }
}

/// The date has no time of day, so that the text seldom changes.
pub fn surroundings(config: &Config) -> String {
    let branch = crate::system::fs::branch(&config.workspace)
        .map(|branch| format!("\nGit branch: {branch}"))
        .unwrap_or_default();
    let added: String =
        config.added_folders.iter().map(|folder| format!("\nAlso in the workspace: {}", folder.display())).collect();
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    let shell = match platform::dialect() {
        platform::Dialect::Bash if platform::IS_WINDOWS => {
            ", with Git Bash as the shell: write paths with /".to_owned()
        }
        platform::Dialect::Bash if platform::lacks_bash() => ", with sh as the shell, not bash".to_owned(),
        platform::Dialect::Bash => String::new(),
        platform::Dialect::PowerShell => ", with PowerShell as the shell, not bash: join commands with ;".to_owned(),
        platform::Dialect::Cmd => ", with cmd as the shell, not bash: write one line".to_owned(),
    };
    format!(
        "Working folder: {}{added}\nSystem: {os} {arch}{shell}\nDate: {}{branch}",
        config.cwd.display(),
        local_time(now_ms()).date
    )
}
