//! Understands other names for our tools and their arguments, by `config/tool-aliases.yaml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::json;
use crate::kernel::{ArgumentPolicy, ToolSpec};
use crate::system::text::built_in;

type Arguments = Map<String, Value>;

static TABLE: LazyLock<Table> = LazyLock::new(|| built_in!("tool-aliases"));

#[derive(Default, Deserialize)]
struct Table {
    prefixes: Vec<String>,
    wrappers: Vec<String>,
    descriptions: Vec<String>,
    tools: HashMap<String, Aliases>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Aliases {
    names: Vec<String>,
    arguments: HashMap<String, Vec<String>>,
    values: HashMap<String, HashMap<String, Arguments>>,
    descriptions: Vec<String>,
    items: HashMap<String, Aliases>,
}

/// Whether two names differ only in letter case and punctuation.
fn is_same(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    letters(a) == letters(b)
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|known| is_same(name, known))
}

/// A name without what protocols and chat templates put around it, as in `functions.grep:0`.
pub fn bare(written: &str) -> &str {
    let mut name = written.split(['<', '(']).next().unwrap_or_default().trim();
    if let Some((before, index)) = name.rsplit_once(':')
        && index.parse::<u32>().is_ok()
    {
        name = before;
    }
    match name.split_once(['.', ':', '/']) {
        Some((prefix, rest)) if is_among(prefix, &TABLE.prefixes) => rest,
        _ => name,
    }
}

/// The one of the `known` tools that a name plainly means.
pub fn tool<'k>(written: &str, known: &'k [String]) -> Option<&'k String> {
    let name = bare(written);
    // These are tried from the strictest to the loosest.
    let matchers: [&dyn Fn(&str) -> bool; 5] = [
        &|ours| ours == name,
        &|ours| is_same(ours, name),
        &|ours| TABLE.tools.get(ours).is_some_and(|aliases| is_among(name, &aliases.names)),
        &|ours| ours.strip_prefix("mcp__").is_some_and(|with_server| is_same(with_server, name)),
        // A name or alias of a built-in tool never means an MCP tool, even if the built-in tool is switched off.
        &|ours| {
            ours.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).is_some_and(|(_, own)| own == name)
                && !TABLE.tools.iter().any(|(tool, aliases)| tool == name || is_among(name, &aliases.names))
        },
    ];

    for matches in matchers {
        let found: Vec<&String> = known.iter().filter(|ours| matches(ours)).collect();
        match found[..] {
            [] => {}
            [only] => return Some(only),
            _ => return None,
        }
    }
    None
}

/// The arguments as our tool names them. Those that it does not know stay, to be refused by name.
/// `called` is the name by which the model called the tool.
pub fn arguments(given: Arguments, spec: &ToolSpec, policy: ArgumentPolicy, called: &str) -> Arguments {
    let given = unwrapped(given, spec, policy);
    if policy != ArgumentPolicy::Declared {
        return given;
    }
    let mut arguments = renamed(given, &spec.parameters, &|| TABLE.tools.get(&spec.name));
    match spec.name.as_str() {
        "run_shell" => {
            join_command(&mut arguments);
            convert_timeout_to_seconds(&mut arguments, called);
        }
        "write_file" => serialise_json_content(&mut arguments),
        _ => {}
    }
    arguments
}

/// Removes wrappers such as `{"arguments": {…}}` from around the real arguments.
fn unwrapped(mut given: Arguments, spec: &ToolSpec, policy: ArgumentPolicy) -> Arguments {
    let is_declared = |name: &String| !spec.parameters["properties"][name].is_null();
    // Each round takes off one level, and nesting is bounded where the JSON is read.
    loop {
        let mut others = given.iter().filter(|(name, value)| !(*name == "name" && **value == spec.name));
        let (Some((name, value)), None) = (others.next(), others.next()) else { return given };
        if is_declared(name) || !(is_among(name, &TABLE.wrappers) || *name == spec.name) {
            return given;
        }
        match json::arguments(&value.to_string()) {
            Ok(inner) if policy == ArgumentPolicy::Declared || (!inner.is_empty() && inner.keys().all(is_declared)) => {
                given = inner;
            }
            _ => return given,
        }
    }
}

