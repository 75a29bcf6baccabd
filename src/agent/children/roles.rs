//! Finds and parses the roles of sub-agents. A role is Markdown with front matter, or the Python kongming-agent's TOML.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::config::foreign::{denied_by_permissions, role_folders};
use crate::config::{Config, Effort, FrontMatter, Guest, read_bytes};
use crate::system::text::{built_in, did_you_mean, headline};

const MAX_FILES: usize = 500;
const MAX_DEPTH: usize = 4;
const LIST_CHARS: usize = 4000;

#[derive(Clone, Default, Serialize)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub source: String,
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub prompt: String,
    /// `None` means all the tools that its parent has.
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
    fn from_front_matter(
        front_matter: &FrontMatter,
        name: &str,
        prompt: String,
        source: String,
    ) -> Result<Self, String> {
        let name = front_matter
            .text("name")
            .or(front_matter.text("nickname"))
            .or(front_matter.text("id"))
            .unwrap_or(name.to_owned());
        let description = ["description", "desc", "role-desc"]
            .iter()
            .find_map(|key| front_matter.text(key))
            .ok_or("it has no description")?;

        // A role only picks tools, so the arguments of a rule such as `Bash(git:*)` are dropped. The gate judges those.
        let names = |rules: Vec<String>| -> Vec<String> {
            rules.iter().filter_map(|rule| rule.split(['(', '（']).next()).map(str::to_owned).collect()
        };
        // A mapping that switches some tools off leaves the rest on.
        let switched_off = front_matter.switched("tools", false);
        let tools =
            front_matter.tools("allowed-tools").or(front_matter.tools("tools").filter(|_| switched_off.is_empty()));
        let denied =
            ["denied-tools", "disallowedtools", "disallowed-tools"].iter().filter_map(|key| front_matter.tools(key));
        let background = front_matter.section("background");

        Ok(Self {
            name: headline(&name, 64),
            prompt: if prompt.is_empty() { description.clone() } else { prompt },
            description: headline(&description, 200),
            source,
            file: None,
            tools: tools.map(names),
            denied_tools: names(
                denied.flatten().chain(switched_off).chain(denied_by_permissions(front_matter)).collect(),
            ),
            model: front_matter.text("model").filter(|model| model != "inherit"),
            effort: front_matter.text("reasoning-effort").map(|word| word.parse()).transpose()?,
            max_turns: limit(front_matter, "max-turns")?.or(limit(front_matter, "maxturns")?),
            backend: front_matter.text("backend").map(|word| word.parse()).transpose()?,
            in_background: front_matter.flag("background") == Some(true) || background.flag("default") == Some(true),
            timeout_seconds: limit(&background, "timeout-seconds")?.map(u64::from),
        })
    }

    /// Says where the role would send its work, if not to its parent's model. A project's role needs trust for that.
    fn claim(&self, config: &Config) -> Option<String> {
        let model = self.model.as_deref().filter(|id| config.catalog.preset(id).is_ok());
        Some(format!("The role {} sends its work to {}", self.name, self.backend.map(Guest::as_str).or(model)?))
    }

    fn from_markdown(text: &str, name: &str, source: String) -> Result<Self, String> {
        let (front_matter, body) = FrontMatter::split(text)?;
        Self::from_front_matter(&front_matter, name, body, source)
    }

    /// The file holds one role, or a list of them under `agents`.
    fn from_toml(text: &str, name: &str, source: &str) -> Result<Vec<Self>, String> {
        let file: Value = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|before| format!("line {}: ", before.matches('\n').count() + 1));
            line.unwrap_or_default() + &headline(error.message(), 200)
        })?;
        let tables = file["agents"].as_array().cloned().unwrap_or(vec![file]);
        let role = |table: &Value| {
            let front_matter = FrontMatter::from(table.as_object().cloned().unwrap_or_default());
            Self::from_front_matter(
                &front_matter,
                name,
                front_matter.text("developer-instructions").unwrap_or_default(),
                source.to_owned(),
            )
        };
        tables.iter().map(role).collect()
    }
}

/// Reads a limit. 0 means that the role sets none.
fn limit(front_matter: &FrontMatter, key: &str) -> Result<Option<u32>, String> {
    let Some(text) = front_matter.text(key) else { return Ok(None) };
    let limit: u32 =
        text.parse().map_err(|_| format!("its {key}, \"{}\", is not a whole number", headline(&text, 40)))?;
    Ok((limit > 0).then_some(limit))
}

/// Adds the files of a folder, and of those under it.
fn collect_files(folder: &Path, depth: usize, follows_links: bool, files: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_FILES) {
        let Ok(kind) = entry.file_type() else { continue };
        if files.len() >= MAX_FILES || (kind.is_symlink() && !follows_links) {
            continue;
        }

        let path = entry.path();
        let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
        if !is_folder {
            files.push(path);
        } else if depth > 0 && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            collect_files(&path, depth - 1, follows_links, files);
        }
    }
}

#[derive(Default)]
pub struct Roles {
    pub all: Vec<Role>,
    pub faults: Vec<String>,
    /// The files that hold no role, each with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// What the project's roles need trust for.
    pub claims: Vec<String>,
}

