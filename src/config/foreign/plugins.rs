//! Claude Code's plugins: those that kongming has added, and those that are installed and enabled in Claude Code.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::files::{read_object, strings, unused_keys};
use super::folders::Folders;
use crate::system::fs::RealPath;

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
const ROOT_VARIABLE: &str = "${CLAUDE_PLUGIN_ROOT}";
const USED_KEYS: &str = "$schema name displayName version description author homepage repository license keywords category tags \
    source strict commands agents skills hooks mcpServers";

#[derive(Clone)]
pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    manifest: Map<String, Value>,
}

impl Plugin {
    /// A plugin needs no manifest, and is then called `name`.
    pub fn open(root: &Path, name: &str) -> Result<Self, String> {
        Self::open_with(root, &serde_json::json!({"name": name}))
    }

    /// `entry` stands in for a manifest that is missing, and gives the name if the manifest has none.
    pub fn open_with(root: &Path, entry: &Value) -> Result<Self, String> {
        let root = root.real_path().map_err(|error| error.to_string())?;
        let manifest = read_object(&root.join(MANIFEST)).map_err(|why| format!("{MANIFEST}: {why}"))?;
        let manifest = manifest.or(entry.as_object().cloned()).unwrap_or_default();
        let name = manifest.get("name").unwrap_or(&entry["name"]).as_str().unwrap_or_default().to_owned();
        Ok(Self { name, root, manifest })
    }

    /// The folders of the plugins that `kongming plugins add` has installed, in order.
    pub fn added(folders: &Folders) -> Vec<PathBuf> {
        let entries = folders.plugins.read_dir().into_iter().flatten().flatten();
        let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut roots: Vec<PathBuf> = visible.map(|entry| entry.path()).filter(|root| root.is_dir()).collect();
        roots.sort_unstable();
        roots
    }

    /// The newest copy that Claude Code has of the plugin `NAME@MARKETPLACE`.
    pub(super) fn installed_by_claude(id: &str, folders: &Folders) -> Option<PathBuf> {
        let (name, marketplace) = id.split_once('@').filter(|_| !id.contains('/') && !id.contains(".."))?;
        let versions = folders.claude.join("plugins/cache").join(marketplace).join(name).read_dir().ok()?.flatten();
        let current =
            versions.map(|entry| entry.path()).filter(|root| root.is_dir() && !root.join(".orphaned_at").exists());
        current.max_by_key(|root| root.metadata().and_then(|metadata| metadata.modified()).ok())
    }

    pub fn description(&self) -> &str {
        self.field("description").as_str().unwrap_or_default()
    }

    fn field(&self, key: &str) -> &Value {
        self.manifest.get(key).unwrap_or(&Value::Null)
    }

    /// The paths that the manifest gives under a key. One that leads out of the plugin is left out.
    fn named_paths(&self, key: &str) -> Vec<PathBuf> {
        let paths = strings(self.field(key)).into_iter().filter_map(|path| self.root.join(path).real_path().ok());
        paths.filter(|path| path.starts_with(&self.root)).collect()
    }

    /// The files and folders of its `commands` or its `agents`.
    pub fn paths(&self, key: &str) -> Vec<PathBuf> {
        if self.field(key).is_null() { vec![self.root.join(key)] } else { self.named_paths(key) }
    }

    /// Each is a skill's folder, or a folder of skills.
    pub fn skill_folders(&self) -> Vec<PathBuf> {
        [self.root.join("skills")].into_iter().chain(self.named_paths("skills")).collect()
    }

    /// The objects that describe its hooks or its servers: in the usual file, in the files that the manifest names, and
    /// in the manifest itself. Each may be wrapped in an object with that one key.
    pub(super) fn sections(&self, key: &str, usual_file: &str) -> Vec<Result<Value, String>> {
        let mut files = self.named_paths(key);
        if !files.contains(&self.root.join(usual_file)) {
            files.push(self.root.join(usual_file));
        }
        let read = |file: &PathBuf| read_object(file).map_err(|why| format!("{}: {why}", file.display())).transpose();
        let inline = self.field(key).as_object().cloned().map(Ok);
        let unwrap = |mut object: Map<String, Value>| object.remove(key).unwrap_or(object.into());
        files.iter().filter_map(read).chain(inline).map(|object| object.map(unwrap)).collect()
    }

    pub(super) fn fill_root(&self, text: &str) -> String {
        text.replace(ROOT_VARIABLE, &self.root.to_string_lossy())
    }

    pub(super) fn unused(&self) -> Vec<String> {
        let parts = [".lsp.json", "output-styles", "bin"].into_iter().filter(|name| self.root.join(name).exists());
        unused_keys(self.manifest.keys(), USED_KEYS).into_iter().chain(parts.map(str::to_owned)).collect()
    }
}

/// Fills in the plugin's folder, if the skill in `folder` belongs to one.
pub fn fill_root_of_skill(text: String, folder: &Path) -> String {
    if !text.contains(ROOT_VARIABLE) {
        return text;
    }
    let root = folder.ancestors().find(|root| root.join(MANIFEST).exists()).or(folder.ancestors().nth(2));
    text.replace(ROOT_VARIABLE, &root.unwrap_or(folder).to_string_lossy())
}
