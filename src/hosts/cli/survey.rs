//! For `kongming doctor`: each file of another agent that was found, and each thing in it that has no effect here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::Safeguards;
use crate::agent::children::Roles;
use crate::agent::context::Instructions;
use crate::agent::skills::Skills;
use crate::config::foreign::{self, Applies, Foreign, Reading};
use crate::config::{Config, ConfigError};
use crate::conversation::is_built_in_command;
use crate::system::fs::RealPath;

/// What is said of one file.
#[derive(Default)]
pub struct Report {
    pub uses: Vec<String>,
    pub unused: Vec<String>,
}

#[derive(Default)]
struct Survey(BTreeMap<PathBuf, Report>);

pub fn survey(config: &Config) -> Result<BTreeMap<PathBuf, Report>, ConfigError> {
    let mut survey = Survey::default();
    survey.add_settings(config)?;
    survey.add_instructions(config);
    survey.add_commands(config);
    survey.add_roles(config);
    for (file, why) in config.foreign_folders().unread_files() {
        survey.of(&file).unused.push(format!("all of it ({why})"));
    }
    Ok(survey.0)
}

impl Survey {
    fn of(&mut self, file: &Path) -> &mut Report {
        self.0.entry(file.to_owned()).or_default()
    }

    fn add_settings(&mut self, config: &Config) -> Result<(), ConfigError> {
        let Foreign { files, claims, .. } =
            Foreign::load(&config.home, &config.foreign_folders(), &config.project, Reading::Everything)?;
        for (file, unused) in files {
            let mut waiting = claims.iter().filter(|claim| claim.file == file && !claim.is_trusted).peekable();
            let report = self.of(&file);
            if let Some(first) = waiting.peek() {
                let command = if first.is_personal { "kongming trust --user" } else { "kongming trust" };
                report.unused.push(format!(
                    "its allow rules, hooks and servers that wait for `{command}` ({})",
                    waiting.count()
                ));
            }
            report.unused.extend(unused);
        }
        Ok(())
    }

    fn add_instructions(&mut self, config: &Config) {
        let is_secret = Safeguards::secret_filter(config);
        let Instructions { paths, rules, outside, .. } = Instructions::gather(config, &is_secret, u64::MAX);
        let folders = config.foreign_folders();
        let personal = folders.personal_instructions().map(|(folder, name)| folder.join(name));
        let for_claude = folders
            .projects()
            .into_iter()
            .flat_map(|folder| [folder.join("CLAUDE.md"), folder.join(".claude/CLAUDE.md")]);
        for file in personal.into_iter().chain(for_claude) {
            if file.real_path().is_ok_and(|real| !paths.contains(&real)) {
                let fix = format!(
                    "all of it (another file takes its place; to add it, import it there with a line @{})",
                    file.display()
                );
                self.of(&file).unused.push(fix);
            }
        }
        for file in paths.iter().filter(|file| !file.starts_with(&config.home.root)) {
            self.of(file).uses.push("instructions".to_owned());
        }
        for file in outside {
            self.of(&file).unused.push("all of it (a project may import only from its workspace)".to_owned());
        }
        for rule in rules {
            let report = self.of(&rule.file);
            match rule.applies {
                Applies::Always => {}
                Applies::ToPaths { written, .. } => report.uses.push(format!("instructions for {written}")),
                Applies::OnRequest(_) => {
                    report.uses.push("instructions that the model reads when it needs them".to_owned())
                }
                Applies::Never(why) => report.unused.push(format!("all of it ({why})")),
            }
        }
    }

    fn add_commands(&mut self, config: &Config) {
        let skills = Skills::find(config);
        for read in skills.commands.files() {
            let command = match read {
                Ok(command) => command,
                Err((file, why)) => {
                    self.of(file).unused.push(format!("all of it ({why})"));
                    continue;
                }
            };
            let name = &command.name;
            let is_shadowed = is_built_in_command(name)
                || skills.shadows_command(name)
                || skills.commands.named(name).is_some_and(|first| first.file != command.file);
            let report = self.of(&command.file);
            if is_shadowed {
                report.unused.push(format!("all of it (there is another /{name}; rename the file)"));
                continue;
            }
            report.uses.push(format!("the command /{name}"));
            report.unused.extend(command.unused.iter().cloned());
            if command.is_of_project && command.claim().is_some_and(|claim| !config.project.trusts(&claim)) {
                report.unused.push("allowed-tools (it waits for `kongming trust`)".to_owned());
            }
        }
    }

    fn add_roles(&mut self, config: &Config) {
        let roles = Roles::find(config);
        for (file, why) in &roles.skipped {
            self.of(file).unused.push(format!("all of it ({why})"));
        }
        let is_ours = |file: &Path| {
            file.starts_with(config.home.root.join("agents"))
                || file.parent().is_some_and(|it| it.ends_with(".kongming/agents"))
        };
        for role in &roles.all {
            let Some(file) = role.file.as_ref().filter(|file| !is_ours(file)) else { continue };
            let report = self.of(file);
            report.uses.push(format!("the role {}", role.name));
            report.unused.extend(foreign::unused_role_keys(file));
            let unknown_model =
                role.model.as_ref().filter(|id| role.backend.is_none() && config.catalog.preset(id).is_err());
            report.unused.extend(unknown_model.map(|model| format!("model ({model} is no preset)")));
        }
    }
}
