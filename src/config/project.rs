//! What the user has decided about one project. It is kept in their home, where the project cannot change it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalMode, ConfigError, Home, Layers, Source, scripts, yaml};
use crate::system::fs::RealPath;
use crate::system::text::{Unreadable, sha256, versioned};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Project {
    version: u32,
    workspace: String,
    /// The digest of the project's settings as they were when they were trusted.
    trusted_settings: Option<String>,
    /// The digests of its trusted `.mcp.json`, and of what each of its skills allows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trusted_others: Vec<String>,
    /// The digests of the scripts that the trusted files run, by path. A record of an older release lacks the field.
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

        if project.trusted_scripts.is_none() && project.has_trusted_anything() {
            project.trust_current_scripts(home);
        }
        Ok(project)
    }

    /// Whether the user has ever been through a decision on it.
    pub fn is_stored(&self) -> bool {
        self.file.exists()
    }

    pub(super) fn has_trusted_anything(&self) -> bool {
        self.trusted_settings.is_some() || !self.trusted_others.is_empty()
    }

    /// Upgrades a record that has no digests of scripts, by trusting those scripts as they are now.
    fn trust_current_scripts(&mut self, home: &Home) {
        let texts = [self.settings(home), self.servers()].into_iter().flatten().flatten();
        let trusted: Vec<String> = texts.filter(|text| self.has_digest_of(text)).collect();
        self.trusted_scripts = Some(BTreeMap::new());
        for text in &trusted {
            self.trust_scripts_in(text);
        }

        // If the home cannot be written, the upgrade is simply repeated at the next start.
        let _ = self.save();
    }

    fn trust_scripts_in(&mut self, text: &str) {
        let digests =
            self.scripts(text).into_iter().map(|script| (script.display().to_string(), scripts::digest(&script)));
        self.trusted_scripts.get_or_insert_default().extend(digests);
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

    /// The project's own settings, as text. `None` also if the file is the home's, as when working in `~`.
    pub fn settings(&self, home: &Home) -> Result<Option<String>, ConfigError> {
        let is_the_homes = || self.settings_file.real_path().ok() == home.settings_file().real_path().ok();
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

    pub(super) fn has_digest_of(&self, text: &str) -> bool {
        let digest = sha256(text);
        self.trusted_settings.iter().chain(&self.trusted_others).any(|trusted| *trusted == digest)
    }

    /// Replaces all that was trusted.
    pub fn trust(&mut self, settings: Option<&str>, others: &[String]) {
        self.trusted_settings = settings.map(sha256);
        self.trusted_others = others.iter().map(sha256).collect();
        self.trusted_scripts = Some(BTreeMap::new());
        for text in settings.into_iter().chain(others.iter().map(String::as_str)) {
            self.trust_scripts_in(text);
        }
    }

    /// Trusts one more text, after the user has changed a file through kongming itself.
    pub fn trust_also(&mut self, text: &str) {
        self.trusted_others.push(sha256(text));
        self.trust_scripts_in(text);
    }

    /// Whether its settings were trusted, and have changed or become unreadable since.
    pub fn has_lapsed(&self, home: &Home) -> bool {
        if self.trusted_settings.is_none() {
            return false;
        }
        match self.settings(home) {
            Ok(Some(text)) => !self.has_digest_of(&text),
            Ok(None) => false,
            Err(_) => true,
        }
    }

    pub(super) fn skipped_warning(&self, file: &str) -> String {
        let why = if self.has_trusted_anything() {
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
            // A script has changed. The rest still applies, or a command could switch off the deny rules and the hooks
            // by touching a script.
            Ok(Some(text)) if self.has_digest_of(&text) => {
                layers.add_text(&self.without_changed_scripts(&text)?, &self.settings_file, warnings)?;
                warnings.push(format!("a script that {} names has changed since you trusted it, and does not run. Read it, and run `kongming trust`", home.show(&self.settings_file)));
            }
            Ok(Some(_)) => warnings.push(self.skipped_warning(&home.show(&self.settings_file))),
            Err(error) => warnings.push(error.0),
        }
        if let Some(mode) = self.approval_mode {
            layers.set("approval.mode", mode.as_str().into(), Source::Flag("kongming permissions mode"));
        }
        Ok(())
    }

    /// The settings without the sections that run a changed script. Hooks stay, since each is checked as it fires.
    fn without_changed_scripts(&self, text: &str) -> Result<String, ConfigError> {
        let is_trusted =
            |section: &Value| self.scripts(&section.to_string()).iter().all(|script| self.trusts_script(script));
        let mut settings = yaml::parse_mapping(text, &self.settings_file)?;
        if let Some(sections) = settings.as_object_mut() {
            sections.retain(|name, section| name == "hook" || is_trusted(section));
        }
        Ok(settings.to_string())
    }
}