impl Roles {
    /// Loads the built-in roles, then the user's, then the project's. A later role replaces one of the same name.
    pub fn find(config: &Config) -> Self {
        let home = &config.home;
        let mut roles = Self { all: built_in_roles(config), ..Self::default() };

        let mut user_folders: Vec<PathBuf> = config.base.iter().map(|base| base.join("agents")).collect();
        let folders = config.foreign_folders();
        user_folders.extend([home.root.join("agent_roles/runtime"), home.root.join("agent_roles/user")]);
        user_folders.extend(role_folders(&folders, None));
        user_folders.push(home.root.join("agents"));
        for plugin in &config.foreign.plugins {
            let mut of_plugin = Self::default();
            for path in plugin.paths("agents") {
                for file in if path.is_file() { vec![path] } else { role_files(&path, false) } {
                    of_plugin.add_file(&file, config, false);
                }
            }
            roles.all.extend(
                of_plugin.all.into_iter().map(|role| Role { name: format!("{}:{}", plugin.name, role.name), ..role }),
            );
            roles.skipped.extend(of_plugin.skipped);
        }
        roles.add_file(&home.root.join("agent.toml"), config, false);
        for folder in &user_folders {
            for file in role_files(folder, true) {
                roles.add_file(&file, config, false);
            }
        }

        for project in config.project_folders().iter() {
            for folder in role_folders(&folders, Some(project)).into_iter().chain([project.join(".kongming/agents")]) {
                let is_of_project = !user_folders.contains(&folder);
                // A project's links are not followed, since one could lead to a secret.
                for file in role_files(&folder, false) {
                    roles.add_file(&file, config, is_of_project);
                }
            }
        }
        roles
    }

    fn add_file(&mut self, file: &Path, config: &Config, is_of_project: bool) {
        let kind = file.extension().unwrap_or_default().to_ascii_lowercase();
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let source = config.home.show(file);
        if (kind != "md" && kind != "toml") || name.eq_ignore_ascii_case("readme") {
            return;
        }

        let parsed = read_bytes(file).map_err(|error| error.0).and_then(|bytes| {
            match bytes.map(|bytes| config.settings.text.decoder.decode(&bytes)) {
                None => Ok(Vec::new()),
                Some(text) if kind == "md" => Role::from_markdown(&text, &name, source.clone()).map(|role| vec![role]),
                Some(text) => Role::from_toml(&text, &name, &source),
            }
        });
        match parsed {
            Ok(roles) => {
                for role in roles {
                    self.add_role(Role { file: Some(file.to_owned()), ..role }, config, is_of_project);
                }
            }
            Err(why) => {
                self.faults.push(format!("skipped the role {source}: {why}"));
                self.skipped.push((file.to_owned(), why));
            }
        }
    }

    fn add_role(&mut self, mut role: Role, config: &Config, is_of_project: bool) {
        if is_of_project && let Some(claim) = role.claim(config) {
            if !config.project.trusts(&claim) {
                role.model = None;
                role.backend = None;
                let source = &role.source;
                self.faults.push(format!("{source} keeps to the session's model until you run `kongming trust`"));
            }
            self.claims.push(claim);
        }
        self.all.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&role.name));
        self.all.push(role);
    }

    pub fn named(&self, name: &str) -> Result<&Role, String> {
        let wanted = name.trim().replace(['_', ' '], "-");
        let is_wanted = |role: &&Role| role.name.replace(['_', ' '], "-").eq_ignore_ascii_case(&wanted);
        // A plugin's own commands name its roles without the plugin.
        let of_plugin = || self.all.iter().find(|role| role.name.ends_with(&format!(":{wanted}")));
        if let Some(role) = self.all.iter().find(is_wanted).or_else(of_plugin) {
            return Ok(role);
        }

        let names: Vec<&str> = self.all.iter().map(|role| role.name.as_str()).collect();
        let hint = did_you_mean(name, names.clone());
        Err(format!("there is no role \"{name}\".{hint} The roles are: {}", names.join(", ")))
    }

    /// Lists the roles for the model. The descriptions share a budget of characters.
    pub fn note(&self) -> String {
        let share = (LIST_CHARS / self.all.len().max(1)).max(20);
        let lines = self.all.iter().map(|role| format!("\n- {}: {}", role.name, headline(&role.description, share)));
        format!("# Roles for spawn_subagent{}", lines.collect::<String>())
    }
}

/// A role that runs another agent's program is left out unless that program is installed.
fn built_in_roles(config: &Config) -> Vec<Role> {
    let is_installed = |guest| {
        let words = shlex::split(config.settings.guest.command(guest)).unwrap_or_default();
        words.first().is_some_and(|program| which::which(program).is_ok())
    };
    let entries: Vec<Map<String, Value>> = built_in!("roles");
    let roles = entries
        .into_iter()
        .map(FrontMatter::from)
        .filter_map(|fields| Role::from_front_matter(&fields, "", fields.text("prompt")?, "built-in".to_owned()).ok());
    roles.filter(|role| role.backend.is_none_or(is_installed)).collect()
}

/// Lists a folder's files in sorted order. Only a folder called `agents` or `agent` is searched below its top level.
fn role_files(folder: &Path, follows_links: bool) -> Vec<PathBuf> {
    let depth = if folder.ends_with("agents") || folder.ends_with("agent") { MAX_DEPTH } else { 0 };
    let mut files = Vec::new();
    collect_files(folder, depth, follows_links, &mut files);
    files.sort();
    files
}
