//! Applies files, variables and flags over the built-in settings, and remembers where each value came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::yaml::{self, merge};
use super::{ConfigError, Environment, Home, Settings};
use crate::system::text::{built_in, did_you_mean};

static BUILT_IN: LazyLock<BTreeMap<String, Value>> = LazyLock::new(|| {
    let mut leaves = BTreeMap::new();
    flatten("", built_in!("setting"), &mut leaves);
    leaves
});

/// Keys and sections of the Python kongming-agent that load without a warning and do nothing here.
const PYTHON_KEYS: &str = include_str!("../../config/python-settings.txt");

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    BuiltIn,
    File(PathBuf),
    Variable(String),
    Flag(&'static str),
}

impl Source {
    pub fn describe(&self, key: &str) -> String {
        match self {
            Self::BuiltIn => "built in".to_owned(),
            Self::File(path) => yaml::place(path, key),
            Self::Variable(name) => name.clone(),
            Self::Flag(flag) => (*flag).to_owned(),
        }
    }
}

/// Every setting by its dotted key. Clones share it until one is changed.
#[derive(Clone)]
pub struct Layers(Arc<BTreeMap<String, (Value, Source)>>);

impl Layers {
    pub fn built_in() -> Self {
        Self(Arc::new(BUILT_IN.iter().map(|(key, value)| (key.clone(), (value.clone(), Source::BuiltIn))).collect()))
    }

    pub fn add_file_if_present(&mut self, path: &Path, warnings: &mut Vec<String>) -> Result<(), ConfigError> {
        match yaml::read_text(path)? {
            Some(text) => self.add_text(&text, path, warnings),
            None => Ok(()),
        }
    }

    pub fn add_file(&mut self, path: &Path, warnings: &mut Vec<String>) -> Result<(), ConfigError> {
        let Some(text) = yaml::read_text(path)? else {
            return Err(ConfigError(format!(
                "the settings file {} does not exist. Check --config and KONGMING_CONFIG.",
                path.display()
            )));
        };
        self.add_text(&text, path, warnings)
    }

    pub(super) fn add_text(&mut self, text: &str, path: &Path, warnings: &mut Vec<String>) -> Result<(), ConfigError> {
        const MAX_WARNINGS: usize = 10;
        let mut leaves = BTreeMap::new();
        flatten("", yaml::parse_mapping(text, path)?, &mut leaves);
        for (key, value) in leaves.into_iter().filter(|(_, value)| !value.is_null()) {
            if BUILT_IN.contains_key(&key) || is_python_only(&key) {
                self.set(&key, value, Source::File(path.to_owned()));
            } else if let Some(inner) = BUILT_IN.keys().find(|known| is_under(known, &key)) {
                let place = yaml::place(path, &key);
                let fault = format!("{place}: {key} is a section, not a value. Set a key inside it, such as {inner}.");
                return Err(yaml::find_typo(text, path).unwrap_or(ConfigError(fault)));
            } else if let Some(outer) = BUILT_IN.keys().find(|known| is_under(&key, known)) {
                return Err(ConfigError(format!(
                    "{}: {outer} takes a value, not a section.",
                    yaml::place(path, outer)
                )));
            } else if warnings.len() < MAX_WARNINGS {
                warnings.push(format!("{}: {}", yaml::place(path, &key), unknown_key(&key)));
            }
        }
        Ok(())
    }

    pub fn add_environment(&mut self, env: &Environment) {
        for key in BUILT_IN.keys() {
            let name = format!("KONGMING_{}", key.replace('.', "_").to_uppercase());
            if let Some(value) = env.get(&name) {
                self.set(key, value.into(), Source::Variable(name));
            }
        }
    }

    pub fn set(&mut self, key: &str, value: Value, source: Source) {
        let mut value = convert(key, value);
        // A later layer must not drop a deny rule, a server or a hook by having one of its own.
        let accumulates = key.starts_with("safety.") || ["mcp.servers", "hook.entries"].contains(&key);
        if accumulates
            && let Some((Value::Array(earlier), _)) = self.0.get(key)
            && let Value::Array(items) = &mut value
        {
            items.splice(0..0, earlier.iter().cloned());
        }
        Arc::make_mut(&mut self.0).insert(key.to_owned(), (value, source));
    }

    /// Makes every setting whose key ends in `_path` absolute.
    pub fn resolve_paths(&mut self, home: &Home) {
        for (key, (value, _)) in Arc::make_mut(&mut self.0) {
            if key.ends_with("_path")
                && BUILT_IN.contains_key(key)
                && let Some(path) = value.as_str()
            {
                *value = home.resolve(path.as_ref()).to_string_lossy().into();
            }
        }
    }

    pub fn settings(&self) -> Result<Settings, ConfigError> {
        serde_path_to_error::deserialize(self.tree()).map_err(|error| {
            let path = error.path().to_string();
            let key = path.split('[').next().unwrap_or_default();
            let item =
                if path.contains("].") || key.starts_with("mcp.") || key.starts_with("hook.") { &path } else { key };
            ConfigError(format!("{}: {item}: {}.", self.source(key).describe(key), error.inner()))
        })
    }

