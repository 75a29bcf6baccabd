//! Roles: Markdown with front matter, and the Python kongming-agent's TOML.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::config::{Config, Effort, FrontMatter, Guest, read_bytes};
use crate::system::text::{did_you_mean, headline};

const MAX_FILES: usize = 500;
const MAX_DEPTH: usize = 4;
const LIST_CHARS: usize = 4000;

macro_rules! built_in {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../config/roles/", $name, ".md")))),+] };
}

const BUILT_IN: [(&str, &str); 12] = built_in!(
    "general-purpose",
    "explore",
    "plan",
    "researcher",
    "reviewer",
    "product-manager",
    "architect",
    "tech-lead",
    "engineer",
    "tester",
    "claude",
    "codex"
);

#[derive(Clone, Default, Serialize)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub source: String,
    pub prompt: String,
    /// `None` is all that its parent has.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub max_turns: Option<u32>,
    pub backend: Option<Guest>,
    pub in_background: bool,
    pub timeout_seconds: Option<u64>,
}

impl Role {
    fn of(head: &FrontMatter, name: &str, prompt: String, source: String) -> Result<Self, String> {
        let name = head.text("name").or(head.text("nickname")).or(head.text("id")).unwrap_or(name.to_owned());
        let description = ["description", "desc", "role-desc"]
            .iter()
            .find_map(|key| head.text(key))
            .ok_or("it has no description")?;
        // A role picks tools, and the gate judges their arguments.
        let names = |rules: Vec<String>| -> Vec<String> {
            rules.iter().filter_map(|rule| rule.split(['(', '（']).next()).map(str::to_owned).collect()
        };
        // A mapping that switches some tools off leaves the rest on.
        let off = head.switched("tools", false);
        let tools = head.tools("allowed-tools").or(head.tools("tools").filter(|_| off.is_empty()));
        let denied = ["denied-tools", "disallowedtools", "disallowed-tools"].iter().filter_map(|key| head.tools(key));
        let background = head.section("background");
        Ok(Self {
            name: headline(&name, 64),
            prompt: if prompt.is_empty() { description.clone() } else { prompt },
            description: headline(&description, 200),
            source,
            tools: tools.map(names),
            denied_tools: names(denied.flatten().chain(off).collect()),
            model: head.text("model").filter(|model| model != "inherit"),
            effort: head.text("reasoning-effort").map(|word| word.parse()).transpose()?,
            max_turns: limit(head, "max-turns")?.or(limit(head, "maxturns")?),
            backend: head.text("backend").map(|word| word.parse()).transpose()?,
            in_background: head.flag("background") == Some(true) || background.flag("default") == Some(true),
            timeout_seconds: limit(&background, "timeout-seconds")?.map(u64::from),
        })
    }

    /// Where it would send the work, if not to its parent's model.
    fn claim(&self, config: &Config) -> Option<String> {
        let model = self.model.as_deref().filter(|id| config.catalog.preset(id).is_ok());
        Some(format!("The role {} sends its work to {}", self.name, self.backend.map(Guest::as_str).or(model)?))
    }

    fn of_markdown(text: &str, name: &str, source: String) -> Result<Self, String> {
        let (head, body) = FrontMatter::split(text)?;
        Self::of(&head, name, body, source)
    }

    /// One role, or a list of them under `agents`.
    fn of_toml(text: &str, name: &str, source: &str) -> Result<Vec<Self>, String> {
        let file: Value = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|before| format!("line {}: ", before.matches('\n').count() + 1));
            line.unwrap_or_default() + &headline(error.message(), 200)
        })?;
        let tables = file["agents"].as_array().cloned().unwrap_or(vec![file]);
        let role = |table: &Value| {
            let head = FrontMatter::from(table.as_object().cloned().unwrap_or_default());
            Self::of(&head, name, head.text("developer-instructions").unwrap_or_default(), source.to_owned())
        };
        tables.iter().map(role).collect()
    }
}

/// 0 is no limit of its own.
fn limit(head: &FrontMatter, key: &str) -> Result<Option<u32>, String> {
    let number = |text: String| {
        text.parse().map_err(|_| format!("its {key}, \"{}\", is not a whole number", headline(&text, 40)))
    };
    Ok(head.text(key).map(number).transpose()?.filter(|&limit| limit > 0))
}

