//! The syntax of a permission rule: `write_file`, `mcp__git__*`, `run_shell(git status:*)`, `read_file(secrets/**)`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::tool_names::{is_separator, ours};

const MAX_BYTES: usize = 4096;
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
    /// A glob. Whichever tool the rule names, it holds for all that read, or all that write.
    Read(String),
    Write(String),
    /// A host for `web_fetch`, and all under it.
    Host(String),
    /// A host for sandboxed commands, or with `*.` before it, those under it.
    Network {
        host: String,
        is_wildcard: bool,
    },
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rule = Self::try_from(text.to_owned())?;
        if is_joined(&rule.text) {
            Err(refusal(text, "it joins several rules; give each on its own"))
        } else {
            Ok(rule)
        }
    }
}

fn refusal(text: &str, why: &str) -> String {
    format!(
        "\"{}\" is not a rule: {why}. Rules look like write_file, run_shell(git status:*) or read_file(secrets/**)",
        crate::system::text::headline(text, 80)
    )
}

/// Whether a second rule opens after the first one's bracket has closed.
fn is_joined(text: &str) -> bool {
    let mut depth = 0;
    text.char_indices().any(|(at, c)| {
        let is_outside = depth == 0;
        depth += i32::from(c == '(') - i32::from(c == ')');
        let tool = || text[..at].rsplit(|c| c == ')' || is_separator(c)).next().map(ours);
        c == '(' && is_outside && text[..at].contains(')') && tool().is_some_and(|tool| takes_brackets(&tool))
    })
}

fn takes_brackets(tool: &str) -> bool {
    ["run_shell", "web_fetch", "network"].iter().chain(&READERS).chain(&WRITERS).any(|known| *known == tool)
}

fn subject(text: &str) -> Result<Subject, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let Some((tool, rest)) = text.split_once('(') else {
        let whole = ours(text);
        let name = whole.trim_end_matches('*');
        let is_name = !text.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        let why =
            if text.contains(is_separator) { "give one tool's name in each rule" } else { "that is no tool's name" };
        return is_name
            .then(|| Subject::Tool { name: name.to_owned(), is_prefix: name != whole })
            .ok_or(why.to_owned());
    };
    let inside = rest
        .strip_suffix(')')
        .map(str::trim)
        .filter(|inside| !inside.is_empty())
        .ok_or("its brackets are empty or not closed")?;
    let glob = || glob::Pattern::new(inside).map(|_| inside.to_owned()).map_err(|error| error.msg.to_owned());
    match ours(tool).as_str() {
        "run_shell" => {
            let prefix = [":*", "：*", ": *", "： *", " *"].iter().find_map(|end| inside.strip_suffix(end));
            let prefix = prefix.or((inside == "*").then_some(""));
            let words = shlex::split(prefix.unwrap_or(inside)).ok_or("a quote is not closed")?;
            Ok(Subject::Command { words, is_prefix: prefix.is_some() })
        }
        tool if READERS.contains(&tool) => glob().map(Subject::Read),
        tool if WRITERS.contains(&tool) => glob().map(Subject::Write),
        "web_fetch" if inside.trim_start_matches("domain:") == "*" => subject("web_fetch"),
        "web_fetch" => {
            match url::Host::parse(inside.trim_start_matches("domain:").trim_start_matches("*.").trim_matches('.')) {
                Ok(host) if !host.to_string().contains('*') => Ok(Subject::Host(host.to_string())),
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
        _ => Err("only run_shell, web_fetch, network and the file tools take brackets".to_owned()),
    }
}

/// Takes joined rules too, since a stored file that holds one must still open.
impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        Ok(Self { text: text.to_owned(), subject: subject(text).map_err(|why| refusal(text, &why))? })
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.text
    }
}
