//! Installs Claude Code's plugins into the home, from a folder, a git repository or a marketplace.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::skills::install::{Download, SkillPackage, copy, place_in};
use super::skills::{is_name, scan};
use crate::config::foreign::{Commands, Foreign, MANIFEST, Marketplace, Plugin, PluginSource};
use crate::config::{Config, ConfigError};
use crate::system::fs::{RealPath, read_file, replace_private};
use crate::system::text::{did_you_mean, headline};

const PARTS: [&str; 6] = [MANIFEST, "commands", "agents", "skills", "hooks", ".mcp.json"];

/// A plugin that has been fetched, and is not installed yet.
pub struct PluginPackage {
    pub plugin: Plugin,
    pub download: Download,
    /// The manifest to install with a plugin that has none.
    entry: Value,
}

impl PluginPackage {
    /// `wanted` chooses among the plugins of a marketplace.
    pub fn fetch(source: &str, wanted: Option<&str>) -> anyhow::Result<Self> {
        let mut download = Download::fetch(source)?;
        let is_plugin_itself = wanted.is_none() && download.root.join(MANIFEST).exists();
        let marketplace = Marketplace::open(&download.root).map_err(ConfigError)?.filter(|_| !is_plugin_itself);
        let PluginSource { repository, path, manifest } = match marketplace {
            Some(marketplace) => choose(&marketplace, wanted, source)?,
            None => {
                let name = download.root.file_name().unwrap_or_default().to_string_lossy();
                PluginSource { repository: None, path: ".".to_owned(), manifest: json!({"name": name}) }
            }
        };
        if let Some((url, revision)) = repository {
            download = Download::clone_git(&url, &revision)?;
        }

        let top = download.root.real_path()?;
        let root = top.join(&path).real_path().ok().filter(|root| root.starts_with(&top));
        let root = root.with_context(|| format!("the plugin's folder {path} is not in {}", download.origin.source))?;
        let plugin = Plugin::open_with(&root, &manifest).map_err(ConfigError)?;
        if !is_name(&plugin.name) {
            bail!(ConfigError(format!(
                "\"{}\" is not a name of up to 64 letters, digits, \"-\" and \"_\".",
                headline(&plugin.name, 70)
            )));
        }
        if manifest.get("source").is_none() && !PARTS.iter().any(|part| root.join(part).exists()) {
            bail!(ConfigError(format!("{source} is no plugin: it has none of {}.", PARTS.join(", "))));
        }
        Ok(Self { plugin, download, entry: manifest })
    }

    /// What the user has to accept: all that it would run or allow, and whatever the scan finds.
    pub fn warnings(&self, config: &Config) -> Vec<String> {
        let decoder = config.settings.text.decoder;
        let root = &self.plugin.root;
        let mut warnings = scan::folder(root, decoder);
        let brought = Foreign::of_plugin(self.plugin.clone(), &config.foreign_folders());
        warnings.extend(brought.claims.into_iter().map(|claim| claim.description));
        warnings.extend(Commands::of_plugin(&self.plugin).all().filter_map(|command| command.claim()));
        warnings.extend(SkillPackage::skills_in(root, decoder).0.iter().filter_map(|skill| skill.claim()));
        warnings
    }

    pub fn install(&self, plugins_folder: &Path) -> anyhow::Result<PathBuf> {
        place_in(plugins_folder, &self.plugin.name, &self.download.origin, |fresh| {
            copy(&self.plugin.root, fresh)?;
            replace_private(&fresh.join(MANIFEST), &serde_json::to_vec_pretty(&self.entry)?)?;
            // These are the only hidden files that a plugin needs.
            for name in [MANIFEST, ".mcp.json"] {
                let file = self.plugin.root.join(name);
                if file.real_path().is_ok_and(|real| real.starts_with(&self.plugin.root)) {
                    replace_private(&fresh.join(name), &read_file(&file, 1)?)?;
                }
            }
            Ok(())
        })
    }
}

fn choose(marketplace: &Marketplace, wanted: Option<&str>, source: &str) -> Result<PluginSource, ConfigError> {
    let names = marketplace.names();
    let listed = headline(&names.join(", "), 6000);
    let name = match (wanted, &names[..]) {
        (Some(name), _) | (None, &[name]) => name,
        _ => return Err(ConfigError(format!("{source} is a marketplace. Choose with --plugin one of: {listed}."))),
    };
    let Some(found) = marketplace.source(name) else {
        let hint = did_you_mean(name, names.iter().copied());
        return Err(ConfigError(format!("{source} has no plugin \"{name}\".{hint} It has: {listed}.")));
    };
    found.map_err(|why| ConfigError(format!("cannot add {name}: {why}.")))
}
