//! Reads the rules, hooks, MCP servers and plugins of other agents, and decides which of them apply.
//! What only tightens applies at once. What loosens approval or runs a program is a claim, which needs trust.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::files::{read_object, strings, unused_keys};
use super::folders::Folders;
use super::hooks::{ClaudeHook, UnusedHook};
use super::permissions::{self, Anchor};
use super::plugins::Plugin;
use super::servers::{ServerList, Servers};
use crate::config::{ConfigError, Home, McpServer, Project, Rule};
use crate::kernel::Verdict;
use crate::system::text::change_strings;

const SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

#[derive(Default)]
pub struct Foreign {
    pub rules: Vec<(Verdict, Rule)>,
    pub hooks: Vec<ClaudeHook>,
    pub servers: Vec<McpServer>,
    pub plugins: Vec<Plugin>,
    pub claims: Vec<Claim>,
    /// Each file that was found, with the things in it that have no effect here.
    pub files: BTreeMap<PathBuf, Vec<String>>,
    /// A warning for each deny rule or blocking hook that does not apply, and for each unreadable file that may hold one.
    pub lost_rules: Vec<String>,
    /// The files of settings that were looked for, whether or not they exist.
    pub watched: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Claim {
    pub file: PathBuf,
    pub description: String,
    /// The text whose digest is stored when the user trusts it.
    pub text: String,
    /// Whether it comes from the user's own files, and not from the project's.
    pub is_personal: bool,
    pub is_server: bool,
    pub is_trusted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The user's own lists of servers may be large, so they are not read before anything in them is trusted.
    WhatApplies,
    Everything,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Project,
    User,
    /// A plugin that the user accepted when they added it.
    AddedPlugin,
}

/// What a claim is about.
enum Subject<'a> {
    Statement(String),
    Hook(&'a ClaudeHook),
    /// With its entry as JSON.
    Server(&'a McpServer, String),
}

/// The user's trust in their own files for other agents. It is stored as that of a project, under a name that no
/// workspace has.
pub fn personal_trust(home: &Home) -> Result<Project, ConfigError> {
    Project::load(home, Path::new("other agents"))
}

impl Foreign {
    pub fn load(home: &Home, folders: &Folders, project: &Project, reading: Reading) -> Result<Self, ConfigError> {
        let personal = personal_trust(home)?;
        let mut loader = Loader::new(folders, project, &personal);
        if reading == Reading::Everything || personal.has_trusted_anything() {
            loader.add_server_lists(ServerList::personal(folders), Owner::User);
        }
        loader.add_settings(
            &folders.claude.join("settings.json"),
            &Anchor::of_user(folders),
            &folders.workspace,
            Owner::User,
        );
        for folder in folders.projects() {
            for name in SETTINGS_FILES {
                loader.add_settings(&folder.join(name), &Anchor::of_project(folder, folders), folder, Owner::Project);
            }
        }
        if folders.workspace != folders.user {
            loader.add_server_lists(ServerList::of_project(&folders.workspace), Owner::Project);
        }
        loader.add_plugins();
        loader.found.watched.push(personal.file.clone());
        Ok(loader.finish())
    }

    /// What one plugin would bring. All of its hooks and servers are claims.
    pub fn of_plugin(plugin: Plugin, folders: &Folders) -> Self {
        let nobody = Project::default();
        let mut loader = Loader::new(folders, &nobody, &nobody);
        loader.add_plugin(plugin, Owner::User);
        loader.finish()
    }
}

struct Loader<'a> {
    folders: &'a Folders,
    project: &'a Project,
    personal: &'a Project,
    found: Foreign,
    enabled_plugins: BTreeMap<String, (bool, PathBuf)>,
    disables_hooks: bool,
}

impl<'a> Loader<'a> {
    fn new(folders: &'a Folders, project: &'a Project, personal: &'a Project) -> Self {
        Self {
            folders,
            project,
            personal,
            found: Foreign::default(),
            enabled_plugins: BTreeMap::new(),
            disables_hooks: false,
        }
    }

    fn finish(mut self) -> Foreign {
        if self.disables_hooks {
            self.found.hooks.clear();
        }
        self.found
    }

    fn note_unused(&mut self, file: &Path, unused: impl IntoIterator<Item = String>) {
        self.found.files.entry(file.to_owned()).or_default().extend(unused);
    }

