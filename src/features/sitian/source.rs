//! What to look at: the sources in the settings, or those that stand in for them.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// Begins the id of a repository that is watched because kongming ran in it.
const REPOSITORY: &str = "repo:";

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
        let bad = |error| format!("{error}. Correct its include or exclude.");
        let (include, exclude) = (set(&self.include).map_err(bad)?, set(&self.exclude).map_err(bad)?);
        Ok(move |path: &Path| (include.is_empty() || include.is_match(path)) && !exclude.is_match(path))
    }
}

/// `unsettled` names the sources that have work open. A repository among them stays watched, so that a scan from
/// another folder does not close its items.
pub fn sources<'a>(config: &Config, unsettled: impl Iterator<Item = &'a str>, notes: &mut Vec<String>) -> Vec<Source> {
    let mut all = vec![Source::new("kongming:schedules", Kind::Schedules, &config.home.root.join("cron"))];
    for (index, value) in config.settings.sitian.sources.iter().enumerate() {
        let why = match Source::deserialize(value) {
            Err(error) => error.to_string(),
            Ok(source) if all.iter().any(|known| known.id == source.id) => format!("the id {} is taken", source.id),
            Ok(source) if source.path.as_os_str().is_empty() && source.kind != Kind::GenericChat => {
                "it has no path".to_owned()
            }
            Ok(source) => {
                all.push(Source {
                    path: crate::system::fs::resolve(&source.path, &config.home.user, &config.home.user),
                    ..source
                });
                continue;
            }
        };
        notes.push(format!("sitian.sources[{index}] was skipped: {why}. Correct it in the settings."));
    }
    if config.settings.sitian.sources.is_empty() {
        all.push(Source::new("kongming:sessions", Kind::GenericChat, &config.home.root));
        let earlier = unsettled.filter_map(|id| id.strip_prefix(REPOSITORY)).map(PathBuf::from);
        for root in earlier.chain([config.workspace.clone()]).filter(|root| is_repository(root)) {
            let id = format!("{REPOSITORY}{}", root.display());
            if all.iter().all(|known| known.id != id) {
                all.push(Source::new(&id, Kind::GitRepo, &root));
            }
        }
    }
    all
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

/// Entries for `sitian.sources`. Other agents' logs are not read until the person adds them.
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
    found.extend(is_repository(&config.workspace).then(|| entry("repo", "git_repo", &config.workspace)));
    found
}
