//! `kongming plugins`: lists, adds and removes plugins that were made for Claude Code.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::agent::plugins::PluginPackage;
use crate::agent::skills::install::{Origin, set_aside};
use crate::config::flags::LocationFlags;
use crate::config::foreign::Plugin;
use crate::config::{Config, ConfigError};
use crate::system::console;
use crate::system::text::{headline, reveal, table};

#[derive(Args)]
pub struct Plugins {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Every plugin that applies here
    List,
    /// Copy a plugin from a folder, or from a git address with an optional #branch, #tag or #commit
    Add {
        /// The folder or the git address of a plugin or a marketplace
        source: String,
        /// This plugin of the marketplace
        #[arg(long, value_name = "NAME")]
        plugin: Option<String>,
        /// Replace one of the same name, and accept its hooks, servers and permissions, and what the scan finds
        #[arg(long)]
        force: bool,
    },
    /// Move a plugin out of the way
    Remove {
        /// The plugin
        name: String,
    },
}

impl Plugins {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let (record, text) = match self.action.unwrap_or(Action::List) {
            Action::List => list(&config),
            Action::Add { source, plugin, force } => add(&config, &source, plugin.as_deref(), force)?,
            Action::Remove { name } => remove(&config, &name)?,
        };
        if self.json { console::json(&record) } else { console::line(&text) }?;
        Ok(0)
    }
}

fn list(config: &Config) -> (Value, String) {
    let plugins = &config.foreign.plugins;
    let record = |plugin: &Plugin| {
        let origin = Origin::in_folder(&plugin.root);
        json!({"name": plugin.name, "description": plugin.description(), "path": plugin.root.to_string_lossy(), "origin": origin})
    };
    let row = |plugin: &Plugin| {
        let source = Origin::in_folder(&plugin.root).map_or("Claude Code".to_owned(), |origin| origin.source);
        vec![plugin.name.clone(), source, headline(plugin.description(), 60)]
    };
    let rows: Vec<_> = plugins.iter().map(row).collect();
    (
        plugins.iter().map(record).collect(),
        if rows.is_empty() { "There are no plugins.".to_owned() } else { table(&rows) },
    )
}

fn add(config: &Config, source: &str, wanted: Option<&str>, force: bool) -> anyhow::Result<(Value, String)> {
    let package = PluginPackage::fetch(source, wanted)?;
    let name = &package.plugin.name;
    let folder = config.foreign_folders().plugins;
    let mut warnings = package.warnings(config);
    warnings.extend(folder.join(name).exists().then(|| format!("{name} is installed already")));
    for warning in &warnings {
        console::warn(&reveal(warning));
    }
    anyhow::ensure!(
        warnings.is_empty() || force,
        "nothing was added. Look at the above, and pass --force to accept it."
    );

    let path = package.install(&folder)?;
    let commit = &package.download.origin.commit;
    let pin = commit.as_ref().map(|commit| format!(", at commit {commit}")).unwrap_or_default();
    let text = format!("Added {name} to {}{pin}.", config.home.show(&folder));
    Ok((json!({"name": name, "path": path.to_string_lossy(), "commit": commit}), text))
}

fn remove(config: &Config, name: &str) -> anyhow::Result<(Value, String)> {
    let added = Plugin::added(&config.foreign_folders());
    let root = added.iter().find(|root| root.file_name().is_some_and(|own| own == name)).ok_or_else(|| {
        ConfigError(format!("no plugin \"{name}\" was added here. Disable one of Claude Code's in Claude Code."))
    })?;
    let kept = set_aside(root)?;
    Ok((
        json!({"name": name, "kept": kept.to_string_lossy()}),
        format!("Removed. Its files are in {}", config.home.show(&kept)),
    ))
}
