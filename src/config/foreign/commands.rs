//! Custom slash commands: the commands of Claude Code, Cursor and opencode, and Codex's prompts.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::arguments::{self, Dialect, Piece};
use super::files::{markdown_files, read_markdown, strings, unused_keys};
use super::folders::Folders;
use super::permissions::{self, Anchor};
use super::plugins::Plugin;
use crate::config::Rule;
use crate::kernel::Verdict;
use crate::system::text::headline;

const USED_KEYS: &str = "name description argument-hint arguments allowed-tools disable-model-invocation";

pub struct Command {
    pub name: String,
    pub description: String,
    pub file: PathBuf,
    pub is_of_project: bool,
    pub allowed_tools: Vec<String>,
    /// The keys of its front matter that have no effect here.
    pub unused: Vec<String>,
    template: String,
    argument_names: Vec<String>,
    dialect: Dialect,
}

/// A file or a folder of commands.
struct Location {
    path: PathBuf,
    dialect: Dialect,
    /// The folder that a link may not lead out of. It is the workspace for a project's commands.
    bounds: PathBuf,
    is_of_project: bool,
    plugin: Option<Plugin>,
}

/// No file is read until a command is asked for.
pub struct Commands {
    locations: Vec<Location>,
    read: OnceLock<Vec<Result<Command, (PathBuf, String)>>>,
}

impl Commands {
    pub fn find(folders: &Folders, plugins: &[Plugin]) -> Self {
        let location =
            |path, dialect| Location { path, dialect, bounds: Default::default(), is_of_project: false, plugin: None };
        let of_opencode =
            |folder: &Path| ["commands", "command"].map(|name| location(folder.join(name), Dialect::Opencode));

        let mut locations = Vec::new();
        for folder in folders.projects().into_iter().rev() {
            let of_claude =
                [".claude/commands", ".cursor/commands"].map(|name| location(folder.join(name), Dialect::Claude));
            let all = of_claude.into_iter().chain(of_opencode(&folder.join(".opencode")));
            locations.extend(all.map(|it| Location { bounds: folders.workspace.clone(), is_of_project: true, ..it }));
        }
        locations.push(location(folders.claude.join("commands"), Dialect::Claude));
        locations.push(location(folders.user.join(".cursor/commands"), Dialect::Claude));
        locations.extend(of_opencode(&folders.opencode));
        locations.push(location(folders.codex.join("prompts"), Dialect::Codex));
        locations.extend(plugins.iter().flat_map(locations_of));
        Self { locations, read: OnceLock::new() }
    }

    pub fn of_plugin(plugin: &Plugin) -> Self {
        Self { locations: locations_of(plugin), read: OnceLock::new() }
    }

    /// Every file in order of precedence, with its command or with what is wrong with it.
    pub fn files(&self) -> &[Result<Command, (PathBuf, String)>] {
        self.read.get_or_init(|| {
            let mut all = Vec::new();
            for location in &self.locations {
                for file in markdown_files(&location.path, &location.bounds) {
                    all.push(Command::read(&file, location).map_err(|why| (file, why)));
                }
            }
            all
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Command> {
        self.files().iter().flatten()
    }

    /// The part after the last colon is enough, if only one command has it.
    pub fn named(&self, name: &str) -> Option<&Command> {
        let name = name.to_lowercase();
        let suffix = format!(":{name}");
        self.all().find(|command| command.name.to_lowercase() == name).or_else(|| {
            let mut short = self.all().filter(|command| command.name.to_lowercase().ends_with(&suffix));
            short.next().filter(|_| short.next().is_none())
        })
    }
}

fn locations_of(plugin: &Plugin) -> Vec<Location> {
    let location = |path| Location {
        path,
        dialect: Dialect::Claude,
        bounds: plugin.root.clone(),
        is_of_project: false,
        plugin: Some(plugin.clone()),
    };
    plugin.paths("commands").into_iter().map(location).collect()
}

impl Command {
    fn read(file: &Path, location: &Location) -> Result<Self, String> {
        let (head, body) = read_markdown(file)?;
        let fill_root = |text: &String| location.plugin.as_ref().map_or(text.clone(), |plugin| plugin.fill_root(text));

        let top = if file == location.path { file.parent().unwrap_or(file) } else { &location.path };
        let below = file.strip_prefix(top).unwrap_or(file).with_extension("");
        let prefix = location.plugin.as_ref().map(|plugin| plugin.name.as_str());
        let prefix = prefix.or((location.dialect == Dialect::Codex).then_some("prompts"));
        let parts = prefix.map(Into::into).into_iter().chain(below.iter().map(|part| part.to_string_lossy()));
        let name = parts.collect::<Vec<_>>().join(":").replace(char::is_whitespace, "-");

        let first_line = body.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.is_empty());
        let description = head.text("description").or(first_line.map(str::to_owned)).ok_or("it is empty")?;
        let rules = head.tools("allowed-tools").unwrap_or_default();
        let mut allowed_tools = Vec::new();
        let mut unreadable = Vec::new();
        for written in rules.iter().map(fill_root) {
            let translated = if written.contains('(') {
                permissions::translate(&written, Verdict::Allow, &Anchor::of_workspace())
            } else {
                written.parse::<Rule>().map(|rule| vec![rule])
            };
            match translated {
                Ok(rules) => allowed_tools.extend(rules.into_iter().map(String::from)),
                Err(_) => unreadable.push(written),
            }
        }
        Ok(Self {
            name,
            description: headline(&description, 200),
            file: file.to_owned(),
            is_of_project: location.is_of_project,
            allowed_tools,
            unused: [unused_keys(head.keys(), USED_KEYS), unreadable].concat(),
            template: fill_root(&body),
            argument_names: strings(head.get("arguments"))
                .iter()
                .flat_map(|names| names.split_whitespace())
                .map(str::to_owned)
                .collect(),
            dialect: location.dialect,
        })
    }

    /// The tools that the command wants allowed, as the sentence that the user is asked to trust.
    pub fn claim(&self) -> Option<String> {
        let rules = self.allowed_tools.join(", ");
        (!rules.is_empty()).then(|| format!("The command /{} may use these unasked: {rules}", self.name))
    }

    pub fn takes_arguments(&self) -> bool {
        self.template.contains('$')
    }

    pub fn expand(&self, typed: &str) -> Vec<Piece> {
        arguments::expand(&self.template, typed, self.dialect, &self.argument_names)
    }
}
