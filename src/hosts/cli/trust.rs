//! `kongming trust`: shows a project's own settings, servers and skills' permissions, and lets them apply as they are now.

use clap::Args;

use crate::agent::skills::{Skills, Source};
use crate::config::flags::LocationFlags;
use crate::config::foreign::{Claim, Command, Foreign, Reading, personal_trust};
use crate::config::{Config, ConfigError, Home, Layers, Project, ServerFile, working_folder};
use crate::system::console;
use crate::system::process::Terminal;
use crate::system::text::reveal;

#[derive(Args)]
pub struct Trust {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Take the trust back
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
    /// Not this project, but your own allow rules, hooks and MCP servers for other agents
    #[arg(long)]
    user: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Trust {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let home = Home::locate()?;
        if self.user {
            return self.trust_personal_files(&home).await;
        }
        let mut project = Project::load(
            &home,
            &crate::system::fs::workspace(&working_folder(self.place.workdir.as_deref(), &home)?),
        )?;
        if self.revoke {
            project.trust(None, &[]);
            project.save()?;
            console::line("This project's own settings, MCP servers and skills' permissions no longer apply.")?;
            return Ok(0);
        }
        let settings = project.settings(&home)?;
        let servers = project.servers()?;
        if let Some(settings) = &settings {
            for warning in &Layers::check(settings, &project.settings_file)? {
                console::warn(warning);
            }
        }
        if let Some(servers) = &servers {
            let entries = ServerFile::parse(servers, &project.servers_file)?.servers();
            for fault in entries.into_iter().filter_map(Result::err) {
                console::warn(&fault);
            }
        }
        let config = Config::load(&self.place.overrides())?;
        let skills = Skills::find(&config);
        let roles = crate::agent::children::Roles::find(&config);
        let claims: Vec<String> = skills
            .all()
            .filter(|skill| skill.source == Source::Project)
            .filter_map(|skill| skill.claim())
            .chain(skills.commands.all().filter(|command| command.is_of_project).filter_map(Command::claim))
            .chain(roles.claims)
            .collect();
        let foreign: Vec<&Claim> = config.foreign.claims.iter().filter(|claim| !claim.is_personal).collect();
        let foreign_texts: Vec<String> = foreign.iter().map(|claim| claim.text.clone()).collect();
        let files = [(&project.settings_file, &settings), (&project.servers_file, &servers)];
        let files =
            files.into_iter().filter_map(|(file, text)| Some(format!("{}:\n\n{}", home.show(file), text.as_ref()?)));
        let scripts = settings.iter().chain(&servers).chain(&foreign_texts).flat_map(|text| project.scripts(text));
        let scripts = scripts
            .map(|script| format!("They run {}, which is trusted as it is now. Read it too.", home.show(&script)));
        let shown: Vec<String> = files.chain(describe(&foreign, &home)).chain(scripts).chain(claims.clone()).collect();
        if shown.is_empty() {
            console::line(
                "There is nothing to trust: this project has no .kongming/setting.yaml, no .mcp.json, and nothing else that allows tools or runs programs.",
            )?;
            return Ok(0);
        }
        for text in shown {
            console::line(&format!("{}\n", reveal(text.replace("\r\n", "\n").trim_end())))?;
        }
        if !self.confirms("These can run programs, and loosen approval and the sandbox. Apply them?").await? {
            console::line("Not trusted.")?;
            return Ok(1);
        }
        project.trust(settings.as_deref(), &servers.into_iter().chain(claims).chain(foreign_texts).collect::<Vec<_>>());
        project.save()?;
        console::line("Trusted, until they change.")?;
        Ok(0)
    }

    /// Asks about each server on its own, and about the rest file by file.
    async fn trust_personal_files(&self, home: &Home) -> anyhow::Result<u8> {
        let mut record = personal_trust(home)?;
        if self.revoke {
            record.trust(None, &[]);
            record.save()?;
            console::line("Your allow rules, hooks and MCP servers for other agents no longer apply here.")?;
            return Ok(0);
        }

        let waiting = waiting_personal_claims(&Config::load(&self.place.overrides())?)?.0;
        let waiting: Vec<&Claim> = waiting.iter().collect();
        if waiting.is_empty() {
            console::line("Nothing in your files for other agents waits for your trust.")?;
        }
        for group in waiting.chunk_by(|one, next| one.file == next.file && !one.is_server && !next.is_server) {
            console::line(&reveal(&describe(group, home).concat()))?;
            if self.confirms("Use that here too?").await? {
                group.iter().for_each(|claim| record.trust_also(&claim.text));
                record.save()?;
            }
        }
        Ok(0)
    }

    async fn confirms(&self, question: &str) -> anyhow::Result<bool> {
        if self.yes {
            return Ok(true);
        }
        let no_terminal = || {
            ConfigError(format!(
                "there is no terminal to ask on. Read the above, then run `kongming trust{} --yes`.",
                if self.user { " --user" } else { "" }
            ))
        };
        let answer = Terminal::open().ok_or_else(no_terminal)?.ask(&format!("{question} [y/N] ")).await?;
        Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }
}

/// One text for each file.
fn describe(claims: &[&Claim], home: &Home) -> Vec<String> {
    let of_file = |claims: &[&Claim]| {
        let lines: String = claims.iter().map(|claim| format!("\n- {}", claim.description)).collect();
        format!("{}:{lines}", home.show(&claims[0].file))
    };
    claims.chunk_by(|one, next| one.file == next.file).map(of_file).collect()
}

/// Also says whether any file of another agent was found.
fn waiting_personal_claims(config: &Config) -> Result<(Vec<Claim>, bool), ConfigError> {
    let Foreign { mut claims, files, .. } =
        Foreign::load(&config.home, &config.foreign_folders(), &config.project, Reading::Everything)?;
    claims.retain(|claim| claim.is_personal && !claim.is_trusted);
    Ok((claims, files.keys().any(|file| !file.starts_with(&config.workspace) || config.workspace == config.home.user)))
}

/// Says, in one chat only, that the user's own files for other agents have something to trust.
pub(super) fn offer(config: &Config) -> Option<String> {
    let record = personal_trust(&config.home).ok().filter(|record| !record.is_stored())?;
    let (claims, _) = waiting_personal_claims(config).ok().filter(|(_, has_files)| *has_files)?;
    record.save().ok()?;
    let mut files: Vec<String> = claims.iter().map(|claim| config.home.show(&claim.file)).collect();
    files.dedup();
    (!files.is_empty()).then(|| config.words().fill("foreign.offer", &[&files.join(", ")]))
}