/// Adds the files of a folder, and of those under it.
fn list(folder: &Path, depth: usize, follows_links: bool, files: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_FILES) {
        let (Ok(kind), path) = (entry.file_type(), entry.path()) else { continue };
        if files.len() >= MAX_FILES || (kind.is_symlink() && !follows_links) {
            continue;
        }
        if !(kind.is_dir() || (kind.is_symlink() && path.is_dir())) {
            files.push(path);
        } else if depth > 0 && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            list(&path, depth - 1, follows_links, files);
        }
    }
}

#[derive(Default)]
pub struct Roles {
    pub all: Vec<Role>,
    pub faults: Vec<String>,
    /// What the project's roles need trust for.
    pub claims: Vec<String>,
}

impl Roles {
    /// Built in, then the home's, then the project's. Of those with one name, the later wins.
    pub fn find(config: &Config) -> Self {
        let (mut roles, home) = (Self::default(), &config.home);
        let is_installed = |guest| {
            let words = shlex::split(config.settings.guest.command(guest)).unwrap_or_default();
            words.first().is_some_and(|program| which::which(program).is_ok())
        };
        let built_in =
            BUILT_IN.iter().filter_map(|(name, text)| Role::of_markdown(text, name, "built-in".to_owned()).ok());
        roles.all.extend(built_in.filter(|role| role.backend.is_none_or(is_installed)));
        let mut folders = vec![
            home.root.join("agent_roles/runtime"),
            home.root.join("agent_roles/user"),
            home.user.join(".claude/agents"),
            home.root.join("agents"),
        ];
        folders.splice(0..0, config.base.iter().map(|base| base.join("agents")));
        let own = folders.len();
        folders.extend(
            config
                .project_folders()
                .iter()
                .flat_map(|folder| [folder.join(".claude/agents"), folder.join(".kongming/agents")]),
        );
        roles.add(&home.root.join("agent.toml"), config, false);
        for (position, folder) in folders.iter().enumerate() {
            let mut files = Vec::new();
            // A project's link could lead to a secret.
            list(folder, if folder.ends_with("agents") { MAX_DEPTH } else { 0 }, position < own, &mut files);
            files.sort();
            files.iter().for_each(|file| roles.add(file, config, position >= own && !folders[..own].contains(folder)));
        }
        roles
    }

    fn add(&mut self, file: &Path, config: &Config, is_of_project: bool) {
        let kind = file.extension().unwrap_or_default().to_ascii_lowercase();
        let (name, source) = (file.file_stem().unwrap_or_default().to_string_lossy(), config.home.show(file));
        if (kind != "md" && kind != "toml") || name.eq_ignore_ascii_case("readme") {
            return;
        }
        let read = read_bytes(file).map_err(|error| error.0).and_then(|bytes| {
            match bytes.map(|bytes| config.settings.text.decoder.decode(&bytes)) {
                None => Ok(Vec::new()),
                Some(text) if kind == "md" => Role::of_markdown(&text, &name, source.clone()).map(|role| vec![role]),
                Some(text) => Role::of_toml(&text, &name, &source),
            }
        });
        match read {
            Ok(found) => found.into_iter().for_each(|mut role| {
                if let Some(claim) = role.claim(config).filter(|_| is_of_project) {
                    if !config.project.trusts(&claim) {
                        (role.model, role.backend) = (None, None);
                        self.faults
                            .push(format!("{source} keeps to the session's model until you run `kongming trust`"));
                    }
                    self.claims.push(claim);
                }
                self.all.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&role.name));
                self.all.push(role);
            }),
            Err(why) => self.faults.push(format!("skipped the role {source}: {why}")),
        }
    }

    pub fn named(&self, name: &str) -> Result<&Role, String> {
        let wanted = name.trim().replace(['_', ' '], "-");
        self.all.iter().find(|role| role.name.replace(['_', ' '], "-").eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
            let names: Vec<&str> = self.all.iter().map(|role| role.name.as_str()).collect();
            format!(
                "there is no role \"{name}\".{} The roles are: {}",
                did_you_mean(name, names.clone()),
                names.join(", ")
            )
        })
    }

    pub fn note(&self) -> String {
        let share = (LIST_CHARS / self.all.len().max(1)).max(20);
        let lines = self.all.iter().map(|role| format!("\n- {}: {}", role.name, headline(&role.description, share)));
        format!("# Roles for spawn_subagent{}", lines.collect::<String>())
    }
}
