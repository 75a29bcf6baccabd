//! What `/name`, `$name` and `@server:uri` add to a message: a skill's instructions, or an MCP server's prompt or
//! resource.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::assembly::Resources;
use super::mcp::Server;
use super::options::Request;
use super::skills::SkillTool;
use crate::config::ConfigError;
use crate::kernel::{Part, SessionId};
use crate::system::text::head_tokens;

const MAX_MENTIONS: usize = 8;

/// It does not borrow the agent, so it also works for a message that steers a run.
#[derive(Clone)]
pub struct Invoker {
    pub(super) resources: Resources,
    pub(super) session_id: SessionId,
    pub(super) page_tokens: u64,
    pub(super) is_secret: crate::kernel::SecretFilter,
}

impl Invoker {
    /// Adds the skill or the prompt of that name to the request. Returns whether there is one.
    pub async fn add_named(
        &self,
        name: &str,
        arguments: &str,
        request: &mut Request,
        cancel: &CancellationToken,
    ) -> Result<bool, ConfigError> {
        if self.add_skill(name, arguments, request)? {
            return Ok(true);
        }

        let hub = &self.resources.hub;
        // The names of servers' prompts have a colon, and a server may still be starting.
        if name.contains(':') {
            cancel.run_until_cancelled(hub.wait_until_started()).await;
        }
        let prompts = hub.prompts();
        let Some((server, prompt)) = prompts.iter().find(|(_, prompt)| prompt.command.eq_ignore_ascii_case(name))
        else {
            return Ok(false);
        };

        let content = cancel.run_until_cancelled(server.prompt(prompt, arguments)).await;
        let content = content.unwrap_or(Err("interrupted.".to_owned())).map_err(ConfigError)?;
        request.message.push(Part::output(content.lines.join("\n\n")));
        request.message.extend(content.images);
        Ok(true)
    }

    /// Adds the skills that a text names as `$name`.
    pub fn add_mentioned(&self, text: &str, request: &mut Request) -> Result<(), ConfigError> {
        let after_signs: Vec<&str> =
            text.split('$').skip(1).filter(|rest| rest.starts_with(char::is_alphabetic)).collect();
        // Looking for a name reads every skill.
        if after_signs.is_empty() {
            return Ok(());
        }
        let skills = self.resources.skills();
        let mentioned = skills.all().filter(|skill| after_signs.iter().any(|rest| starts_with_name(rest, &skill.name)));
        for skill in mentioned.take(MAX_MENTIONS) {
            self.add_skill(&skill.name, "", request)?;
        }
        Ok(())
    }

    /// The resources that a text names as `@server:uri`, each with its server.
    pub fn mentioned_resources<'t>(&self, text: &'t str) -> Vec<(Arc<Server>, &'t str)> {
        let mut mentioned = Vec::new();
        for server in self.resources.hub.servers() {
            let mark = format!("@{}:", server.launch.id);
            for (at, _) in text.match_indices(&mark).take(MAX_MENTIONS) {
                let uri = text[at + mark.len()..]
                    .split(|c: char| c.is_whitespace() || "，。；？！".contains(c))
                    .next()
                    .unwrap_or_default();
                let uri = uri.trim_end_matches(['.', ',', ';', '?', '!']);
                if uri.contains(':') && !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()) {
                    mentioned.push((server.clone(), uri));
                }
            }
        }
        mentioned
    }

    pub async fn add_resources(
        &self,
        text: &str,
        request: &mut Request,
        cancel: &CancellationToken,
    ) -> Result<(), ConfigError> {
        for (server, uri) in self.mentioned_resources(text) {
            let content =
                server.resource(uri, cancel).await.map_err(|why| ConfigError(format!("cannot attach {uri}: {why}")))?;
            let whole = content.lines.join("\n");
            let start = head_tokens(&whole, self.page_tokens);
            let text = if start.len() < whole.len() { format!("{start}\n[The rest is cut.]") } else { whole };
            request.message.push(Part::file_start(
                uri,
                &format!("a resource of the MCP server {}", server.launch.id),
                &text,
            ));
            request.message.extend(content.images);
        }
        Ok(())
    }

    fn add_skill(&self, name: &str, arguments: &str, request: &mut Request) -> Result<bool, ConfigError> {
        let skills = self.resources.skills();
        let Some(skill) = skills.named(name).filter(|skill| skill.is_for_person) else { return Ok(false) };
        self.resources.serving.enter(self.session_id.as_str());
        let skill = &self.resources.serving.version_of(skill, &self.is_secret);
        let text = SkillTool::invocation(skill, arguments, self.session_id.as_str(), self.page_tokens)
            .map_err(|why| ConfigError(format!("cannot load the skill {name}: {why}.")))?;
        request.message.push(Part::text(text));
        request.grants.extend(skills.grants(skill));
        Ok(true)
    }
}

/// Chinese puts no space after a name, so any character that cannot be part of one ends it.
fn starts_with_name(text: &str, name: &str) -> bool {
    let continues_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    text.strip_prefix(name).is_some_and(|rest| !rest.starts_with(continues_name))
}