    /// The settings that have an effect, as nested mappings.
    pub fn tree(&self) -> Value {
        let mut tree = Value::Null;
        for (key, value, _) in self.active() {
            let slot = key.split('.').fold(&mut tree, |section, name| {
                if !section.is_object() {
                    *section = Value::Object(Map::new());
                }
                &mut section[name]
            });
            merge(slot, value);
        }
        tree
    }

    pub fn active(&self) -> impl Iterator<Item = (&str, &Value, &Source)> {
        self.0
            .iter()
            .filter(|(key, _)| BUILT_IN.contains_key(*key))
            .map(|(key, (value, source))| (key.as_str(), value, source))
    }

    pub(super) fn value(&self, key: &str) -> Option<&Value> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// The value of a key, or the mapping of a section.
    pub fn get(&self, key: &str) -> Result<Value, ConfigError> {
        let key = key.to_lowercase();
        if let Some(value) = self.value(&key) {
            return Ok(value.clone());
        }
        if let Some(section) = self.tree().pointer(&format!("/{}", key.replace('.', "/"))) {
            return Ok(section.clone());
        }
        if is_python_only(&key) { Ok(Value::Null) } else { Err(ConfigError(unknown_key(&key))) }
    }

    /// The files that set something.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0
            .values()
            .filter_map(|(_, source)| if let Source::File(path) = source { Some(path.as_path()) } else { None })
    }

    /// The warnings that a file's text would give, or its first error.
    pub fn check(text: &str, path: &Path) -> Result<Vec<String>, ConfigError> {
        let mut warnings = Vec::new();
        Self::of_text(text, path, &mut warnings)?.settings()?;
        Ok(warnings)
    }

    /// The built-in settings with one file's text over them.
    pub fn of_text(text: &str, path: &Path, warnings: &mut Vec<String>) -> Result<Self, ConfigError> {
        let mut layers = Self::built_in();
        layers.add_text(text, path, warnings)?;
        Ok(layers)
    }

    pub fn source(&self, key: &str) -> &Source {
        self.0.get(key).map_or(&Source::BuiltIn, |(_, source)| source)
    }

    /// Fails for a key that is unknown, or that has no effect.
    pub fn check_key(key: &str) -> Result<&'static str, ConfigError> {
        if let Some((known, _)) = BUILT_IN.get_key_value(key) {
            Ok(known)
        } else if is_python_only(key) {
            Err(ConfigError(format!("{key} is a setting of the Python kongming-agent, and has no effect here.")))
        } else {
            Err(ConfigError(unknown_key(key)))
        }
    }
}

fn flatten(prefix: &str, value: Value, leaves: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(section) => {
            for (name, inner) in section {
                let name = name.trim().to_lowercase();
                let key = if prefix.is_empty() { name } else { format!("{prefix}.{name}") };
                flatten(&key, inner, leaves);
            }
        }
        leaf => {
            leaves.insert(prefix.to_owned(), leaf);
        }
    }
}

fn is_under(key: &str, section: &str) -> bool {
    key.strip_prefix(section).is_some_and(|rest| rest.starts_with('.'))
}

fn is_python_only(key: &str) -> bool {
    PYTHON_KEYS.split_whitespace().any(|known| key == known || is_under(key, known))
}

/// The full key whose last part is `key`, for a line that has lost its indentation and so its section.
fn misplaced(key: &str) -> Option<&'static str> {
    BUILT_IN.keys().map(String::as_str).find(|known| known.rsplit('.').next() == Some(key))
}

fn unknown_key(key: &str) -> String {
    let known = BUILT_IN.keys().map(String::as_str);
    let hint = did_you_mean(misplaced(key).unwrap_or(key), known);
    format!(
        "unknown setting \"{key}\".{}",
        if hint.is_empty() { " `kongming config show` lists them all." } else { &hint }
    )
}

/// Reads a value as the type of the key's default: variables are all text, and people quote numbers.
pub(super) fn convert(key: &str, value: Value) -> Value {
    let word = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let converted = match BUILT_IN.get(key) {
        Some(Value::Bool(_)) => match word.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true.into()),
            "false" | "no" | "off" | "0" => Some(false.into()),
            _ => None,
        },
        Some(Value::Number(_)) => word.replace('_', "").parse().ok().map(Value::Number),
        _ if word.starts_with('[') && value.is_string() => yaml::parse(&word).ok(),
        // A rule may hold a comma, so one that has brackets is never split.
        Some(Value::Array(_)) if word.contains('(') && value.is_string() => Some(vec![word].into()),
        Some(Value::Array(_)) if value.is_string() => {
            Some(word.split(',').map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        Some(Value::String(_)) if value.is_number() || value.is_string() => Some(word.into()),
        _ => None,
    };
    converted.unwrap_or(value)
}
