//! The sources to scan: those in the settings, or default ones if the settings name none.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// Begins the id of a repository that is watched because kongming ran in it.
const REPOSITORY_ID_PREFIX: &str = "repo:";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    GitRepo,
    GenericChannel,
    #[default]
    GenericChat,
    ClaudeProject,
    ClaudeWorkspace,
    CodexProject,
    Schedules,
}

#[derive(Default, Deserialize)]
pub struct Source {
    pub id: String,
    pub kind: Kind,
    #[serde(default)]
    pub path: PathBuf,
    pub scan_interval_sec: Option<u32>,
    top_n: Option<usize>,
    include: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
}

impl Source {
    fn new(id: &str, kind: Kind, path: &Path) -> Self {
        Self { id: id.to_owned(), kind, path: path.to_owned(), ..Self::default() }
    }

    pub fn top_n(&self) -> usize {
        self.top_n.filter(|&n| n > 0).unwrap_or(30)
    }

    /// Whether `include` and `exclude` let a relative path through.
    pub fn filter(&self) -> Result<impl Fn(&Path) -> bool, String> {
        let set = |patterns: &Option<Vec<String>>| -> Result<GlobSet, globset::Error> {
            let mut set = GlobSetBuilder::new();
            for pattern in patterns.iter().flatten() {
                set.add(Glob::new(pattern)?);
            }
            set.build()
        };
        let explain = |error| format!("{error}. Correct its include or exclude.");
        let include = set(&self.include).map_err(explain)?;
        let exclude = set(&self.exclude).map_err(explain)?;
        Ok(move |path: &Path| (include.is_empty() || include.is_match(path)) && !exclude.is_match(path))
    }
}

/// Lists the sources to scan, and adds a note for each entry of the settings that is skipped.
/// `unclosed_ids` names the sources that still have work items.
pub fn sources<'a>(
    config: &Config,
    unclosed_ids: impl Iterator<Item = &'a str>,
    notes: &mut Vec<String>,
) -> Vec<Source> {
    let mut all = vec![Source::new("kongming:schedules", Kind::Schedules, &config.home.root.join("cron"))];
    for (index, value) in config.settings.sitian.sources.iter().enumerate() {
        match parse_source(config, value, &all) {
            Ok(source) => all.push(source),
            Err(why) => notes.push(format!("sitian.sources[{index}] was skipped: {why}. Correct it in the settings.")),
        }
    }

    if config.settings.sitian.sources.is_empty() {
        all.push(Source::new("kongming:sessions", Kind::GenericChat, &config.home.root));
        // A repository with work items stays watched, so that a scan from another folder does not close them.
        let earlier = unclosed_ids.filter_map(|id| id.strip_prefix(REPOSITORY_ID_PREFIX)).map(PathBuf::from);
        for root in earlier.chain([config.workspace.clone()]).filter(|root| is_repository(root)) {
            let id = format!("{REPOSITORY_ID_PREFIX}{}", root.display());
            if all.iter().all(|known| known.id != id) {
                all.push(Source::new(&id, Kind::GitRepo, &root));
            }
        }
    }
    all
}

fn parse_source(config: &Config, value: &serde_json::Value, earlier: &[Source]) -> Result<Source, String> {
    let source = Source::deserialize(value).map_err(|error| error.to_string())?;
    if earlier.iter().any(|known| known.id == source.id) {
        return Err(format!("the id {} is taken", source.id));
    }
    if source.path.as_os_str().is_empty() && source.kind != Kind::GenericChat {
        return Err("it has no path".to_owned());
    }
    let path = crate::system::fs::resolve(&source.path, &config.home.user, &config.home.user);
    Ok(Source { path, ..source })
}

fn is_repository(root: &Path) -> bool {
    crate::system::fs::branch(root).is_some()
}

pub fn claude_projects(config: &Config) -> PathBuf {
    config.env.get("CLAUDE_CONFIG_DIR").map_or(config.home.user.join(".claude"), PathBuf::from).join("projects")
}

pub fn codex_sessions(config: &Config) -> PathBuf {
    config.env.get("CODEX_HOME").map_or(config.home.user.join(".codex"), PathBuf::from).join("sessions")
}

/// Suggests entries for `sitian.sources`. Other agents' logs are not read until the user adds them.
pub fn offers(config: &Config) -> Vec<String> {
    let entry = |id: &str, kind: &str, path: &Path| {
        format!("{{id: {id}, kind: {kind}, path: {}}}", serde_json::json!(config.home.show(path)))
    };
    let others =
        [("claude", "claude_workspace", claude_projects(config)), ("codex", "codex_project", codex_sessions(config))];
    let mut found: Vec<String> =
        others.iter().filter(|(.., path)| path.is_dir()).map(|(id, kind, path)| entry(id, kind, path)).collect();
    if found.is_empty() || !config.settings.sitian.sources.is_empty() {
        return Vec::new();
    }

    found.push("{id: chats, kind: generic_chat}".to_owned());
    if is_repository(&config.workspace) {
        found.push(entry("repo", "git_repo", &config.workspace));
    }
    found
}
