//! Variables: the process's own, then those of the home's `.env`. A project's `.env` is never read.

use std::collections::HashMap;
use std::path::PathBuf;

use super::yaml::read_text;
use super::{ConfigError, Home};
use crate::system::platform;

const MAX_FILLED_LINE_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub struct Environment {
    /// Where keys are stored.
    pub file: PathBuf,
    from_process: HashMap<String, String>,
    from_file: HashMap<String, String>,
}

impl Environment {
    pub fn load(home: &Home, warnings: &mut Vec<String>) -> Result<Self, ConfigError> {
        let text_only = std::env::vars_os().filter_map(|(name, value)| {
            Some((platform::variable_name(&name).into_owned().into_string().ok()?, value.into_string().ok()?))
        });
        let from_process: HashMap<String, String> = text_only.filter_map(unless_blank).collect();

        let named = from_process.get("KONGMING_ENV_FILE").map(|path| home.expand(path.as_ref()));
        let file = named.clone().unwrap_or_else(|| home.root.join(".env"));
        let text = read_text(&file)?;
        if text.is_none() && named.is_some() {
            warnings.push(format!("KONGMING_ENV_FILE names {}, which does not exist", file.display()));
        }

        let mut from_file = HashMap::new();
        // Line by line, so that one stray quote cannot swallow the keys below it.
        for (index, line) in text.unwrap_or_default().replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            match read_line(line, &from_file) {
                Some(Ok(pair)) => from_file.extend(unless_blank(pair)),
                // The parser's own message quotes the line, which may hold a key.
                Some(Err(_)) => warnings.push(format!(
                    "{}:{}: skipped a line that is not NAME=value; {}",
                    file.display(),
                    index + 1,
                    advice(line)
                )),
                None => {}
            }
        }
        Ok(Self { file, from_process, from_file })
    }

    /// The text with each `${NAME}` filled in. Any other `$` stays, since a password or a script may hold one.
    pub(super) fn fill(&self, text: &str) -> Result<String, String> {
        let template = text.replace('$', "$$").replace("$${", "${").replace("${env:", "${");
        let mut names = template.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        match names.find(|name| !name.contains(":-") && self.get(name).is_none()) {
            Some(name) => Err(self.unset_message(name)),
            None => Ok(crate::system::text::expand(&template, |name| self.get(name).map(str::to_owned))),
        }
    }

    pub(super) fn unset_message(&self, name: &str) -> String {
        format!("{name} is not set; put it in the environment or in {}", self.file.display())
    }

    fn in_process(&self, name: &str) -> Option<&String> {
        self.from_process.get(platform::variable_name(name.as_ref()).to_str()?)
    }

    /// A blank variable is unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.in_process(name).or_else(|| self.from_file.get(name)).map(String::as_str)
    }

    /// Sets a variable in this value only, not in the process, so that a key can be tried before it is stored.
    pub fn set_override(&mut self, name: &str, value: &str) {
        self.from_process
            .insert(platform::variable_name(name.as_ref()).to_string_lossy().into_owned(), value.to_owned());
    }

    /// The variable's value in the process and in the file, even though the first hides the second.
    pub(super) fn every_value(&self, name: &str) -> impl Iterator<Item = String> + use<'_> {
        self.in_process(name).into_iter().chain(self.from_file.get(name)).cloned()
    }

    /// Names in the file that look like those of secrets, whether or not a preset uses them.
    pub(super) fn secret_names(&self) -> impl Iterator<Item = String> {
        self.from_file.keys().filter(|name| looks_secret(name)).cloned()
    }
}

pub(super) fn looks_secret(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"].iter().any(|word| name.to_uppercase().ends_with(word))
}

/// `None` for a blank line or a comment.
pub(super) fn read_line(line: &str, above: &HashMap<String, String>) -> Option<dotenvy::Result<(String, String)>> {
    dotenvy::from_read_iter(escaped(line.trim(), above).as_bytes()).next()
}

fn advice(line: &str) -> &'static str {
    let line = line.trim().to_lowercase();
    let after_name = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_ ".contains(c));
    if ["set ", "setx ", "$env:"].iter().any(|word| line.starts_with(word)) {
        "start it with the name, without \"set\" or \"$env:\""
    } else if !after_name.starts_with('=') {
        "put a plain \"=\" after the name, not \"＝\" or a colon"
    } else {
        "put a value that has spaces, quotes or backslashes in single quotes"
    }
}

/// Prepares a line for the parser, which would cut a key at a bare `$` and does not know the lines above.
/// For us, only `${NAME}` is a reference, and a backslash escapes only in double quotes.
fn escaped(line: &str, above: &HashMap<String, String>) -> String {
    let literal = |text: &str| text.replace('\\', r"\\");
    let line = match line.split_once('=').and_then(|(_, value)| value.trim_start().chars().next()) {
        Some('\'') => return line.to_owned(),
        Some('"') => line.replace("\\$", "$"),
        _ => literal(line),
    };
    if !line.contains('$') {
        return line;
    }

    let mut filled = line;
    for (name, value) in above {
        let reference = format!("${{{name}}}");
        // Without a limit, lines that each double the one above could fill the memory.
        let filled_bytes = filled.len() + filled.matches(&reference).count() * value.len();
        if filled_bytes < MAX_FILLED_LINE_BYTES {
            filled = filled.replace(&reference, &literal(value));
        }
    }
    filled.replace('$', "\\$").replace("\\${", "${")
}

fn unless_blank((name, value): (String, String)) -> Option<(String, String)> {
    let value = value.trim();
    (!value.is_empty()).then(|| (name, value.to_owned()))
}
