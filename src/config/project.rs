//! What the person has decided about one project. It is kept in their home, out of the project's reach.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalMode, ConfigError, Home, Layers, Source, scripts, yaml};
use crate::system::text::{Unreadable, sha256, versioned};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Project {
    version: u32,
    workspace: String,
    /// The digest of the project's settings as they were when they were trusted.
    trusted_settings: Option<String>,
    /// Those of its `.mcp.json`, and of what each of its skills allows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trusted_others: Vec<String>,
    /// Those of the scripts that these run, by path. A record without the field is from before scripts were covered.
    #[serde(default)]
    trusted_scripts: Option<BTreeMap<String, String>>,
    pub approval_mode: Option<ApprovalMode>,
    #[serde(skip)]
    pub(super) file: PathBuf,
    #[serde(skip)]
    pub servers_file: PathBuf,
    #[serde(skip)]
    pub settings_file: PathBuf,
}

impl Project {
    pub fn load(home: &Home, workspace: &Path) -> Result<Self, ConfigError> {
        let workspace_text = workspace.to_string_lossy().into_owned();
        let file = home.root.join("projects").join(format!("{}.json", sha256(&workspace_text)));
        let stored = yaml::read_text(&file)?.map(|text| versioned::<Self>(text.as_bytes(), "version", FORMAT_VERSION));
        let stored = stored.transpose().map_err(|why| {
            ConfigError(match why {
                Unreadable::Newer(newer) => newer.explain(file.display()),
                Unreadable::Damaged(_) => format!("{} {why}. Delete it, and trust the project again.", file.display()),
            })
        })?;
        let mut project = Self {
            version: FORMAT_VERSION,
            workspace: workspace_text,
            file,
            settings_file: workspace.join(".kongming/setting.yaml"),
            servers_file: crate::system::fs::find_named(workspace, &[".mcp.json"])
                .unwrap_or(workspace.join(".mcp.json")),
            ..stored.unwrap_or_default()
        };
        if project.trusted_scripts.is_none()
            && (project.trusted_settings.is_some() || !project.trusted_others.is_empty())
        {
            project.cover_scripts_as_they_are(home);
        }
        Ok(project)
    }

    fn cover_scripts_as_they_are(&mut self, home: &Home) {
        let texts = [self.settings(home), self.servers()].into_iter().flatten().flatten();
        let trusted: Vec<String> = texts.filter(|text| self.has_digest_of(text)).collect();
        self.trusted_scripts = Some(BTreeMap::new());
        trusted.iter().for_each(|text| self.cover_scripts(text));
        // A home that cannot be written gets the same again at the next start.
        let _ = self.save();
    }

    fn cover_scripts(&mut self, text: &str) {
        let named =
            self.scripts(text).into_iter().map(|script| (script.display().to_string(), scripts::digest(&script)));
        self.trusted_scripts.get_or_insert_default().extend(named);
    }

    /// The project's own scripts that the commands in this text run.
    pub fn scripts(&self, text: &str) -> Vec<PathBuf> {
        scripts::named_in(text, self.workspace())
    }

    fn digest_of_script(&self, script: &Path) -> Option<&String> {
        self.trusted_scripts.as_ref()?.get(&script.display().to_string())
    }

    fn trusts_script(&self, script: &Path) -> bool {
        self.digest_of_script(script).is_some_and(|digest| *digest == scripts::digest(script))
    }

    /// A script of the project's settings that this line would run from `folder`, and that is not as it was trusted.
    pub fn changed_script(&self, line: &str, folder: &Path) -> Option<PathBuf> {
        let named_now =
            || yaml::read_text(&self.settings_file).ok().flatten().map(|text| self.scripts(&text)).unwrap_or_default();
        let is_the_projects = |script: &PathBuf| {
            self.digest_of_script(script).is_some() || (self.trusted_settings.is_some() && named_now().contains(script))
        };
        scripts::run_by(line, folder, self.workspace())
            .into_iter()
            .find(|it| is_the_projects(it) && !self.trusts_script(it))
    }

