//! `kongming trust`: shows a project's own settings, servers and skills' permissions, and lets them apply as they are now.

use clap::Args;

use crate::agent::skills::{Skills, Source};
use crate::config::flags::LocationFlags;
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
    #[command(flatten)]
    place: LocationFlags,
}

impl Trust {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let home = Home::locate()?;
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
            .chain(roles.claims)
            .collect();
        let files = [(&project.settings_file, &settings), (&project.servers_file, &servers)];
        let files =
            files.into_iter().filter_map(|(file, text)| Some(format!("{}:\n\n{}", home.show(file), text.as_ref()?)));
        let scripts = settings.iter().chain(&servers).flat_map(|text| project.scripts(text));
        let scripts = scripts
            .map(|script| format!("They run {}, which is trusted as it is now. Read it too.", home.show(&script)));
        let shown: Vec<String> = files.chain(scripts).chain(claims.clone()).collect();
        if shown.is_empty() {
            console::line(
                "There is nothing to trust: this project has no .kongming/setting.yaml, no .mcp.json and no skill that allows tools.",
            )?;
            return Ok(0);
        }
        for text in shown {
            console::line(&format!("{}\n", reveal(text.replace("\r\n", "\n").trim_end())))?;
        }
        if !self.yes {
            let mut terminal = Terminal::open().ok_or_else(|| {
                ConfigError(
                    "there is no terminal to ask on. Read the settings above, then run `kongming trust --yes`."
                        .to_owned(),
                )
            })?;
            let answer =
                terminal.ask("These can run programs, and loosen approval and the sandbox. Apply them? [y/N] ").await?;
            if !matches!(answer.to_lowercase().as_str(), "y" | "yes") {
                console::line("Not trusted.")?;
                return Ok(1);
            }
        }
        project.trust(settings.as_deref(), &servers.into_iter().chain(claims).collect::<Vec<_>>());
        project.save()?;
        console::line("Trusted, until they change.")?;
        Ok(0)
    }
}
