//! The `skill` tool, which gives the model a skill's instructions or one of its files, a page at a time.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{Serving, Skill, Skills};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::text::{did_you_mean, headline, page_of, search};

const PAGE_CHARS: usize = 12_000;
const MAX_FOUND: usize = 15;

pub struct SkillTool {
    /// The inner value is replaced at each turn, so that new and edited skills are found.
    pub skills: Arc<Mutex<Arc<Skills>>>,
    pub serving: Arc<Serving>,
    pub page_tokens: u64,
}

#[derive(Deserialize)]
struct Arguments {
    skill: String,
    #[serde(default)]
    args: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    offset: i64,
}

#[async_trait]
impl Tool for SkillTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Load a skill. With path, it gives one of the skill's files.",
            [Param::string("skill").required(), Param::string("args"), Param::string("path"), Param::integer("offset")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Read, Capabilities::empty()).always_listed()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { skill, path, .. } = parse_arguments(arguments)?;
        Ok(Intent { access: Access::Internal, summary: format!("{skill} {path}").trim().to_owned() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { skill: name, args, path, offset } = parse_arguments(arguments)?;
        let skills = self.skills.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let skill = skills.named(&name).ok_or_else(|| alternatives(&skills, &name))?;
        let is_start = path.is_empty() && offset <= 0;
        if is_start && !skill.is_for_model {
            return Err(format!("Only the user can start this skill, with /{}.", skill.name));
        }

        let skill = self.serving.version_of(skill, &context.secret_filter());
        let text = if path.is_empty() {
            skill.body(&args, context.session_id.as_str()).map_err(|why| format!("Cannot load {name}: {why}."))?
        } else {
            skill
                .file(&path, &context.secret_filter())
                .map_err(|why| format!("Cannot read {path} of {name}: {why}."))?
        };
        let text = page_of(&text, offset.max(0) as usize, PAGE_CHARS, self.page_tokens);
        let grants = if is_start { skills.grants(&skill) } else { Vec::new() };
        Ok(ToolOutput { text, grants, ..ToolOutput::default() })
    }
}

impl SkillTool {
    pub const NAME: &str = "skill";

    /// What the user's `/name` or `$name` adds to their message.
    pub fn invocation(skill: &Skill, arguments: &str, session_id: &str, page_tokens: u64) -> Result<String, String> {
        let page = page_of(&skill.body(arguments, session_id)?, 0, PAGE_CHARS, page_tokens);
        Ok(format!(
            "<skill name={:?} note=\"The user has invoked this skill. Follow it.\">\n{page}\n</skill>",
            skill.name
        ))
    }
}

fn alternatives(skills: &Skills, words: &str) -> String {
    let all: Vec<&Arc<Skill>> = skills.all().filter(|skill| skill.is_for_model).collect();
    let hint = did_you_mean(words, all.iter().map(|skill| skill.name.as_str()));
    let found = search(words, all, |skill| (&skill.name, &skill.description));
    let lines =
        found.iter().take(MAX_FOUND).map(|skill| format!("\n- {}: {}", skill.name, headline(&skill.description, 200)));
    // A small model takes this tool for the one that reads files, or for the way to answer.
    let advice = if words.contains(['.', '/']) {
        " To read a file, call read_file."
    } else if hint.is_empty() && found.is_empty() {
        " This task needs none. Answer the user now, or use another tool."
    } else {
        ""
    };
    format!("No skill has that name.{hint}{advice}{}", lines.collect::<String>())
}