    /// The project's own settings, as text. In the person's home folder that file is the home's.
    pub fn settings(&self, home: &Home) -> Result<Option<String>, ConfigError> {
        let is_the_homes = || self.settings_file.canonicalize().ok() == home.settings_file().canonicalize().ok();
        Ok(yaml::read_text(&self.settings_file)?.filter(|_| !is_the_homes()))
    }

    pub fn workspace(&self) -> &Path {
        self.servers_file.parent().unwrap_or(&self.servers_file)
    }

    pub fn servers(&self) -> Result<Option<String>, ConfigError> {
        yaml::read_text(&self.servers_file)
    }

    /// Whether the person has read and accepted exactly this text, and the scripts that it runs.
    pub fn trusts(&self, text: &str) -> bool {
        self.has_digest_of(text) && self.scripts(text).iter().all(|script| self.trusts_script(script))
    }

    fn has_digest_of(&self, text: &str) -> bool {
        let digest = sha256(text);
        self.trusted_settings.iter().chain(&self.trusted_others).any(|trusted| *trusted == digest)
    }

    /// Replaces all that was trusted.
    pub fn trust(&mut self, settings: Option<&str>, others: &[String]) {
        (self.trusted_settings, self.trusted_others) = (settings.map(sha256), others.iter().map(sha256).collect());
        self.trusted_scripts = Some(BTreeMap::new());
        settings.into_iter().chain(others.iter().map(String::as_str)).for_each(|text| self.cover_scripts(text));
    }

    /// For a change that the person has made to a file through us.
    pub fn trust_also(&mut self, text: &str) {
        self.trusted_others.push(sha256(text));
        self.cover_scripts(text);
    }

    /// Its settings were trusted, and are now something else.
    pub fn has_lapsed(&self, home: &Home) -> bool {
        self.trusted_settings.is_some()
            && self.settings(home).map_or(true, |text| text.is_some_and(|text| !self.has_digest_of(&text)))
    }

    pub(super) fn skipped(&self, file: &str) -> String {
        let was_trusted = self.trusted_settings.is_some() || !self.trusted_others.is_empty();
        let why = if was_trusted {
            "it, or a script that it runs, has changed since you trusted it"
        } else {
            "this project is not trusted"
        };
        format!("skipped {file}: {why}. Run `kongming trust` to read and apply it")
    }

    pub fn save(&self) -> Result<(), ConfigError> {
        let text = format!("{:#}\n", serde_json::json!(self));
        crate::system::fs::replace_private(&self.file, text.as_bytes())
            .map_err(|error| ConfigError(format!("cannot write {}: {error}.", self.file.display())))
    }

    /// An untrusted file can do nothing, not even stop kongming by being broken.
    pub(super) fn apply(
        &self,
        home: &Home,
        layers: &mut Layers,
        warnings: &mut Vec<String>,
    ) -> Result<(), ConfigError> {
        match self.settings(home) {
            Ok(None) => {}
            Ok(Some(text)) if self.trusts(&text) => layers.add_text(&text, &self.settings_file, warnings)?,
            // Or a command could switch off the deny rules and the hooks by touching a script.
            Ok(Some(text)) if self.has_digest_of(&text) => {
                let mut sections = yaml::parse_mapping(&text, &self.settings_file)?;
                let is_safe =
                    |section: &Value| self.scripts(&section.to_string()).iter().all(|it| self.trusts_script(it));
                sections
                    .as_object_mut()
                    .into_iter()
                    .for_each(|all| all.retain(|name, it| name == "hook" || is_safe(it)));
                layers.add_text(&sections.to_string(), &self.settings_file, warnings)?;
                warnings.push(format!("a script that {} names has changed since you trusted it, and does not run. Read it, and run `kongming trust`", home.show(&self.settings_file)));
            }
            Ok(Some(_)) => warnings.push(self.skipped(&home.show(&self.settings_file))),
            Err(error) => warnings.push(error.0),
        }
        if let Some(mode) = self.approval_mode {
            layers.set("approval.mode", mode.as_str().into(), Source::Flag("kongming permissions mode"));
        }
        Ok(())
    }
}
