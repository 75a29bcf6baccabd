//! What a custom slash command adds to a message: its text, the files that it names, and its shell lines.

use super::Agent;
use super::options::Request;
use crate::config::ConfigError;
use crate::config::foreign::{Command, Piece};
use crate::kernel::Part;
use crate::system::fs::resolve;

impl Agent {
    /// Adds the custom command of that name to the request, and returns whether there is one.
    pub fn add_custom_command(
        &self,
        name: &str,
        typed: &str,
        may_attach: bool,
        request: &mut Request,
    ) -> Result<bool, ConfigError> {
        let skills = self.resources().skills();
        if skills.shadows_command(name) {
            return Ok(false);
        }
        let Some(command) = skills.commands.named(name) else { return Ok(false) };

        let mut text =
            format!("<command name={:?} note=\"The user has invoked this command. Follow it.\">\n", command.name);
        let mut all_text = String::new();
        for piece in command.expand(typed) {
            match piece {
                Piece::Text(more) => {
                    all_text.extend([&more, "\n"]);
                    text += &more;
                }
                Piece::Shell(_) if self.cluster().is_some() => {
                    return Err(ConfigError(format!(
                        "/{name} has a shell line, which cannot run in a cluster. Ask the agent to run it."
                    )));
                }
                Piece::Shell(line) => {
                    request.message.push(Part::text(format!("{}`{line}` prints:", std::mem::take(&mut text))));
                    request.inline_commands.push((request.message.len(), line));
                }
            }
        }
        request.message.push(Part::text(text + "\n</command>"));

        if may_attach {
            let files = self.files_named_by(command, &all_text)?;
            let new: Vec<Part> = files.into_iter().filter(|file| !request.message.contains(file)).collect();
            request.message.extend(new);
        }
        if !command.is_of_project || command.claim().is_some_and(|claim| self.config().project.trusts(&claim)) {
            request.grants.extend(command.allowed_tools.iter().cloned());
        }
        Ok(true)
    }

    /// A project's command may name only files in the workspace, as its instructions may.
    fn files_named_by(&self, command: &Command, text: &str) -> Result<Vec<Part>, ConfigError> {
        let config = self.config();
        let attacher = self.attacher();
        let mut mentions = attacher.mentions(text);
        let is_inside =
            |path: &str| resolve(path.as_ref(), &config.cwd, &config.home.user).starts_with(&config.workspace);
        mentions.retain(|mention| !command.is_of_project || is_inside(mention.path));
        attacher.attach_mentions(&mentions, &self.control().cancellation())
    }
}
