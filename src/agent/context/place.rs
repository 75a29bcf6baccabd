//! Describes the working folder in under 1 KB, which saves the model its first few calls. It starts no program, so that
//! the first request does not wait.

use crate::config::Config;
use crate::kernel::SecretFilter;
use crate::system::fs::{head, operation_under_way};
use crate::system::platform;
use crate::system::text::{headline, sanitize};

const MAX_LISTING_BYTES: usize = 360;
const MAX_NAME_BYTES: usize = 40;
const MAX_CHECK_CHARACTERS: usize = 50;
/// Of a larger folder, only this many entries are looked at.
const MAX_ENTRIES: usize = 300;
const PROGRAMS: [&str; 12] =
    ["python3", "uv", "node", "pnpm", "cargo", "go", "java", "gcc", "make", "docker", "rg", "gh"];

pub fn describe(config: &Config, is_secret: &SecretFilter, check: Option<String>) -> String {
    let lines = [
        Some(format!("Git: {}", git_state(config))),
        listing(config, is_secret).map(|names| format!("Files: {names}")),
        installed_programs(config).map(|names| format!("Installed: {names}")),
        check.map(|command| format!("Tests: {}", headline(&command, MAX_CHECK_CHARACTERS))),
    ];
    config.redactor().redact(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

/// The folders and then the files, without hidden or secret ones. Ignored ones stay, since compiling the patterns of a
/// `.gitignore` would delay the first request. A home folder is nobody's project.
fn listing(config: &Config, is_secret: &SecretFilter) -> Option<String> {
    if config.home.user.starts_with(&config.cwd) || is_secret(&config.cwd) {
        return None;
    }
    let entries: Vec<_> = config.cwd.read_dir().ok()?.flatten().take(MAX_ENTRIES).collect();
    let mut is_cut = entries.len() == MAX_ENTRIES;
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let path = entry.path();
        if name.starts_with('.') || is_secret(&path) {
            continue;
        }
        // This text is part of the system prompt, so a name that could carry an instruction is left out.
        if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) || sanitize(&name) != name {
            is_cut = true;
            continue;
        }
        let name = if is_folder { format!("{name}/") } else { name };
        names.push((!is_folder, if name.contains(' ') { format!("{name:?}") } else { name }));
    }
    names.sort_unstable();

    let mut text = String::new();
    for (_, name) in names {
        if text.len() + name.len() < MAX_LISTING_BYTES {
            text += &format!("{name} ");
        } else {
            is_cut = true;
        }
    }
    text += if is_cut {
        "…"
    } else if text.is_empty() {
        "none"
    } else {
        ""
    };
    Some(text.trim_end().to_owned())
}

fn git_state(config: &Config) -> String {
    let Some(head) = head(&config.workspace) else { return "no repository".to_owned() };
    let is_commit = head.chars().all(|character| character.is_ascii_hexdigit());
    let state = if is_commit { format!("at {head:.8}") } else { "no commit yet".to_owned() };
    match operation_under_way(&config.workspace) {
        Some(operation) => format!("{state}, in the middle of {operation}"),
        None => state,
    }
}

fn installed_programs(config: &Config) -> Option<String> {
    let folders: Vec<_> = std::env::split_paths(config.env.get("PATH")?).collect();
    let endings: &[&str] = if platform::IS_WINDOWS { &["exe", "cmd"] } else { &[""] };
    let is_installed = |name: &&str| {
        folders.iter().any(|folder| endings.iter().any(|ending| folder.join(name).with_extension(ending).exists()))
    };
    let mut found: Vec<&str> = PROGRAMS.into_iter().filter(is_installed).collect();
    let pythons = [".venv/bin/python", "venv/bin/python", ".venv/Scripts/python.exe", "venv/Scripts/python.exe"];
    found.extend(pythons.into_iter().find(|python| config.cwd.join(python).exists()));
    (!found.is_empty()).then(|| found.join(" "))
}