/// Renames the arguments to the schema's names. `aliases` is a function so that the table is loaded only if needed.
fn renamed<'t>(given: Arguments, schema: &Value, aliases: &dyn Fn() -> Option<&'t Aliases>) -> Arguments {
    let (mut arguments, unknown): (Arguments, Arguments) =
        given.into_iter().partition(|(name, _)| declared_names(schema).any(|ours| ours == name));

    for (name, value) in unknown {
        let has_no_conflict = |(ours, meant): (&String, &Value)| {
            arguments.get(ours).is_none_or(|existing| existing == meant || existing.is_null())
        };
        match translate(&name, &value, schema, aliases()) {
            Some(translated) if translated.iter().all(has_no_conflict) => arguments.extend(translated),
            _ => {
                arguments.insert(name, value);
            }
        }
    }

    for (name, list) in &mut arguments {
        let item_schema = &schema["properties"][name]["items"];
        if item_schema["type"] != "object" {
            continue;
        }
        if let Some(decoded) = list.as_str().and_then(|text| json::value(text).ok()) {
            *list = decoded;
        }
        let Some(item_aliases) = aliases().and_then(|aliases| aliases.items.get(name)) else { continue };
        for item in list.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            *item = renamed(std::mem::take(item), item_schema, &|| Some(item_aliases));
        }
    }
    arguments
}

fn declared_names(schema: &Value) -> impl Iterator<Item = &String> {
    schema["properties"].as_object().into_iter().flat_map(Map::keys)
}

/// The arguments of ours that an undeclared one stands for. The map is empty if that one can simply be dropped.
fn translate(name: &str, value: &Value, schema: &Value, aliases: Option<&Aliases>) -> Option<Arguments> {
    if value.is_null() {
        return Some(Map::new());
    }

    let is_alias_of = |ours: &str| {
        let names = aliases.and_then(|aliases| aliases.arguments.get(ours));
        names.is_some_and(|names| is_among(name, names))
    };
    if let Some(ours) = declared_names(schema).find(|ours| is_same(ours, name) || is_alias_of(ours)) {
        return Some(Map::from_iter([(ours.clone(), value.clone())]));
    }

    let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned).to_lowercase();
    if let Some(aliases) = aliases
        && let Some((_, by_value)) = aliases.values.iter().find(|(known, _)| is_same(known, name))
        && let Some(translated) = by_value.get(&word)
    {
        return Some(translated.clone());
    }

    let is_description =
        is_among(name, &TABLE.descriptions) || aliases.is_some_and(|aliases| is_among(name, &aliases.descriptions));
    is_description.then(Map::new)
}

/// Codex gives a command as the words of a program, usually `["bash", "-lc", LINE]`.
fn join_command(arguments: &mut Arguments) {
    // A call that is written as text gives the list as a string.
    let decoded = arguments.get("command").and_then(|it| serde_json::from_str::<Value>(it.as_str()?).ok());
    let decoded = decoded.filter(|list| list.as_array().is_some_and(|words| words.len() > 1));
    let Some(words) = decoded.as_ref().or(arguments.get("command")).and_then(Value::as_array) else { return };
    let Some(words) = words.iter().map(Value::as_str).collect::<Option<Vec<&str>>>() else { return };

    // Quoted, an operator would become an argument of the first program.
    let is_operator = |word: &&str| word.starts_with(['|', '&', '>', '<']) || word.starts_with("2>") || *word == ";";
    let line = match words[..] {
        [line] | ["bash" | "sh" | "zsh" | "/bin/bash" | "/bin/sh" | "/bin/zsh", "-c" | "-lc", line] => {
            Some(line.into())
        }
        _ if words.iter().any(is_operator) => None,
        _ => shlex::try_join(words).ok(),
    };
    if let Some(line) = line {
        arguments.insert("command".to_owned(), line.into());
    }
}

/// Codex has `timeout_ms`. Claude Code's `Bash` counts its `timeout` in milliseconds. Of the two tools named `bash`,
/// opencode's does so too and pi's counts in seconds, so there only a number that would be hours is milliseconds.
fn convert_timeout_to_seconds(arguments: &mut Arguments, called: &str) {
    let number =
        |name: &str| arguments.get(name).and_then(|it| it.as_f64().or_else(|| it.as_str()?.trim().parse().ok()));
    let milliseconds = match (number("timeout"), number("timeout_ms")) {
        (Some(timeout), None)
            if (called == "Bash" && timeout >= 1000.0) || (called != "run_shell" && timeout >= 10_000.0) =>
        {
            timeout
        }
        (None, Some(timeout)) => timeout,
        _ => return,
    };
    arguments.shift_remove("timeout_ms");
    arguments.insert("timeout".to_owned(), (milliseconds / 1000.0).into());
}

/// A model that writes a JSON file may give `content` as data instead of text, so it is serialised here.
fn serialise_json_content(arguments: &mut Arguments) {
    let is_json = arguments.get("path").and_then(Value::as_str).is_some_and(|path| {
        [".json", ".jsonc", ".ipynb"].iter().any(|extension| path.to_lowercase().ends_with(extension))
    });
    if is_json
        && let Some(content) = arguments.get_mut("content")
        && (content.is_object() || content.is_array())
    {
        *content = format!("{content:#}\n").into();
    }
}
