//! The syntax of a permission rule: `write_file`, `mcp__git__*`, `run_shell(git status:*)`, `read_file(secrets/**)`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::tool_names::{canonical_name, is_separator};
use crate::system::platform;

const MAX_BYTES: usize = 4096;
// The names under which a rule may give a path. Such a rule holds for every tool that reads, or that writes, so a new
// file tool is covered without being listed here.
const READERS: [&str; 4] = ["read_file", "grep", "glob", "list_dir"];
const WRITERS: [&str; 2] = ["write_file", "edit_file"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub text: String,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// A tool's name, or the start of one.
    Tool {
        name: String,
        is_prefix: bool,
    },
    Command {
        words: Vec<String>,
        is_prefix: bool,
    },
    /// A glob. Whichever file tool the rule names, it holds for every tool that reads, or every tool that writes.
    Read(String),
    Write(String),
    /// A host for `web_fetch`, and all under it.
    Host(String),
    /// The same as Claude Code writes it: `domain:` and a host, or with `*.` before it, those under it.
    Domain {
        host: String,
        is_wildcard: bool,
    },
    /// A host for sandboxed commands, or with `*.` before it, those under it.
    Network {
        host: String,
        is_wildcard: bool,
    },
}

impl Rule {
    pub fn names_network_host(&self, host: &str) -> bool {
        let Subject::Network { host: named, is_wildcard } = &self.subject else { return false };
        host.strip_suffix(named).is_some_and(|rest| if *is_wildcard { rest.ends_with('.') } else { rest.is_empty() })
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rule = Self::try_from(text.to_owned())?;
        if is_joined(&rule.text) {
            Err(invalid_rule(text, "it joins several rules; give each on its own"))
        } else {
            Ok(rule)
        }
    }
}

fn invalid_rule(text: &str, why: &str) -> String {
    format!(
        "\"{}\" is not a rule: {why}. Rules look like write_file, run_shell(git status:*) or read_file(secrets/**)",
        crate::system::text::headline(text, 80)
    )
}

/// Whether a second rule opens after the first one's bracket has closed.
fn is_joined(text: &str) -> bool {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '(' => {
                let before = &text[..at];
                if depth == 0 && before.contains(')') {
                    let tool = before.rsplit(|c| c == ')' || is_separator(c)).next().unwrap_or_default();
                    if takes_brackets(&canonical_name(tool)) {
                        return true;
                    }
                }
                depth += 1;
            }
            ')' => depth -= 1,
            _ => {}
        }
    }
    false
}

fn takes_brackets(tool: &str) -> bool {
    ["run_shell", "web_fetch", "network"].iter().chain(&READERS).chain(&WRITERS).any(|known| *known == tool)
}

fn subject(text: &str) -> Result<Subject, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let Some((tool, rest)) = text.split_once('(') else { return tool_subject(text) };
    let inside = rest
        .strip_suffix(')')
        .map(str::trim)
        .filter(|inside| !inside.is_empty())
        .ok_or("its brackets are empty or not closed")?;

    let path = platform::with_slashes(inside);
    let glob = || glob::Pattern::new(&path).map(|_| path.to_string()).map_err(|error| error.msg.to_owned());
    match canonical_name(tool).as_str() {
        "run_shell" => {
            let prefix = [":*", "：*", ": *", "： *", " *"].iter().find_map(|end| inside.strip_suffix(end));
            let prefix = if inside == "*" { Some("") } else { prefix };
            // Outside bash, a backslash is part of a path, and lines are compared with slashes in its place.
            let written = prefix.unwrap_or(inside);
            let is_bash = platform::dialect() == platform::Dialect::Bash;
            let words = shlex::split(&if is_bash { written.into() } else { platform::with_slashes(written) })
                .ok_or("a quote is not closed")?;
            Ok(Subject::Command { words, is_prefix: prefix.is_some() })
        }
        tool if READERS.contains(&tool) => glob().map(Subject::Read),
        tool if WRITERS.contains(&tool) => glob().map(Subject::Write),
        "web_fetch" if inside.trim_start_matches("domain:") == "*" => subject("web_fetch"),
        "web_fetch" => {
            match url::Host::parse(inside.trim_start_matches("domain:").trim_start_matches("*.").trim_matches('.')) {
                Ok(host) if !host.to_string().contains('*') => Ok(match inside.strip_prefix("domain:") {
                    Some(written) => Subject::Domain { host: host.to_string(), is_wildcard: written.starts_with("*.") },
                    None => Subject::Host(host.to_string()),
                }),
                _ => Err("web_fetch takes a host, such as example.com".to_owned()),
            }
        }
        "network" if inside == "*" => subject("network"),
        "network" => match url::Host::parse(inside.trim_start_matches("*.").trim_end_matches('.')) {
            Ok(host) if !host.to_string().contains('*') => {
                Ok(Subject::Network { host: host.to_string(), is_wildcard: inside.starts_with("*.") })
            }
            _ => Err("network takes a host without a port, such as example.com or *.example.com".to_owned()),
        },
        _ => Err(format!(
            "only run_shell, web_fetch, network and the file tools take brackets. The file tools are {}, {}",
            READERS.join(", "),
            WRITERS.join(", ")
        )),
    }
}

/// Reads a rule that has no brackets.
fn tool_subject(text: &str) -> Result<Subject, String> {
    let whole = canonical_name(text);
    let name = whole.trim_end_matches('*');
    let is_name = !text.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_name {
        Ok(Subject::Tool { name: name.to_owned(), is_prefix: name != whole })
    } else if text.contains(is_separator) {
        Err("give one tool's name in each rule".to_owned())
    } else {
        Err("that is no tool's name".to_owned())
    }
}

/// Unlike `from_str`, this accepts joined rules, since a stored file that holds one must still open.
impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        Ok(Self { text: text.to_owned(), subject: subject(text).map_err(|why| invalid_rule(text, &why))? })
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.text
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