    /// If it was meant to stop something, the user is warned at each start.
    fn note_lost(&mut self, file: &Path, is_guard: bool, what: String) {
        if is_guard {
            self.found.lost_rules.push(format!("{}: {what} has no effect here", file.display()));
        }
        self.note_unused(file, [what]);
    }

    /// Records a claim, and returns whether the user has accepted its text.
    fn claim(&mut self, file: &Path, owner: Owner, subject: Subject<'_>) -> bool {
        let is_server = matches!(subject, Subject::Server(..));
        let (description, text) = match subject {
            Subject::Statement(statement) => (statement.clone(), statement),
            Subject::Hook(hook) => (hook.description(), hook.claim()),
            Subject::Server(server, entry) => (server.description(), entry),
        };
        let record = match owner {
            Owner::AddedPlugin => return true,
            Owner::Project => self.project,
            Owner::User => self.personal,
        };
        let (is_accepted, is_trusted) = (record.has_digest_of(&text), record.trusts(&text));
        self.found.claims.push(Claim {
            file: file.to_owned(),
            description,
            text,
            is_personal: owner == Owner::User,
            is_server,
            is_trusted,
        });
        is_accepted
    }

    fn add_settings(&mut self, file: &Path, anchor: &Anchor, project_folder: &Path, owner: Owner) {
        self.found.watched.push(file.to_owned());
        let settings: Map<String, Value> = match read_object(file) {
            Ok(Some(settings)) => settings,
            Ok(None) => return,
            Err(why) => {
                self.found.lost_rules.push(format!("no rule in {} applies, because {why}", file.display()));
                return self.note_unused(file, [format!("all of it ({why})")]);
            }
        };
        self.note_unused(
            file,
            unused_keys(settings.keys(), "$schema permissions hooks enabledPlugins disableAllHooks"),
        );
        let settings = Value::from(settings);
        self.add_rules(file, &settings["permissions"], anchor, owner);
        self.add_hooks(file, ClaudeHook::all_in(&settings["hooks"], project_folder, None), owner);

        // A project that could switch hooks off unasked could switch off the user's own guards.
        if settings["disableAllHooks"] == true {
            let claim = Subject::Statement("It switches all of Claude Code's hooks off".to_owned());
            self.disables_hooks |= owner == Owner::User || self.claim(file, owner, claim);
        }
        for (id, is_enabled) in settings["enabledPlugins"].as_object().into_iter().flatten() {
            let is_enabled = *is_enabled != false;
            let was_enabled = self.enabled_plugins.get(id).is_some_and(|(was_enabled, _)| *was_enabled);
            let needs_trust = owner == Owner::Project
                && is_enabled != was_enabled
                && Plugin::installed_by_claude(id, self.folders).is_some();
            let claim = format!("It switches the plugin {id} {}", if is_enabled { "on" } else { "off" });
            if !needs_trust || self.claim(file, owner, Subject::Statement(claim)) {
                self.enabled_plugins.insert(id.clone(), (is_enabled, file.to_owned()));
            }
        }
    }

    fn add_rules(&mut self, file: &Path, permissions: &Value, anchor: &Anchor, owner: Owner) {
        let unused = unused_keys(permissions.as_object().into_iter().flat_map(Map::keys), "allow ask deny");
        self.note_unused(file, unused.iter().map(|key| format!("permissions.{key}")));
        for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
            let list = &permissions[verdict.as_str()];
            let entries = list.as_array().map_or(usize::from(!list.is_null()), Vec::len);
            if strings(list).len() < entries {
                self.note_lost(
                    file,
                    verdict != Verdict::Allow,
                    format!("an entry under permissions.{verdict} (it is not text)"),
                );
            }
            for written in strings(list) {
                match permissions::translate(written, verdict, anchor) {
                    Ok(rules) => {
                        let texts: Vec<&str> = rules.iter().map(|rule| rule.text.as_str()).collect();
                        let claim = format!("This runs unasked: {}", texts.join(", "));
                        if verdict != Verdict::Allow || self.claim(file, owner, Subject::Statement(claim)) {
                            self.found.rules.extend(rules.into_iter().map(|rule| (verdict, rule)));
                        }
                    }
                    Err(why) => {
                        // A rule on a tool that we lack leaves nothing unguarded.
                        let is_guard = verdict != Verdict::Allow && written.contains('(');
                        self.note_lost(file, is_guard, format!("the {verdict} rule {written} ({why})"));
                    }
                }
            }
        }
    }

