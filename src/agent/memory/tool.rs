//! The `memory` tool, with which the model views, adds, replaces and removes notes.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::file::{MemoryFile, Reach, Target, listing};
use super::store::Memory;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;
use crate::system::text::choices;

choices!(Action { View = "view" | "search", Add = "add", Replace = "replace", Remove = "remove" });

pub struct MemoryTool(pub Memory);

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    target: Target,
    #[serde(default)]
    content: String,
    #[serde(default)]
    old_text: String,
    new_text: Option<String>,
    scope: Option<Reach>,
}

#[async_trait]
impl Tool for MemoryTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "memory",
            "Keep a fact for later sessions, or search them (view, with content).",
            [
                Param::choice("action", Action::WORDS).required(),
                Param::choice("target", Target::WORDS).required(),
                Param::string("content"),
                Param::string("old_text").about("With add: the outdated entry"),
                Param::string("new_text"),
                Param::choice("scope", Reach::WORDS),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::READ_MEMORY | Capabilities::PERSIST).trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { action, target, content, old_text, new_text, .. } = parse_arguments(arguments)?;
        let texts = [old_text, content, new_text.unwrap_or_default()].into_iter().filter(|text| !text.is_empty());
        let summary = format!("{action} {target}: {}", texts.collect::<Vec<_>>().join(" → "));
        Ok(Intent { summary, access: if action == Action::View { Access::Internal } else { Access::Memory } })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        let memory = self.0.clone();
        let arguments = parse_arguments(arguments)?;
        let done = blocking(move || run_action(&memory, arguments)).await;
        done.map(ToolOutput::from).map_err(|why| format!("The memory is unchanged: {why}."))
    }
}

fn run_action(
    memory: &Memory,
    Arguments { action, target, content, old_text, new_text, scope }: Arguments,
) -> Result<String, String> {
    Ok(match action {
        Action::View => {
            let mut notes = memory.notes(&content)?;
            notes.retain(|note| note.file.target == target || !content.is_empty());
            if notes.is_empty() { "Nothing.".to_owned() } else { listing(&notes) }
        }
        Action::Add => {
            let file = MemoryFile::new(target, scope.unwrap_or(Reach::Project));
            let addition = memory.add(file, &content, Some(old_text.trim()).filter(|text| !text.is_empty()))?;
            let mut lines = vec![if addition.is_new {
                format!("Added to {}.", file.label())
            } else {
                "That is there already.".to_owned()
            }];
            if addition.replaced.is_empty() && !old_text.trim().is_empty() {
                lines.push("Nothing was replaced. To change a part of an entry, use replace.".to_owned());
            }
            lines.extend(addition.replaced.iter().map(|old| format!("It replaces: {old}")));
            lines
                .extend(addition.similar.iter().map(|old| format!("If it contradicts this entry, remove that: {old}")));
            lines.join("\n")
        }
        Action::Replace => {
            let new = match new_text {
                Some(new) => new,
                None if !content.is_empty() => content,
                None => return Err("replace needs new_text".to_owned()),
            };
            memory.replace((Some(target), scope), &old_text, Some(&new))?;
            "Replaced.".to_owned()
        }
        Action::Remove => {
            let old = if old_text.is_empty() { &content } else { &old_text };
            let removed = memory.replace((Some(target), scope), old, None)?;
            format!("Removed: {}", removed.text)
        }
    })
}