    /// A hook whose script has changed stays, and fails when it fires. Otherwise a command could switch off a guard by
    /// touching its script.
    fn add_hooks(&mut self, file: &Path, hooks: Vec<Result<ClaudeHook, UnusedHook>>, owner: Owner) {
        for hook in hooks {
            match hook {
                Ok(hook) => {
                    // A hook of the user's may run a script that the project brings, and then needs that trust too.
                    let runs_projects_script = owner == Owner::User
                        && self.folders.workspace != self.folders.user
                        && !self.project.scripts(&hook.claim()).is_empty();
                    if self.claim(file, owner, Subject::Hook(&hook))
                        && (!runs_projects_script || self.claim(file, Owner::Project, Subject::Hook(&hook)))
                    {
                        self.found.hooks.push(hook);
                    }
                }
                Err(UnusedHook { what, is_guard }) => self.note_lost(file, is_guard, what),
            }
        }
    }

    fn add_server_lists(&mut self, lists: Vec<ServerList>, owner: Owner) {
        for list in lists {
            match list.read(self.folders) {
                Ok(Some(servers)) => self.add_servers(&list.file, servers, owner),
                Ok(None) => {}
                Err(why) => self.note_unused(&list.file, [format!("all of it ({why})")]),
            }
        }
    }

    fn add_servers(&mut self, file: &Path, Servers { entries, unused, denies }: Servers, owner: Owner) {
        if denies {
            self.note_lost(
                file,
                true,
                "what it denies (write that under safety.deny in kongming's settings)".to_owned(),
            );
        }
        self.note_unused(file, unused);
        for (server_id, entry) in entries {
            let server = match serde_path_to_error::deserialize::<_, McpServer>(&entry) {
                Ok(server) if server.is_on() => McpServer { server_id, source: file.display().to_string(), ..server },
                Ok(_) => continue,
                Err(error) => {
                    self.note_unused(file, [format!("the server {server_id} (its {} cannot be read)", error.path())]);
                    continue;
                }
            };
            let text = serde_json::json!({ &server.server_id: entry }).to_string();
            let has_unchanged_scripts = owner != Owner::Project || self.project.trusts(&text);
            if self.claim(file, owner, Subject::Server(&server, text)) && has_unchanged_scripts {
                self.found.servers.push(server);
            }
        }
    }

    fn add_plugins(&mut self) {
        let mut roots = Vec::new();
        for root in Plugin::added(self.folders) {
            roots.push((root.file_name().unwrap_or_default().to_string_lossy().into_owned(), root, Owner::AddedPlugin));
        }
        for (id, (is_enabled, file)) in std::mem::take(&mut self.enabled_plugins) {
            let name = id.split('@').next().unwrap_or_default();
            if !is_enabled || roots.iter().any(|(known, ..)| known == name) {
                continue;
            }
            match Plugin::installed_by_claude(&id, self.folders) {
                Some(root) => roots.push((name.to_owned(), root, Owner::User)),
                None => self
                    .note_unused(&file, [format!("the plugin {id} (it is not installed; see `kongming plugins add`)")]),
            }
        }
        for (name, root, owner) in roots {
            match Plugin::open(&root, &name) {
                Ok(plugin) => self.add_plugin(plugin, owner),
                Err(why) => self.note_unused(&root, [format!("all of it ({why})")]),
            }
        }
    }

    fn add_plugin(&mut self, plugin: Plugin, owner: Owner) {
        let root = &plugin.root;
        self.note_unused(root, plugin.unused());
        for section in plugin.sections("hooks", "hooks/hooks.json") {
            let hooks = section.map(|hooks| ClaudeHook::all_in(&hooks, &self.folders.workspace, Some(root)));
            self.add_hooks(root, hooks.unwrap_or_else(|what| vec![Err(UnusedHook { what, is_guard: true })]), owner);
        }
        for section in plugin.sections("mcpServers", ".mcp.json") {
            let mut servers = match section {
                Ok(list) => Servers::of(&list, |entry| entry),
                Err(why) => Servers { unused: vec![why], ..Servers::default() },
            };
            // A plugin's commands name its tools by this id.
            for (id, entry) in &mut servers.entries {
                *id = format!("plugin_{}_{id}", plugin.name);
                change_strings(entry, &|text| plugin.fill_root(text));
            }
            self.add_servers(root, servers, owner);
        }
        self.found.plugins.push(plugin);
    }
}
